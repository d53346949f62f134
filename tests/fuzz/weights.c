/* Paddle's files of weights, read for a sound program. */
#include "tests/fuzz/fuzz.h"

#include "frontend/source.h"

static void test_weights(Context *context, Bytes input, const char *file_name) {
    const char *model = path_join(context, fuzz_models(), fuzz_take_model(context, &input));
    SourceProgram *program = source_read(context, model);
    const char *state = path_join(context, model, "state.pdopt");
    if (path_is_file(state)) {
        fuzz_file(context, "fuzzed.pdopt", file_read(context, state));
    }
    source_read_weights(context, program, fuzz_file(context, file_name, input));
    EACH(i, program->blocks.items[0]->variables) {
        const SourceVariable *variable = program->blocks.items[0]->variables.items[i];
        if (variable->data) {
            size_t size = element_size(variable->element);
            EACH(axis, variable->shape) {
                PROMISE(variable->shape.items[axis] >= 0);
                size *= (size_t)variable->shape.items[axis];
            }
            fuzz_touch(variable->data, size);
        }
    }
}

static void test_tensors(Context *context, Bytes input) {
    test_weights(context, input, "fuzzed.pdiparams");
}

static void test_pickle(Context *context, Bytes input) {
    test_weights(context, input, "fuzzed.pdparams");
}

const FuzzTarget target_tensors = {"tensors", test_tensors, NULL, NULL};
const FuzzTarget target_pickle = {"pickle", test_pickle, NULL, NULL};

/* Programs in each format, which go through the importers, the passes and the code generator. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

#include "cli/model.h"
#include "codegen/c/steps.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "support/text.h"

enum { MAX_WEIGHT_ELEMENTS = 1 << 14 };

/* Stands in for the weights that a file could hold. */
static void make_up_value(Context *context, SourceVariable *variable) {
    int64_t count = 1;
    EACH(axis, variable->shape) {
        int64_t *extent = &variable->shape.items[axis];
        *extent = *extent < 0 ? 1 : *extent;
        if (*extent > MAX_WEIGHT_ELEMENTS || (count *= *extent) > MAX_WEIGHT_ELEMENTS) {
            context_fail(context, "the weights would take too long to pack");
        }
    }
    void *data = context_allocate(context, (size_t)count, element_size(variable->element));
    for (int64_t i = 0; i < count; i++) {
        element_write(variable->element, data, i,
                      element_is_float(variable->element) ? (Scalar){.real = 0.5}
                                                          : (Scalar){.integer = i % 3});
    }
    variable->data = data;
}

static void make_up_weights(Context *context, const SourceProgram *program) {
    Map declared = {.context = context};
    EACH(b, program->blocks) {
        EACH(i, program->blocks.items[b]->variables) {
            SourceVariable *variable = program->blocks.items[b]->variables.items[i];
            if (!variable->is_persistable || variable->kind != SOURCE_TENSOR ||
                variable->unsupported_element) {
                continue;
            }
            const SourceVariable *first = map_get(&declared, variable->name);
            if (first) {
                *variable = *first;
            } else {
                make_up_value(context, variable);
                map_put(&declared, variable->name, variable);
            }
        }
    }
}

static bool has_gradients(const SourceBlock *block) {
    EACH(i, block->ops) {
        if (string_ends_with(block->ops.items[i]->type, "_grad")) {
            return true;
        }
    }
    return false;
}

static void lower(void *module) {
    model_run_passes(module, &(Options){.model = "passes", .level = 2});
    steps_generate(module);
}

/* A sound module may prove too large, or to fail a check. But if the verifier or an op's rule
 * objects to it later, a pass has broken it. */
static void compile(Module *module) {
    static const char *const objections[] = {": the op '", ": the port '", ": expected "};
    if (context_try(module->context, lower, module)) {
        return;
    }
    const char *message = context_message(module->context);
    for (size_t i = 0; i < COUNT_OF(objections); i++) {
        if (strstr(message, objections[i])) {
            fuzz_break(message, __FILE__, __LINE__);
        }
    }
    context_fail_again(module->context);
}

static void test_saved(Context *context, Bytes input) {
    const SourceProgram *program = source_read(context, fuzz_file(context, "program", input));
    source_print(context, program);
    make_up_weights(context, program);
    const FrontendOptions options = {.trains =
                                         has_gradients(program->blocks.items[0]) && input.size % 2};
    Module *module = frontend_import(context, program, &options);
    module_verify(module);
    compile(module);
}

static void test_ir_text(Context *context, Bytes input) {
    Module *module = module_parse(context, "text", (const char *)input.data);
    module_print(module);
    compile(module);
}

const FuzzTarget target_program_desc = {"program_desc", test_saved, mutate_protobuf, NULL};
const FuzzTarget target_pir = {"pir", test_saved, mutate_text, NULL};
const FuzzTarget target_ir_text = {"ir_text", test_ir_text, mutate_text, NULL};

/* A combined file is each persistable's own file, back to back in order of name. */
#include "cli/paddle_weights.h"

#include "runtime/train/tensor_file.h"
#include "support/text.h"

static void append_tensor(Text *contents, const SourceVariable *variable) {
    /* The two enums of elements agree. */
    pdrt_tensor tensor = {.element = (pdrt_element)variable->element,
                          .rank = variable->shape.count};
    EACH(axis, variable->shape) {
        tensor.shape[axis] = variable->shape.items[axis];
    }
    uint8_t header[PDRT_TENSOR_HEADER_BYTES];
    text_append_bytes(contents, header, pdrt_tensor_file_header(&tensor, header));
    text_append_bytes(contents, variable->data, pdrt_tensor_bytes(&tensor));
}

Bytes paddle_weights(Context *context, const Options *options) {
    SourceProgram *program = source_read(context, options->model);
    source_read_weights(context, program, options->params);
    const SourceVariables variables = source_stored_variables(context, program);
    Text contents = {.context = context};
    EACH(k, variables) {
        const SourceVariable *variable = variables.items[k];
        if (!variable->data || variable->shape.count > PDRT_MAX_RANK) {
            context_fail(context,
                         "cannot write '%s': Paddle would look there for '%s', and the weights "
                         "have no such dense tensor",
                         options->output, variable->name);
        }
        append_tensor(&contents, variable);
    }
    return (Bytes){(const uint8_t *)text_string(&contents), contents.length};
}

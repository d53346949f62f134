/* Writes NAME.h, which documents the ports and declares the typed API. */
#include "codegen/c/interface.h"

#include <inttypes.h>

#include "codegen/c/names.h"
#include "runtime/core/api.h"
#include "support/text.h"

static void describe_extent(Text *text, const Dim *dim, int axis) {
    const PortExtent extent = interface_extent(dim);
    if (dim_is_constant(dim) || (extent.least == 0 && extent.most == MAX_EXTENT)) {
        return;
    }
    text_printf(text, "\n     * Axis %d is from %" PRId64 " to %" PRId64, axis, extent.least,
                extent.most);
    if (extent.step > 1) {
        text_printf(text, ", in steps of %" PRId64, extent.step);
    }
    text_append(text, ".");
}

void interface_describe_port(Text *text, const Port *port, bool is_input, bool lod_is_optional) {
    const Value *value = port->value;
    text_append(text, "    /* ");
    text_append_quoted(text, port->name);
    text_printf(text, ": %s %s", element_long_name(value->element),
                shape_string(value->module, value->shape));
    if (port->lod_levels > 0) {
        text_printf(text, ", with %d level%s of LoD%s", port->lod_levels,
                    port->lod_levels > 1 ? "s" : "", lod_is_optional ? " or with none" : "");
    }
    text_append(text, ".");
    for (int axis = 0; is_input && axis < value->shape.rank; axis++) {
        describe_extent(text, value->shape.dims[axis], axis);
    }
    text_append(text, " */\n");
}

static void define_levels(Text *text, const char *kind, Ports ports, const char *name) {
    Context *context = text->context;
    const Strings fields = name_fields(context, ports, name);
    EACH(i, ports) {
        const Port *port = &ports.items[i];
        if (port->scale > 0) {
            const char *field = name_in_capitals(context, fields.items[i]);
            text_printf(text,
                        "/* An element q of `%s` stands for the real (q - ZERO_POINT) * SCALE. */\n"
                        "#define PDRT_%s_%s_SCALE %sf\n"
                        "#define PDRT_%s_%s_ZERO_POINT (%d)\n\n",
                        fields.items[i], kind, field, string_from_real(context, port->scale, true),
                        kind, field, port->zero);
        }
    }
}

void describe_levels(Text *text, const Module *module, const char *name) {
    define_levels(text, "INPUT", module->inputs, name);
    define_levels(text, "OUTPUT", module->outputs, name);
}

/* `lod_is_optional` is NULL for outputs. */
static void declare_ports(Text *text, const char *kind, Ports ports, const bool *lod_is_optional,
                          const char *name) {
    const Strings fields = name_fields(text->context, ports, name);
    text_printf(text, "typedef struct pdrt_%s {\n", kind);
    EACH(i, ports) {
        const Port *port = &ports.items[i];
        interface_describe_port(text, port, lod_is_optional != NULL,
                                lod_is_optional && lod_is_optional[i]);
        text_printf(text, "    pdrt_tensor %s;\n", fields.items[i]);
    }
    if (ports.count == 0) {
        text_append(text, "    char none; /* C forbids an empty struct. */\n");
    }
    text_printf(text, "} pdrt_%s;\n\n", kind);
}

const char *interface_header(const Module *module, const Steps *steps, const char *name) {
    const char *verb = interface_verb(steps);
    Text text = {.context = module->context};
    text_printf(
        &text,
        "/* The model's interface. %s\n"
        " *\n"
        " *     pdrt_model_open(\"%s.weights\", &model, &error);       once, for all threads\n"
        " *     pdrt_context_create(model, NULL, &context, &error);   once in each thread\n"
        " *     pdrt_%s(context, &inputs, &outputs, &error);\n"
        " *\n"
        " * Each returns PDRT_OK, or says in `error.message` what is wrong. The header included\n"
        " * below declares the tensors, models and contexts.\n"
        " *\n"
        " * SPDX-License-Identifier: 0BSD */\n"
        "#ifndef PDRT_H\n"
        "#define PDRT_H\n\n"
        "#include \"runtime/%s.h\"\n%s\n"
        "#if PDRT_API_VERSION != %d\n"
        "#error \"%s_api.h is from another version of pdcc. Copy all of the emitted files.\"\n"
        "#endif\n\n"
        "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
        "#define PDRT_INPUT_COUNT %d\n"
        "#define PDRT_OUTPUT_COUNT %d\n\n"
        "/* Set `data`, `element`, `rank` and `shape` of each tensor, and its LoD if it has one.\n"
        " * A name in a shape stands for a size that may change from run to run. */\n",
        steps->device_source ? "CMakeLists.txt builds it, with the CUDA toolkit."
                             : "Compile every C file here, and link with -lm -lpthread.",
        name, verb, steps->trains ? "train/train" : "core/api",
        steps->device_source ? "#include \"runtime/cuda/cuda.h\"\n" : "", PDRT_API_VERSION, name,
        module->inputs.count, module->outputs.count);
    declare_ports(&text, "inputs", module->inputs, steps->lod_is_optional, name);
    text_append(&text, "/* These point into the context, and hold until its next run. */\n");
    declare_ports(&text, "outputs", module->outputs, NULL, name);
    describe_levels(&text, module, name);
    text_printf(&text,
                "/* Does what pdrt_%s_tensors does. A failure leaves `outputs` alone. */\n"
                "pdrt_status pdrt_%s(pdrt_context *context, const pdrt_inputs *inputs,\n"
                "    pdrt_outputs *outputs, pdrt_error *error);\n\n"
                "#ifdef __cplusplus\n}\n#endif\n\n"
                "#endif\n",
                verb, verb);
    return text_string(&text);
}

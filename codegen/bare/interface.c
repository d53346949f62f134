/* Writes the firmware's NAME.h, its NAME.c, which admits the inputs, and its CMakeLists.txt. */
#include "codegen/bare/parts.h"

#include <inttypes.h>

#include "codegen/c/interface.h"

bool input_has_shape(const Port *port) {
    return !shape_is_fixed(port->value->shape);
}

static void declare_ports(Text *text, const char *kind, Ports ports, Strings fields) {
    const bool are_inputs = string_equals(kind, "inputs");
    text_printf(text, "typedef struct pdrt_%s {\n", kind);
    EACH(k, ports) {
        const Port *port = &ports.items[k];
        interface_describe_port(text, port, are_inputs, false);
        text_printf(text, "    struct {\n        const %s *data;\n",
                    element_c_type(port->value->element));
        if (are_inputs ? input_has_shape(port) : port->value->shape.rank > 0) {
            text_printf(text, "        int32_t shape[%d];\n", port->value->shape.rank);
        }
        if (port->lod_levels > 0) {
            text_printf(text, "        pdrt_offsets lod[%d];", port->lod_levels);
            if (are_inputs) {
                text_printf(text, " /* of up to %" PRId64 " offsets */",
                            port->lod[0]->shape.dims[0]->most);
            }
            text_append(text, "\n");
        }
        text_printf(text, "    } %s;\n", fields.items[k]);
    }
    if (ports.count == 0) {
        text_append(text, "    char none; /* C forbids an empty struct. */\n");
    }
    text_printf(text, "} pdrt_%s;\n\n", kind);
}

const char *firmware_header(const Firmware *firmware, bool has_self_test) {
    const Module *module = firmware->module;
    Text text = {.context = firmware->context};
    text_printf(
        &text,
        "/* The model's interface. Compile every C file here, as C99 or later, and link with -lm.\n"
        " *\n"
        " *     static uint64_t arena[PDRT_ARENA_BYTES / sizeof(uint64_t)];\n"
        " *     pdrt_status status = pdrt_run(arena, &inputs, &outputs, NULL);\n"
        " *\n"
        " * SPDX-License-Identifier: 0BSD */\n"
        "#ifndef PDRT_H\n#define PDRT_H\n\n"
        "#include \"runtime/bare/api.h\"\n\n"
        "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
        "/* The memory that a run works in, besides its stack and its inputs. */\n"
        "#define PDRT_ARENA_BYTES %" PRId64 "\n"
        "/* The constant arrays. */\n"
        "#define PDRT_WEIGHT_BYTES %" PRId64 "\n"
        "/* All inputs together, at their largest. */\n"
        "#define PDRT_INPUT_BYTES %" PRId64 "\n\n",
        firmware->arena_bytes, firmware->weight_bytes,
        firmware->input_offsets.items[module->inputs.count]);
    describe_levels(&text, module, firmware->name);
    text_append(&text, "/* Tensors are dense and row-major. No input may lie in the arena. */\n");
    declare_ports(&text, "inputs", module->inputs, firmware->input_fields);
    text_append(&text, "/* These point into the arena, or to an input or a weight. */\n");
    declare_ports(&text, "outputs", module->outputs, firmware->output_fields);
    text_append(
        &text,
        "/* The arena keeps nothing from one run to the next, so other work may use it once the\n"
        " * outputs have been read. Runs may interrupt each other if each has its own arena.\n"
        " * `error` may be NULL. */\n"
        "pdrt_status pdrt_run(void *arena, const pdrt_inputs *inputs, pdrt_outputs *outputs,\n"
        "    pdrt_error *error);\n\n");
    if (has_self_test) {
        text_append(&text, "/* Runs a known input, and compares the outputs with those of the "
                           "machine that made these\n"
                           " * sources. `input_memory` has PDRT_INPUT_BYTES, aligned for the "
                           "inputs' elements. */\n"
                           "pdrt_status pdrt_self_test(void *arena, void *input_memory);\n\n");
    }
    text_append(&text, "#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    return text_string(&text);
}

static void admit_input(Text *text, const Port *port, int number, const char *field) {
    const Shape *shape = &port->value->shape;
    text_printf(text, "    PDRT_TRY(pdrt_admit_data(&context, %d, inputs->%s.data, sizeof(%s)));\n",
                number, field, element_c_type(port->value->element));
    if (input_has_shape(port)) {
        text_printf(text, "    static const pdrt_extent allowed_%d[] = {", number);
        for (int axis = 0; axis < shape->rank; axis++) {
            const PortExtent extent = interface_extent(shape->dims[axis]);
            text_printf(text, "%s{%" PRId64 ", %" PRId64 ", %" PRId64 "}", axis > 0 ? ", " : "",
                        extent.least, extent.most, extent.step);
        }
        text_printf(
            text,
            "};\n    PDRT_TRY(pdrt_admit_shape(&context, %d, %d, inputs->%s.shape, allowed_%d));\n",
            number, shape->rank, field, number);
    }
    if (port->lod_levels > 0) {
        const char *rows = input_has_shape(port)
                               ? string_printf(text->context, "inputs->%s.shape[0]", field)
                               : dim_string(shape->dims[0]);
        text_printf(text,
                    "    PDRT_TRY(pdrt_admit_lod(&context, %d, %d, inputs->%s.lod, %s, %" PRId64
                    "));\n",
                    number, port->lod_levels, field, rows, port->lod[0]->shape.dims[0]->most - 1);
    }
}

const char *firmware_source(const Firmware *firmware) {
    Text text = {.context = firmware->context};
    text_printf(
        &text,
        "/* Checks the inputs, and runs the steps.\n *\n * SPDX-License-Identifier: 0BSD */\n"
        "#include \"%s.h\"\n\n#include \"runtime/bare/admit.h\"\n\n"
        "pdrt_status pdrt_execute(pdrt_context *context, const pdrt_inputs *inputs,\n"
        "    pdrt_outputs *outputs);\n\n"
        "static const int32_t chunks[] = {",
        firmware->name);
    write_elements(&text, ELEMENT_I64, firmware->chunks.items, firmware->chunks.count);
    text_printf(
        &text,
        "};\n\n"
        "pdrt_status pdrt_run(void *arena, const pdrt_inputs *inputs, pdrt_outputs *outputs,\n"
        "    pdrt_error *error) {\n"
        "    pdrt_context context = {arena, chunks, %d, -1, error};\n"
        "    PDRT_TRY(pdrt_admit_call(&context, inputs, outputs));\n",
        firmware->chunks.count - 1);
    EACH(k, firmware->module->inputs) {
        admit_input(&text, &firmware->module->inputs.items[k], k, firmware->input_fields.items[k]);
    }
    text_append(&text, "    return pdrt_execute(&context, inputs, outputs);\n}\n");
    return text_string(&text);
}

const char *firmware_build_script(const Package *package) {
    const char *name = package->options.name;
    Text text = {.context = package->context};
    interface_start_library(&text, package);
    text_printf(&text,
                "target_compile_features(%s PRIVATE c_std_99)\n"
                "target_link_libraries(%s PRIVATE m)\n\n"
                "# The model is optimised in any build type. Never add -ffast-math.\n"
                "if(CMAKE_C_COMPILER_ID MATCHES \"GNU|Clang\")\n"
                "  target_compile_options(%s PRIVATE\n    " FIRMWARE_COMPILER_FLAGS ")\n"
                "endif()\n",
                name, name, name);
    return text_string(&text);
}

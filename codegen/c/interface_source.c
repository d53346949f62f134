/* Writes NAME.c, which joins the steps to the runtime, and the output's CMakeLists.txt. */
#include "codegen/c/interface.h"

#include <inttypes.h>

#include "codegen/blob.h"
#include "codegen/c/names.h"
#include "codegen/cuda/build_script.h"
#include "support/text.h"

/* Well below the 4095 characters that a C compiler must accept in a literal. */
enum { MAX_LABEL_LENGTH = 400 };

static int64_t clamp_extent(int64_t extent) {
    return extent < 0 ? 0 : extent > MAX_EXTENT ? MAX_EXTENT : extent;
}

PortExtent interface_extent(const Dim *dim) {
    const bool has_step = dim->count == 1 && dim->terms[0].coefficient > 1;
    PortExtent extent = {clamp_extent(dim->least), clamp_extent(dim->most),
                         has_step ? dim->terms[0].coefficient : 1};
    if (extent.least != dim->least) {
        extent.step = 1; /* the sizes no longer count from `least` */
    }
    if (extent.least <= extent.most) {
        extent.most -= (extent.most - extent.least) % extent.step;
    }
    return extent;
}

/* The initialiser of a pdrt_port. */
static void define_port(Text *text, const Port *port) {
    const Shape *shape = &port->value->shape;
    text_append(text, "{");
    text_append_quoted(text, port->name);
    text_printf(text, ", PDRT_%s, %d,\n     %s",
                name_in_capitals(text->context, element_long_name(port->value->element)),
                shape->rank, shape->rank > 0 ? "(const pdrt_extent[]){" : "NULL");
    for (int axis = 0; axis < shape->rank; axis++) {
        const PortExtent extent = interface_extent(shape->dims[axis]);
        text_printf(text, "{%" PRId64 ", %" PRId64 ", %" PRId64 "}%s", extent.least, extent.most,
                    extent.step, axis + 1 < shape->rank ? ", " : "}");
    }
    text_printf(text, ", %d}", port->lod_levels);
}

/* C has no empty arrays. These four return the name of the array that they define, or "NULL". */

static const char *define_ports(Text *text, const char *name, Ports ports) {
    if (ports.count == 0) {
        return "NULL";
    }
    text_printf(text, "static const pdrt_port %s[] = {\n", name);
    EACH(i, ports) {
        text_append(text, "    ");
        define_port(text, &ports.items[i]);
        text_append(text, ",\n");
    }
    text_append(text, "};\n\n");
    return name;
}

static const char *define_variables(Text *text, const Steps *steps) {
    if (steps->variables.count == 0) {
        return "NULL";
    }
    text_append(text, "static const pdrt_variable variables[] = {\n");
    EACH(i, steps->variables) {
        const StoredVariable *variable = &steps->variables.items[i];
        text_append(text, "    {");
        define_port(text, &(Port){.name = variable->name, .value = (Value *)variable->value});
        const Attribute *role = op_find_attribute(variable->value->op, "role");
        text_printf(text, ",\n     %" PRId64 ", %" PRId64 ", PDRT_%s},\n", variable->initial,
                    variable->offset,
                    name_in_capitals(text->context, role ? role->string : "weight"));
    }
    text_append(text, "};\n\n");
    return "variables";
}

static const char *define_optional_lods(Text *text, const Steps *steps, int input_count) {
    if (input_count == 0) {
        return "NULL";
    }
    text_append(text, "static const uint8_t lod_is_optional[] = {");
    for (int i = 0; i < input_count; i++) {
        text_printf(text, "%s%d",
                    i == 0   ? ""
                    : i % 16 ? ", "
                             : ",\n    ",
                    steps->lod_is_optional[i]);
    }
    text_append(text, "};\n\n");
    return "lod_is_optional";
}

static const char *define_labels(Text *text, Strings labels) {
    if (labels.count == 0) {
        return "NULL";
    }
    text_append(text, "static const char *const step_labels[] = {\n");
    EACH(i, labels) {
        text_append(text, "    ");
        text_append_quoted(text,
                           string_printf(text->context, "%.*s", MAX_LABEL_LENGTH, labels.items[i]));
        text_append(text, ",\n");
    }
    text_append(text, "};\n\n");
    return "step_labels";
}

static void define_dispatch(Text *text, Isa chosen) {
    Text choices = {.context = text->context};
    for (Isa isa = 0; isa < ISA_COUNT; isa++) {
        const IsaDefinition *definition = &isa_table[isa];
        if (!definition->test || (chosen != ISA_PORTABLE && chosen != isa)) {
            continue;
        }
        text_printf(text, "pdrt_execute_function pdrt_execute_%s;\n", definition->suffix);
        text_printf(&choices,
                    "#if %s\n    if (%s()) {\n        return pdrt_execute_%s;\n    }\n#endif\n",
                    definition->condition, definition->test, definition->suffix);
    }
    const bool has_baseline = chosen == ISA_PORTABLE || !isa_table[chosen].test;
    text_append(text, has_baseline ? "pdrt_execute_function pdrt_execute_baseline;\n" : "");
    text_printf(text,
                "\nstatic pdrt_execute_function *choose_execute(void) {\n%s    return %s;\n}\n\n",
                text_string(&choices), has_baseline ? "pdrt_execute_baseline" : "NULL");
}

static void define_program(Text *text, const Module *module, const Steps *steps, Isa isa) {
    const char *inputs = define_ports(text, "input_ports", module->inputs);
    const char *outputs = define_ports(text, "output_ports", module->outputs);
    const char *optional_lods = define_optional_lods(text, steps, module->inputs.count);
    const char *labels = define_labels(text, steps->labels);
    const char *variables = define_variables(text, steps);
    define_dispatch(text, isa);
    text_printf(text,
                "const pdrt_program pdrt_the_program = {\n"
                "    .signature = {%s, %s, PDRT_INPUT_COUNT, PDRT_OUTPUT_COUNT},\n"
                "    .lod_is_optional = %s,\n"
                "    .fingerprint = UINT64_C(0x%016" PRIx64 "),\n"
                "    .weight_bytes = %" PRId64 ",\n"
                "    .choose_execute = choose_execute,\n"
                "    .instruction_sets = \"%s\",\n"
                "    .step_labels = %s,\n"
                "    .step_count = %d,\n"
                "    .chunk_count = %d,\n"
                "    .array_count = %d,\n",
                inputs, outputs, optional_lods, blob_fingerprint(steps), steps->weight_bytes,
                isa == ISA_PORTABLE ? "any CPU" : isa_table[isa].title, labels, steps->labels.count,
                steps->chunk_bytes.count, steps->array_count);
    if (steps->trains) {
        text_printf(text,
                    "    .trains = 1,\n"
                    "    .variables = %s,\n"
                    "    .variable_count = %d,\n"
                    "    .state_bytes = %" PRId64 ",\n",
                    variables, steps->variables.count, steps->state_bytes);
    }
    text_append(text, steps->device_source ? "    .device = &pdrt_cuda_hooks,\n" : "");
    text_append(text, "};\n\n");
}

static void define_run(Text *text, const Module *module, const char *verb, const char *name) {
    const Strings inputs = name_fields(text->context, module->inputs, name);
    const Strings outputs = name_fields(text->context, module->outputs, name);
    text_printf(text,
                "pdrt_status pdrt_%s(pdrt_context *context, const pdrt_inputs *inputs,\n"
                "    pdrt_outputs *outputs, pdrt_error *error) {\n"
                "    if (%s!outputs) {\n"
                "        return pdrt_%s_tensors(context, NULL, NULL, error);\n"
                "    }\n",
                verb, inputs.count > 0 ? "!inputs || " : "", verb);
    text_append(text, inputs.count > 0
                          ? "    const pdrt_tensor given[] = {\n"
                          : "    (void)inputs;\n    const pdrt_tensor *given = NULL;\n");
    EACH(i, inputs) {
        text_printf(text, "        inputs->%s,\n%s", inputs.items[i],
                    i + 1 == inputs.count ? "    };\n" : "");
    }
    text_printf(text,
                "    pdrt_tensor results[%s];\n"
                "    PDRT_TRY(pdrt_%s_tensors(context, given, results, error));\n",
                outputs.count > 0 ? "PDRT_OUTPUT_COUNT" : "1", verb);
    EACH(i, outputs) {
        text_printf(text, "    outputs->%s = results[%d];\n", outputs.items[i], i);
    }
    text_append(text, "    return PDRT_OK;\n}\n\n");
}

static void define_embedded_weights(Text *text, const Package *package) {
    const char *name = package->options.name;
    text_printf(
        text,
        "#ifdef PDRT_EMBED_WEIGHTS\n\n"
        "/* The assembler looks for the file in the working directory, then on the -I path. */\n"
        "#ifndef PDRT_WEIGHTS_PATH\n"
        "#define PDRT_WEIGHTS_PATH \"%s\"\n"
        "#endif\n\n"
        "#if defined(__APPLE__)\n"
        "#define PDRT_WEIGHTS_SECTION \"__TEXT,__const\"\n"
        "#else\n"
        "#define PDRT_WEIGHTS_SECTION \".rodata.%s_weights, \\\"a\\\"\"\n"
        "#endif\n\n"
        "__asm__(\".pushsection \" PDRT_WEIGHTS_SECTION \"\\n\"\n"
        "        \".balign 64\\n\"\n"
        "        \"%s_weights_begin:\\n\"\n"
        "        \".incbin \\\"\" PDRT_WEIGHTS_PATH \"\\\"\\n\"\n"
        "        \"%s_weights_end:\\n\"\n"
        "        \".popsection\\n\");\n\n"
        "#pragma GCC visibility push(hidden)\n"
        "extern const char pdrt_weights_begin[] __asm__(\"%s_weights_begin\");\n"
        "extern const char pdrt_weights_end[] __asm__(\"%s_weights_end\");\n"
        "#pragma GCC visibility pop\n\n",
        package->weights_name, name, name, name, name, name);
    text_printf(
        text,
        "pdrt_status pdrt_model_open_embedded(pdrt_model **model, pdrt_error *error) {\n"
        "    const size_t bytes = (size_t)((uintptr_t)pdrt_weights_end - "
        "(uintptr_t)pdrt_weights_begin);\n"
        "    return pdrt_model_open_memory(pdrt_weights_begin, bytes, model, error);\n"
        "}\n\n"
        "#else\n\n"
        "pdrt_status pdrt_model_open_embedded(pdrt_model **model, pdrt_error *error) {\n"
        "    static const pdrt_error absent = {\n"
        "        PDRT_BAD_WEIGHTS,\n"
        "        \"no weights are embedded: compile with -D%s_EMBED_WEIGHTS, or open a file\"};\n"
        "    if (model) {\n"
        "        *model = NULL;\n"
        "    }\n"
        "    if (error) {\n"
        "        *error = absent;\n"
        "    }\n"
        "    return absent.status;\n"
        "}\n\n"
        "#endif\n",
        package->macro_prefix);
}

const char *interface_source(const Module *module, const Steps *steps, const Package *package) {
    Text text = {.context = module->context};
    text_printf(&text,
                "/* Describes the model to the runtime, and defines its typed API.\n"
                " *\n"
                " * SPDX-License-Identifier: 0BSD */\n"
                "#include \"%s.h\"\n\n"
                "#include \"runtime/core/cpu.h\"\n"
                "#include \"runtime/core/program.h\"\n"
                "#include \"runtime/core/step.h\"\n%s\n",
                package->options.name,
                steps->device_source ? "#include \"runtime/cuda/device_program.h\"\n" : "");
    text_printf(&text,
                "#if PDRT_INPUT_COUNT != %d || PDRT_OUTPUT_COUNT != %d\n"
                "#error \"%s.h is from another model. Copy all of the emitted files.\"\n"
                "#endif\n\n",
                module->inputs.count, module->outputs.count, package->options.name);
    define_program(&text, module, steps, package->options.isa);
    define_run(&text, module, interface_verb(steps), package->options.name);
    define_embedded_weights(&text, package);
    return text_string(&text);
}

void interface_start_library(Text *text, const Package *package) {
    const char *name = package->options.name;
    text_printf(text,
                "# Written by pdcc. Build it alone, or use add_subdirectory and link with %s.\n"
                "cmake_minimum_required(VERSION 3.13)\n"
                "project(%s LANGUAGES C)\n\n"
                "add_library(%s",
                name, name, name);
    EACH(i, package->files) {
        if (package->files.items[i]->is_compiled &&
            string_ends_with(package->files.items[i]->name, ".c")) {
            text_printf(text, "\n  %s", package->files.items[i]->name);
        }
    }
    text_printf(text, ")\ntarget_include_directories(%s PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})\n",
                name);
}

const char *interface_build_script(const Package *package) {
    const char *name = package->options.name;
    const char *macro = package->macro_prefix;
    Text text = {.context = package->context};
    interface_start_library(&text, package);
    text_printf(&text,
                "target_compile_features(%s PRIVATE c_std_11)\n\n"
                "find_package(Threads REQUIRED)\n"
                "target_link_libraries(%s PRIVATE Threads::Threads m ${CMAKE_DL_LIBS}%s)\n\n"
                "# The model is optimised in any build type. Never add -ffast-math.\n"
                "if(CMAKE_C_COMPILER_ID MATCHES \"GNU|Clang\")\n"
                "  target_compile_options(%s PRIVATE\n"
                "    " PACKAGE_COMPILER_FLAGS ")\n"
                "endif()\n\n",
                name, name, package->needs_blas ? " openblas" : "", name);
    if (package->options.architectures.count > 0) {
        device_build_script(&text, package);
    }
    text_printf(&text, "option(%s_EMBED_WEIGHTS \"Link %s into the library\" OFF)\n", macro,
                package->weights_name);
    text_printf(&text,
                "if(%s_EMBED_WEIGHTS)\n"
                "  set(weights ${CMAKE_CURRENT_SOURCE_DIR}/%s)\n"
                "  set_source_files_properties(%s.c PROPERTIES OBJECT_DEPENDS ${weights}\n"
                "    COMPILE_DEFINITIONS \"%s_EMBED_WEIGHTS;%s_WEIGHTS_PATH=\\\"${weights}\\\"\")\n"
                "endif()\n",
                macro, package->weights_name, name, macro, macro);
    return text_string(&text);
}

/* Puts firmware behind the hosted API as one step, so that build, run and verify can try it. */
#include "codegen/bare/parts.h"

#include <inttypes.h>

static void pass_input(Text *text, const Firmware *firmware, int k) {
    const Port *port = &firmware->module->inputs.items[k];
    const char *field = firmware->input_fields.items[k];
    text_printf(text, "    given.%s.data = inputs[%d].data;\n", field, k);
    for (int axis = 0; input_has_shape(port) && axis < port->value->shape.rank; axis++) {
        text_printf(text, "    given.%s.shape[%d] = (int32_t)inputs[%d].shape[%d];\n", field, axis,
                    k, axis);
    }
    for (int level = 0; level < port->lod_levels; level++) {
        text_printf(text,
                    "    given.%s.lod[%d].values = inputs[%d].lod[%d].values;\n"
                    "    given.%s.lod[%d].count = (int32_t)inputs[%d].lod[%d].count;\n",
                    field, level, k, level, field, level, k, level);
    }
}

static void pass_output(Text *text, const Firmware *firmware, int k) {
    const Port *port = &firmware->module->outputs.items[k];
    const char *field = firmware->output_fields.items[k];
    text_printf(text, "    outputs[%d].data = results.%s.data;\n", k, field);
    for (int axis = 0; axis < port->value->shape.rank; axis++) {
        text_printf(text, "    outputs[%d].shape[%d] = results.%s.shape[%d];\n", k, axis, field,
                    axis);
    }
    for (int level = 0; level < port->lod_levels; level++) {
        text_printf(text,
                    "    outputs[%d].lod[%d].values = results.%s.lod[%d].values;\n"
                    "    outputs[%d].lod[%d].count = results.%s.lod[%d].count;\n",
                    k, level, field, level, k, level, field, level);
    }
}

Steps hosted_steps(const Firmware *firmware) {
    Context *context = firmware->context;
    const char *name = firmware->name;
    Text text = {.context = context};
    text_printf(&text,
                "/* Calls the firmware. */\n#include \"%s.h\"\n\n"
                "#include \"runtime/core/memory.h\"\n#include \"runtime/core/program.h\"\n"
                "#include \"runtime/core/step.h\"\n\n"
                "pdrt_execute_function pdrt_execute_baseline;\n\n"
                "pdrt_status pdrt_execute_baseline(pdrt_context *context, const void *blob,\n"
                "        const pdrt_tensor *inputs, pdrt_tensor *outputs) {\n"
                "    (void)blob;\n    (void)inputs;\n    (void)outputs;\n"
                "    char *arena;\n    PDRT_TRY(pdrt_reserve(context, 0, %" PRId64 ", &arena));\n"
                "    %s_inputs given = {0};\n    %s_outputs results;\n    %s_error error;\n",
                name, firmware->arena_bytes, name, name, name);
    EACH(k, firmware->input_fields) {
        pass_input(&text, firmware, k);
    }
    text_printf(
        &text,
        "    pdrt_step(context, %d);\n"
        "    const int status = %s_run(arena, &given, &results, &error);\n"
        "    if (status != 0) {\n"
        "        if (error.step >= 0) {\n            pdrt_step(context, error.step);\n        }\n"
        "        return pdrt_fail(context, (pdrt_status)status, error.message, error.values);\n"
        "    }\n",
        firmware->steps.labels.count, name);
    EACH(k, firmware->output_fields) {
        pass_output(&text, firmware, k);
    }
    text_append(&text, "    return PDRT_OK;\n}\n");
    Steps steps = {.source = text_string(&text),
                   .lod_is_optional = NEW_ARRAY(context, bool, firmware->input_fields.count)};
    EACH(k, firmware->steps.labels) {
        PUSH(context, &steps.labels, firmware->steps.labels.items[k]);
    }
    PUSH(context, &steps.labels, "the firmware");
    PUSH(context, &steps.chunk_bytes, NULL);
    return steps;
}

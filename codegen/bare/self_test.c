/* Writes the self-test, and the program that records what it expects. Both compute the known input,
 * at its largest size, so that it takes no flash. The test keeps a sample of each output. */
#include "codegen/bare/parts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "codegen/c/syntax.h"
#include "runtime/bare/known.h"

enum { MOST_KEPT = 128, MOST_SETTINGS = 16 };

/* Of the largest magnitude in a tensor. Libraries and compilers round a little differently. */
#define TOLERANCE 1e-3

/* A few reals are likely to be sizes or scales, and wide integers to be ids. */
static const char *known_element(const Value *value) {
    switch (value->element) {
    case ELEMENT_F32:
        return value_count(value)->most > MOST_SETTINGS ? "(float)(pdrt_known_byte(k) - 128) / 128"
                                                        : "(float)(pdrt_known_byte(k) + 256) / 256";
    case ELEMENT_I8:
        return "(int8_t)(pdrt_known_byte(k) - 128)";
    case ELEMENT_U8:
        return "(uint8_t)pdrt_known_byte(k)";
    default:
        return "pdrt_known_byte(k) & 1";
    }
}

static void fill_input(Text *text, const Port *port, const char *field, int64_t offset) {
    const Shape *shape = &port->value->shape;
    const char *type = element_c_type(port->value->element);
    text_printf(text,
                "    {\n"
                "        %s *data = (%s *)(void *)(memory + %" PRId64 ");\n"
                "        for (int32_t k = 0; k < %" PRId64 "; k++) {\n"
                "            data[k] = %s;\n"
                "        }\n"
                "        inputs->%s.data = data;\n",
                type, type, offset, value_count(port->value)->most, known_element(port->value),
                field);
    for (int axis = 0; input_has_shape(port) && axis < shape->rank; axis++) {
        text_printf(text, "        inputs->%s.shape[%d] = %" PRId64 ";\n", field, axis,
                    shape->dims[axis]->most);
    }
    for (int level = 0; level < port->lod_levels; level++) {
        text_printf(text,
                    "        static const int64_t level_%d[] = {0, %" PRId64 "};\n"
                    "        inputs->%s.lod[%d] = (pdrt_offsets){level_%d, 2};\n",
                    level, level + 1 < port->lod_levels ? 1 : shape->dims[0]->most, field, level,
                    level);
    }
    text_append(text, "    }\n");
}

static void start(Text *text, const Firmware *firmware, const char *purpose, const char *includes) {
    text_printf(text,
                "/* %s\n *\n * SPDX-License-Identifier: 0BSD */\n"
                "#include \"%s.h\"\n\n#include \"runtime/bare/known.h\"\n\n%s\n"
                "static void make_known_inputs(char *memory, pdrt_inputs *inputs) {\n",
                purpose, firmware->name, includes);
    EACH(k, firmware->module->inputs) {
        fill_input(text, &firmware->module->inputs.items[k], firmware->input_fields.items[k],
                   firmware->input_offsets.items[k]);
    }
    if (firmware->module->inputs.count == 0) {
        text_append(text, "    (void)memory;\n    inputs->none = 0;\n");
    }
    text_append(text, "}\n\n");
}

static const char *count_code(const Firmware *firmware, int output) {
    Text text = {.context = firmware->context};
    for (int axis = 0; axis < firmware->module->outputs.items[output].value->shape.rank; axis++) {
        text_printf(&text, "%soutputs.%s.shape[%d]", axis > 0 ? " * " : "",
                    firmware->output_fields.items[output], axis);
    }
    return text.length > 0 ? text_string(&text) : "1";
}

/* Each output is recorded as an int32 count, and then its elements. */
const char *self_test_recorder(const Firmware *firmware) {
    Text text = {.context = firmware->context};
    start(&text, firmware, "Records the outputs for the known input.",
          "#include <stdio.h>\n#include <stdlib.h>\n");
    text_append(&text, "int main(int word_count, char **words) {\n"
                       "    char *arena = malloc(PDRT_ARENA_BYTES);\n"
                       "    char *memory = malloc(PDRT_INPUT_BYTES);\n"
                       "    FILE *file = word_count == 2 ? fopen(words[1], \"wb\") : NULL;\n"
                       "    if (!arena || !memory || !file) {\n        return 2;\n    }\n"
                       "    pdrt_inputs inputs;\n    pdrt_outputs outputs;\n"
                       "    make_known_inputs(memory, &inputs);\n"
                       "    if (pdrt_run(arena, &inputs, &outputs, NULL) != PDRT_OK) {\n"
                       "        return 1;\n    }\n");
    EACH(k, firmware->output_fields) {
        const char *field = firmware->output_fields.items[k];
        text_printf(
            &text,
            "    const int32_t count_%d = %s;\n"
            "    fwrite(&count_%d, sizeof count_%d, 1, file);\n"
            "    fwrite(outputs.%s.data, sizeof *outputs.%s.data, (size_t)count_%d, file);\n",
            k, count_code(firmware, k), k, k, field, field, k);
    }
    text_append(&text, "    return ferror(file) || fclose(file) != 0 ? 2 : 0;\n}\n");
    return text_string(&text);
}

static const unsigned char *take(Context *context, Bytes *recording, size_t size) {
    if (size > recording->size) {
        context_fail(context, "the recording for the self-test is cut short");
    }
    recording->data += size;
    recording->size -= size;
    return recording->data - size;
}

static void compare_output(Text *text, const Firmware *firmware, int output, Bytes *recording) {
    Context *context = firmware->context;
    const Element element = firmware->module->outputs.items[output].value->element;
    int32_t count = 0;
    memcpy(&count, take(context, recording, sizeof count), sizeof count);
    const void *all = take(context, recording, (size_t)count * element_size(element));
    text_printf(text, "    if (%s != %" PRId32 ") {\n        return PDRT_WRONG_RESULT;\n    }\n",
                count_code(firmware, output), count);
    const int32_t kept = count < MOST_KEPT ? count : MOST_KEPT;
    if (kept == 0) {
        return;
    }
    int64_t sample[MOST_KEPT];
    double largest = 0;
    for (int32_t k = 0; k < kept; k++) {
        const Scalar item = element_read(element, all, pdrt_known_position(k, kept, count));
        element_write(element, sample, k, item);
        largest = element_is_float(element) && isfinite(item.real) ? fmax(largest, fabs(item.real))
                                                                   : largest;
    }
    text_printf(text, "    static const %s expected_%d[] = {", element_c_type(element), output);
    write_elements(text, element, sample, kept);
    text_printf(text,
                "    };\n    for (int32_t k = 0; k < %" PRId32 "; k++) {\n"
                "        const int32_t position = pdrt_known_position(k, %" PRId32 ", %" PRId32
                ");\n",
                kept, kept, count);
    const char *field = firmware->output_fields.items[output];
    if (element_is_float(element)) {
        const Scalar tolerance = {.real = (float)(largest * TOLERANCE)};
        text_printf(
            text,
            "        if (!pdrt_known_is_near(outputs.%s.data[position], expected_%d[k], %s)) {\n",
            field, output, c_constant(context, element, tolerance).text);
    } else {
        text_printf(text, "        if (outputs.%s.data[position] != expected_%d[k]) {\n", field,
                    output);
    }
    text_append(text, "            return PDRT_WRONG_RESULT;\n        }\n    }\n");
}

const char *self_test_source(const Firmware *firmware, Bytes recording) {
    Text text = {.context = firmware->context};
    start(&text, firmware, "The self-test. Nothing else needs this file.", "#include <math.h>\n");
    text_append(&text, "pdrt_status pdrt_self_test(void *arena, void *input_memory) {\n"
                       "    if (!input_memory) {\n        return PDRT_INVALID_ARGUMENT;\n    }\n"
                       "    pdrt_inputs inputs;\n    pdrt_outputs outputs;\n"
                       "    make_known_inputs(input_memory, &inputs);\n"
                       "    const pdrt_status status = pdrt_run(arena, &inputs, &outputs, NULL);\n"
                       "    if (status != PDRT_OK) {\n        return status;\n    }\n");
    EACH(k, firmware->output_fields) {
        compare_output(&text, firmware, k, &recording);
    }
    text_append(&text, "    return PDRT_OK;\n}\n");
    return text_string(&text);
}

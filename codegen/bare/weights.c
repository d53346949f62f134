/* The weights as constant arrays, which a linker leaves in flash. */
#include "codegen/bare/parts.h"

#include <inttypes.h>
#include <string.h>

#include "codegen/c/syntax.h"

enum { COLUMNS = 100 };

void write_elements(Text *text, Element element, const void *data, int64_t count) {
    size_t column = COLUMNS;
    for (int64_t k = 0; k < count; k++) {
        const char *item = c_constant(text->context, element, element_read(element, data, k)).text;
        if (column + strlen(item) + 2 > COLUMNS) {
            text_append(text, "\n   ");
            column = 3;
        }
        text_printf(text, " %s,", item);
        column += strlen(item) + 2;
    }
    text_append(text, count > 0 ? "\n" : "0");
}

static void declare(Text *text, const Value *value, const char *symbol) {
    const int64_t count = value_count(value)->constant;
    text_printf(text, "const %s %s[%" PRId64 "]", element_c_type(value->element), symbol,
                count > 0 ? count : 1);
}

const char *weights_header(const Firmware *firmware) {
    Text text = {.context = firmware->context};
    text_append(&text, "/* The weights, as the kernels read them. */\n"
                       "#ifndef PDRT_WEIGHTS_H\n#define PDRT_WEIGHTS_H\n\n"
                       "#include <stdint.h>\n\n");
    EACH(k, firmware->weight_symbols) {
        text_append(&text, "extern ");
        declare(&text, firmware->steps.tensors.items[k].value, firmware->weight_symbols.items[k]);
        text_append(&text, ";\n");
    }
    text_append(&text, "\n#endif\n");
    return text_string(&text);
}

const char *weights_source(const Firmware *firmware) {
    Text text = {.context = firmware->context};
    text_append(&text, "#include \"" WEIGHTS_HEADER "\"\n\n#include <math.h>\n");
    EACH(k, firmware->weight_symbols) {
        const Value *value = firmware->steps.tensors.items[k].value;
        text_printf(&text, "\n/* %s */\n", value_type_string(value));
        declare(&text, value, firmware->weight_symbols.items[k]);
        text_append(&text, " = {");
        write_elements(&text, value->element, value_data(value), value_count(value)->constant);
        text_append(&text, "};\n");
    }
    return text_string(&text);
}

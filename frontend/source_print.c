/* The source form as text, for people who want to see what a file holds. An op reads
 *
 *     Out=y: f32[?,8] = scale(X=x) {scale=2, bias=0.5}
 *
 * with the blocks that it runs indented below it. */
#include "frontend/source_print.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "support/text.h"

enum { NUMBERS_SHOWN = 32 };

const char *source_print_shape(Context *context, Integers shape) {
    Text text = {.context = context};
    text_append(&text, "[");
    EACH(axis, shape) {
        text_append(&text, axis ? "," : "");
        if (shape.items[axis] < 0) {
            text_append(&text, "?");
        } else {
            text_printf(&text, "%" PRId64, shape.items[axis]);
        }
    }
    text_append(&text, "]");
    return text_string(&text);
}

/* Quotes a name that would break the line or drive a terminal. */
static void print_name(Text *text, const char *name) {
    bool is_plain = *name != '\0';
    for (const char *character = name; *character; character++) {
        is_plain &= (unsigned char)*character > ' ' && *character != '\x7f';
    }
    if (is_plain) {
        text_append(text, name);
    } else {
        text_append_quoted(text, name);
    }
}

const char *source_print_type(Context *context, const SourceVariable *variable) {
    if (!variable || variable->kind == SOURCE_OTHER) {
        return "";
    }
    Text text = {.context = context};
    text_printf(&text, "%s%s%s%s", variable->kind == SOURCE_TENSOR_ARRAY ? "array " : "",
                variable->kind == SOURCE_SELECTED_ROWS ? "rows " : "",
                variable->unsupported_element ? variable->unsupported_element
                                              : element_name(variable->element),
                source_print_shape(context, variable->shape));
    if (variable->lod_levels > 0) {
        text_printf(&text, " lod%d", variable->lod_levels);
    }
    return text_string(&text);
}

static void print_declared(Text *text, const SourceBlock *block, const char *name) {
    const char *type = source_print_type(text->context, source_find_variable(block, name));
    print_name(text, name);
    text_printf(text, "%s%s", *type ? ": " : "", type);
}

/* With a block, each variable is followed by its type there. Empty slots are left out. */
static void print_slots(Text *text, const SourceSlots *slots, const SourceBlock *block) {
    const char *separator = "";
    EACH(index, *slots) {
        const Strings variables = slots->items[index].variables;
        if (variables.count == 0) {
            continue;
        }
        text_append(text, separator);
        separator = ", ";
        print_name(text, slots->items[index].name);
        text_append(text, variables.count > 1 ? "=[" : "=");
        EACH(item, variables) {
            text_append(text, item ? ", " : "");
            print_declared(text, block, variables.items[item]);
        }
        text_append(text, variables.count > 1 ? "]" : "");
    }
}

static void print_number(Text *text, int64_t integer, double real) {
    if ((double)integer == real && integer != INT64_MAX && integer != INT64_MIN) {
        text_printf(text, "%" PRId64, integer);
    } else {
        const bool is_float = fabs(real) <= FLT_MAX && (float)real == real;
        text_append(text, string_from_real(text->context, real, is_float));
    }
}

static void print_item(Text *text, const SourceAttribute *attribute, int index) {
    switch (attribute->kind) {
    case SOURCE_NUMBERS:
        print_number(text, attribute->integers.items[index], attribute->reals.items[index]);
        break;
    case SOURCE_STRINGS:
        text_append_quoted(text, attribute->strings.items[index]);
        break;
    case SOURCE_VARIABLES:
        print_name(text, attribute->strings.items[index]);
        break;
    case SOURCE_BLOCKS:
        text_printf(text, "block %d", attribute->blocks.items[index]->index);
        break;
    }
}

static void print_attribute(Text *text, const SourceAttribute *attribute) {
    const int count =
        attribute->integers.count + attribute->strings.count + attribute->blocks.count;
    const bool is_cut = attribute->kind == SOURCE_NUMBERS && count > NUMBERS_SHOWN;
    print_name(text, attribute->name);
    text_append(text, count == 1 ? "=" : "=[");
    for (int index = 0; index < (is_cut ? NUMBERS_SHOWN : count); index++) {
        text_append(text, index ? "," : "");
        print_item(text, attribute, index);
    }
    if (is_cut) {
        text_printf(text, ",... %d in all", count);
    }
    text_append(text, count == 1 ? "" : "]");
}

/* Attributes that say where in Python an op was made, or where it ran, and not what it does. */
static bool is_bookkeeping(const char *name) {
    return string_equals(name, "op_callstack") || string_equals(name, "op_namescope") ||
           string_equals(name, "op_device");
}

static void print_op(Text *text, const SourceBlock *block, const SourceOp *op) {
    const size_t start = text->length;
    print_slots(text, &op->outputs, block);
    text_append(text, text->length > start ? " = " : "");
    print_name(text, op->type);
    text_append(text, "(");
    print_slots(text, &op->inputs, NULL);
    text_append(text, ")");
    int shown = 0;
    EACH(index, op->attributes) {
        if (!is_bookkeeping(op->attributes.items[index].name)) {
            text_append(text, shown++ ? ", " : " {");
            print_attribute(text, &op->attributes.items[index]);
        }
    }
    text_append(text, shown ? "}" : "");
    if (!string_equals(op->type, op->saved_type)) {
        text_append(text, "  # ");
        print_name(text, op->saved_type);
    }
}

const char *source_print_op(Context *context, const SourceBlock *block, const SourceOp *op) {
    Text text = {.context = context};
    print_op(&text, block, op);
    return text_string(&text);
}

static void print_block(Text *text, const SourceBlock *block, int indent) {
    text_printf(text, "%*sblock %d\n", indent, "", block->index);
    indent += 2;
    EACH(index, block->variables) {
        const SourceVariable *variable = block->variables.items[index];
        if (variable->is_persistable && variable->kind != SOURCE_OTHER) {
            text_printf(text, "%*spersistable ", indent, "");
            print_declared(text, block, variable->name);
            text_append(text, "\n");
        }
    }
    EACH(index, block->ops) {
        const SourceOp *op = block->ops.items[index];
        text_printf(text, "%*s", indent, "");
        print_op(text, block, op);
        text_append(text, "\n");
        EACH(position, op->attributes) {
            const SourceAttribute *attribute = &op->attributes.items[position];
            EACH(item, attribute->blocks) {
                print_block(text, attribute->blocks.items[item], indent + 2);
            }
        }
    }
}

const char *source_print_release(Context *context, const SourceProgram *program) {
    const int64_t version = program->version;
    return program->format == SOURCE_PIR || version <= 0
               ? NULL
               : string_printf(context, "%" PRId64 ".%" PRId64 ".%" PRId64, version / 1000000,
                               version / 1000 % 1000, version % 1000);
}

const char *source_print_format(Context *context, const SourceProgram *program) {
    const char *release = source_print_release(context, program);
    return program->format == SOURCE_PIR
               ? "PIR, Paddle 3"
               : string_printf(context, "ProgramDesc, Paddle %s",
                               release ? release : "before 1.6 or a development build");
}

const char *source_print(Context *context, const SourceProgram *program) {
    Text text = {.context = context};
    const SourceBlock *main_block = program->blocks.items[0];
    text_printf(&text, "%s\n", source_print_format(context, program));
    EACH(index, program->feeds) {
        text_append(&text, "feed ");
        print_declared(&text, main_block, program->feeds.items[index]);
        text_append(&text, "\n");
    }
    print_block(&text, main_block, 0);
    EACH(index, program->fetches) {
        const SourceFetch *fetch = &program->fetches.items[index];
        text_append(&text, "fetch ");
        if (!string_equals(fetch->name, fetch->variable)) {
            print_name(&text, fetch->name);
            text_append(&text, " = ");
        }
        print_declared(&text, main_block, fetch->variable);
        text_append(&text, "\n");
    }
    return text_string(&text);
}

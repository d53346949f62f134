/* Applies a row of the table of ops to one op. */
#include "frontend/read/pir_reader.h"

#include <stdlib.h>
#include <string.h>

#include "frontend/read/pir_table.h"
#include "frontend/read/var_type.h"
#include "support/text.h"

static SourceAttribute *reset_attribute(Context *context, SourceOp *op, const char *name) {
    const SourceAttribute *existing = source_find_attribute(op, name);
    const ptrdiff_t index = existing ? existing - op->attributes.items : op->attributes.count;
    if (!existing) {
        PUSH(context, &op->attributes, (SourceAttribute){0});
    }
    op->attributes.items[index] = (SourceAttribute){.name = name, .kind = SOURCE_NUMBERS};
    return &op->attributes.items[index];
}

static void apply_attribute_rule(Reader *reader, Operation *operation, const char *rule) {
    Context *context = reader->context;
    SourceOp *op = operation->op;
    const size_t length = strcspn(rule, ">=");
    const char *name = string_copy(context, rule, length);
    const char *rest = rule + length + 1;
    if (rule[length] == '>') {
        EACH(index, op->attributes) {
            if (string_equals(op->attributes.items[index].name, name)) {
                op->attributes.items[index].name = rest;
            }
        }
    } else if (string_equals(rest, "$")) {
        const json_t *element = pir_item(pir_list(context, pir_result_type(operation, 0), "D"), 0);
        const VarType *type =
            element ? var_type_from_name(pir_string(context, element, "#")) : NULL;
        assemble_integer(context, reset_attribute(context, op, name), type ? type->code : -1);
    } else if (rest[0] == '#') {
        const SourceAttribute *list = source_find_attribute(op, rest + 1);
        const int count = list ? list->integers.count : 0;
        assemble_integer(context, reset_attribute(context, op, name), count);
    } else if (!source_find_attribute(op, name)) {
        assemble_integer(context, reset_attribute(context, op, name), strtol(rest, NULL, 10));
    }
}

static _Noreturn void fail_on_count(const Reader *reader, const char *what, int count,
                                    int expected) {
    context_fail(reader->context,
                 "it has %d %s where pdcc expects %d; export the model with Paddle 3.0 to 3.3",
                 count, what, expected);
}

/* An earlier release may lack the last operands, having saved them as plain attributes. */
static void map_operands(Reader *reader, Operation *operation, Strings words) {
    SourceOp *op = operation->op;
    const int count = operation->operands.count;
    EACH(index, words) {
        const char *word = words.items[index];
        if (count > words.count ||
            (index >= count && word[0] == '@' && !source_find_attribute(op, word + 1))) {
            fail_on_count(reader, "operands", count, words.count);
        }
        if (index >= count || operation->operands.items[index]->is_absent || word[0] == '-') {
            continue;
        }
        if (word[0] == '@') {
            SourceAttribute *attribute = reset_attribute(reader->context, op, word + 1);
            attribute->kind = SOURCE_VARIABLES;
            pir_append_names(reader, &attribute->strings,
                             operation->operands.items[index]->variables);
        } else {
            pir_add_to_slot(reader, &op->inputs, word, operation->operands.items[index]);
        }
    }
}

/* The operand that a result of an in-place op overwrites, or NULL. */
static const Value *overwritten_operand(const Operation *operation, Strings words, int result) {
    long position = result == 0 ? 0 : -1;
    EACH(index, words) {
        const char *mark = strrchr(words.items[index], '=');
        if (mark && index == result) {
            position = strtol(mark + 1, NULL, 10);
            break;
        }
        position = mark ? -1 : position;
    }
    const bool exists = position >= 0 && position < operation->operands.count &&
                        !operation->operands.items[position]->is_absent &&
                        operation->operands.items[position]->variables.count == 1;
    return exists ? operation->operands.items[position] : NULL;
}

static void map_results(Reader *reader, Operation *operation, Strings words, bool is_in_place) {
    if (operation->results.count > words.count) {
        fail_on_count(reader, "results", operation->results.count, words.count);
    }
    EACH(index, operation->results) {
        const char *word = words.items[index];
        const Value *value =
            is_in_place || strstr(word, "==") ? overwritten_operand(operation, words, index) : NULL;
        if (value) {
            pir_alias(reader, operation->block, pir_result_id(reader, operation, index), *value);
        } else {
            value = pir_define_result(reader, operation, index);
        }
        if (!value->is_absent) {
            pir_add_to_slot(reader, &operation->op->outputs,
                            string_copy(reader->context, word, strcspn(word, "=")), value);
        }
    }
}

bool pir_map_op(Reader *reader, Operation *operation) {
    Context *context = reader->context;
    SourceOp *op = operation->op;
    const bool is_in_place = string_ends_with(op->type, "_");
    const PirMapping *mapping =
        map_get(&reader->table, string_copy(context, op->type, strlen(op->type) - is_in_place));
    if (!mapping || !string_starts_with(op->saved_type, "pd_op.")) {
        return false;
    }
    op->type = mapping->type;
    EACH(index, mapping->attributes) {
        apply_attribute_rule(reader, operation, mapping->attributes.items[index]);
    }
    map_operands(reader, operation, mapping->operands);
    map_results(reader, operation, mapping->results, is_in_place);
    PUSH(context, &operation->block->ops, op);
    return true;
}

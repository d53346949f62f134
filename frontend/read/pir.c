/* PIR to the source form: the walk over its blocks, and the ops that give a program its structure:
 * parameters, feeds, fetches, lists and control flow. */
#include "frontend/read/pir.h"

#include <string.h>

#include "frontend/read/content.h"
#include "frontend/read/pir_finish.h"
#include "frontend/read/pir_reader.h"
#include "frontend/read/pir_table.h"
#include "support/text.h"

enum { PIR_VERSION = 3000000, ATTRIBUTE_LIMIT = 256, NAME_LIMIT = 4096 };

static void read_block(Reader *reader, const json_t *json, SourceBlock *block);

static bool is_result_persistable(const Reader *reader, const Operation *operation) {
    const PirList entries = pir_list(reader->context, operation->json, "OA");
    EACH(index, entries) {
        const SourceAttribute flags = pir_read_attribute(reader->context, pir_item(entries, index));
        if (string_equals(flags.name, "persistable")) {
            return flags.integers.count > 0 && flags.integers.items[0];
        }
    }
    return false;
}

/* The main block's variable of a name that the file gives. Several ops may give the same. */
static SourceVariable *declare_named(const Reader *reader, const char *name, const json_t *type) {
    SourceBlock *main_block = reader->program->blocks.items[0];
    if (name[0] == '%') {
        context_fail(reader->context,
                     "the name '%s' could be taken for a value's id; export the model with another",
                     name);
    }
    if (strlen(name) > NAME_LIMIT) {
        context_fail(reader->context, "the name '%.40s...' is too long" DAMAGED, name);
    }
    SourceVariable *variable = source_find_variable(main_block, name);
    if (!variable) {
        variable = assemble_variable(reader->context, main_block, name);
        if (type) {
            pir_read_type(reader->context, type, variable);
        }
    }
    return variable;
}

static void read_parameter(Reader *reader, const json_t *json) {
    Context *context = reader->context;
    const char *name = json_string_value(pir_item(pir_list(context, json, "A"), 3));
    const json_t *result = json_object_get(json, "O");
    if (!name || !json_object_get(result, "TT")) {
        context_fail(context, "a parameter has no name or no type" DAMAGED);
    }
    const json_t *is_persistable = pir_item(pir_list(context, json, "OA"), 0);
    declare_named(reader, name, json_object_get(result, "TT"))->is_persistable |=
        !is_persistable || json_integer_value(is_persistable) != 0;
    pir_bind(reader, pir_integer(context, result, "%"), pir_single_value(context, name));
}

static const char *string_attribute(const Reader *reader, const SourceOp *op, const char *name) {
    const SourceAttribute *attribute = source_find_attribute(op, name);
    if (!attribute || attribute->strings.count != 1) {
        context_fail(reader->context, "expected a string for attribute '%s'" DAMAGED, name);
    }
    return attribute->strings.items[0];
}

static int64_t integer_attribute(const SourceOp *op, const char *name, int64_t fallback) {
    const SourceAttribute *attribute = source_find_attribute(op, name);
    return attribute && attribute->integers.count == 1 ? attribute->integers.items[0] : fallback;
}

static const char *only_operand(const Reader *reader, const Operation *operation) {
    if (operation->operands.count != 1 || operation->operands.items[0]->variables.count != 1) {
        context_fail(reader->context, "expected one tensor as the operand" DAMAGED);
    }
    return operation->operands.items[0]->variables.items[0];
}

static void read_data(Reader *reader, Operation *operation) {
    const char *name = string_attribute(reader, operation->op, "name");
    pir_bind(reader, pir_result_id(reader, operation, 0), pir_single_value(reader->context, name));
    SourceVariable *variable = declare_named(reader, name, pir_result_type(operation, 0));
    if (is_result_persistable(reader, operation)) {
        variable->is_persistable = true;
    } else {
        assemble_port(reader->context, &reader->feeds, (SourceFetch){name, name},
                      integer_attribute(operation->op, "col", 0));
    }
}

static void read_fetch(Reader *reader, Operation *operation) {
    const SourceFetch fetch = {string_attribute(reader, operation->op, "name"),
                               only_operand(reader, operation)};
    assemble_port(reader->context, &reader->fetches, fetch,
                  integer_attribute(operation->op, "col", 0));
    EACH(index, operation->results) {
        pir_bind(reader, pir_result_id(reader, operation, index), *operation->operands.items[0]);
    }
}

/* Assigns the operand to a persistable variable, as a startup program does. */
static void store(Reader *reader, Operation *operation, const char *name) {
    const SourceVariable *source =
        source_find_variable(operation->block, only_operand(reader, operation));
    SourceVariable *variable = declare_named(reader, name, NULL);
    if (source && variable->kind == SOURCE_OTHER) {
        *variable = *source;
        variable->name = name;
    }
    variable->is_persistable = true;
    const Value target = pir_single_value(reader->context, name);
    SourceOp *op = operation->op;
    op->type = "assign";
    op->attributes.count = 0;
    pir_add_to_slot(reader, &op->inputs, "X", operation->operands.items[0]);
    pir_add_to_slot(reader, &op->outputs, "Out", &target);
    PUSH(reader->context, &operation->block->ops, op);
}

static void read_set_parameter(Reader *reader, Operation *operation) {
    store(reader, operation, string_attribute(reader, operation->op, "parameter_name"));
}

/* Names an output; but in a startup program, which has no feeds, it sets an optimizer's state. */
static void read_shadow_output(Reader *reader, Operation *operation) {
    const SourceFetch fetch = {string_attribute(reader, operation->op, "output_name"),
                               only_operand(reader, operation)};
    const SourceVariable *named = source_find_variable(operation->block, fetch.name);
    if ((named && named->is_persistable) ||
        (operation->operands.items[0]->is_persistable && reader->feeds.count == 0)) {
        store(reader, operation, fetch.name);
    } else {
        assemble_port(reader->context, &reader->fetches, fetch, INT64_MAX);
    }
}

static void read_combine(Reader *reader, Operation *operation) {
    Value list = {0};
    EACH(index, operation->operands) {
        pir_append_names(reader, &list.variables, operation->operands.items[index]->variables);
    }
    pir_bind(reader, pir_result_id(reader, operation, 0), list);
}

/* builtin.split gives every item of a list, and builtin.slice the one at `index`. */
static void read_split(Reader *reader, Operation *operation) {
    const int64_t first = integer_attribute(operation->op, "index", 0);
    const Strings items =
        operation->operands.count == 1 ? operation->operands.items[0]->variables : (Strings){0};
    EACH(index, operation->results) {
        if (first < 0 || first >= items.count - index) {
            context_fail(reader->context, "it reads past the end of a list of %d" DAMAGED,
                         items.count);
        }
        pir_bind(reader, pir_result_id(reader, operation, index),
                 pir_single_value(reader->context, items.items[first + index]));
    }
}

/* Reads region `index` into an attribute, and returns the names of its block's arguments. */
static Strings read_region(Reader *reader, Operation *operation, int index, const char *name) {
    Context *context = reader->context;
    int depth = 0;
    for (const SourceBlock *outer = operation->block; outer; outer = outer->parent) {
        depth++;
    }
    if (depth > SOURCE_DEPTH_LIMIT) {
        context_fail(context, "loops and branches nest more than %d deep, which is the limit",
                     SOURCE_DEPTH_LIMIT);
    }
    const json_t *region = pir_item(pir_list(context, operation->json, "regions"), index);
    const PirList blocks = pir_list(context, region, "blocks");
    if (!region || blocks.count > 1) {
        context_fail(context, "expected a region of one block as its %s" DAMAGED, name);
    }
    SourceBlock *block = assemble_block(context, reader->program, operation->block);
    const PirList arguments = pir_list(context, pir_item(blocks, 0), "args");
    Strings names = {0};
    EACH(item, arguments) {
        const json_t *argument = pir_item(arguments, item);
        const Value *value = pir_define(reader, block, pir_integer(context, argument, "#"),
                                        json_object_get(argument, "TT"));
        pir_append_names(reader, &names, value->variables);
    }
    read_block(reader, pir_item(blocks, 0), block);
    SourceAttribute attribute = {.name = name, .kind = SOURCE_BLOCKS};
    PUSH(context, &attribute.blocks, block);
    PUSH(context, &operation->op->attributes, attribute);
    return names;
}

/* Emits the op with its operands in X, but for a first one that may have a slot of its own, and
 * its results in Out. */
static void emit_positional(Reader *reader, Operation *operation, const char *first_slot) {
    SourceOp *op = operation->op;
    EACH(index, operation->operands) {
        pir_add_to_slot(reader, &op->inputs, index ? "X" : first_slot,
                        operation->operands.items[index]);
    }
    EACH(index, operation->results) {
        pir_add_to_slot(reader, &op->outputs, "Out", pir_define_result(reader, operation, index));
    }
    PUSH(reader->context, &operation->block->ops, op);
}

static void read_if(Reader *reader, Operation *operation) {
    read_region(reader, operation, 0, "true_block");
    read_region(reader, operation, 1, "false_block");
    emit_positional(reader, operation, "Cond");
}

static void read_while(Reader *reader, Operation *operation) {
    const Strings arguments = read_region(reader, operation, 0, "sub_block");
    PUSH(reader->context, &operation->op->attributes,
         (SourceAttribute){.name = "arguments", .kind = SOURCE_STRINGS, .strings = arguments});
    operation->op->type = "while_loop";
    emit_positional(reader, operation, "Condition");
}

static void read_ordinary(Reader *reader, Operation *operation) {
    if (pir_map_op(reader, operation)) {
        return;
    }
    const PirList regions = pir_list(reader->context, operation->json, "regions");
    EACH(index, regions) {
        read_region(reader, operation, index, string_printf(reader->context, "region%d", index));
    }
    emit_positional(reader, operation, "X");
    /* An unknown op that works in place must not pass for dead because its results are unused. */
    if (string_ends_with(operation->op->type, "_") && operation->operands.count > 0) {
        pir_add_to_slot(reader, &operation->op->outputs, "Overwritten",
                        operation->operands.items[0]);
    }
}

static const struct {
    const char *name;
    void (*read)(Reader *, Operation *);
} special_ops[] = {
    {"builtin.combine", read_combine},
    {"builtin.split", read_split},
    {"builtin.slice", read_split},
    {"builtin.set_parameter", read_set_parameter},
    {"builtin.shadow_output", read_shadow_output},
    {"pd_op.data", read_data},
    {"pd_op.feed", read_data},
    {"pd_op.fetch", read_fetch},
    {"pd_op.if", read_if},
    {"pd_op.while", read_while},
};

/* Spells out the dialect that the file gives as a digit. */
static void name_op(Context *context, SourceOp *op, const char *name) {
    static const char *const dialects[] = {"builtin", "pd_op", "cf", "custom_op", "pd_dist"};
    const size_t dialect = (size_t)(name[0] - '0');
    const char *dot = strchr(name, '.');
    op->type = dot ? dot + 1 : name;
    op->saved_type = dot == name + 1 && dialect < COUNT_OF(dialects)
                         ? string_printf(context, "%s%s", dialects[dialect], dot)
                         : name;
}

static void read_attributes(Context *context, SourceOp *op, PirList entries) {
    if (entries.count > ATTRIBUTE_LIMIT) {
        context_fail(context, "it has %d attributes" DAMAGED, entries.count);
    }
    EACH(index, entries) {
        const char *name = pir_string(context, pir_item(entries, index), "N");
        if (!string_equals(name, "place")) {
            SourceAttribute attribute = pir_read_attribute(context, pir_item(entries, index));
            attribute.name = string_equals(name, "struct_name") ? "op_namescope" : attribute.name;
            PUSH(context, &op->attributes, attribute);
        }
    }
}

static void read_op(Reader *reader, const json_t *json, SourceBlock *block, SourceOp *op) {
    Context *context = reader->context;
    Operation operation = {.json = json, .block = block, .op = op};
    operation.results = pir_list(context, json, "O");
    const PirList operands = pir_list(context, json, "I");
    EACH(index, operands) {
        PUSH(context, &operation.operands,
             pir_find_value(reader, pir_integer(context, pir_item(operands, index), "%")));
    }
    read_attributes(context, op, pir_list(context, json, "A"));
    void (*read)(Reader *, Operation *) = read_ordinary;
    for (size_t index = 0; index < COUNT_OF(special_ops); index++) {
        if (string_equals(special_ops[index].name, op->saved_type)) {
            read = special_ops[index].read;
        }
    }
    read(reader, &operation);
    if (operation.results.count == 1 && is_result_persistable(reader, &operation)) {
        const int64_t id = pir_result_id(reader, &operation, 0);
        Value *value = map_get_bytes(&reader->values, &id, sizeof id);
        if (value) {
            value->is_persistable = true;
        }
    }
}

static void read_block(Reader *reader, const json_t *json, SourceBlock *block) {
    Context *context = reader->context;
    const PirList ops = pir_list(context, json, "ops");
    pir_note_splits(reader, ops);
    EACH(index, ops) {
        const char *name = pir_string(context, pir_item(ops, index), "#");
        if (string_equals(name, "p")) {
            read_parameter(reader, pir_item(ops, index));
            continue;
        }
        SourceOp *op = NEW(context, SourceOp);
        name_op(context, op, name);
        const char *outer_place = context_set_place(
            context, string_printf(context, "%s: op %d of block %d, %s", reader->program->path,
                                   index, block->index, op->saved_type));
        read_op(reader, pir_item(ops, index), block, op);
        context_set_place(context, outer_place);
    }
}

static const json_t *find_main_block(Context *context, const json_t *root) {
    const char *magic =
        json_string_value(json_object_get(json_object_get(root, "base_code"), "magic"));
    if (!magic || !string_equals(magic, "pir")) {
        context_fail(context,
                     "this JSON is not a Paddle program: expected \"magic\": \"pir\" under "
                     "\"base_code\"; give the .json file that Paddle exported");
    }
    const PirList regions = pir_list(context, json_object_get(root, "program"), "regions");
    const PirList blocks = pir_list(context, pir_item(regions, 0), "blocks");
    if (regions.count != 1 || blocks.count != 1) {
        context_fail(context, "expected one main block" DAMAGED);
    }
    const json_t *block = pir_item(blocks, 0);
    if (pir_list(context, block, "args").count > 0 ||
        pir_list(context, block, "kwargs").count > 0) {
        context_fail(context, "the main block takes arguments instead of data ops; " EXPORT_ADVICE);
    }
    return block;
}

void pir_read(Context *context, Bytes contents, SourceProgram *program) {
    const json_t *main_block = find_main_block(context, pir_parse(context, contents));
    program->format = SOURCE_PIR;
    program->version = PIR_VERSION;
    Reader reader = {.context = context,
                     .program = program,
                     .table = pir_table_index(context),
                     .values = {.context = context},
                     .splits = {.context = context},
                     .names_left = contents.size};
    read_block(&reader, main_block, assemble_block(context, program, NULL));
    assemble_interface(context, program, reader.feeds, reader.fetches);
    pir_fold_attributes(context, program);
    pir_pair_gradients(context, program);
}

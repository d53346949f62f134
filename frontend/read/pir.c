/* PIR to the source form: values become variables, and operands fill slots by pir_table.c. */
#include "frontend/read/pir.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/read/assemble.h"
#include "frontend/read/pir_finish.h"
#include "frontend/read/pir_json.h"
#include "frontend/read/pir_table.h"
#include "frontend/read/var_type.h"
#include "support/text.h"

enum { PIR_VERSION = 3000000, ATTRIBUTE_LIMIT = 256 };

/* An SSA value: one variable, or one for each item of a list. */
typedef struct Value {
    Strings variables;
    bool is_absent; /* an optional operand or result that the op does without */
    bool is_persistable;
} Value;

typedef struct Reader {
    Context *context;
    SourceProgram *program;
    Map table;
    Map values; /* by id */
    Map splits; /* the builtin.split op that unpacks a list, by the list's id */
    Ports feeds;
    Ports fetches;
    /* A list can be mentioned often in few bytes. This bounds the names copied into slots. */
    size_t names_left;
} Reader;

/* One op, as the file has it and as it will be. */
typedef struct Operation {
    const json_t *json;
    SourceBlock *block;
    VECTOR(const Value *) operands;
    PirList results;
    SourceOp *op;
} Operation;

static void read_block(Reader *reader, const json_t *json, SourceBlock *block);

static void bind(Reader *reader, int64_t id, Value value) {
    if (id == 0 || map_get_bytes(&reader->values, &id, sizeof id)) {
        context_fail(reader->context, "value %%%" PRId64 " is defined twice" PIR_DAMAGED, id);
    }
    map_put_bytes(&reader->values, &id, sizeof id, COPY_ARRAY(reader->context, Value, &value, 1));
}

static const Value *find_value(const Reader *reader, int64_t id) {
    static const Value absent = {.is_absent = true};
    const Value *value = id ? map_get_bytes(&reader->values, &id, sizeof id) : &absent;
    if (!value) {
        context_fail(reader->context,
                     "value %%%" PRId64 " is used before it is defined" PIR_DAMAGED, id);
    }
    return value;
}

static void append_names(Reader *reader, Strings *list, Strings names) {
    if ((size_t)names.count > reader->names_left) {
        context_fail(reader->context, "its lists of values are too long" PIR_DAMAGED);
    }
    reader->names_left -= (size_t)names.count;
    EACH(index, names) {
        PUSH(reader->context, list, names.items[index]);
    }
}

static void add_to_slot(Reader *reader, SourceSlots *slots, const char *name, const Value *value) {
    if (slots->count == 0 || !string_equals(slots->items[slots->count - 1].name, name)) {
        PUSH(reader->context, slots, (SourceSlot){.name = name});
    }
    append_names(reader, &slots->items[slots->count - 1].variables, value->variables);
}

static Value single(Context *context, const char *name) {
    Value value = {0};
    PUSH(context, &value.variables, name);
    return value;
}

static const char *name_for_id(Context *context, int64_t id) {
    return string_printf(context, "%%%" PRId64, id);
}

/* The items of a list take the ids that they have once it is split. */
static const char *name_for_item(const Reader *reader, int64_t id, int index) {
    Context *context = reader->context;
    const PirList parts = pir_list(context, map_get_bytes(&reader->splits, &id, sizeof id), "O");
    return index < parts.count
               ? name_for_id(context, pir_integer(context, pir_item(parts, index), "%"))
               : string_printf(context, "%%%" PRId64 ".%d", id, index);
}

/* Declares the variables of a result or of a block's argument. */
static const Value *define(Reader *reader, SourceBlock *block, int64_t id, const json_t *type) {
    Context *context = reader->context;
    const char *kind = pir_string(context, type, "#");
    const bool is_list = string_equals(kind, "0.t_vec");
    const PirList items = is_list ? pir_list(context, type, "D") : (PirList){.count = 1};
    Value value = {.is_absent = string_equals(kind, "NULL")};
    EACH(index, items) {
        const char *name = is_list ? name_for_item(reader, id, index) : name_for_id(context, id);
        pir_read_type(context, is_list ? pir_item(items, index) : type,
                      assemble_variable(context, block, name));
        PUSH(context, &value.variables, name);
    }
    bind(reader, id, value);
    return find_value(reader, id);
}

static int64_t result_id(const Reader *reader, const Operation *operation, int index) {
    return pir_integer(reader->context, pir_item(operation->results, index), "%");
}

static const json_t *result_type(const Operation *operation, int index) {
    return json_object_get(pir_item(operation->results, index), "TT");
}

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

static const Value *define_result(Reader *reader, const Operation *operation, int index) {
    return define(reader, operation->block, result_id(reader, operation, index),
                  result_type(operation, index));
}

/* The main block's variable of a name that the file gives. Several ops may give the same. */
static SourceVariable *declare_named(const Reader *reader, const char *name, const json_t *type) {
    SourceBlock *main_block = reader->program->blocks.items[0];
    if (name[0] == '%') {
        context_fail(reader->context,
                     "the name '%s' could be taken for a value's id; export the model with another",
                     name);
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
        context_fail(context, "a parameter has no name or no type" PIR_DAMAGED);
    }
    const json_t *is_persistable = pir_item(pir_list(context, json, "OA"), 0);
    declare_named(reader, name, json_object_get(result, "TT"))->is_persistable |=
        !is_persistable || json_integer_value(is_persistable) != 0;
    bind(reader, pir_integer(context, result, "%"), single(context, name));
}

static const char *string_attribute(const Reader *reader, const SourceOp *op, const char *name) {
    const SourceAttribute *attribute = source_find_attribute(op, name);
    if (!attribute || attribute->strings.count != 1) {
        context_fail(reader->context, "expected a string for attribute '%s'" PIR_DAMAGED, name);
    }
    return attribute->strings.items[0];
}

static int64_t integer_attribute(const SourceOp *op, const char *name, int64_t fallback) {
    const SourceAttribute *attribute = source_find_attribute(op, name);
    return attribute && attribute->integers.count == 1 ? attribute->integers.items[0] : fallback;
}

static const char *only_operand(const Reader *reader, const Operation *operation) {
    if (operation->operands.count != 1 || operation->operands.items[0]->variables.count != 1) {
        context_fail(reader->context, "expected one tensor as the operand" PIR_DAMAGED);
    }
    return operation->operands.items[0]->variables.items[0];
}

static void read_data(Reader *reader, Operation *operation) {
    const char *name = string_attribute(reader, operation->op, "name");
    bind(reader, result_id(reader, operation, 0), single(reader->context, name));
    SourceVariable *variable = declare_named(reader, name, result_type(operation, 0));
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
        bind(reader, result_id(reader, operation, index), *operation->operands.items[0]);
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
    const Value target = single(reader->context, name);
    SourceOp *op = operation->op;
    op->type = "assign";
    op->attributes.count = 0;
    add_to_slot(reader, &op->inputs, "X", operation->operands.items[0]);
    add_to_slot(reader, &op->outputs, "Out", &target);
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
        append_names(reader, &list.variables, operation->operands.items[index]->variables);
    }
    bind(reader, result_id(reader, operation, 0), list);
}

/* builtin.split gives every item of a list, and builtin.slice the one at `index`. */
static void read_split(Reader *reader, Operation *operation) {
    const int64_t first = integer_attribute(operation->op, "index", 0);
    const Strings items =
        operation->operands.count == 1 ? operation->operands.items[0]->variables : (Strings){0};
    if (first < 0 || first > items.count - operation->results.count) {
        context_fail(reader->context, "it reads past the end of a list of %d" PIR_DAMAGED,
                     items.count);
    }
    EACH(index, operation->results) {
        bind(reader, result_id(reader, operation, index),
             single(reader->context, items.items[first + index]));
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
        context_fail(context, "blocks nest more than %d deep" PIR_DAMAGED, SOURCE_DEPTH_LIMIT);
    }
    const json_t *region = pir_item(pir_list(context, operation->json, "regions"), index);
    const PirList blocks = pir_list(context, region, "blocks");
    if (!region || blocks.count > 1) {
        context_fail(context, "expected a region of one block as its %s" PIR_DAMAGED, name);
    }
    SourceBlock *block = assemble_block(context, reader->program, operation->block);
    const PirList arguments = pir_list(context, pir_item(blocks, 0), "args");
    Strings names = {0};
    EACH(item, arguments) {
        const json_t *argument = pir_item(arguments, item);
        const Value *value = define(reader, block, pir_integer(context, argument, "#"),
                                    json_object_get(argument, "TT"));
        append_names(reader, &names, value->variables);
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
        add_to_slot(reader, &op->inputs, index ? "X" : first_slot,
                    operation->operands.items[index]);
    }
    EACH(index, operation->results) {
        add_to_slot(reader, &op->outputs, "Out", define_result(reader, operation, index));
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

static void read_unlisted(Reader *reader, Operation *operation) {
    const PirList regions = pir_list(reader->context, operation->json, "regions");
    EACH(index, regions) {
        read_region(reader, operation, index, string_printf(reader->context, "region%d", index));
    }
    emit_positional(reader, operation, "X");
}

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
        const json_t *element = pir_item(pir_list(context, result_type(operation, 0), "D"), 0);
        const VarType *type =
            element ? var_type_from_name(pir_string(context, element, "#")) : NULL;
        assemble_integer(context, reset_attribute(context, op, name), type ? type->code : -1);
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
            append_names(reader, &attribute->strings, operation->operands.items[index]->variables);
        } else {
            add_to_slot(reader, &op->inputs, word, operation->operands.items[index]);
        }
    }
}

/* The operand that a result of an in-place op overwrites, or NULL. */
static const Value *overwritten_operand(const Operation *operation, Strings words, int result) {
    long position = result == 0 ? 0 : -1;
    EACH(index, words) {
        const char *mark = strchr(words.items[index], '=');
        if (mark && index == result) {
            position = strtol(mark + 1, NULL, 10);
            break;
        }
        position = mark ? -1 : position;
    }
    const bool exists = position >= 0 && position < operation->operands.count &&
                        !operation->operands.items[position]->is_absent;
    return exists ? operation->operands.items[position] : NULL;
}

static void map_results(Reader *reader, Operation *operation, Strings words, bool is_in_place) {
    if (operation->results.count > words.count) {
        fail_on_count(reader, "results", operation->results.count, words.count);
    }
    EACH(index, operation->results) {
        const Value *value = is_in_place ? overwritten_operand(operation, words, index) : NULL;
        if (value) {
            bind(reader, result_id(reader, operation, index), *value);
        } else {
            value = define_result(reader, operation, index);
        }
        if (!value->is_absent) {
            const char *word = words.items[index];
            add_to_slot(reader, &operation->op->outputs,
                        string_copy(reader->context, word, strcspn(word, "=")), value);
        }
    }
}

static void read_listed(Reader *reader, Operation *operation) {
    Context *context = reader->context;
    SourceOp *op = operation->op;
    const bool is_in_place = string_ends_with(op->type, "_");
    const PirMapping *mapping =
        map_get(&reader->table, string_copy(context, op->type, strlen(op->type) - is_in_place));
    if (!mapping) {
        read_unlisted(reader, operation);
        return;
    }
    op->type = mapping->type;
    EACH(index, mapping->attributes) {
        apply_attribute_rule(reader, operation, mapping->attributes.items[index]);
    }
    map_operands(reader, operation, mapping->operands);
    map_results(reader, operation, mapping->results, is_in_place);
    PUSH(context, &operation->block->ops, op);
}

static void read_integer_array(Reader *reader, Operation *operation) {
    read_listed(reader, operation);
    const SourceAttribute *values = source_find_attribute(operation->op, "values");
    const int count = values ? values->integers.count : 0;
    assemble_integer(reader->context, reset_attribute(reader->context, operation->op, "shape"),
                     count);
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
    {"pd_op.full_int_array", read_integer_array},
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
        context_fail(context, "it has %d attributes" PIR_DAMAGED, entries.count);
    }
    EACH(index, entries) {
        const char *name = pir_string(context, pir_item(entries, index), "N");
        if (!string_equals(name, "place") && !string_equals(name, "struct_name")) {
            PUSH(context, &op->attributes, pir_read_attribute(context, pir_item(entries, index)));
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
             find_value(reader, pir_integer(context, pir_item(operands, index), "%")));
    }
    read_attributes(context, op, pir_list(context, json, "A"));
    void (*read)(Reader *, Operation *) =
        string_starts_with(op->saved_type, "pd_op.") ? read_listed : read_unlisted;
    for (size_t index = 0; index < COUNT_OF(special_ops); index++) {
        if (string_equals(special_ops[index].name, op->saved_type)) {
            read = special_ops[index].read;
        }
    }
    read(reader, &operation);
    if (operation.results.count == 1 && is_result_persistable(reader, &operation)) {
        const int64_t id = result_id(reader, &operation, 0);
        Value *value = map_get_bytes(&reader->values, &id, sizeof id);
        if (value) {
            value->is_persistable = true;
        }
    }
}

static void note_splits(Reader *reader, PirList ops) {
    Context *context = reader->context;
    EACH(index, ops) {
        const json_t *op = pir_item(ops, index);
        if (string_equals(pir_string(context, op, "#"), "0.split")) {
            const int64_t id = pir_integer(context, pir_item(pir_list(context, op, "I"), 0), "%");
            map_put_bytes(&reader->splits, &id, sizeof id, op);
        }
    }
}

static void read_block(Reader *reader, const json_t *json, SourceBlock *block) {
    Context *context = reader->context;
    const PirList ops = pir_list(context, json, "ops");
    note_splits(reader, ops);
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
        context_fail(context, "expected one main block" PIR_DAMAGED);
    }
    const json_t *block = pir_item(blocks, 0);
    if (pir_list(context, block, "args").count > 0 ||
        pir_list(context, block, "kwargs").count > 0) {
        context_fail(context, "the main block takes arguments instead of data ops; export the "
                              "model with paddle.jit.save or paddle.static.save_inference_model");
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

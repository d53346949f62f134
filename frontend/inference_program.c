/* Edits the decoded ProgramDesc itself. protobuf-c keeps the fields that the schema lacks, so ops
 * and variables come out as Paddle wrote them. */
#include "frontend/inference_program.h"

#include <program_desc.pb-c.h>
#include <string.h>

#include "support/text.h"

enum { TYPE_LOD_TENSOR = 7, TYPE_FEED_LIST = 9, TYPE_FETCH_LIST = 10 };
enum { ATTRIBUTE_INT = 0, ATTRIBUTE_FLOAT = 1, ATTRIBUTE_BOOLEAN = 6, ATTRIBUTE_BLOCK = 8 };
enum { ROLE_LOSS = 256 }; /* the one flag that a forward op may have */

typedef VECTOR(Saved__Op *) Ops;

typedef struct Cutter {
    Context *context;
    Saved__Program *saved;
    Map is_fed;
    Map is_live; /* read below the current op, and not yet written */
    Map is_used;
    bool *keeps_block;
    VECTOR(Saved__Variable *) variables;
} Cutter;

static void *allocate(void *context, size_t size) {
    return context_allocate(context, 1, size);
}

static void leave_to_arena(void *context, void *memory) {
    (void)context;
    (void)memory;
}

static char *copy_text(const Cutter *cutter, const char *text) {
    return string_copy(cutter->context, text, strlen(text));
}

static bool is_forward(const Saved__Op *op) {
    for (size_t i = 0; i < op->n_attributes; i++) {
        if (string_equals(op->attributes[i]->name, "op_role")) {
            return (op->attributes[i]->one_int32 & ~ROLE_LOSS) == 0;
        }
    }
    return !string_ends_with(op->type, "_grad");
}

static void put_all(Map *set, Saved__Slot *const *slots, size_t count, const void *value) {
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < slots[i]->n_variables; k++) {
            map_put(set, slots[i]->variables[k], value);
        }
    }
}

static bool is_needed(const Cutter *cutter, const Saved__Op *op) {
    if (!is_forward(op) || string_equals(op->type, "feed") || string_equals(op->type, "read")) {
        return false;
    }
    for (size_t i = 0; i < op->n_outputs; i++) {
        for (size_t k = 0; k < op->outputs[i]->n_variables; k++) {
            const char *name = op->outputs[i]->variables[k];
            if (map_get(&cutter->is_live, name) && !map_get(&cutter->is_fed, name)) {
                return true;
            }
        }
    }
    return false;
}

/* The reader has checked that blocks form a tree. */
static void keep(Cutter *cutter, Saved__Op *op) {
    put_all(&cutter->is_live, op->inputs, op->n_inputs, cutter);
    put_all(&cutter->is_used, op->inputs, op->n_inputs, cutter);
    put_all(&cutter->is_used, op->outputs, op->n_outputs, cutter);
    for (size_t i = 0; i < op->n_attributes; i++) {
        Saved__Attribute *attribute = op->attributes[i];
        attribute->one_boolean |= string_equals(attribute->name, "is_test");
        if (attribute->type == ATTRIBUTE_BLOCK) {
            const Saved__Block *block = cutter->saved->blocks[attribute->one_block];
            cutter->keeps_block[attribute->one_block] = true;
            for (size_t k = 0; k < block->n_ops; k++) {
                keep(cutter, block->ops[k]);
            }
        }
    }
}

/* A variable stays live above an op that writes it, since arrays and loops write only in part. */
static Ops select_ops(Cutter *cutter) {
    const Saved__Block *block = cutter->saved->blocks[0];
    Ops reversed = {0};
    for (size_t i = block->n_ops; i-- > 0;) {
        if (is_needed(cutter, block->ops[i])) {
            keep(cutter, block->ops[i]);
            PUSH(cutter->context, &reversed, block->ops[i]);
        }
    }
    return reversed;
}

static Saved__Variable *declare(Cutter *cutter, const char *name, Saved__Type *type) {
    Saved__Variable *variable = NEW(cutter->context, Saved__Variable);
    saved__variable__init(variable);
    variable->name = copy_text(cutter, name);
    variable->type = type;
    PUSH(cutter->context, &cutter->variables, variable);
    return variable;
}

static void declare_list(Cutter *cutter, const char *name, int code) {
    Saved__Type *type = NEW(cutter->context, Saved__Type);
    saved__type__init(type);
    type->code = code;
    Saved__Variable *list = declare(cutter, name, type);
    list->has_is_persistable = list->is_persistable = true;
}

static Saved__Slot **one_slot(const Cutter *cutter, const char *name, const char *variable) {
    Saved__Slot *slot = NEW(cutter->context, Saved__Slot);
    saved__slot__init(slot);
    slot->name = copy_text(cutter, name);
    slot->n_variables = 1;
    slot->variables = NEW(cutter->context, char *);
    slot->variables[0] = copy_text(cutter, variable);
    Saved__Slot **slots = NEW(cutter->context, Saved__Slot *);
    slots[0] = slot;
    return slots;
}

static Saved__Op *create_op(const Cutter *cutter, const char *type, const char *x,
                            const char *out) {
    enum { MOST_ATTRIBUTES = 3 };
    Saved__Op *op = NEW(cutter->context, Saved__Op);
    saved__op__init(op);
    op->type = copy_text(cutter, type);
    op->n_inputs = op->n_outputs = 1;
    op->inputs = one_slot(cutter, "X", x);
    op->outputs = one_slot(cutter, "Out", out);
    op->attributes = NEW_ARRAY(cutter->context, Saved__Attribute *, MOST_ATTRIBUTES);
    return op;
}

static Saved__Op *with_attribute(const Cutter *cutter, Saved__Op *op, const char *name, int type,
                                 int value) {
    Saved__Attribute *attribute = NEW(cutter->context, Saved__Attribute);
    saved__attribute__init(attribute);
    attribute->name = copy_text(cutter, name);
    attribute->type = type;
    attribute->has_one_int32 = type == ATTRIBUTE_INT;
    attribute->has_one_float = type == ATTRIBUTE_FLOAT;
    attribute->has_one_boolean = type == ATTRIBUTE_BOOLEAN;
    attribute->one_int32 = attribute->one_boolean = value;
    attribute->one_float = (float)value;
    op->attributes[op->n_attributes++] = attribute;
    return op;
}

static Saved__Variable *find_variable(const Cutter *cutter, const char *kind, const char *name) {
    const Saved__Block *block = cutter->saved->blocks[0];
    for (size_t i = 0; i < block->n_variables; i++) {
        if (string_equals(block->variables[i]->name, name)) {
            return block->variables[i];
        }
    }
    context_fail(cutter->context, "the %s '%s' is not a variable of the model", kind, name);
}

/* Paddle passes each result through a scale by 1, which gives it the name that servers expect. */
static void add_fetch(Cutter *cutter, Ops *ops, const char *name, int index) {
    const char *scaled = string_printf(cutter->context, "save_infer_model/scale_%d.tmp_0", index);
    declare(cutter, scaled, find_variable(cutter, "fetch", name)->type);
    Saved__Op *scale = create_op(cutter, "scale", name, scaled);
    with_attribute(cutter, scale, "scale", ATTRIBUTE_FLOAT, 1);
    with_attribute(cutter, scale, "bias", ATTRIBUTE_FLOAT, 0);
    with_attribute(cutter, scale, "bias_after_scale", ATTRIBUTE_BOOLEAN, 1);
    PUSH(cutter->context, ops, scale);
    Saved__Op *fetch = create_op(cutter, "fetch", scaled, "fetch");
    PUSH(cutter->context, ops, with_attribute(cutter, fetch, "col", ATTRIBUTE_INT, index));
}

/* Returns the names of the persistable ones. */
static Strings keep_used_variables(Cutter *cutter, Ops ops) {
    Map is_written = {.context = cutter->context};
    EACH(i, ops) {
        put_all(&is_written, ops.items[i]->outputs, ops.items[i]->n_outputs, cutter);
    }
    const Saved__Block *block = cutter->saved->blocks[0];
    Strings persistables = {0};
    for (size_t i = 0; i < block->n_variables; i++) {
        Saved__Variable *variable = block->variables[i];
        const bool is_tensor = variable->type->code == TYPE_LOD_TENSOR;
        if (!map_get(&cutter->is_used, variable->name)) {
            continue;
        }
        if (variable->is_persistable && is_tensor) {
            PUSH(cutter->context, &persistables, variable->name);
        } else if (is_tensor && !map_get(&is_written, variable->name)) {
            context_fail(cutter->context, "the fetches need '%s', which is not among the feeds",
                         variable->name);
        }
        PUSH(cutter->context, &cutter->variables, variable);
    }
    return persistables;
}

/* Other blocks are emptied rather than removed, so that the rest keep their numbers. */
static Bytes encode(const Cutter *cutter, Ops ops) {
    Saved__Program *saved = cutter->saved;
    for (size_t i = 1; i < saved->n_blocks; i++) {
        if (!cutter->keeps_block[i]) {
            saved->blocks[i]->n_ops = saved->blocks[i]->n_variables = 0;
        }
    }
    saved->blocks[0]->ops = ops.items;
    saved->blocks[0]->n_ops = (size_t)ops.count;
    saved->blocks[0]->variables = cutter->variables.items;
    saved->blocks[0]->n_variables = (size_t)cutter->variables.count;
    uint8_t *file = NEW_ARRAY(cutter->context, uint8_t, saved__program__get_packed_size(saved));
    return (Bytes){file, saved__program__pack(saved, file)};
}

InferenceProgram inference_program_cut(Context *context, const SourceProgram *program, Bytes saved,
                                       Strings feeds, Strings fetches) {
    ProtobufCAllocator allocator = {allocate, leave_to_arena, context};
    Cutter cutter = {context,
                     saved__program__unpack(&allocator, saved.size, saved.data),
                     {.context = context},
                     {.context = context},
                     {.context = context},
                     .keeps_block = NEW_ARRAY(context, bool, program->blocks.count)};
    if (program->format != SOURCE_PROGRAM_DESC || !cutter.saved) {
        context_fail(context, "only a ProgramDesc can be saved as an inference model, not PIR");
    }
    Ops ops = {0};
    EACH(i, feeds) {
        map_put(&cutter.is_fed, find_variable(&cutter, "feed", feeds.items[i])->name, &cutter);
        map_put(&cutter.is_used, feeds.items[i], &cutter);
        Saved__Op *feed = create_op(&cutter, "feed", "feed", feeds.items[i]);
        PUSH(context, &ops, with_attribute(&cutter, feed, "col", ATTRIBUTE_INT, i));
    }
    EACH(i, fetches) {
        map_put(&cutter.is_live, fetches.items[i], &cutter);
        map_put(&cutter.is_used, fetches.items[i], &cutter);
    }
    for (Ops reversed = select_ops(&cutter); reversed.count > 0; reversed.count--) {
        PUSH(context, &ops, reversed.items[reversed.count - 1]);
    }
    EACH(i, fetches) {
        add_fetch(&cutter, &ops, fetches.items[i], i);
    }
    const Strings variables = keep_used_variables(&cutter, ops);
    declare_list(&cutter, "feed", TYPE_FEED_LIST);
    declare_list(&cutter, "fetch", TYPE_FETCH_LIST);
    return (InferenceProgram){encode(&cutter, ops), variables};
}

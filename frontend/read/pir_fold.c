/* Constant mutable attributes. PIR passes them as the results of `full` and `full_int_array`,
 * which are constants unless an op, even a later one in a loop, changes them in place. Those ops
 * stay in the program, where nothing needs them unless their results are fetched. */
#include "frontend/read/pir_finish.h"

#include "frontend/read/assemble.h"
#include "support/text.h"

/* No attribute that is passed as an operand has more items than a tensor has axes or pads. */
enum { REPEAT_LIMIT = 64 };

typedef struct Usage {
    const SourceOp *writer;
    int writes;
} Usage;

typedef struct Folder {
    Context *context;
    Map usages; /* by variable name, which is unique in the program */
} Folder;

static Usage *usage_of(Folder *folder, const char *name) {
    Usage *usage = map_get(&folder->usages, name);
    if (!usage) {
        usage = NEW(folder->context, Usage);
        map_put(&folder->usages, name, usage);
    }
    return usage;
}

static void note_slots(Folder *folder, SourceOp *op) {
    EACH(slot, op->outputs) {
        const Strings names = op->outputs.items[slot].variables;
        EACH(index, names) {
            Usage *usage = usage_of(folder, names.items[index]);
            usage->writer = op;
            usage->writes++;
        }
    }
}

static const SourceAttribute *find_numbers(const SourceOp *op, const char *name) {
    const SourceAttribute *attribute = source_find_attribute(op, name);
    return attribute && attribute->kind == SOURCE_NUMBERS ? attribute : NULL;
}

/* Appends an item as a tensor of the given type would hold it. */
static void append_as(Context *context, SourceAttribute *numbers, const SourceAttribute *from,
                      int index, Element element) {
    const double real = from->reals.items[index];
    if (element_is_float(element)) {
        assemble_real(context, numbers, element == ELEMENT_F32 ? (float)real : real);
    } else {
        assemble_integer(context, numbers,
                         element == ELEMENT_BOOL ? real != 0 : from->integers.items[index]);
    }
}

/* Appends the elements of a variable. Returns false if it is not a small constant. */
static bool append_constant(Folder *folder, const Usage *usage, SourceAttribute *numbers) {
    if (usage->writes != 1) {
        return false;
    }
    const bool is_full = string_equals(usage->writer->saved_type, "pd_op.full");
    if (!is_full && !string_equals(usage->writer->saved_type, "pd_op.full_int_array")) {
        return false;
    }
    const SourceAttribute *values = find_numbers(usage->writer, is_full ? "value" : "values");
    const SourceAttribute *shape = find_numbers(usage->writer, "shape");
    const SourceAttribute *dtype = find_numbers(usage->writer, "dtype");
    Element element = ELEMENT_I64;
    if (!values || !shape || shape->integers.count > 1 || !dtype || dtype->integers.count != 1 ||
        !source_element(dtype->integers.items[0], &element)) {
        return false;
    }
    const int64_t count = shape->integers.count ? shape->integers.items[0] : 1;
    if (count < 0 || count > REPEAT_LIMIT || values->integers.count != (is_full ? 1 : count)) {
        return false;
    }
    for (int index = 0; index < count; index++) {
        append_as(folder->context, numbers, values, is_full ? 0 : index, element);
    }
    return true;
}

static void fold_attribute(Folder *folder, SourceAttribute *attribute) {
    SourceAttribute numbers = {.name = attribute->name, .kind = SOURCE_NUMBERS};
    const Strings names = attribute->strings;
    EACH(index, names) {
        if (!append_constant(folder, usage_of(folder, names.items[index]), &numbers)) {
            return;
        }
    }
    *attribute = numbers;
}

static void fold_op(Folder *folder, SourceOp *op) {
    EACH(index, op->attributes) {
        if (op->attributes.items[index].kind == SOURCE_VARIABLES) {
            fold_attribute(folder, &op->attributes.items[index]);
        }
    }
    /* To PIR, no axes are all axes. */
    const SourceAttribute *axes =
        find_numbers(op, source_find_attribute(op, "dim") ? "dim" : "axis");
    EACH(index, op->attributes) {
        SourceAttribute *attribute = &op->attributes.items[index];
        if (axes && axes->integers.count == 0 && string_equals(attribute->name, "reduce_all")) {
            *attribute = (SourceAttribute){.name = attribute->name, .kind = SOURCE_NUMBERS};
            assemble_integer(folder->context, attribute, 1);
        }
    }
}

static void each_op(Folder *folder, SourceProgram *program, void (*visit)(Folder *, SourceOp *)) {
    EACH(index, program->blocks) {
        const SourceBlock *block = program->blocks.items[index];
        EACH(item, block->ops) {
            visit(folder, block->ops.items[item]);
        }
    }
}

void pir_fold_attributes(Context *context, SourceProgram *program) {
    Folder folder = {.context = context, .usages = {.context = context}};
    each_op(&folder, program, note_slots);
    each_op(&folder, program, fold_op);
}

/* Pairs gradient ops with their forward ops. In ProgramDesc the name "y@GRAD" says which op a
 * gradient belongs to. PIR's values have no names, so the forward op is the latest one that agrees
 * with every forward value and attribute that the gradient op mentions. */
#include "frontend/read/pir_finish.h"

#include <string.h>

#include "support/text.h"

/* Ops of one type to look back over. A gradient further from its op is left without one. */
enum { SEARCH_LIMIT = 16384 };

typedef struct Candidate {
    const SourceOp *op;
    const SourceBlock *block;
    struct Candidate *earlier;
    bool is_paired;
} Candidate;

static bool are_same_names(Strings left, Strings right) {
    bool are_same = left.count == right.count;
    for (int index = 0; are_same && index < left.count; index++) {
        are_same = string_equals(left.items[index], right.items[index]);
    }
    return are_same;
}

static bool are_same_integers(Integers left, Integers right) {
    return left.count == right.count &&
           (left.count == 0 ||
            memcmp(left.items, right.items, (size_t)left.count * sizeof *left.items) == 0);
}

static bool are_same_values(const SourceAttribute *left, const SourceAttribute *right) {
    bool are_same = are_same_integers(left->integers, right->integers) &&
                    are_same_names(left->strings, right->strings);
    for (int index = 0; are_same && index < left->reals.count; index++) {
        are_same = (float)left->reals.items[index] == (float)right->reals.items[index];
    }
    return are_same;
}

static bool is_cotangent(const SourceSlot *slot) {
    return string_ends_with(slot->name, "@GRAD");
}

static bool agrees(const SourceOp *gradient, const SourceOp *forward) {
    EACH(index, gradient->inputs) {
        const SourceSlot *slot = &gradient->inputs.items[index];
        if (!is_cotangent(slot) &&
            !are_same_names(slot->variables, source_slot(&forward->inputs, slot->name)) &&
            !are_same_names(slot->variables, source_slot(&forward->outputs, slot->name))) {
            return false;
        }
    }
    EACH(index, gradient->attributes) {
        const SourceAttribute *attribute = &gradient->attributes.items[index];
        const SourceAttribute *original = source_find_attribute(forward, attribute->name);
        /* Each op derives these two for itself. */
        if (original && !string_ends_with(attribute->name, "dtype") &&
            !string_equals(attribute->name, "reduce_all") &&
            !are_same_values(attribute, original)) {
            return false;
        }
    }
    return true;
}

/* Whether the cotangent has the declared shape of the result. It tells apart ops whose gradients
 * mention too little: two reshapes of one tensor, or any two transposes. */
static bool has_result_shape(const SourceOp *gradient, const SourceBlock *block,
                             const Candidate *forward) {
    const Strings cotangents = source_slot(&gradient->inputs, "Out@GRAD");
    const Strings results = source_slot(&forward->op->outputs, "Out");
    if (cotangents.count == 0 || results.count == 0) {
        return true;
    }
    const SourceVariable *cotangent = source_find_variable(block, cotangents.items[0]);
    const SourceVariable *result = source_find_variable(forward->block, results.items[0]);
    return cotangent && result && are_same_integers(cotangent->shape, result->shape);
}

/* A backward pass visits the forward ops last to first, and as a rule once each. */
static const SourceOp *find_forward(const SourceOp *gradient, const SourceBlock *block,
                                    Candidate *candidate) {
    enum { UNPAIRED = 1, SAME_SHAPE = 2 };
    Candidate *best = NULL;
    int best_score = -1;
    for (int seen = 0; candidate && seen < SEARCH_LIMIT && best_score < SAME_SHAPE + UNPAIRED;
         seen++, candidate = candidate->earlier) {
        if (!agrees(gradient, candidate->op)) {
            continue;
        }
        const int score = (has_result_shape(gradient, block, candidate) ? SAME_SHAPE : 0) +
                          (candidate->is_paired ? 0 : UNPAIRED);
        if (score > best_score) {
            best = candidate;
            best_score = score;
        }
    }
    if (!best) {
        return NULL;
    }
    best->is_paired = true;
    return best->op;
}

static void inherit_slots(Context *context, SourceOp *gradient, const SourceSlots *slots) {
    EACH(index, *slots) {
        if (source_slot(&gradient->inputs, slots->items[index].name).count == 0) {
            PUSH(context, &gradient->inputs, slots->items[index]);
        }
    }
}

static void inherit(Context *context, SourceOp *gradient) {
    const SourceOp *forward = gradient->forward;
    inherit_slots(context, gradient, &forward->inputs);
    inherit_slots(context, gradient, &forward->outputs);
    gradient->attributes.count = 0;
    EACH(index, forward->attributes) {
        if (forward->attributes.items[index].kind != SOURCE_BLOCKS) {
            PUSH(context, &gradient->attributes, forward->attributes.items[index]);
        }
    }
}

void pir_pair_gradients(Context *context, SourceProgram *program) {
    Map latest = {.context = context}; /* a Candidate under the type of its gradient */
    EACH(index, program->blocks) {
        const SourceBlock *block = program->blocks.items[index];
        EACH(item, block->ops) {
            SourceOp *op = block->ops.items[item];
            op->forward = find_forward(op, block, map_get(&latest, op->type));
            if (op->forward) {
                inherit(context, op);
            }
            const char *key = string_printf(context, "%s_grad", op->type);
            const Candidate candidate = {op, block, map_get(&latest, key), false};
            map_put(&latest, key, COPY_ARRAY(context, Candidate, &candidate, 1));
        }
    }
}

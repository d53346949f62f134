/* Follows the batch through the IR of a step, and builds the exchanges between ranks. */
#include "frontend/shards.h"

#include "support/text.h"

#include <string.h>

enum { MOST_STEPS = 1 << 14, MOST_DEPTH = 2048 };

struct Shards {
    Module *module;
    Map own;      /* the values and symbols that depend on a rank's shard or its random numbers */
    Map combined; /* by value */
    int followed; /* ops of the body */
    bool has_free_batch;
};

static void mark(Shards *shards, const void *item) {
    map_put_pointer(&shards->own, item, shards);
}

static void mark_symbol(const Atom *symbol, void *shards) {
    mark(shards, symbol);
}

static void mark_input(Shards *shards, const Value *value) {
    mark(shards, value);
    for (int axis = 0; axis < value->shape.rank; axis++) {
        dim_visit_symbols(value->shape.dims[axis], mark_symbol, shards);
    }
    shards->has_free_batch |= value->shape.rank > 0 && !dim_is_constant(value->shape.dims[0]);
}

Shards *shards_create(Module *module) {
    Context *context = module->context;
    Shards *shards = NEW(context, Shards);
    *shards =
        (Shards){.module = module, .own = {.context = context}, .combined = {.context = context}};
    EACH(k, module->inputs) {
        const Port *port = &module->inputs.items[k];
        mark_input(shards, port->value);
        for (int level = 0; level < port->lod_levels; level++) {
            mark_input(shards, port->lod[level]);
        }
    }
    return shards;
}

typedef struct Search {
    const Shards *shards;
    bool has_found;
} Search;

static void search_symbol(const Atom *symbol, void *state) {
    Search *search = state;
    search->has_found |= map_get_pointer(&search->shards->own, symbol) != NULL;
}

/* What an array holds is not followed. */
static void search_values(Search *search, Values values) {
    EACH(k, values) {
        search->has_found |=
            values.items[k]->is_array || map_get_pointer(&search->shards->own, values.items[k]);
    }
}

static void search_op(Search *search, const Op *op) {
    search_values(search, op->operands);
    search->has_found |=
        op->definition == &op_call && string_equals(op_string(op, "kernel"), "random_uniform");
    if (search->has_found) {
        return;
    }
    op_visit_symbols(op, search_symbol, search);
    EACH(b, op->blocks) {
        const Block *block = op->blocks.items[b];
        search_values(search, block->results);
        EACH(k, block->ops) {
            search_op(search, block->ops.items[k]);
        }
    }
}

/* Whether ranks may have different values for this one of the body. */
static bool differs(Shards *shards, const Value *value) {
    const Ops ops = shards->module->body->ops;
    for (; shards->followed < ops.count; shards->followed++) {
        const Op *op = ops.items[shards->followed];
        Search search = {shards, false};
        if (op->definition != &op_exchange) {
            search_op(&search, op);
        }
        for (int k = 0; search.has_found && k < op->results.count; k++) {
            mark(shards, op->results.items[k]);
        }
        for (int k = 0; search.has_found && k < op->symbols.count; k++) {
            mark(shards, dim_as_atom(op->symbols.items[k]));
        }
    }
    return map_get_pointer(&shards->own, value) != NULL;
}

bool shards_have_rows(const Shards *shards, const Value *value) {
    return shards->has_free_batch ? !shape_is_fixed(value->shape) : !dim_is(value_count(value), 1);
}

typedef struct Walk {
    Shards *shards;
    int steps;
    int depth;
} Walk;

static const Blend by_examples = {BLEND_MEAN, NULL};

/* Whether an op changes no more than the type, the sign or the grouping of its first operand. */
static bool passes_on(const Op *op) {
    const bool is_elementwise = op->definition == &op_elementwise;
    return (op->definition->traits & OP_IS_VIEW && op->definition != &op_subview) ||
           string_equals(op->definition->name, "barrier") || op->definition == &op_transpose ||
           (is_elementwise && (op->function == FUNCTION_CAST || op->function == FUNCTION_NEGATE)) ||
           (op->definition == &op_reduce && op->function == FUNCTION_ADD);
}

/* The one dimension that a divisor is, or NULL. */
static const Dim *extent_in(Value *divisor) {
    while (!divisor->known && divisor->op && divisor->op->function == FUNCTION_CAST &&
           divisor->op->definition == &op_elementwise) {
        divisor = divisor->op->operands.items[0];
    }
    return divisor->known ? divisor->known[0] : NULL;
}

static bool is_monomial(const Dim *dim) {
    return dim && dim->count == 1 && dim->constant == 0;
}

/* Whether two divisors give each rank the same share. */
static bool are_proportional(Value *left, Value *right) {
    const Dim *first = extent_in(left);
    const Dim *second = extent_in(right);
    if (left == right || !is_monomial(first) || !is_monomial(second)) {
        return left == right || (first && first == second);
    }
    return dim_floor_divide(first, dim_constant(left->module, first->terms[0].coefficient)) ==
           dim_floor_divide(second, dim_constant(left->module, second->terms[0].coefficient));
}

static bool are_alike(Blend left, Blend right) {
    return left.kind == right.kind &&
           (left.kind != BLEND_WEIGHTED_MEAN || are_proportional(left.weight, right.weight));
}

static Blend blend_of(Walk *walk, Value *value);

/* Terms that are the same on each rank have no say. */
static Blend blend_of_terms(Walk *walk, Values terms) {
    Blend blend = by_examples;
    bool is_first = true;
    EACH(k, terms) {
        if (differs(walk->shards, terms.items[k])) {
            const Blend next = blend_of(walk, terms.items[k]);
            if (!is_first && !are_alike(blend, next)) {
                return by_examples;
            }
            blend = next;
            is_first = false;
        }
    }
    return blend;
}

static bool is_own_number(Shards *shards, Value *value) {
    return dim_is(value_count(value), 1) && differs(shards, value);
}

static Blend blend_of_op(Walk *walk, const Op *op, Value *result) {
    Shards *shards = walk->shards;
    Value *const *operands = op->operands.items;
    const bool is_elementwise = op->definition == &op_elementwise;
    const bool divides = is_elementwise && op->function == FUNCTION_DIVIDE;
    if (passes_on(op)) {
        return blend_of(walk, operands[0]);
    }
    if (divides && is_own_number(shards, operands[1])) {
        return blend_of(walk, operands[0]).kind == BLEND_SUM
                   ? (Blend){BLEND_WEIGHTED_MEAN, operands[1]}
                   : by_examples;
    }
    const bool multiplies = is_elementwise && op->function == FUNCTION_MULTIPLY;
    const bool scales =
        (divides && !differs(shards, operands[1])) ||
        (multiplies && differs(shards, operands[0]) != differs(shards, operands[1]));
    if (multiplies && !scales &&
        (is_own_number(shards, operands[0]) || is_own_number(shards, operands[1]))) {
        return by_examples;
    }
    if (!scales && shards_have_rows(shards, result)) {
        return (Blend){BLEND_SUM, NULL};
    }
    /* Of a fixed batch, a mean divides by a constant. */
    if (divides && !shards->has_free_batch && !shards_have_rows(shards, result) && op->origin &&
        strstr(op->origin, "mean")) {
        return by_examples;
    }
    const bool adds =
        op->definition == &op_concat ||
        (is_elementwise && (op->function == FUNCTION_ADD || op->function == FUNCTION_SUBTRACT));
    return scales || adds ? blend_of_terms(walk, op->operands) : by_examples;
}

static Blend blend_of(Walk *walk, Value *value) {
    if (!value->op) {
        return shards_have_rows(walk->shards, value) ? (Blend){BLEND_SUM, NULL} : by_examples;
    }
    if (++walk->steps > MOST_STEPS || walk->depth == MOST_DEPTH) {
        return by_examples;
    }
    walk->depth++;
    const Blend blend = blend_of_op(walk, value->op, value);
    walk->depth--;
    return blend;
}

/* How a value that sums up a shard combines, and with it the gradients of that value: a sum is
 * summed, a sum over a count is weighted by that count, and all else by the examples. */
static Blend blend_of_shard(Shards *shards, Value *value) {
    return differs(shards, value) ? blend_of(&(Walk){shards, 0, 0}, value) : by_examples;
}

Value *shards_combine_gradients(Shards *shards, Value *loss, Portions gradients) {
    Context *context = shards->module->context;
    const Blend blend = loss ? blend_of_shard(shards, loss) : by_examples;
    const bool has_total = loss && differs(shards, loss) && !shards_have_rows(shards, loss);
    Portions all = {0};
    EACH(k, gradients) {
        PUSH(context, &all, gradients.items[k]);
    }
    if (has_total) {
        PUSH(context, &all, (Portion){.values = loss});
    }
    ir_exchange(blend, all);
    EACH(k, gradients) {
        gradients.items[k] = all.items[k];
    }
    if (has_total) {
        map_put_pointer(&shards->combined, loss, all.items[gradients.count].values);
    }
    return has_total ? all.items[gradients.count].values : loss;
}

/* A running total is what all ranks share, plus the shard's part. */
typedef struct Task {
    Value **place;
    Value *base; /* or NULL */
    Value *part;
    Blend blend;
} Task;

static Task plan_task(Shards *shards, Value **place) {
    Task task = {.place = place, .part = *place};
    Value *sum = *place;
    while (sum->op && string_equals(sum->op->definition->name, "barrier")) {
        sum = sum->op->operands.items[0];
    }
    const Op *op = value_defined_by(value_before_reshapes(sum), &op_elementwise);
    for (int k = 0; op && op->function == FUNCTION_ADD && k < 2; k++) {
        if (!differs(shards, op->operands.items[k])) {
            task.base = op->operands.items[k];
            task.part = op->operands.items[1 - k];
        }
    }
    if (task.base && !element_is_float(task.part->element)) {
        task.blend = (Blend){BLEND_SUM, NULL};
    } else {
        task.blend =
            shards_have_rows(shards, task.part) ? by_examples : blend_of_shard(shards, task.part);
    }
    return task.blend.kind == BLEND_SUM ? task : (Task){place, NULL, *place, task.blend};
}

typedef VECTOR(Task) Tasks;

/* Exchanges the tasks that blend as the first does, and returns the others. */
static Tasks perform_alike(Shards *shards, Tasks tasks) {
    Context *context = shards->module->context;
    const Blend blend = tasks.items[0].blend;
    Tasks chosen = {0};
    Tasks others = {0};
    Portions portions = {0};
    EACH(k, tasks) {
        if (are_alike(blend, tasks.items[k].blend)) {
            PUSH(context, &chosen, tasks.items[k]);
            PUSH(context, &portions, (Portion){.values = tasks.items[k].part});
        } else {
            PUSH(context, &others, tasks.items[k]);
        }
    }
    ir_exchange(blend, portions);
    EACH(k, chosen) {
        const Task task = chosen.items[k];
        Value *whole = portions.items[k].values;
        whole = task.base ? ir_reshape(ir_add(task.base, whole), (*task.place)->shape) : whole;
        map_put_pointer(&shards->combined, *task.place, whole);
        *task.place = whole;
    }
    return others;
}

void shards_combine(Shards *shards, Values values) {
    Tasks tasks = {0};
    EACH(k, values) {
        Value *known = map_get_pointer(&shards->combined, values.items[k]);
        if (known) {
            values.items[k] = known;
        } else if (shape_is_fixed(values.items[k]->shape) && differs(shards, values.items[k])) {
            PUSH(shards->module->context, &tasks, plan_task(shards, &values.items[k]));
        }
    }
    while (tasks.count > 0) {
        tasks = perform_alike(shards, tasks);
    }
}

static bool may_exchange(const Import *import) {
    return import->state->shards && import->module->block == import->module->body;
}

Value *same_on_all_ranks(const Import *import, Value *value) {
    if (may_exchange(import)) {
        shards_combine(import->state->shards, (Values){&value, 1, 1});
    }
    return value;
}

Value *sum_over_ranks(const Import *import, Value *counts) {
    Portion portion = {.values = counts};
    if (may_exchange(import) && shape_is_fixed(counts->shape)) {
        ir_exchange((Blend){BLEND_SUM, NULL}, (Portions){&portion, 1, 1});
    }
    return portion.values;
}

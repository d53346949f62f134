/* The evaluator of loops. It interprets a nest for many points at once, which makes it quick
 * enough to fold batch norms into a large model's weights and to pack them. */
#include "ir/fold.h"

#include "kernels/cpu/arithmetic.h"

#include <string.h>

enum { LANES = 256 };
/* Points beyond one for each element of the result, as a scatter may have. */
enum { MOST_SURPLUS_POINTS = 1 << 20 };
#define MOST_REDUCED_ITEMS (INT64_C(1) << 28)

/* An expression or an atom, with its value at each lane. */
typedef struct Node {
    const Expr *expr;
    const Atom *atom;
    VECTOR(struct Node *) operands;
    bool uses_counter;
    int64_t stamp; /* when the lanes were computed */
    Scalar lanes[LANES];
} Node;

typedef struct Evaluator {
    Module *module;
    const Value *result;
    void *data;
    Map nodes;
    int lanes;
    int64_t batch_stamp;
    int64_t counter_stamp;
    int64_t budget; /* reduced items still allowed; negative once evaluation has failed */
    int64_t reduced;
    int64_t axes[MAX_RANK][LANES];
} Evaluator;

static Node *compile(Evaluator *evaluator, const Expr *expr);

static Node *new_node(Evaluator *evaluator, const void *key, unsigned indices) {
    Node *node = NEW(evaluator->nodes.context, Node);
    node->uses_counter = indices & USES_COUNTER;
    map_put_pointer(&evaluator->nodes, key, node);
    return node;
}

static void add_operand(Evaluator *evaluator, Node *node, Node *operand) {
    PUSH(evaluator->nodes.context, &node->operands, operand);
}

static Node *compile_atom(Evaluator *evaluator, const Atom *atom) {
    Node *node = map_get_pointer(&evaluator->nodes, atom);
    if (!node) {
        node = new_node(evaluator, atom, atom->indices);
        node->atom = atom;
        if (atom->left) {
            add_operand(evaluator, node, compile(evaluator, expr_dim(atom->left)));
            add_operand(evaluator, node, compile(evaluator, expr_dim(atom->right)));
        }
        evaluator->budget = atom->kind == ATOM_SYMBOL ? -1 : evaluator->budget;
    }
    return node;
}

static Node *compile(Evaluator *evaluator, const Expr *expr) {
    Node *node = map_get_pointer(&evaluator->nodes, expr);
    if (node) {
        return node;
    }
    node = new_node(evaluator, expr, expr->indices);
    node->expr = expr;
    if (expr->kind == EXPR_LOAD || expr->kind == EXPR_SELF) {
        const Shape shape = (expr->value ? expr->value : evaluator->result)->shape;
        add_operand(evaluator, node,
                    compile(evaluator, index_flatten(expr->module, expr_index(expr), shape)));
        if (expr_predicate(expr)) {
            add_operand(evaluator, node, compile(evaluator, expr_predicate(expr)));
        }
        return node;
    }
    EACH(k, *expr) {
        add_operand(evaluator, node, compile(evaluator, expr->operands[k]));
    }
    for (int t = 0; expr->dim && t < expr->dim->count; t++) {
        EACH(k, expr->dim->terms[t]) {
            add_operand(evaluator, node, compile_atom(evaluator, expr->dim->terms[t].factors[k]));
        }
    }
    return node;
}

static const Scalar *run(Evaluator *evaluator, Node *node);

static void run_atom(Evaluator *evaluator, Node *node) {
    const Atom *atom = node->atom;
    if (atom->kind == ATOM_AXIS) {
        memcpy(node->lanes, evaluator->axes[atom->axis], (size_t)evaluator->lanes * sizeof(Scalar));
    } else if (atom->left) {
        const Scalar *operands[] = {run(evaluator, node->operands.items[0]),
                                    run(evaluator, node->operands.items[1])};
        function_evaluate(atom->kind == ATOM_MIN   ? FUNCTION_MIN
                          : atom->kind == ATOM_MAX ? FUNCTION_MAX
                                                   : FUNCTION_FLOOR_DIVIDE,
                          ELEMENT_I64, ELEMENT_I64, evaluator->lanes, operands, node->lanes);
    }
}

static void run_dim(Evaluator *evaluator, Node *node) {
    const Dim *dim = node->expr->dim;
    const int lanes = evaluator->lanes;
    for (int lane = 0; lane < lanes; lane++) {
        node->lanes[lane].integer = dim->constant;
    }
    Node *const *factor = node->operands.items;
    EACH(t, *dim) {
        int64_t product[LANES];
        EACH(k, dim->terms[t]) {
            const Scalar *values = run(evaluator, *factor++);
            for (int lane = 0; lane < lanes; lane++) {
                product[lane] = pdrt_multiply(k == 0 ? dim->terms[t].coefficient : product[lane],
                                              values[lane].integer);
            }
        }
        for (int lane = 0; lane < lanes && dim->terms[t].count > 0; lane++) {
            node->lanes[lane].integer = pdrt_add(node->lanes[lane].integer, product[lane]);
        }
    }
}

static void run_load(Evaluator *evaluator, Node *node) {
    const Value *value = node->expr->value ? node->expr->value : evaluator->result;
    const void *data = node->expr->value ? value_data(value) : evaluator->data;
    const uint64_t count = (uint64_t)value_count(value)->constant;
    const Scalar *offsets = run(evaluator, node->operands.items[0]);
    const Scalar *enabled =
        node->operands.count > 1 ? run(evaluator, node->operands.items[1]) : NULL;
    for (int lane = 0; lane < evaluator->lanes; lane++) {
        const int64_t offset = offsets[lane].integer;
        if ((uint64_t)offset >= count || (enabled && !enabled[lane].integer)) {
            node->lanes[lane] = (Scalar){0};
        } else if (value->element == ELEMENT_F32) {
            node->lanes[lane].real = ((const float *)data)[offset];
        } else {
            node->lanes[lane] = element_read(value->element, data, offset);
        }
    }
}

/* As in generated code, floats are summed and multiplied as doubles. */
static void run_reduce(Evaluator *evaluator, Node *node) {
    const Expr *expr = node->expr;
    const int lanes = evaluator->lanes;
    const bool is_real = element_is_float(expr->element);
    const Element wide = is_real ? ELEMENT_F64 : expr->element;
    const Scalar *begins = run(evaluator, node->operands.items[0]);
    const Scalar *ends = run(evaluator, node->operands.items[1]);
    Scalar *counters = node->operands.items[3]->lanes;
    int64_t steps = 0;
    for (int lane = 0; lane < lanes; lane++) {
        node->lanes[lane] = function_identity(expr->function, wide);
        steps = pdrt_max(steps, pdrt_subtract(ends[lane].integer, begins[lane].integer));
    }
    evaluator->budget -=
        evaluator->budget < 0 ? 0 : pdrt_min(steps, MOST_REDUCED_ITEMS) * lanes + 1;
    for (int64_t step = 0; step < steps && evaluator->budget >= 0; step++) {
        for (int lane = 0; lane < lanes; lane++) {
            counters[lane].integer = pdrt_add(begins[lane].integer, step);
        }
        evaluator->counter_stamp++;
        evaluator->reduced += lanes;
        const Scalar *items = run(evaluator, node->operands.items[2]);
        Scalar totals[LANES];
        function_evaluate(expr->function, wide, wide, lanes, (const Scalar *[]){node->lanes, items},
                          totals);
        for (int lane = 0; lane < lanes; lane++) {
            if (counters[lane].integer < ends[lane].integer) {
                node->lanes[lane] = is_real && isnan(items[lane].real) ? items[lane] : totals[lane];
            }
        }
    }
    function_evaluate(FUNCTION_CAST, wide, expr->element, lanes, (const Scalar *[]){node->lanes},
                      node->lanes);
}

static const Scalar *run(Evaluator *evaluator, Node *node) {
    if (node->stamp >= (node->uses_counter ? evaluator->counter_stamp : evaluator->batch_stamp)) {
        return node->lanes;
    }
    const Expr *expr = node->expr;
    if (!expr) {
        run_atom(evaluator, node);
    } else if (expr->kind == EXPR_CONSTANT) {
        for (int lane = 0; lane < evaluator->lanes; lane++) {
            node->lanes[lane] = expr->constant;
        }
    } else if (expr->kind == EXPR_DIM) {
        run_dim(evaluator, node);
    } else if (expr->kind == EXPR_REDUCE) {
        run_reduce(evaluator, node);
    } else if (expr->kind == EXPR_APPLY) {
        const Scalar *operands[3] = {0};
        EACH(k, *expr) {
            operands[k] = run(evaluator, node->operands.items[k]);
        }
        function_evaluate(expr->function, expr->operands[expr->count - 1]->element, expr->element,
                          evaluator->lanes, operands, node->lanes);
    } else {
        run_load(evaluator, node);
    }
    node->stamp = evaluator->counter_stamp;
    return node->lanes;
}

/* Gives each lane the next point of the iteration space. */
static void advance(Evaluator *evaluator, Shape extents, int64_t *point) {
    for (int lane = 0; lane < evaluator->lanes; lane++) {
        bool carries = true;
        for (int axis = extents.rank - 1; axis >= 0; axis--) {
            evaluator->axes[axis][lane] = point[axis];
            if (carries) {
                carries = ++point[axis] == extents.dims[axis]->constant;
                point[axis] = carries ? 0 : point[axis];
            }
        }
    }
    evaluator->batch_stamp = ++evaluator->counter_stamp;
}

static void run_nest(Evaluator *evaluator, const Nest *nest) {
    Module *module = evaluator->module;
    const Value *result = evaluator->result;
    Node *place = compile(evaluator, index_flatten(module, nest->index, result->shape));
    Node *value = compile(evaluator, nest->value);
    Node *guard = nest->guard ? compile(evaluator, nest->guard) : NULL;
    bool reads_result = false;
    const Exprs nodes = nest_nodes(nest);
    EACH(k, nodes) {
        reads_result |= nodes.items[k]->has_self;
    }
    const uint64_t count = (uint64_t)value_count(result)->constant;
    int64_t point[MAX_RANK] = {0};
    int64_t left = shape_count(module, nest->extents)->constant;
    for (; left > 0 && evaluator->budget >= 0; left -= evaluator->lanes) {
        evaluator->lanes = reads_result ? 1 : (int)pdrt_min(left, LANES);
        advance(evaluator, nest->extents, point);
        const Scalar *offsets = run(evaluator, place);
        const Scalar *enabled = guard ? run(evaluator, guard) : NULL;
        const Scalar *values = run(evaluator, value);
        for (int lane = 0; lane < evaluator->lanes; lane++) {
            if ((uint64_t)offsets[lane].integer < count && (!enabled || enabled[lane].integer)) {
                element_write(result->element, evaluator->data, offsets[lane].integer,
                              values[lane]);
            }
        }
    }
}

void *loop_evaluate(const Op *loop) {
    Context *context = loop->module->context;
    const Value *result = op_result(loop);
    int64_t surplus = 0;
    EACH(k, loop->nests) {
        const Shape extents = loop->nests.items[k].extents;
        if (!shape_is_fixed(extents)) {
            return NULL;
        }
        const int64_t points = shape_count(loop->module, extents)->constant;
        const int64_t more = pdrt_max(points - value_count(result)->constant, 0);
        if (more > MOST_SURPLUS_POINTS - surplus) {
            return NULL;
        }
        surplus += more;
    }
    Evaluator evaluator = {.module = loop->module,
                           .result = result,
                           .data = context_allocate(context, (size_t)value_count(result)->constant,
                                                    element_size(result->element)),
                           .nodes = map_borrow(context),
                           .budget = MOST_REDUCED_ITEMS};
    EACH(k, loop->nests) {
        run_nest(&evaluator, &loop->nests.items[k]);
    }
    map_give_back(&evaluator.nodes);
    loop->module->fold_effort += value_bytes(result)->constant + evaluator.reduced + surplus;
    return evaluator.budget >= 0 ? evaluator.data : NULL;
}

/* The ops that every computation ends as, loops and kernel calls, and the memory that they use. */
#include "ir/ops.h"

#include <string.h>

typedef struct AxisCheck {
    const Op *op;
    const Nest *nest;
} AxisCheck;

static const Dim *check_axis(const Atom *atom, void *state) {
    const AxisCheck *check = state;
    const Shape *extents = &check->nest->extents;
    op_expect(check->op,
              atom->kind != ATOM_AXIS ||
                  (atom->axis < extents->rank && atom->extent == extents->dims[atom->axis]),
              "only the axes of the nest's own extents");
    return NULL;
}

static void check_nest(const Op *op, const Nest *nest, Element element, int rank) {
    op_expect(op, nest->rank == rank && nest->value->element == element,
              "nests that store the result's rank and element type");
    op_expect(op, !nest->guard || nest->guard->element == ELEMENT_BOOL, "a bool guard");
    AxisCheck check = {op, nest};
    const Exprs nodes = nest_nodes(nest);
    EACH(k, nodes) {
        const Expr *node = nodes.items[k];
        op_expect(op, node->kind != EXPR_SELF || (node->count == rank && node->element == element),
                  "the result to be read with its own rank and element type");
        if (node->kind == EXPR_DIM && node->indices) {
            dim_substitute(node->dim, check_axis, &check);
        }
    }
}

static void loop_rule(Op *op) {
    EACH(k, op->nests) {
        check_nest(op, &op->nests.items[k], op_result(op)->element, op_result(op)->shape.rank);
    }
}

const OpDefinition op_loop = {"loop", 0, 1, 0, OP_DECLARES_RESULT, loop_rule, NULL};

Value *ir_loop(Element element, Shape shape, const Nest *nests, int count) {
    Op *op = op_create(nests[0].value->module, &op_loop);
    op_add_result(op, element, shape);
    for (int k = 0; k < count; k++) {
        op_add_nest(op, nests[k]);
    }
    return op_finish(op);
}

Value *ir_generate(Shape shape, const Expr *value) {
    const Nest nest = nest_map(shape, value);
    return ir_loop(value->element, shape, &nest, 1);
}

const Expr *op_map_value(const Op *op) {
    const bool is_map = op && op->definition == &op_loop && op->nests.count == 1 &&
                        nest_is_map(&op->nests.items[0], op_result(op)->shape);
    return is_map ? op->nests.items[0].value : NULL;
}

static bool is_designator(const char *name) {
    return name[0] != '\0' && name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_."
                                                "ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '\0';
}

/* Each nest is an epilogue: it updates every element of a matrix of f32 from its own value. */
static void call_rule(Op *op) {
    op_expect(op, is_designator(op_string(op, "kernel")), "a kernel's name");
    EACH(k, op->attributes) {
        op_expect(op, is_designator(op->attributes.items[k].name), "attributes named as fields");
    }
    for (int k = 0; k < op_updated_count(op); k++) {
        op_expect(op,
                  op->results.count == op_updated_count(op) && k < op->argument_count &&
                      value_same_type(op->operands.items[k], op->results.items[k]),
                  "a result like each argument that it updates");
    }
    EACH(k, op->nests) {
        const Nest *nest = &op->nests.items[k];
        op_expect(op, nest->extents.rank == 2 && !nest->guard, "epilogues over rows and columns");
        check_nest(op, nest, ELEMENT_F32, 2);
    }
}

const OpDefinition op_call = {"call", ANY_COUNT, ANY_COUNT, 0, 0, call_rule, NULL};

Op *ir_call(Module *module, const char *kernel) {
    Op *op = op_create(module, &op_call);
    op_set_string(op, "kernel", kernel);
    return op;
}

/* Reserves memory for the results whose op has this `memory.segment`, each in the buffer that its
 * entry in `memory.buffers` gives. With fixed sizes it has their `offsets` and the total `bytes`;
 * otherwise a `plan` as pdrt_reserve_plan reads it. A loop that works in place has instead the
 * number of that operand, as `memory.operand`, and a call that of the first one it updates. */
static void segment_rule(Op *op) {
    op_integer(op, "number");
    op_expect(op, op_find_attribute(op, "offsets") || op_find_attribute(op, "plan"),
              "offsets or a plan");
}

const OpDefinition op_segment = {"segment", 0, 0, 0, OP_HAS_EFFECT, segment_rule, NULL};

/* Copies ops. An axis or a counter knows its extent, so it is copied along with that. */
#include "ir/clone.h"

#include "ir/rewrite.h"

Value *cloned_value(const Cloner *cloner, Value *value) {
    Value *copy = map_get_pointer(&cloner->copies, value);
    return copy ? copy : value;
}

static const Dim *cloned_atom(const Atom *atom, void *state) {
    Cloner *cloner = state;
    const Dim *copy = map_get_pointer(&cloner->copies, atom);
    if (copy || atom->kind == ATOM_SYMBOL) {
        return copy;
    }
    const Dim *extent = atom->extent ? dim_substitute(atom->extent, cloned_atom, cloner) : NULL;
    if (atom->kind == ATOM_AXIS) {
        return dim_axis(atom->axis, extent);
    }
    copy = dim_counter(cloner->module, extent);
    map_put_pointer(&cloner->copies, atom, copy);
    return copy;
}

Shape cloned_shape(Cloner *cloner, Shape shape) {
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = dim_substitute(shape.dims[axis], cloned_atom, cloner);
    }
    return shape;
}

void cloner_bind(Cloner *cloner, const Value *value, Value *copy, Dims symbols) {
    map_put_pointer(&cloner->copies, value, copy);
    for (int axis = 0; axis < value->shape.rank; axis++) {
        EACH(k, symbols) {
            if (symbols.items[k] == value->shape.dims[axis]) {
                map_put_pointer(&cloner->copies, dim_as_atom(symbols.items[k]),
                                copy->shape.dims[axis]);
            }
        }
    }
}

static const Expr *cloned_node(const Expr *expr, void *state) {
    Cloner *cloner = state;
    const Dim *dim = expr->dim ? dim_substitute(expr->dim, cloned_atom, cloner) : NULL;
    switch (expr->kind) {
    case EXPR_DIM:
        return expr_dim(dim);
    case EXPR_LOAD:
        return expr_load_if(expr_predicate(expr), cloned_value(cloner, expr->value),
                            expr_index(expr));
    case EXPR_REDUCE:
        return expr_reduce_between(expr->function, expr_dim(dim), expr->operands[0],
                                   expr->operands[1], expr->operands[2]);
    default:
        return expr;
    }
}

const Expr *expr_with_new_counters(const Expr *expr) {
    Cloner cloner = {expr->module, {.context = expr->module->context}};
    return expr->has_reduce ? expr_rewrite(expr, cloned_node, &cloner) : expr;
}

Op *clone_operands(Cloner *cloner, const Op *op) {
    Context *context = cloner->module->context;
    Op *copy = op_create_like(op);
    copy->origin = op->origin;
    copy->data = op->data;
    EACH(k, copy->attributes) {
        const Dims dims = copy->attributes.items[k].dims;
        copy->attributes.items[k].dims = (Dims){0};
        EACH(d, dims) {
            PUSH(context, &copy->attributes.items[k].dims,
                 dim_substitute(dims.items[d], cloned_atom, cloner));
        }
    }
    for (int k = 0; k < op->argument_count; k++) {
        op_add_argument(copy, cloned_value(cloner, op->operands.items[k]));
    }
    EACH(k, op->nests) {
        Nest nest = nest_rewrite(&op->nests.items[k], cloned_node, cloner);
        nest.extents = cloned_shape(cloner, nest.extents);
        op_add_nest(copy, nest);
    }
    return copy;
}

static Value *clone_definition(Cloner *cloner, const Value *value, Op *owner) {
    Value *copy = value_create(cloner->module, value->element, cloned_shape(cloner, value->shape));
    copy->op = owner;
    copy->is_array = value->is_array;
    copy->name = value->name;
    map_put_pointer(&cloner->copies, value, copy);
    return copy;
}

static Block *clone_block(Cloner *cloner, const Block *block) {
    Context *context = cloner->module->context;
    Block *copy = block_create(cloner->module);
    EACH(k, block->arguments) {
        PUSH(context, &copy->arguments, clone_definition(cloner, block->arguments.items[k], NULL));
    }
    EACH(k, block->ops) {
        PUSH(context, &copy->ops, clone_op(cloner, block->ops.items[k]));
    }
    EACH(k, block->results) {
        PUSH(context, &copy->results, cloned_value(cloner, block->results.items[k]));
    }
    return copy;
}

Op *clone_op(Cloner *cloner, const Op *op) {
    Context *context = cloner->module->context;
    Op *copy = clone_operands(cloner, op);
    EACH(k, op->symbols) {
        const Atom *symbol = dim_as_atom(op->symbols.items[k]);
        PUSH(context, &copy->symbols, dim_symbol(cloner->module, "d", symbol->least, symbol->most));
        map_put_pointer(&cloner->copies, symbol, copy->symbols.items[k]);
    }
    EACH(b, op->blocks) {
        PUSH(context, &copy->blocks, clone_block(cloner, op->blocks.items[b]));
    }
    EACH(k, op->results) {
        PUSH(context, &copy->results, clone_definition(cloner, op->results.items[k], copy));
    }
    op_check(copy);
    return copy;
}

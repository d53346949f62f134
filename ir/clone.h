/* Copying ops, with values and symbols of their own. */
#ifndef IR_CLONE_H
#define IR_CLONE_H

#include "ir/ir.h"

/* Start one as `Cloner cloner = {module, {.context = module->context}}`. */
typedef struct Cloner {
    Module *module;
    Map copies; /* by value or atom; whatever has none stands for itself */
} Cloner;

Value *cloned_value(const Cloner *cloner, Value *value);
/* `shape` with each symbol that has a copy replaced. */
Shape cloned_shape(Cloner *cloner, Shape shape);
/* Makes `copy` stand for `value`. An extent of `value` that is one of `symbols` is then that of the
 * copy. */
void cloner_bind(Cloner *cloner, const Value *value, Value *copy, Dims symbols);

/* An equal expression that can be put inside any reduction, as it shares no counter with one. */
const Expr *expr_with_new_counters(const Expr *expr);

/* A copy of an op's operands and attributes, without results, symbols or blocks. */
Op *clone_operands(Cloner *cloner, const Op *op);
/* A whole copy, whose results and symbols then stand for the op's. It is in no block. */
Op *clone_op(Cloner *cloner, const Op *op);

#endif

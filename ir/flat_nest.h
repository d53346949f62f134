/* A nest as a target runs it: over flat memory, with as few loops as its subscripts allow. */
#ifndef IR_FLAT_NEST_H
#define IR_FLAT_NEST_H

#include "ir/ir.h"

/* The memory of `value` from `offset` on, which the flat nest loads as the vector `flat`. Keeping
 * offsets out of subscripts lets nests that differ only in them share their code. */
typedef struct FlatOperand {
    Value *value;
    const Dim *offset;
    Value *flat;
} FlatOperand;

typedef struct FlatNest {
    Nest nest;
    VECTOR(FlatOperand) operands;
    const Dim *result_offset;
    unsigned independent_axes;
    const Dim *last_end; /* in a tiled nest, where the last axis ends in each tile; or NULL */
} FlatNest;

/* For a nest of a loop whose result has that shape. No extent of the flat nest is 1. */
FlatNest flat_nest_create(const Nest *nest, Shape result);
/* Reorders a nest that reads across its operand's rows, as a transposition does, to work in tiles
 * whose cache lines are used up before they are evicted. */
void flat_nest_tile(FlatNest *flat);
/* For an epilogue, which keeps its two axes and its reads of the result. */
FlatNest flat_nest_of_epilogue(const Nest *nest);

/* An innermost loop this short is unrolled, and the next one vectorised. */
enum { MOST_UNROLLED = 4 };

/* Whether the innermost loop is free of the divisions and clamps that keep it from vectorising. */
bool flat_nest_is_regular(const FlatNest *flat);
/* How far a subscript moves with each step along an axis or a counter. NULL if that varies. */
const Dim *subscript_slope(const Expr *subscript, const Dim *position);

#endif

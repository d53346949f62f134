/* What the ops that slide a window share. */
#ifndef IR_OPS_WINDOWS_H
#define IR_OPS_WINDOWS_H

#include "ir/ops.h"

/* An op with its input, its window's attributes, and a result of the input's element type. */
Op *window_op_create(const OpDefinition *definition, Value *input, const Window *window,
                     const Dim *channels);

/* The input positions that one output position sees. */
typedef struct Taps {
    int rank;
    const Expr *counters[MAX_WINDOW_RANK];
    Index index; /* into the input, with the result's batch and channel */
    const Expr *inside;
} Taps;

Taps taps_of(const Op *op);
const Expr *reduce_taps(Function function, const Taps *taps, const Expr *body);
/* How many lie within the input and the op's `counted_margins`. */
const Expr *count_taps(const Op *op, const Taps *taps, Element element);

#endif

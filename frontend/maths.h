/* What the importers of numerical ops share: layouts, small formulas and checks. */
#ifndef FRONTEND_MATHS_H
#define FRONTEND_MATHS_H

#include "frontend/extents.h"

/* The first tensor of a slot, failing unless it holds reals and has at least that rank. */
Value *real_input(Import *import, const char *slot, int least_rank);
/* Sets an output. A scalar gets the shape [1] if the Paddle that saved the file gave it that. */
void output_reduced(Import *import, const char *slot, Value *value);
/* Whether `value` is one number that the program itself states, rather than data or a weight. */
bool stated_number(const Value *value, double *number);

/* Whether the op's layout attribute, under either of its names, puts channels last. */
bool channels_are_last(Import *import);
int channel_axis(Import *import, int rank);
/* From the op's layout to channels last, and back. */
Value *to_channels_last(Import *import, Value *value);
Value *from_channels_last(Import *import, Value *value);
/* The tensor in a slot as a vector of `count` elements. If the slot is empty, each is `filler`. */
Value *vector_input(Import *import, const char *slot, Element element, const Dim *count,
                    double filler);
/* A scalar as a vector of one element, and any other tensor as it is. */
Value *at_least_vector(Value *value);
/* The axes from `begin` up to `end` as one. */
Value *merge_axes(Value *value, int begin, int end);
/* With the last two axes swapped. */
Value *transposed(Value *matrices);

/* The bits of the axes from `begin` up to `end`. */
static inline unsigned axes_between(int begin, int end) {
    return (1U << end) - (1U << begin);
}

/* The reduction of every element, of rank 0. */
Value *reduce_whole(Function function, Value *value);
/* The square root of the sum of squares along the axes, each of which is left with extent 1. */
Value *euclidean_norm(Value *value, unsigned axes);
/* -1, 0 or 1. A NaN stays. */
Value *sign_of(Value *value);
Value *square_of(Value *value);
Value *reciprocal_of(Value *value);
Value *one_minus(Value *value);
/* log(1 + exp(value)), without overflow. */
Value *softplus_of(Value *value);
Value *power_of(Value *base, double exponent);
/* Along one axis. As in Paddle, a logit counts as at most 64 below the largest. */
Value *softmax_along(Value *logits, int axis);
Value *log_softmax_along(Value *logits, int axis);

enum {
    SCAN_EXCLUSIVE = 1,
    SCAN_REVERSED = 2,
    SCAN_OF_LOGARITHMS = 4 /* with FUNCTION_MAX: the logarithm of the sum of the exponentials */
};

/* The running reduction along an axis. */
Value *scan_along(Function function, Value *x, int axis, unsigned flags);

#endif

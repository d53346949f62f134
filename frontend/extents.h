/* What the importers that rearrange tensors share: shapes and axes given by a program. */
#ifndef FRONTEND_EXTENTS_H
#define FRONTEND_EXTENTS_H

#include "frontend/import.h"

/* Whether an extent that a program asks for comes from data, and so may turn out at run time to be
 * a marker such as -1. One computed from other extents alone is taken at its word. */
bool extent_may_be_marker(const Dim *extent);
/* The value of an i64 expression without axes, as an extent. */
const Dim *extent_computed(const Expr *expr);

/* An attribute that lists extents, with `slots` as for attribute_dims. */
Shape attribute_shape(Import *import, const char *name, const char *slots);
/* The shape of a *_batch_size_like op. A tensor with LoD has a batch of sequences, not of rows. */
Shape attribute_batch_shape(Import *import);
/* An axis that a constant tensor in one of `slots` may override. */
int attribute_tensor_axis(Import *import, const char *name, const char *slots, int64_t otherwise,
                          int rank);
/* A single integer, with `slots` as for attribute_dims. */
const Dim *attribute_dim(Import *import, const char *name, const char *slots, int64_t otherwise);
/* An integer in [1, MAX_EXTENT]. */
int64_t attribute_count(Import *import, const char *name, int64_t otherwise);
/* The constant that the attribute `shape` and a list of values describe. */
Value *attribute_tensor(Import *import, Element element);

/* The first tensor of a slot, failing unless it has at least that rank. */
Value *input_of_least_rank(Import *import, const char *slot, int rank);

/* Sets variable `index` of a slot. It gets the LoD of input `source` if it provably has its rows.
 */
void output_keeping_rows(Import *import, const char *slot, int index, Value *value,
                         const char *source);
/* Gives a scalar the shape [1] if the Paddle that wrote the file did so for this output. */
Value *scalar_as_declared(const Import *import, const char *slot, Value *value);
/* Like ir_squeeze, for the ops that could give a scalar even before Paddle had scalars. */
Value *squeeze_as_declared(const Import *import, const char *slot, Value *value, unsigned axes);

/* A vector, reshaped to broadcast along `axis` of a tensor of that rank. */
Value *vector_along(Value *vector, int axis, int rank);
/* Like ir_broadcast, but also along free dimensions that turn out to be 1. */
Value *expand_to(const Import *import, Value *value, Shape shape);

#endif

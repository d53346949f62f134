/* Tensor arrays as the importer sees them: a handle, and what is known of the items' type.
 *
 * That type is the common part of everything written so far. Each level of the items' LoD is kept
 * in a parallel array. Indices are integer tensors of one element. */
#ifndef FRONTEND_TENSOR_ARRAY_H
#define FRONTEND_TENSOR_ARRAY_H

#include "frontend/state.h"

/* A new empty array. Its declaration, which may be NULL, types reads that precede all writes. */
TensorArray *array_create(const Import *import, const SourceVariable *declaration);
/* The array that a variable holds. One that nothing has written is empty. */
TensorArray *variable_array(const Import *import, const FlowVariable *variable);
/* That of the first variable of a slot. Ops change an output array in place. */
TensorArray *input_array(const Import *import, const char *slot);
TensorArray *output_array(const Import *import, const char *slot);

/* An i64 of rank 0. */
Value *array_length(const TensorArray *array);
const Dim *array_length_dim(const TensorArray *array);
void array_write(const Import *import, TensorArray *array, Value *index, Content item);
Content array_read(const Import *import, const TensorArray *array, Value *index);
/* The rank of the items. */
int array_rank(const Import *import, const TensorArray *array);
/* All items, joined along `axis` of the result, which under `stack` is a new one. */
Value *array_join(const Import *import, const TensorArray *array, int axis, bool stack);
/* The rows of all items, with their sequences. */
Content array_join_sequences(const Import *import, const TensorArray *array);

/* Drops the items from `length` on. */
void array_truncate(TensorArray *array, const Dim *length);
/* Makes `to` a copy of `count` items of `from`, `step` apart from `start`. The two may be one
 * array if the step is 1. */
void array_assign_items(Import *import, TensorArray *to, const TensorArray *from, const Dim *start,
                        const Dim *count, int64_t step);
void array_assign(Import *import, TensorArray *to, const TensorArray *from);
/* Writes item `start + step * i` of `from` at `offset + i` of `to`, for each i below `count`. */
typedef struct ArrayCopy {
    TensorArray *to;
    const Dim *offset;
    const TensorArray *from;
    const Dim *start;
    const Dim *count;
    int64_t step;
} ArrayCopy;
void array_copy(Import *import, ArrayCopy copy);

#endif

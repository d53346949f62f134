/* What the importers share that read or write a tensor at positions that another holds. */
#ifndef FRONTEND_INDICES_H
#define FRONTEND_INDICES_H

#include "frontend/import.h"

/* The first tensor of a slot, which must hold integers, as i64. */
Value *input_indices(Import *import, const char *slot);
/* The same for ids. Paddle's older ops take them with a last axis of 1, which this removes. */
typedef enum IdLayout { IDS_PLAIN, IDS_IN_COLUMN } IdLayout;
Value *input_ids(Import *import, const char *slot, IdLayout layout);
/* The same for a scalar, a vector or a column, which becomes a vector. */
Value *input_index_list(Import *import, const char *slot);

/* The row of the matrix in a slot for each id, or zeros for the op's `padding_idx`. */
Value *embedded_ids(Import *import, const char *table_slot, Value *ids);

/* The indices, with those in [-extent, 0) counted from the end. */
Value *indices_from_end(Value *indices, const Dim *extent);
/* The same, each required to lie within the extent. */
Value *indices_within(Value *indices, const Dim *extent);
/* The same for indices that stand for `axis` of a tensor of that shape, whose other axes must be no
 * shorter than theirs. */
Value *indices_along(const Import *import, Value *indices, Shape shape, int axis);
/* The position in the indexed tensor that each element of such indices names. */
Index index_along(Value *indices, int axis);
/* The elements of `x` at such positions, which are known to lie within it. */
Value *take_along(Value *x, int axis, Value *positions);
/* The least extent that holds all the i64 ids, which must not be negative. `what` names one. */
const Dim *extent_covering(Value *ids, const char *what);

/* A tensor whose leading axes are merged into one, and checked positions along that axis. */
typedef struct Rows {
    Value *table;
    Value *positions;
} Rows;

/* `coordinates` has a tensor for each leading axis of `x`. They broadcast together. */
Rows rows_at_coordinates(const Import *import, Value *x, Values coordinates);
/* The last axis of `tuples` holds the coordinates. */
Rows rows_at_tuples(const Import *import, Value *x, Value *tuples);

/* 0, 1, ... as an i64 vector. */
Value *positions_below(const Dim *count);
/* Each position of a vector of counts, as many times as its count says, as an i64 vector. */
Value *positions_repeated(Value *counts);
/* The coordinates of the elements that are not zero, as an i64 matrix with a row for each. */
Value *nonzero_coordinates(Value *condition);

/* Starts a call of a kernel that takes elements of any pdrt_key_type. */
Op *call_on_keys(const char *kernel, Value *x);
/* The positions along `axis` of the `kept` smallest or largest elements, in order. Of equal
 * elements, the earlier comes first. */
Value *rank_along(Value *x, int axis, const Dim *kept, bool largest);

/* A copy of `value`, changed by a nest. */
Value *overwrite(Value *value, Nest change);

/* How a scatter combines the updates of one position, which apply in order. */
typedef enum Combination {
    COMBINE_REPLACE,
    COMBINE_ADD,
    COMBINE_MULTIPLY,
    COMBINE_MIN,
    COMBINE_MAX,
    COMBINE_MEAN
} Combination;

/* Whether what was at a position counts among its updates. One without updates stays either way. */
typedef enum OldElements { OLD_COUNTS, OLD_IS_DROPPED } OldElements;

/* A copy of `x` with each element of `updates` combined into position `target`, which is an index
 * over the axes of the updates and is known to lie within `x`. */
Value *scatter(Value *x, Index target, Value *updates, Combination combination, OldElements old);
/* The reverse of ir_gather, for positions that are known to lie within the axis. */
Value *scatter_slices(Value *x, int axis, Value *positions, Value *updates, Combination combination,
                      OldElements old);

#endif

/* Rearranging the rows of sequences, for importers. */
#ifndef FRONTEND_ROWS_H
#define FRONTEND_ROWS_H

#include "frontend/offsets.h"

/* The rows of a tensor, seen by the loop form: row r of the result lies in `sequence`, at
 * `position`. Both are expressions of axis 0. */
typedef struct Place {
    const Expr *sequence;
    const Expr *position;
} Place;

Place place_of_rows(Value *offsets, const Dim *rows);

/* The entries of a vector at `positions`, which are known to lie within it. */
Value *take_entries(Value *vector, Value *positions);
/* `rows` rows of `x`. `source`, an expression of axis 0 that is known to lie within `x`, tells
 * which. */
Value *take_rows(Value *x, const Dim *rows, const Expr *source);

/* Runs of rows, one after another. */
typedef struct Pieces {
    Value *rows;
    Value *offsets;
} Pieces;

/* Piece p is the `lengths[p]` rows of `x` from `starts[p]` on, which are known to lie within it.
 * `most` is as for offsets_total. */
Pieces take_pieces(Value *x, Value *starts, Value *lengths, const Dim *most);

/* [rows, ...] -> [sequences, steps, ...]. `filler` is a scalar or one row. No sequence is longer
 * than `steps`. */
Value *pad_sequences(Value *x, Value *offsets, const Dim *steps, Value *filler);

/* The rows that a condition keeps. */
typedef struct Selection {
    Value *keeps;  /* a bool for each row */
    Value *before; /* the number kept before each row, and then that of all */
    Value *offsets;
    const Dim *count;
} Selection;

/* `offsets` cover the rows; the selection's are those of the same sequences among the kept rows. */
Selection select_rows(Value *keeps, Value *offsets);
Value *kept_rows(Selection selection, Value *x);

#endif

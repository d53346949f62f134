/* Arithmetic on the offsets of a LoD level, for importers. All vectors here are i64. */
#ifndef FRONTEND_OFFSETS_H
#define FRONTEND_OFFSETS_H

#include "frontend/import.h"

/* The LoD that has just this level. */
Lod lod_of(Value *offsets);
/* The level that indexes the rows of the first tensor of a slot. Fails if there is none. */
Value *input_offsets(Import *import, const char *slot);

/* The number of sequences. */
const Dim *offsets_count(Value *offsets);
/* Where a sequence ends, and how long it is. */
const Expr *offsets_end(Value *offsets, const Expr *sequence);
const Expr *offsets_length(Value *offsets, const Expr *sequence);
Value *offsets_lengths(Value *offsets);
/* The number of rows, of which there are known to be at most `most`. With NULL, that the number
 * fits a dimension is checked. */
const Dim *offsets_total(Value *offsets, const Dim *most);
/* For each of the rows that the offsets cover, the sequence that it lies in. */
Value *offsets_owners(Value *offsets, const Dim *rows);

/* Of `count` sequences that have the same length. */
Value *offsets_uniform(const Dim *count, const Dim *length);
/* The lengths are known to lie in [0, MAX_EXTENT]. */
Value *offsets_from_lengths(Value *lengths);
/* Takes offsets from an integer tensor of any shape, under a check that they cover `rows`. */
Value *offsets_checked(Value *data, const Dim *rows);

/* Takes lengths from an integer tensor of any shape, under a check that each lies in [0, most] and,
 * unless `count` is NULL, that there are so many. */
Value *lengths_checked(Value *data, const Dim *count, const Dim *most);
/* The largest, or 0 if there are none. It is known to be at most `most`, unless that is NULL. */
const Dim *lengths_longest(Value *lengths, const Dim *most);

/* Where sequences lie among the rows of a tensor, whether it has LoD or padding: position p of
 * sequence s is row starts[s] + p * stride. */
typedef struct Spans {
    const Dim *count;
    const Dim *stride;
    Value *starts;
    Value *lengths;
} Spans;

Spans spans_of_offsets(Value *offsets);
/* In the flattened axes [count, steps], or [steps, count]. `lengths` is data, as lengths_checked
 * takes it, or NULL if no sequence is padded. */
Spans spans_batch_major(Value *lengths, const Dim *count, const Dim *steps);
Spans spans_time_major(Value *lengths, const Dim *count, const Dim *steps);

#endif

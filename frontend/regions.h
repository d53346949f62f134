/* Builds the IR's `if` and `while` from callbacks that import their insides, and finds the types
 * of the values that leave them. */
#ifndef FRONTEND_REGIONS_H
#define FRONTEND_REGIONS_H

#include "frontend/state.h"

/* Imports one arm, and returns as many contents as the other does. Some may hold nothing. */
typedef Contents ArmImporter(Import *import, void *state, bool is_true);

/* `condition` has one element. If that is a constant, only one arm is imported, in line. */
Contents import_branch(Import *import, Value *condition, ArmImporter *import_arm, void *state);

/* Imports one iteration: replaces `carried` by their next contents, and returns the condition. */
typedef Value *BodyImporter(Import *import, void *state, Contents carried);

/* Returns the last contents. The body is imported several times, and all but one are dropped. */
Contents import_loop(Import *import, Value *condition, Contents initial, BodyImporter *import_body,
                     void *state);

/* Runs `import_step` for each index below `count`, which it gets as an i64 of rank 0. */
typedef void StepImporter(Import *import, void *state, Value *index, Contents carried);
Contents import_counted_loop(Import *import, const Dim *count, Contents initial,
                             StepImporter *import_step, void *state);

/* The rest serves those three. */

/* Whether the one element of `value` is known now. A parameter's is not: it may be replaced. */
bool known_integer(const Value *value, int64_t *integer);
/* A bool of rank 0. */
Value *as_condition(Value *value);
/* Whether `dim` has only symbols with ids below `first_atom`. */
bool is_defined_before(const Dim *dim, int first_atom);
/* The type of `model`, filled with a scalar. Extents defined from `first_atom` on are `unknown`. */
Value *fill_like(Value *scalar, const Value *model, int first_atom, int64_t unknown);
/* Adds outer levels, in which each sequence has one entry, until there are `levels`. */
Content with_lod_levels(Content content, int levels);

/* Part 0 of a tensor is its value, and the others are the levels of its LoD. */
static inline Value **content_part(Content *content, int part) {
    return part == 0 ? &content->value : &content->lod.offsets[part - 1];
}

#endif

/* What the generated steps of a training program, and the runtime, ask of a context's variables.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_STATE_H
#define PDRT_STATE_H

#include "runtime/train/exchange.h"

#include <stdbool.h>
#include <string.h>

/* The memory of the variables that steps change. */
void *pdrt_variable_memory(pdrt_context *context);

/* A variable by its number, in the context or its model. */
pdrt_tensor pdrt_variable_at(const pdrt_context *context, int index);
/* Replaces the elements of one that steps change. They need no alignment. */
pdrt_status pdrt_variable_put(pdrt_context *context, int index, const void *elements,
                              pdrt_error *error);
/* Where a device has the variables, this brings them up to date for pdrt_variable_at. */
pdrt_status pdrt_variables_fetch(const pdrt_context *context, int first, int count,
                                 pdrt_error *error);

/* Bracket a call of the API. The first refuses a context that is NULL or in such a call already.
 * The second copies the outcome to `error`, unless that is NULL, and returns its status. */
pdrt_status pdrt_claim(pdrt_context *context, pdrt_error *error);
pdrt_status pdrt_release(pdrt_context *context, const pdrt_error *outcome, pdrt_error *error);

bool pdrt_are_finite(pdrt_context *context, const void *reals, int64_t count, pdrt_element element);
/* Fails with PDRT_NOT_FINITE, naming `what`, unless all the reals are finite. */
pdrt_status pdrt_check_finite(pdrt_context *context, const void *reals, int64_t count,
                              pdrt_element element, const char *what);

/* In a replay, notes whether the current step is the first whose result is not finite. */
void pdrt_watch(pdrt_context *context, const void *reals, int64_t count, pdrt_element element);

/* The last thing that may fail before variables change. It does so in a replay, and if
 * another rank has failed. */
pdrt_status pdrt_commit(pdrt_context *context);

#endif

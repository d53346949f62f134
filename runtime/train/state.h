/* What the generated steps of a training program ask of their context.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_STATE_H
#define PDRT_STATE_H

#include "runtime/core/api.h"

#include <string.h>

/* The memory of the variables that steps change. */
void *pdrt_variable_memory(pdrt_context *context);

/* Fails with PDRT_NOT_FINITE, naming `what`, unless all the reals are finite. */
pdrt_status pdrt_check_finite(pdrt_context *context, const void *reals, int64_t count,
                              pdrt_element element, const char *what);

/* In a replay, notes whether the current step is the first whose result is not finite. */
void pdrt_watch(pdrt_context *context, const void *reals, int64_t count, pdrt_element element);

/* The last thing that may fail before variables change. It does so in a replay. */
pdrt_status pdrt_commit(pdrt_context *context);

#endif

/* What a built program prints about its runs.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_REPORT_H
#define PDRT_REPORT_H

#include "runtime/core/api.h"

/* The type, shape, range and first values of an output. */
void pdrt_report_tensor(const char *name, const pdrt_tensor *tensor);

/* A table of what each step costs in one run, given the sums over `runs`. */
void pdrt_report_profile(const pdrt_step_profile *steps, int count, int runs);

/* A line of JSON. It sorts `nanoseconds`. */
void pdrt_report_times(int64_t *nanoseconds, int runs, int threads);

#endif

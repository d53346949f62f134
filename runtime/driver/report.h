/* What a built program prints about its runs.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_REPORT_H
#define PDRT_REPORT_H

#include "runtime/core/api.h"

#include <stdio.h>

/* Prints a name from the model, with each control character as \xNN. */
void pdrt_report_name(const char *name);

/* The type, shape, range and first values of an output. */
void pdrt_report_tensor(const char *name, const pdrt_tensor *tensor);

/* A training step's outputs as a line of JSON. A real that is not finite is null. */
void pdrt_report_step(FILE *stream, int64_t step, const pdrt_signature *signature,
                      const pdrt_tensor *outputs);

/* A table of what each step costs in one run, given the sums over `runs`. */
void pdrt_report_profile(const pdrt_step_profile *steps, int count, int runs);

/* A line of JSON. It sorts `nanoseconds`. */
void pdrt_report_times(int64_t *nanoseconds, int runs, int threads);

#endif

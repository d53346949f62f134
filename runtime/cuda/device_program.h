/* What the steps of a CUDA build give the runtime, beyond pdrt_program.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DEVICE_PROGRAM_H
#define PDRT_DEVICE_PROGRAM_H

#include "runtime/core/program.h"

typedef struct pdrt_cuda_program {
    pdrt_execute_function *steps;
    int64_t weight_bytes;            /* the device reads this much of the start of the blob */
    const uint8_t *input_is_on_host; /* for each input, nonzero if the host reads its data */
    int graph_count;
    /* A trainer's kernel for summing what the ranks have sent, or NULL. */
    pdrt_status (*blend)(pdrt_context *context, int ranks, int64_t count, const double *factors,
                         const float *parcels, float *result);
} pdrt_cuda_program;

/* Generated. */
extern const pdrt_cuda_program pdrt_the_cuda_program;

extern const pdrt_device_hooks pdrt_cuda_hooks;

/* Runs the steps on the model's GPU. Whatever happens, it leaves the stream idle. */
pdrt_execute_function pdrt_cuda_execute;

#endif

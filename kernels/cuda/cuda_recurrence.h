/* Where the sequences of a recurrent layer lie.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_RECURRENCE_H
#define PDRT_CUDA_RECURRENCE_H

#include "runtime/cuda/device.h"

/* Position p of sequence s is row starts[s] + p * stride. Inputs and histories are
 * [rows, directions, ...], and are zero in the rows of no sequence. Initial and final states are
 * [directions, sequences, size]. Each direction has its own weights, in panels of 16 columns. */
typedef struct pdrt_cuda_walk {
    int64_t rows;
    int64_t sequences;
    int64_t stride;
    int64_t directions; /* 1 or 2; the second runs against the first */
    int64_t reverse;    /* whether the first runs from the end */
} pdrt_cuda_walk;

#endif

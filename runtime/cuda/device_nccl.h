/* NCCL as a transport between the GPUs of a job. The library is loaded only when there are several
 * ranks, so a program needs no NCCL to be built, or to run alone.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DEVICE_NCCL_H
#define PDRT_DEVICE_NCCL_H

#include "runtime/train/ranks.h"

/* Gives a collective of the context's ranks whose transfers are between device pointers, and run
 * in its stream. One that fails records that in the current step. All ranks call this
 * together, and the first time they meet through the context's own collective. */
pdrt_status pdrt_cuda_collective(pdrt_context *context, pdrt_collective *collective);

#endif

/* Matrix products.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_GEMM_H
#define PDRT_GEMM_H

#include "kernels/cpu/epilogue.h"
#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

/* Packed weights are cut into panels of this many columns, the last one padded with zeros. Every
 * instruction set reads the same panels. */
#define PDRT_PANEL 16

typedef struct pdrt_gemm_shape {
    int64_t rows;
    int64_t depth;
    int64_t columns;
} pdrt_gemm_shape;

/* output[rows, columns] = input[rows, depth] x panels[ceil(columns / 16), depth, 16] */
#define pdrt_gemm PDRT_ISA_NAME(pdrt_gemm)
pdrt_status pdrt_gemm(pdrt_context *context, const pdrt_gemm_shape *shape, const float *input,
                      const float *panels, float *output, const pdrt_epilogue *epilogue);

#endif

/* Matrix products by OpenBLAS.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_BLAS_GEMM_H
#define PDRT_BLAS_GEMM_H

#include "kernels/cpu/gemm.h"

typedef pdrt_gemm_shape pdrt_blas_gemm_shape;

/* As pdrt_gemm, with row-major weights[depth, columns] whose rows are padded to whole panels. */
#define pdrt_blas_gemm PDRT_ISA_NAME(pdrt_blas_gemm)
pdrt_status pdrt_blas_gemm(pdrt_context *context, const pdrt_blas_gemm_shape *shape,
                           const float *input, const float *weights, float *output,
                           const pdrt_epilogue *epilogue);

#endif

/* Marks the small functions that loops share, on the host and in CUDA kernels.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_SCALAR_H
#define PDRT_SCALAR_H

#if defined(__CUDACC__)
#define PDRT_SCALAR static inline __host__ __device__
#else
#define PDRT_SCALAR static inline
#endif

#endif

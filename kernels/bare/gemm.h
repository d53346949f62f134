/* The layout of the weights of recurrent layers.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_GEMM_H
#define PDRT_GEMM_H

/* A matrix is cut into panels of this many columns, the last one padded with zeros. */
#define PDRT_PANEL 16

#endif

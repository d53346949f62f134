/* Depthwise convolution of a few rows, on one thread.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DEPTHWISE_BAND_H
#define PDRT_DEPTHWISE_BAND_H

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/epilogue.h"

typedef struct pdrt_band {
    const pdrt_window *window;
    int64_t channels;
    /* Row y of the image lies at row y % ring_rows of `input`, so that a producer need keep only
     * the latest rows. The first `readable` floats may be read, whatever they hold. */
    const float *input;
    int64_t ring_rows;
    int64_t readable;
    const float *panels;
    pdrt_span pixels; /* of the output image, row by row */
    float *output;    /* of the first of those pixels */
    const pdrt_epilogue *epilogue;
    int64_t first_row; /* that pixel's row in the matrix that the epilogue speaks of */
} pdrt_band;

#define pdrt_depthwise_band PDRT_ISA_NAME(pdrt_depthwise_band)
void pdrt_depthwise_band(const pdrt_band *band);

#endif

/* The numbers that integer kernels take among their weights.
 *
 * A level q stands for the real (q - zero) * scale. A sum of 32 bits becomes the level
 *
 *     clamp(output zero + ((sum * multiplier + 2^(31 + shift)) >> (32 + shift)), low, high)
 *
 * with a multiplier from 0 to below 2^31, and a shift from 1 to 22.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INT_LEVELS_H
#define PDRT_INT_LEVELS_H

/* The entries of `levels`. Only an average has the last two. */
enum {
    PDRT_LEVEL_INPUT_ZERO,
    PDRT_LEVEL_OUTPUT_ZERO,
    PDRT_LEVEL_LOW,
    PDRT_LEVEL_HIGH,
    PDRT_LEVEL_MULTIPLIER,
    PDRT_LEVEL_SHIFT
};

/* A real x is quantized to the level clamp(rint(x * (1 / scale)) + zero, low, high), and a NaN to
 * `low`. These are the entries of such a grid's `levels`. */
enum { PDRT_GRID_ZERO, PDRT_GRID_LOW, PDRT_GRID_HIGH };

#endif

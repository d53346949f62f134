/* Winograd's convolution, channels last, for 3x3 kernels with stride 1, dilation 1 and one group.
 *
 * A square of tile x tile outputs takes (tile + 2)^2 products a channel instead of 9 tile^2. A NaN
 * or an infinity in the input spoils each square that sees it, but no other image.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_WINOGRAD_H
#define PDRT_WINOGRAD_H

#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/window.h"
#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

/* The matrices G, as initialisers of double[tile + 2][3]. Tile 2 interpolates at 0, 1, -1 and
 * infinity. Tile 4 takes 0, 5/8, -5/8, 3/2, -3/2 and infinity, which round less than the usual
 * 1 and 2. */
/* clang-format off */
#define PDRT_WINOGRAD_G2 {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}
#define PDRT_WINOGRAD_G4 {{256.0 / 225, 0, 0},                                                     \
                          {-2048.0 / 2975, -1280.0 / 2975, -800.0 / 2975},                         \
                          {-2048.0 / 2975, 1280.0 / 2975, -800.0 / 2975},                          \
                          {128.0 / 1071, 192.0 / 1071, 288.0 / 1071},                              \
                          {128.0 / 1071, -192.0 / 1071, 288.0 / 1071},                             \
                          {0, 0, 1}}
/* clang-format on */

typedef struct pdrt_winograd_shape {
    int64_t batch;
    int64_t channels;
    int64_t filters;
    int64_t tile; /* 2 or 4 */
    pdrt_window window;
} pdrt_winograd_shape;

/* input  [batch, height, width, channels]
 * panels [tile + 2, tile + 2, ceil(filters / 16), channels, 16]: G g G^T for each kernel g[y][x]
 * output [batch, output height, output width, filters] */
#define pdrt_winograd PDRT_ISA_NAME(pdrt_winograd)
pdrt_status pdrt_winograd(pdrt_context *context, const pdrt_winograd_shape *shape,
                          const float *input, const float *panels, float *output,
                          const pdrt_epilogue *epilogue);

#endif

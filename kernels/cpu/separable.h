/* A depthwise convolution fused with the pointwise ones around it, channels last.
 *
 * The stages take turns on bands of rows, so the wide maps between them never leave the cache.
 * Each stage has its own epilogue, whose rows and residual are those of the map that the stage
 * would have written. Threads compute the expanded rows at their borders twice, so the function of
 * the expansion's epilogue may see an element twice, in different tiles.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_SEPARABLE_H
#define PDRT_SEPARABLE_H

#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/window.h"
#include "kernels/simd/isa.h"
#include "runtime/core/step.h"

typedef struct pdrt_separable_shape {
    int64_t batch;
    int64_t channels; /* of the input; equal to `hidden` without an expansion */
    int64_t hidden;   /* channels of the depthwise convolution */
    int64_t filters;  /* channels of the output; equal to `hidden` without a projection */
    pdrt_window window;
} pdrt_separable_shape;

/* input      [batch, height, width, channels]
 * expansion  [ceil(hidden / 16), channels, 16]
 * depthwise  [ceil(hidden / 16), kernel height, kernel width, 16]
 * projection [ceil(filters / 16), hidden, 16]
 * output     [batch, output height, output width, filters]
 *
 * A pointwise stage whose panels are NULL is left out, and its epilogue may be NULL. */
#define pdrt_separable PDRT_ISA_NAME(pdrt_separable)
pdrt_status pdrt_separable(pdrt_context *context, const pdrt_separable_shape *shape,
                           const float *input, const float *expansion, const float *depthwise,
                           const float *projection, float *output,
                           const pdrt_epilogue *expansion_epilogue,
                           const pdrt_epilogue *depthwise_epilogue,
                           const pdrt_epilogue *projection_epilogue);

/* pdrt_separable without a projection. */
#define pdrt_expand_depthwise PDRT_ISA_NAME(pdrt_expand_depthwise)
pdrt_status pdrt_expand_depthwise(pdrt_context *context, const pdrt_separable_shape *shape,
                                  const float *input, const float *expansion,
                                  const float *depthwise, float *output,
                                  const pdrt_epilogue *expansion_epilogue,
                                  const pdrt_epilogue *depthwise_epilogue);

/* pdrt_separable without an expansion. */
#define pdrt_depthwise_project PDRT_ISA_NAME(pdrt_depthwise_project)
pdrt_status pdrt_depthwise_project(pdrt_context *context, const pdrt_separable_shape *shape,
                                   const float *input, const float *depthwise,
                                   const float *projection, float *output,
                                   const pdrt_epilogue *depthwise_epilogue,
                                   const pdrt_epilogue *projection_epilogue);

#endif

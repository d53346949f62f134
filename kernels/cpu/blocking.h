/* The arithmetic of cutting work into blocks, for caches and for threads.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_BLOCKING_H
#define PDRT_BLOCKING_H

#include "kernels/cpu/window.h"
#include "kernels/simd/isa.h"
#include "kernels/simd/scalar_math.h"
#include "runtime/core/step.h"

/* The floats that a core's caches hold, on the smaller CPUs of each instruction set. */
#define PDRT_L1_FLOATS INT64_C(8192)
#if defined(PDRT_ISA_AVX512)
#define PDRT_L2_FLOATS INT64_C(262144)
#else
#define PDRT_L2_FLOATS INT64_C(131072)
#endif
#define PDRT_LINE_FLOATS 16

typedef struct pdrt_span {
    int64_t begin;
    int64_t end;
} pdrt_span;

PDRT_INLINE int64_t pdrt_least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

PDRT_INLINE int64_t pdrt_most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* How many blocks of `size` cover `count`. */
PDRT_INLINE int64_t pdrt_blocks(int64_t count, int64_t size) {
    return (count + size - 1) / size;
}

PDRT_INLINE int64_t pdrt_round_up(int64_t count, int64_t size) {
    return pdrt_blocks(count, size) * size;
}

/* The size of the fewest equal blocks, of at most `limit` but at least 1, that cover `count`. */
PDRT_INLINE int64_t pdrt_even_block(int64_t count, int64_t limit) {
    return count <= limit ? count : pdrt_blocks(count, pdrt_blocks(count, pdrt_most(limit, 1)));
}

/* What parts `begin` to `end` get when `count` is shared among `parts` in multiples of `unit`. */
PDRT_INLINE pdrt_span pdrt_share(int64_t count, int64_t unit, int64_t parts, int64_t begin,
                                 int64_t end) {
    if (end - begin == parts) {
        return (pdrt_span){0, count};
    }
    const int64_t units = pdrt_blocks(count, unit);
    return (pdrt_span){units * begin / parts * unit, pdrt_least(units * end / parts * unit, count)};
}

/* What a span has of the `count` items from `start` on, counted from `start`. */
PDRT_INLINE pdrt_span pdrt_overlap(pdrt_span span, int64_t start, int64_t count) {
    return (pdrt_span){pdrt_most(span.begin - start, 0), pdrt_least(span.end - start, count)};
}

/* The i below `count` for which `start + i * step` lies from 0 to below `extent`. */
PDRT_INLINE pdrt_span pdrt_inside(int64_t start, int64_t step, int64_t count, int64_t extent) {
    pdrt_span span = {0, count};
    if (start < 0) {
        span.begin = pdrt_least(step == 1 ? -start : pdrt_blocks(-start, step), count);
    }
    if (start + (count - 1) * step >= extent) {
        const int64_t room = extent - start;
        span.end = pdrt_most(step == 1 ? room : pdrt_blocks(room, step), span.begin);
    }
    return span;
}

/* Each kernel reports its own work to the profile, so its caller does not. `floats` counts the
 * operands and the results. */
PDRT_INLINE void pdrt_account_floats(pdrt_context *context, int64_t operations, int64_t floats) {
    pdrt_account(context, operations, floats * (int64_t)sizeof(float));
}

/* A workspace of `shared` floats, then `each` floats for every worker. The counts are doubles so
 * that an absurd window runs out of memory instead of overflowing. */
PDRT_INLINE pdrt_status pdrt_workspace_floats(pdrt_context *context, double shared, double each,
                                              float **memory) {
    const double bytes = (shared + each * pdrt_workers(context)) * sizeof(float);
    void *workspace = NULL;
    const pdrt_status status =
        pdrt_workspace(context, (int64_t)(bytes < 0x1p62 ? bytes : 0x1p62), &workspace);
    *memory = workspace;
    return status;
}

/* The input position, perhaps in the padding, of the first tap of an output position. */
PDRT_INLINE int64_t pdrt_window_start(const pdrt_window *window, int axis, int64_t position) {
    return position * window->stride[axis] - window->padding[axis];
}

/* The taps of an output position that lie in the input. */
PDRT_INLINE pdrt_span pdrt_window_taps(const pdrt_window *window, int axis, int64_t position) {
    return pdrt_inside(pdrt_window_start(window, axis, position), window->dilation[axis],
                       window->kernel[axis], window->input[axis]);
}

/* How many lie in the input or in the margins around it: top, left, bottom, right. */
PDRT_INLINE int64_t pdrt_counted_taps(const pdrt_window *window, const int64_t margins[4], int axis,
                                      int64_t position) {
    const pdrt_span taps = pdrt_inside(pdrt_window_start(window, axis, position) + margins[axis],
                                       window->dilation[axis], window->kernel[axis],
                                       margins[axis] + window->input[axis] + margins[2 + axis]);
    return taps.end - taps.begin;
}

/* The input positions, padding included, that `count` adjacent output positions span. */
PDRT_INLINE int64_t pdrt_window_reach(const pdrt_window *window, int axis, int64_t count) {
    return (count - 1) * window->stride[axis] +
           (window->kernel[axis] - 1) * window->dilation[axis] + 1;
}

PDRT_INLINE int64_t pdrt_area(const int64_t extents[2]) {
    return extents[0] * extents[1];
}

/* Roughly the cycles of one output pixel, if each channel is filtered on its own. */
PDRT_INLINE int64_t pdrt_window_cost(const pdrt_window *window, int64_t channels) {
    return (pdrt_area(window->kernel) + 2) * pdrt_blocks(channels, 12);
}

#endif

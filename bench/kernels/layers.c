/* Times the CPU kernels on typical layers, on one thread.
 *
 *     cmake --build build --target bench_kernels_avx2 && build/bench_kernels_avx2 [FILTER]
 *
 * It prints the best time of each layer whose label contains FILTER, the GFLOP/s that direct
 * arithmetic would need for that time, and their share of the measured multiply-add peak. As in a
 * model, the weights come from beyond the second-level cache and the activations were just used. */
#define _DEFAULT_SOURCE 1 /* NOLINT(bugprone-reserved-identifier) */
#include "kernels/cpu/conv2d.h"
#include "kernels/cpu/depthwise.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/matmul.h"
#include "kernels/cpu/pool2d.h"
#include "kernels/cpu/separable.h"
#include "kernels/cpu/winograd.h"
#include "kernels/simd/vector.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum {
    BUFFER_FLOATS = 10 << 20,
    HUGE_PAGE_BYTES = 2 << 20,
    WEIGHT_CYCLE = 3 << 20,
    PEAK_CHAINS = 12,
    PEAK_ROUNDS = 20000
};

typedef enum kind {
    GEMM,
    SCORES,
    CONV,
    PLANAR,
    WINOGRAD2,
    WINOGRAD4,
    DEPTHWISE,
    POOL,
    FUSED,
    STAGED
} kind;
static const char *const kind_names[] = {"gemm",      "scores",    "conv", "planar", "winograd2",
                                         "winograd4", "depthwise", "pool", "fused",  "staged"};

/* `size` is the rows of a product, or the side of an input map. A separable block with no
 * `channels` has no expansion. */
typedef struct layer {
    kind kind;
    int64_t size, channels, filters, kernel, stride, hidden;
} layer;

#define PRODUCT(rows, depth, columns)                                                              \
    { GEMM, rows, depth, columns, 1, 1, 0 }
#define DEPTHWISE(size, channels, kernel, stride)                                                  \
    { DEPTHWISE, size, channels, channels, kernel, stride, 0 }
#define THREE_WAYS(size, channels, filters)                                                        \
    {CONV, size, channels, filters, 3, 1, 0}, {WINOGRAD2, size, channels, filters, 3, 1, 0}, {     \
        WINOGRAD4, size, channels, filters, 3, 1, 0                                                \
    }
#define BLOCK(size, channels, hidden, filters, kernel, stride)                                     \
    {STAGED, size, channels, filters, kernel, stride, hidden}, {                                   \
        FUSED, size, channels, filters, kernel, stride, hidden                                     \
    }

/* clang-format off */
static const layer layers[] = {
    PRODUCT(1, 16, 16), PRODUCT(1, 128, 384), PRODUCT(1, 1280, 1000), PRODUCT(32, 768, 768),
    PRODUCT(32, 3072, 768), PRODUCT(49, 512, 2048), PRODUCT(49, 2048, 512), PRODUCT(49, 960, 160),
    PRODUCT(196, 64, 384), PRODUCT(196, 512, 512), PRODUCT(196, 1024, 256), PRODUCT(784, 40, 72),
    PRODUCT(784, 128, 512), PRODUCT(784, 512, 128), PRODUCT(3136, 8, 8), PRODUCT(3136, 16, 16), PRODUCT(3136, 144, 24),
    PRODUCT(3136, 64, 256), PRODUCT(3136, 256, 64), PRODUCT(12544, 16, 96),
    PRODUCT(784, 58, 58), PRODUCT(6400, 96, 18), PRODUCT(25600, 12, 96), PRODUCT(25600, 24, 4),
    PRODUCT(1600, 96, 1), DEPTHWISE(28, 58, 3, 1),
    {SCORES, 32, 64, 32, 1, 1, 0}, {SCORES, 128, 64, 128, 1, 1, 0},
    {PLANAR, 224, 3, 8, 3, 2, 0}, {PLANAR, 224, 3, 16, 3, 2, 0}, {PLANAR, 224, 3, 32, 3, 2, 0}, {PLANAR, 224, 3, 64, 7, 2, 0},
    {CONV, 56, 128, 128, 3, 2, 0}, {CONV, 14, 512, 512, 3, 2, 0}, {CONV, 56, 256, 512, 1, 2, 0},
    THREE_WAYS(56, 8, 8), THREE_WAYS(56, 16, 16), THREE_WAYS(56, 32, 32), THREE_WAYS(160, 96, 24),
    THREE_WAYS(56, 64, 64), THREE_WAYS(28, 128, 128), THREE_WAYS(14, 256, 256),
    THREE_WAYS(7, 64, 64), THREE_WAYS(7, 512, 512),
    DEPTHWISE(112, 32, 3, 1), DEPTHWISE(112, 96, 3, 2), DEPTHWISE(56, 24, 3, 1),
    DEPTHWISE(320, 16, 3, 1), DEPTHWISE(56, 128, 3, 1), DEPTHWISE(14, 256, 3, 1), DEPTHWISE(40, 192, 5, 1),
    DEPTHWISE(28, 192, 3, 1), DEPTHWISE(14, 512, 3, 1), DEPTHWISE(7, 960, 3, 1),
    DEPTHWISE(28, 72, 5, 2), DEPTHWISE(20, 240, 5, 1), DEPTHWISE(4, 96, 5, 1), DEPTHWISE(5, 64, 3, 1), DEPTHWISE(14, 384, 7, 1),
    {POOL, 112, 64, 64, 3, 2, 0},
    BLOCK(112, 0, 32, 64, 3, 1), BLOCK(56, 0, 128, 128, 3, 1), BLOCK(28, 0, 256, 256, 3, 1),
    BLOCK(14, 0, 512, 512, 3, 1), BLOCK(112, 16, 96, 24, 3, 2), BLOCK(56, 24, 144, 24, 3, 1),
    BLOCK(28, 32, 192, 32, 3, 1), BLOCK(14, 96, 576, 96, 3, 1), BLOCK(7, 160, 960, 160, 3, 1)};
/* clang-format on */

struct pdrt_context {
    float *input, *output, *first, *second, *weights, *workspace;
};

int pdrt_workers(const pdrt_context *context) {
    (void)context;
    return 1;
}

void pdrt_account(pdrt_context *context, int64_t operations, int64_t bytes) {
    (void)context, (void)operations, (void)bytes;
}

void pdrt_parallel(pdrt_context *context, int64_t count, int64_t cost,
                   pdrt_range_function *function, const void *arguments) {
    (void)context, (void)cost;
    function(arguments, 0, count, 0);
}

pdrt_status pdrt_workspace(pdrt_context *context, int64_t bytes, void **memory) {
    *memory = context->workspace;
    return bytes <= BUFFER_FLOATS * (int64_t)sizeof(float) ? PDRT_OK : PDRT_OUT_OF_MEMORY;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

PDRT_ISA_BEGIN

static double measure_peak(float *data) {
    const double start = now();
    const pdrt_vector factor = pdrt_vector_load(data);
    pdrt_vector sums[PEAK_CHAINS];
    PDRT_UNROLL
    for (int i = 0; i < PEAK_CHAINS; i++) {
        sums[i] = pdrt_vector_load(data + i);
    }
    for (int round = 0; round < PEAK_ROUNDS; round++) {
        PDRT_UNROLL
        for (int i = 0; i < PEAK_CHAINS; i++) {
            sums[i] = pdrt_vector_fma(sums[i], factor, factor);
        }
    }
    PDRT_UNROLL
    for (int64_t i = 0; i < PEAK_CHAINS; i++) {
        pdrt_vector_store(data + (i + 2) * PDRT_LANES, sums[i]);
    }
    return 2.0 * PDRT_LANES * PEAK_CHAINS * PEAK_ROUNDS / (now() - start);
}

PDRT_ISA_END

static pdrt_window layer_window(const layer *l) {
    const int64_t output = (l->size + l->stride - 1) / l->stride;
    return (pdrt_window){{l->size, l->size},     {output, output}, {l->kernel, l->kernel},
                         {l->stride, l->stride}, {1, 1},           {l->kernel / 2, l->kernel / 2}};
}

static int64_t count_multiplies(const layer *l) {
    const int64_t side = layer_window(l).output[0];
    const int64_t taps = l->kernel * l->kernel;
    switch (l->kind) {
    case GEMM:
    case SCORES:
        return l->size * l->channels * l->filters;
    case DEPTHWISE:
    case POOL:
        return side * side * taps * l->channels;
    case FUSED:
    case STAGED:
        return (l->size * l->size * l->channels + side * side * (taps + l->filters)) * l->hidden;
    default:
        return side * side * taps * l->channels * l->filters;
    }
}

/* At least the floats of a layer's panels. */
static int64_t weight_floats(const layer *l) {
    const int64_t points = l->kind == WINOGRAD4   ? 36
                           : l->kind == WINOGRAD2 ? 16
                                                  : l->kernel * l->kernel;
    const int64_t filters = (l->filters + PDRT_PANEL - 1) / PDRT_PANEL * PDRT_PANEL;
    return l->hidden ? (l->channels + points + filters) * l->hidden
                     : points * filters * (l->kind == DEPTHWISE ? 1 : l->channels);
}

static pdrt_status run_block(pdrt_context *c, const layer *l, const float *weights,
                             const pdrt_epilogue *relu) {
    const pdrt_window window = layer_window(l);
    const float *depthwise = weights + l->channels * l->hidden;
    const float *projection = depthwise + l->kernel * l->kernel * l->hidden;
    if (l->kind == FUSED) {
        const pdrt_separable_shape shape = {1, l->channels ? l->channels : l->hidden, l->hidden,
                                            l->filters, window};
        return pdrt_separable(c, &shape, c->input, l->channels ? weights : NULL, depthwise,
                              projection, c->output, relu, relu, relu);
    }
    if (l->channels) {
        PDRT_TRY(pdrt_gemm(c, &(pdrt_gemm_shape){l->size * l->size, l->channels, l->hidden},
                           c->input, weights, c->first, relu));
    }
    PDRT_TRY(pdrt_depthwise(c, &(pdrt_depthwise_shape){1, l->hidden, window},
                            l->channels ? c->first : c->input, depthwise, c->second, relu));
    return pdrt_gemm(c,
                     &(pdrt_gemm_shape){window.output[0] * window.output[1], l->hidden, l->filters},
                     c->second, projection, c->output, relu);
}

static pdrt_status run_layer(pdrt_context *c, const layer *l, const float *weights) {
    const pdrt_epilogue relu = {.bias = c->weights, .low = 0, .high = INFINITY};
    const pdrt_window window = layer_window(l);
    switch (l->kind) {
    case GEMM:
        return pdrt_gemm(c, &(pdrt_gemm_shape){l->size, l->channels, l->filters}, c->input, weights,
                         c->output, &relu);
    case SCORES:
        return pdrt_matmul(c,
                           &(pdrt_matmul_shape){{1, 1},
                                                l->size,
                                                l->channels,
                                                l->filters,
                                                {0, 0, l->channels, 1},
                                                {0, 0, 1, l->channels},
                                                {0, 0, l->filters}},
                           c->input, c->first, c->output);
    case CONV:
    case PLANAR:
        return pdrt_conv2d(
            c, &(pdrt_conv2d_shape){1, l->channels, l->filters, 1, l->kind == PLANAR, window},
            c->input, weights, c->output, &relu);
    case WINOGRAD2:
    case WINOGRAD4:
        return pdrt_winograd(c,
                             &(pdrt_winograd_shape){1, l->channels, l->filters,
                                                    l->kind == WINOGRAD2 ? 2 : 4, window},
                             c->input, weights, c->output, &relu);
    case DEPTHWISE:
        return pdrt_depthwise(c, &(pdrt_depthwise_shape){1, l->channels, window}, c->input, weights,
                              c->output, &relu);
    case POOL:
        return pdrt_pool2d(c, &(pdrt_pool2d_shape){1, l->channels, window, 0, {0}}, c->input,
                           c->output);
    default:
        return run_block(c, l, weights, &relu);
    }
}

/* The peak is measured between the runs, as the clock rate drifts. */
static pdrt_status time_layer(pdrt_context *context, const layer *l, const char *label) {
    const double operations = 2.0 * (double)count_multiplies(l);
    /* A layer too short for the clock repeats, and so has its weights in cache. */
    const int repeats = operations < 1e6 ? 20 : 1;
    double best = INFINITY;
    double peak = 0;
    int64_t offset = 0;
    for (const double end = now() + 0.1; now() < end;) {
        peak = fmax(peak, measure_peak(context->second));
        for (int run = 0; run < 5; run++) {
            const double start = now();
            for (int i = 0; i < repeats; i++) {
                PDRT_TRY(run_layer(context, l, context->weights + offset));
            }
            best = fmin(best, (now() - start) / repeats);
            offset = offset + weight_floats(l) > WEIGHT_CYCLE ? 0 : offset + weight_floats(l);
        }
    }
    printf("%-40s %9.2f us %6.1f GFLOP/s %4.0f%% of %.0f\n", label, best * 1e6,
           operations / best * 1e-9, 100 * operations / best / peak, peak * 1e-9);
    return PDRT_OK;
}

int main(int count, char **arguments) {
    const size_t floats = 6 * (size_t)BUFFER_FLOATS;
    float *memory = aligned_alloc(HUGE_PAGE_BYTES, floats * sizeof(float));
    if (!memory) {
        return 1;
    }
#if defined(MADV_HUGEPAGE)
    (void)madvise(memory, floats * sizeof(float), MADV_HUGEPAGE); /* as the runtime does */
#endif
    for (size_t i = 0; i < floats; i++) {
        memory[i] = (float)(int)(i % 64) * 0.01f - 0.3f;
    }
    const size_t step = BUFFER_FLOATS;
    pdrt_context context = {
        memory,           memory + step, memory + 2 * step, memory + 3 * step, memory + 4 * step,
        memory + 5 * step};
    pdrt_status status = PDRT_OK;
    for (size_t i = 0; i < sizeof layers / sizeof *layers && status == PDRT_OK; i++) {
        const layer *l = &layers[i];
        char label[100];
        int length = snprintf(label, sizeof label, "%s %d: %d > ", kind_names[l->kind],
                              (int)l->size, (int)l->channels);
        if (l->hidden) {
            length += snprintf(label + length, 20, "%d > ", (int)l->hidden);
        }
        snprintf(label + length, 40, l->kind > SCORES ? "%d, window %d/%d" : "%d", (int)l->filters,
                 (int)l->kernel, (int)l->stride);
        if (count < 2 || strstr(label, arguments[1])) {
            status = time_layer(&context, l, label);
        }
    }
    free(memory);
    return status != PDRT_OK;
}

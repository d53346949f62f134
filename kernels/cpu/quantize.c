/* The bounds are whole numbers, so clamping can come before rounding. That leaves every value small
 * enough to be rounded by adding PDRT_ROUNDER.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/quantize.h"

#include "kernels/cpu/blocking.h"
#include "kernels/cpu/int_levels.h"
#include "kernels/simd/integer_vector.h"

PDRT_ISA_BEGIN

void pdrt_quantize_vectors(const float *input, int64_t count, const float *scale,
                           const int32_t *levels, int8_t *output, int64_t step) {
    const int32_t zero = levels[PDRT_GRID_ZERO];
    const pdrt_vector inverse = pdrt_vector_splat(1 / *scale);
    const pdrt_vector low = pdrt_vector_splat((float)(levels[PDRT_GRID_LOW] - zero));
    const pdrt_vector high = pdrt_vector_splat((float)(levels[PDRT_GRID_HIGH] - zero));
    const float rounder = PDRT_ROUNDER;
    const pdrt_words offset = pdrt_words_splat(zero - pdrt_quad_bits(&rounder));
    PDRT_NO_UNROLL
    for (int64_t done = 0; done < count; done++, input += PDRT_BYTES) {
        pdrt_words words[4];
        PDRT_UNROLL
        for (int64_t v = 0; v < 4; v++) {
            pdrt_vector steps =
                pdrt_vector_multiply(pdrt_vector_load(input + v * PDRT_LANES), inverse);
            steps = pdrt_vector_lower(pdrt_vector_raise(low, steps), high);
            steps = pdrt_vector_add(steps, pdrt_vector_splat(rounder));
            memcpy(&words[v], &steps, sizeof steps);
            words[v] = pdrt_words_add(words[v], offset);
        }
        pdrt_bytes_store_first(output + done * step,
                               pdrt_bytes_narrow(words[0], words[1], words[2], words[3]),
                               PDRT_BYTES);
    }
}

typedef struct quantize_job {
    int64_t count;
    const float *input;
    const float *scale;
    const int32_t *levels;
    int8_t *output;
} quantize_job;

/* Items are vectors of bytes. */
static void quantize_items(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const quantize_job *job = arguments;
    const int64_t whole = pdrt_least(end, job->count / PDRT_BYTES);
    pdrt_quantize_vectors(job->input + begin * PDRT_BYTES, whole - begin, job->scale, job->levels,
                          job->output + begin * PDRT_BYTES, PDRT_BYTES);
    if (whole < end) {
        const size_t rest = (size_t)(job->count % PDRT_BYTES);
        float reals[PDRT_BYTES] = {0};
        int8_t bytes[PDRT_BYTES];
        memcpy(reals, job->input + whole * PDRT_BYTES, rest * sizeof *reals);
        pdrt_quantize_vectors(reals, 1, job->scale, job->levels, bytes, 0);
        memcpy(job->output + whole * PDRT_BYTES, bytes, rest);
    }
}

pdrt_status pdrt_quantize(pdrt_context *context, const pdrt_quantize_shape *shape,
                          const float *input, const float *scale, const int32_t *levels,
                          int8_t *output) {
    enum { VECTOR_CYCLES = 8 };
    const quantize_job job = {shape->count, input, scale, levels, output};
    pdrt_account(context, 4 * shape->count, 5 * shape->count);
    pdrt_parallel(context, pdrt_blocks(shape->count, PDRT_BYTES), VECTOR_CYCLES, quantize_items,
                  &job);
    return PDRT_OK;
}

PDRT_ISA_END

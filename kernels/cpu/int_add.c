/* Adds levels, a vector of bytes at a time.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/int_add.h"

#include "kernels/cpu/int_finish.h"

PDRT_ISA_BEGIN

enum { LEFT, RIGHT, OFFSET, SHIFT, LOW, HIGH, TERMS };

typedef struct add_job {
    int64_t count;
    const int8_t *sides[2];
    int32_t terms[TERMS];
    int8_t *output;
} add_job;

PDRT_INLINE void add_bytes(const add_job *job, int64_t first, int64_t count) {
    pdrt_words levels[PDRT_STRIP];
    PDRT_UNROLL
    for (int64_t v = 0; v < PDRT_STRIP; v++) {
        const int64_t offset = v * PDRT_LANES < count ? v * PDRT_LANES : 0;
        pdrt_words sum = pdrt_words_splat(job->terms[OFFSET]);
        PDRT_UNROLL
        for (int side = LEFT; side <= RIGHT; side++) {
            const pdrt_words words = pdrt_words_widen_first(job->sides[side] + first + offset,
                                                            pdrt_vector_count(count - offset));
            sum = pdrt_words_add(sum, pdrt_words_scale(words, pdrt_words_splat(job->terms[side])));
        }
        levels[v] = pdrt_words_shift_right(sum, pdrt_words_splat(job->terms[SHIFT]));
    }
    pdrt_bytes_store_first(job->output + first,
                           pdrt_bytes_clamp(levels, pdrt_bytes_splat(job->terms[LOW]),
                                            pdrt_bytes_splat(job->terms[HIGH])),
                           count);
}

static void add_vectors(const void *arguments, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const add_job job = *(const add_job *)arguments;
    const int64_t whole = pdrt_least(end, job.count / PDRT_BYTES);
    for (int64_t item = begin; item < whole; item++) {
        add_bytes(&job, item * PDRT_BYTES, PDRT_BYTES);
    }
    if (whole < end) {
        add_bytes(&job, whole * PDRT_BYTES, job.count % PDRT_BYTES);
    }
}

pdrt_status pdrt_int_add(pdrt_context *context, const pdrt_int_add_shape *shape, const int8_t *left,
                         const int8_t *right, const int32_t *terms, int8_t *output) {
    enum { VECTOR_CYCLES = 16 };
    add_job job = {.count = shape->count, .sides = {left, right}, .output = output};
    memcpy(job.terms, terms, sizeof job.terms);
    pdrt_account(context, 4 * shape->count, 3 * shape->count);
    pdrt_parallel(context, pdrt_blocks(shape->count, PDRT_BYTES), VECTOR_CYCLES, add_vectors, &job);
    return PDRT_OK;
}

PDRT_ISA_END

/* Each stage is one tight loop over the sums, in place, a vector of bytes at a time. Such a group
 * spans several rows of a narrow strip, so those cost no more than wide ones.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/int_finish.h"

#include "kernels/cpu/finish.h"
#include "kernels/cpu/quantize.h"

PDRT_ISA_BEGIN

void pdrt_int_strip_start(pdrt_int_strip *strip, const pdrt_int_output *output, int64_t column,
                          int64_t count) {
    const float *real_bias = output->epilogue ? output->epilogue->bias : NULL;
    strip->output = output;
    strip->column = column;
    strip->count = count;
    strip->width = pdrt_strip_width(count);
    PDRT_NO_UNROLL
    for (int64_t v = 0; v < PDRT_STRIP; v++) {
        const int64_t offset = (v & (strip->width - 1)) * PDRT_LANES;
        const int64_t first = offset < count ? column + offset : column;
        const int64_t lanes = pdrt_vector_count(column + count - first);
        strip->bias[v] = pdrt_words_load_first(output->bias + first, lanes);
        if (output->multipliers) {
            strip->multipliers[v] = pdrt_words_load_first(output->multipliers + first, lanes);
            strip->shifts[v] = pdrt_words_widen_first(output->shifts + first, lanes);
            strip->addends[v] =
                pdrt_rounding_addend(output->levels[PDRT_LEVEL_OUTPUT_ZERO], strip->shifts[v]);
        } else {
            strip->scales[v] = pdrt_vector_load_first(output->scales + first, lanes);
            strip->real_bias[v] =
                real_bias ? pdrt_vector_load_first(real_bias + first, lanes) : pdrt_vector_zero();
        }
    }
}

/* Groups go `step` bytes apart. */
static void requantize_groups(const pdrt_int_strip *strip, const int32_t *sums, int64_t groups,
                              int8_t *target, int64_t step) {
    const pdrt_bytes low = pdrt_bytes_splat(strip->output->levels[PDRT_LEVEL_LOW]);
    const pdrt_bytes high = pdrt_bytes_splat(strip->output->levels[PDRT_LEVEL_HIGH]);
    pdrt_words multipliers[PDRT_STRIP]; /* which stores of bytes cannot be thought to change */
    memcpy(multipliers, strip->multipliers, sizeof multipliers);
    PDRT_NO_UNROLL
    for (int64_t group = 0; group < groups; group++, sums += PDRT_BYTES) {
        pdrt_words levels[PDRT_STRIP];
        PDRT_UNROLL
        for (int64_t v = 0; v < PDRT_STRIP; v++) {
            levels[v] = pdrt_requantize(pdrt_words_load(sums + v * PDRT_LANES), multipliers[v],
                                        strip->addends[v], strip->shifts[v]);
        }
        pdrt_bytes_store_first(target + group * step, pdrt_bytes_clamp(levels, low, high),
                               PDRT_BYTES);
    }
}

static void add_residual(const pdrt_int_strip *strip, pdrt_span rows, float *reals) {
    const pdrt_int_output *output = strip->output;
    PDRT_NO_UNROLL
    for (int64_t offset = 0; offset < strip->count; offset += PDRT_LANES) {
        const int64_t lanes = pdrt_vector_count(strip->count - offset);
        const int64_t stride = output->columns;
        const int64_t step = strip->width * PDRT_LANES;
        const float *terms =
            output->epilogue->residual + rows.begin * stride + strip->column + offset;
        PDRT_NO_UNROLL
        for (int64_t y = 0; y < rows.end - rows.begin; y++) {
            float *place = reals + y * step + offset;
            const pdrt_vector term = pdrt_vector_load_first(terms + y * stride, lanes);
            pdrt_vector_store(place, pdrt_vector_add(pdrt_vector_load(place), term));
        }
    }
}

/* Takes each group through the target's epilogue. With `are_sums`, it first makes reals of it. */
PDRT_INLINE void activate_groups(const pdrt_int_strip *strip, pdrt_target target, int64_t groups,
                                 bool are_sums) {
    target.epilogue.residual = NULL;
    PDRT_NO_UNROLL
    for (int64_t first = 0; first < groups * PDRT_BYTES; first += PDRT_BYTES) {
        pdrt_vector reals[PDRT_STRIP];
        PDRT_UNROLL
        for (int64_t v = 0; v < PDRT_STRIP; v++) {
            const float *place = target.output + first + v * PDRT_LANES;
            const pdrt_words sums = pdrt_words_load((const int32_t *)(const void *)place);
            reals[v] = are_sums ? pdrt_vector_fma(pdrt_words_to_floats(sums), strip->scales[v],
                                                  strip->real_bias[v])
                                : pdrt_vector_load(place);
        }
        pdrt_target_store(&target, first, reals, 1, PDRT_STRIP, PDRT_LANES);
    }
}

static void make_reals(const pdrt_int_strip *strip, pdrt_span rows, int64_t groups, float *reals) {
    const pdrt_epilogue *epilogue = strip->output->epilogue;
    const int64_t stride = strip->width * PDRT_LANES;
    pdrt_target target = pdrt_target_at(reals, stride, epilogue, 0, 0);
    target.first_row = rows.begin;
    target.first_column = strip->column;
    if (target.epilogue.residual) {
        activate_groups(strip, pdrt_target_at(reals, stride, NULL, 0, 0), groups, true);
        add_residual(strip, rows, reals);
        activate_groups(strip, target, groups, false);
    } else {
        activate_groups(strip, target, groups, true);
    }
    pdrt_target_finish(&target, (pdrt_span){0, rows.end - rows.begin},
                       (pdrt_span){0, strip->count});
}

/* Copies the first `bytes` of each row. A whole vector may be read from the source. */
static void copy_rows(const int8_t *source, int64_t source_stride, int64_t rows, int64_t bytes,
                      int8_t *target, int64_t target_stride) {
    if (source_stride == bytes && target_stride == bytes) {
        memcpy(target, source, (size_t)(rows * bytes));
        return;
    }
    PDRT_NO_UNROLL
    for (int64_t first = 0; first < bytes; first += PDRT_BYTES) {
        const int64_t count = pdrt_least(bytes - first, PDRT_BYTES);
        PDRT_NO_UNROLL
        for (int64_t y = 0; y < rows; y++) {
            const pdrt_bytes part =
                pdrt_bytes_load_first(source + y * source_stride + first, PDRT_BYTES);
            pdrt_bytes_store_first(target + y * target_stride + first, part, count);
        }
    }
}

void pdrt_int_finish(const pdrt_int_strip *strip, pdrt_span rows, int32_t *sums) {
    const pdrt_int_output *output = strip->output;
    const int64_t count = rows.end - rows.begin;
    const int64_t stride = strip->width * PDRT_LANES;
    const int64_t groups = pdrt_blocks(count * strip->width, PDRT_STRIP);
    const int64_t corner = rows.begin * output->columns + strip->column;
    float *reals = (float *)(void *)sums;
    if (output->scales) {
        make_reals(strip, rows, groups, reals);
    }
    if (output->reals) {
        copy_rows((const int8_t *)reals, 4 * stride, count, 4 * strip->count,
                  (int8_t *)(output->reals + corner), 4 * output->columns);
        return;
    }
    /* Groups that are not whole rows of the output are first gathered where the sums were. */
    const bool is_wide = strip->count == PDRT_BYTES;
    const bool is_direct = is_wide || (output->columns == stride && strip->count == stride &&
                                       count * strip->width % PDRT_STRIP == 0);
    int8_t *target = is_direct ? output->bytes + corner : (int8_t *)sums;
    const int64_t step = is_wide ? output->columns : PDRT_BYTES;
    if (output->scales) {
        pdrt_quantize_vectors(reals, groups, output->grid_scale, output->grid_levels, target, step);
    } else {
        requantize_groups(strip, sums, groups, target, step);
    }
    if (!is_direct) {
        copy_rows(target, stride, count, strip->count, output->bytes + corner, output->columns);
    }
}

PDRT_ISA_END

/* The integer kernels against their definitions in 64 bits. Every bit must agree. */
#include "kernels/cpu/int_add.h"
#include "kernels/cpu/int_conv2d.h"
#include "kernels/cpu/int_depthwise.h"
#include "kernels/cpu/int_levels.h"
#include "kernels/cpu/int_pool2d.h"
#include "kernels/cpu/quantize.h"
#include "tests/kernels/harness.h"

#include <string.h>

/* As blank_floats, with the last byte against the end of the floats. */
static void *blank_bytes(int64_t count) {
    return (char *)blank_floats((count + 3) / 4) + (-count & 3);
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

/* Near `centre`, or anywhere, or always or seldom at the ends, where 16-bit sums of products would
 * saturate. */
static int8_t *random_levels(int64_t count, int64_t centre, int64_t low) {
    int8_t *levels = blank_bytes(count);
    const int64_t kind = between(0, 5);
    const int64_t end = ONE_OF(low, INT8_MAX);
    for (int64_t i = 0; i < count; i++) {
        const int64_t level = kind == 0         ? centre + between(-70, 70)
                              : kind == 1       ? centre + ONE_OF(-65, -64, -64, 64, 64, 65)
                              : kind == 2       ? between(low, INT8_MAX)
                              : kind == 3       ? ONE_OF(low, INT8_MAX)
                              : kind == 4       ? end
                              : between(0, 199) ? centre + between(-64, 64)
                                                : ONE_OF(low, INT8_MAX);
        levels[i] = (int8_t)clamp(level, low, INT8_MAX);
    }
    return levels;
}

static int32_t *random_zeros_and_bounds(int64_t count) {
    int32_t *levels = blank_bytes(4 * count);
    levels[PDRT_LEVEL_INPUT_ZERO] = (int32_t)ONE_OF(-128, 127, 0, between(-128, 127));
    levels[PDRT_LEVEL_OUTPUT_ZERO] = (int32_t)ONE_OF(-128, 127, 0, between(-128, 127));
    levels[PDRT_LEVEL_LOW] = (int32_t)ONE_OF(-128, between(-128, 0));
    levels[PDRT_LEVEL_HIGH] = (int32_t)ONE_OF(127, between(0, 127));
    return levels;
}

static int8_t requantize(int64_t sum, int64_t multiplier, int shift, const int32_t *levels) {
    const int64_t steps = (sum * multiplier + (INT64_C(1) << (31 + shift))) >> (32 + shift);
    return (int8_t)clamp(levels[PDRT_LEVEL_OUTPUT_ZERO] + steps, levels[PDRT_LEVEL_LOW],
                         levels[PDRT_LEVEL_HIGH]);
}

static void expect_levels(const int8_t *actual, const int8_t *expected, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (actual[i] != expected[i]) {
            fail_msg("element %lld of %lld is %d, not %d", (long long)i, (long long)count,
                     actual[i], expected[i]);
        }
    }
}

typedef struct grid {
    float scale;
    int32_t levels[3];
} grid;

static grid random_grid(void) {
    return (grid){ldexpf((float)ONE_OF(64, between(64, 127)), -12),
                  {(int32_t)between(-128, 127), (int32_t)ONE_OF(-128, between(-128, 0)),
                   (int32_t)ONE_OF(127, between(0, 127))}};
}

static void expect_quantized(const int8_t *actual, const float *reals, int64_t count, grid on) {
    int8_t *expected = blank_bytes(count);
    for (int64_t i = 0; i < count; i++) {
        const float level = rintf(reals[i] * (1 / on.scale)) + (float)on.levels[PDRT_GRID_ZERO];
        expected[i] = (int8_t)fminf(fmaxf(level, (float)on.levels[PDRT_GRID_LOW]),
                                    (float)on.levels[PDRT_GRID_HIGH]);
    }
    expect_levels(actual, expected, count);
}

/* The input pixel under a tap of an output pixel, or -1 outside the input and these margins. */
static int64_t pixel_at(const pdrt_window *window, const int64_t margins[4], int64_t pixel,
                        int64_t tap) {
    const int64_t positions[] = {pixel / window->output[1] % window->output[0],
                                 pixel % window->output[1]};
    const int64_t taps[] = {tap / window->kernel[1], tap % window->kernel[1]};
    int64_t place = pixel / window->output[1] / window->output[0];
    for (int axis = 0; axis < 2; axis++) {
        const int64_t at = positions[axis] * window->stride[axis] - window->padding[axis] +
                           taps[axis] * window->dilation[axis];
        if (at < -margins[axis] || at >= window->input[axis] + margins[2 + axis]) {
            return -1;
        }
        place = place * window->input[axis] + clamp(at, 0, INT64_MAX);
    }
    return place;
}

static const int64_t no_margins[4];

typedef struct layer {
    pdrt_int_conv2d_shape shape;
    int64_t taps;
    int64_t depth;
    int64_t pixels;
    int32_t *levels;
    int8_t *input;
    int8_t *filter; /* [filters, taps, channels / groups] */
    int32_t *bias;
    int32_t *multipliers;
    int8_t *shifts;
    float *scales;
    int8_t *expected;
    float *expected_reals;
    pdrt_epilogue epilogue;
} layer;

static void compute_sums(const layer *conv, int32_t *sums) {
    const pdrt_int_conv2d_shape *shape = &conv->shape;
    const int64_t run = shape->channels / shape->groups;
    for (int64_t pixel = 0; pixel < conv->pixels; pixel++, sums += shape->filters) {
        memcpy(sums, conv->bias, (size_t)shape->filters * sizeof *sums);
        for (int64_t tap = 0; tap < conv->taps; tap++) {
            const int64_t place = pixel_at(&shape->window, no_margins, pixel, tap);
            for (int64_t filter = 0; filter < shape->filters && place >= 0; filter++) {
                const int8_t *input = conv->input + place * shape->channels +
                                      filter / (shape->filters / shape->groups) * run;
                for (int64_t k = 0; k < run; k++) {
                    sums[filter] += (input[k] - conv->levels[PDRT_LEVEL_INPUT_ZERO]) *
                                    conv->filter[filter * conv->depth + tap * run + k];
                }
            }
        }
    }
}

/* Most shifts bring the filter's sums into the range of a level, so that few results clamp. */
static void choose_requantisation(layer *conv, const int32_t *sums, int64_t filter) {
    const int64_t filters = conv->shape.filters;
    int64_t peak = 1;
    for (int64_t i = filter; i < conv->pixels * filters; i += filters) {
        peak = sums[i] > peak ? sums[i] : -sums[i] > peak ? -sums[i] : peak;
    }
    const int64_t shift = clamp(ilogb((double)peak) - 8, 1, 22);
    conv->shifts[filter] = (int8_t)ONE_OF(shift, shift, shift, shift, 1, 22);
    conv->multipliers[filter] = (int32_t)ONE_OF(INT32_MAX, 1 << 30, between(0, INT32_MAX - 1));
    conv->scales[filter] = ldexpf(2, -ilogb((double)peak)); /* so that no product rounds */
}

static layer random_layer(pdrt_int_conv2d_shape shape) {
    const pdrt_window *window = &shape.window;
    const int64_t filters = shape.filters;
    layer conv = {.shape = shape,
                  .taps = window->kernel[0] * window->kernel[1],
                  .pixels = shape.batch * window->output[0] * window->output[1],
                  .levels = random_zeros_and_bounds(4)};
    const int64_t count = conv.pixels * filters;
    conv.depth = conv.taps * shape.channels / shape.groups;
    conv.input = random_levels(shape.batch * window->input[0] * window->input[1] * shape.channels,
                               PDRT_INT_CENTRE(conv.levels[PDRT_LEVEL_INPUT_ZERO]), INT8_MIN);
    conv.filter = random_levels(filters * conv.depth, 0, -INT8_MAX);
    conv.bias = blank_bytes(4 * filters);
    for (int64_t filter = 0; filter < filters; filter++) {
        conv.bias[filter] =
            (int32_t)(between(0, 9) ? between(-999, 999) : ONE_OF(-1, 1) * (1 << 30));
    }
    int32_t *sums = blank_bytes(4 * count);
    compute_sums(&conv, sums);
    conv.multipliers = blank_bytes(4 * filters);
    conv.shifts = blank_bytes(filters);
    conv.scales = blank_floats(filters);
    for (int64_t filter = 0; filter < filters; filter++) {
        choose_requantisation(&conv, sums, filter);
    }
    conv.expected = blank_bytes(count);
    conv.expected_reals = blank_floats(count);
    for (int64_t i = 0; i < count; i++) {
        conv.expected[i] = requantize(sums[i], conv.multipliers[i % filters],
                                      conv.shifts[i % filters], conv.levels);
        conv.expected_reals[i] = (float)sums[i] * conv.scales[i % filters];
    }
    conv.epilogue = random_epilogue(conv.pixels, filters);
    apply_epilogue(&conv.epilogue, conv.expected_reals, conv.pixels, filters);
    return conv;
}

static void expect_results(const layer *conv, const int8_t *levels, const float *reals) {
    const int64_t count = conv->pixels * conv->shape.filters;
    expect_levels(levels, conv->expected, count);
    expect_close(reals, conv->expected_reals, count, conv->epilogue.hard_swish ? 2e-6 : 0);
}

static void check_conv(pdrt_context *context, pdrt_int_conv2d_shape shape) {
    const layer conv = random_layer(shape);
    const int32_t zero = conv.levels[PDRT_LEVEL_INPUT_ZERO];
    const int64_t columns = shape.filters / shape.groups;
    const int64_t panel_count = (columns + 15) / 16;
    const int64_t quads = (conv.depth + 3) / 4;
    const int64_t bytes = shape.groups * panel_count * quads * 64;
    uint8_t *panels = memset(blank_bytes(bytes), 128, (size_t)bytes);
    for (int64_t filter = 0; filter < shape.filters; filter++) {
        const int64_t panel = filter / columns * panel_count + filter % columns / 16;
        for (int64_t k = 0; k < conv.depth; k++) {
            const int8_t weight = conv.filter[filter * conv.depth + k];
            panels[(panel * quads + k / 4) * 64 + filter % columns % 16 * 4 + k % 4] += weight;
            conv.bias[filter] += (PDRT_INT_CENTRE(zero) - zero) * weight;
        }
    }
    int8_t *levels = blank_bytes(conv.pixels * shape.filters);
    float *reals = blank_floats(conv.pixels * shape.filters);
    assert_int_equal(pdrt_int_conv2d(context, &shape, conv.input, panels, conv.bias, conv.levels,
                                     conv.multipliers, conv.shifts, levels),
                     PDRT_OK);
    assert_int_equal(pdrt_int_conv2d_real(context, &shape, conv.input, panels, conv.bias,
                                          conv.levels, conv.scales, reals, &conv.epilogue),
                     PDRT_OK);
    expect_results(&conv, levels, reals);
    const grid on = random_grid();
    assert_int_equal(pdrt_int_conv2d_real_quantize(context, &shape, conv.input, panels, conv.bias,
                                                   conv.levels, conv.scales, &on.scale, on.levels,
                                                   levels, &conv.epilogue),
                     PDRT_OK);
    expect_quantized(levels, reals, conv.pixels * shape.filters, on);
}

static void check_depthwise(pdrt_context *context, pdrt_int_depthwise_shape shape) {
    const int64_t channels = shape.channels;
    const layer conv = random_layer(
        (pdrt_int_conv2d_shape){shape.batch, channels, channels, channels, shape.window});
    int8_t *filter = blank_bytes(conv.taps * channels);
    for (int64_t i = 0; i < conv.taps * channels; i++) {
        filter[i] = conv.filter[i % channels * conv.taps + i / channels];
    }
    int8_t *levels = blank_bytes(conv.pixels * channels);
    float *reals = blank_floats(conv.pixels * channels);
    assert_int_equal(pdrt_int_depthwise(context, &shape, conv.input, filter, conv.bias, conv.levels,
                                        conv.multipliers, conv.shifts, levels),
                     PDRT_OK);
    assert_int_equal(pdrt_int_depthwise_real(context, &shape, conv.input, filter, conv.bias,
                                             conv.levels, conv.scales, reals, &conv.epilogue),
                     PDRT_OK);
    expect_results(&conv, levels, reals);
    const grid on = random_grid();
    assert_int_equal(pdrt_int_depthwise_real_quantize(context, &shape, conv.input, filter,
                                                      conv.bias, conv.levels, conv.scales,
                                                      &on.scale, on.levels, levels, &conv.epilogue),
                     PDRT_OK);
    expect_quantized(levels, reals, conv.pixels * channels, on);
}

static const pdrt_window one_pixel = {{1, 1}, {1, 1}, {1, 1}, {1, 1}, {1, 1}, {0, 0}};

static void dense_layers_fill_every_tile(void **state) {
    (void)state;
    for (int64_t trial = 0; trial < 300; trial++) {
        pdrt_context *context = start_trial(trial);
        check_conv(context, (pdrt_int_conv2d_shape){ONE_OF(trial % 10, trial % 10, 70),
                                                    ONE_OF(between(1, 20), 4 * between(1, 36)),
                                                    1 + trial % 150, 1, one_pixel});
    }
}

static void the_deepest_sums_do_not_overflow(void **state) {
    (void)state;
    for (int64_t trial = 0; trial < 20; trial++) {
        check_conv(start_trial(trial), (pdrt_int_conv2d_shape){1, 32768, 2, 1, one_pixel});
        const pdrt_window square = {{16, 33}, {1, 2}, {16, 32}, {1, 1}, {1, 1}, {0, 0}};
        check_depthwise(start_trial(trial), (pdrt_int_depthwise_shape){1, 3, square});
    }
}

static void convolutions_take_any_window(void **state) {
    (void)state;
    for (int64_t trial = 0; trial < 150; trial++) {
        pdrt_context *context = start_trial(trial);
        const int64_t groups = ONE_OF(1, 1, 2, 3);
        check_conv(context,
                   (pdrt_int_conv2d_shape){ONE_OF(0, 1, 1, 1, 2), groups * ONE_OF(1, 3, 4, 17),
                                           groups * ONE_OF(1, 5, 18), groups, random_window()});
    }
}

static void narrow_layers_span_blocks(void **state) {
    (void)state;
    const pdrt_window stem = {{35, 40}, {18, 20}, {3, 3}, {2, 2}, {1, 1}, {1, 1}};
    for (int64_t trial = 0; trial < 12; trial++) {
        check_conv(start_trial(trial), (pdrt_int_conv2d_shape){1, 3, 4 << trial % 4, 1, stem});
    }
}

static void depthwise_takes_any_window(void **state) {
    (void)state;
    for (int64_t trial = 0; trial < 150; trial++) {
        pdrt_context *context = start_trial(trial);
        check_depthwise(context, (pdrt_int_depthwise_shape){ONE_OF(0, 1, 1, 1, 2),
                                                            ONE_OF(1, 8, 16, 64, between(1, 100)),
                                                            random_window()});
    }
    for (int64_t trial = 0; trial < 24; trial++) {
        const int64_t taps = 3 + trial % 2 * 2;
        const int64_t step = 1 + trial / 2 % 2;
        const pdrt_window usual = {{4, 5 + trial}, {3 / step + 1, (4 + trial) / step + 1},
                                   {taps, taps},   {step, step},
                                   {1, 1},         {taps / 2, taps / 2}};
        pdrt_context *context = start_trial(trial);
        check_depthwise(context, (pdrt_int_depthwise_shape){1, ONE_OF(4, 8, 24, 72), usual});
    }
    const pdrt_window large = {{60, 130}, {60, 130}, {3, 3}, {1, 1}, {1, 1}, {1, 1}};
    check_depthwise(start_trial(0), (pdrt_int_depthwise_shape){1, 17, large});
}

static void check_pools(pdrt_context *context, pdrt_int_pool2d_shape shape) {
    const pdrt_window *window = &shape.window;
    const int64_t taps = window->kernel[0] * window->kernel[1];
    const int64_t count = shape.batch * window->output[0] * window->output[1] * shape.channels;
    int32_t *levels = random_zeros_and_bounds(6);
    levels[PDRT_LEVEL_MULTIPLIER] = (int32_t)between(1 << 30, INT32_MAX);
    levels[PDRT_LEVEL_SHIFT] = (int32_t)between(5, 8);
    const int8_t *input = random_levels(
        shape.batch * window->input[0] * window->input[1] * shape.channels, 0, INT8_MIN);
    int8_t *maxima = memset(blank_bytes(count), INT8_MIN, (size_t)count);
    int8_t *averages = blank_bytes(count);
    for (int64_t i = 0; i < count; i++) {
        int64_t sum = 0;
        int64_t counted = 0;
        for (int64_t tap = 0; tap < taps; tap++) {
            counted += pixel_at(window, shape.counted_margins, i / shape.channels, tap) >= 0;
            const int64_t place = pixel_at(window, no_margins, i / shape.channels, tap);
            if (place >= 0) {
                const int8_t level = input[place * shape.channels + i % shape.channels];
                sum += level - levels[PDRT_LEVEL_INPUT_ZERO];
                maxima[i] = (int8_t)clamp(level, maxima[i], INT8_MAX);
            }
        }
        averages[i] = requantize(256 * sum, levels[PDRT_LEVEL_MULTIPLIER] / clamp(counted, 1, taps),
                                 levels[PDRT_LEVEL_SHIFT], levels);
    }
    int8_t *output = blank_bytes(count);
    assert_int_equal(pdrt_int_pool2d(context, &shape, input, output), PDRT_OK);
    expect_levels(output, maxima, count);
    assert_int_equal(pdrt_int_average2d(context, &shape, input, levels, output), PDRT_OK);
    expect_levels(output, averages, count);
}

static void pools_take_any_window(void **state) {
    (void)state;
    for (int64_t trial = 0; trial < 60; trial++) {
        pdrt_context *context = start_trial(trial);
        check_pools(context, (pdrt_int_pool2d_shape){
                                 between(1, 2),
                                 ONE_OF(1, 7, 16, between(1, 70)),
                                 random_window(),
                                 {between(0, 1), between(0, 1), between(0, 1), between(0, 1)}});
    }
    for (int64_t trial = 0; trial < 8; trial++) {
        const int64_t width = 256 + trial % 2;
        const pdrt_window whole = {{128, width}, {1, 1}, {128, width}, {1, 1}, {1, 1}, {0, 0}};
        check_pools(start_trial(trial), (pdrt_int_pool2d_shape){1, 2, whole, {0}});
    }
}

static void sums_have_any_length(void **state) {
    (void)state;
    for (int64_t count = 0; count < 200; count++) {
        pdrt_context *context = start_trial(count);
        const int8_t *left = random_levels(count, 0, INT8_MIN);
        const int8_t *right = random_levels(count, 0, INT8_MIN);
        const int32_t terms[] = {(int32_t)ONE_OF(INT16_MAX, between(0, INT16_MAX)),
                                 (int32_t)between(0, INT16_MAX),
                                 (int32_t)between(-999999, 999999),
                                 (int32_t)ONE_OF(0, 14, 15, 16, 22),
                                 (int32_t)ONE_OF(-128, -20),
                                 (int32_t)ONE_OF(127, 90)};
        int8_t *expected = blank_bytes(count);
        for (int64_t i = 0; i < count; i++) {
            const int32_t sum = left[i] * terms[0] + right[i] * terms[1] + terms[2];
            expected[i] = (int8_t)clamp(sum >> terms[3], terms[4], terms[5]);
        }
        int8_t *output = blank_bytes(count);
        assert_int_equal(
            pdrt_int_add(context, &(pdrt_int_add_shape){count}, left, right, terms, output),
            PDRT_OK);
        expect_levels(output, expected, count);
    }
}

static void quantizing_rounds_to_even_and_takes_any_real(void **state) {
    (void)state;
    static const float odd[] = {NAN, INFINITY, -INFINITY, 3e38f, -3e9f, 1e-40f};
    for (int64_t count = 0; count < 200; count++) {
        pdrt_context *context = start_trial(count);
        const grid on = random_grid();
        float *reals = blank_floats(count);
        for (int64_t i = 0; i < count; i++) {
            reals[i] = between(0, 9) ? (float)between(-600, 600) / 2 * on.scale
                                     : odd[between(0, COUNT(odd) - 1)];
        }
        int8_t *output = blank_bytes(count);
        assert_int_equal(pdrt_quantize(context, &(pdrt_quantize_shape){count}, reals, &on.scale,
                                       on.levels, output),
                         PDRT_OK);
        expect_quantized(output, reals, count, on);
    }
}

int run_integer_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_layers_fill_every_tile),
        cmocka_unit_test(the_deepest_sums_do_not_overflow),
        cmocka_unit_test(convolutions_take_any_window),
        cmocka_unit_test(narrow_layers_span_blocks),
        cmocka_unit_test(quantizing_rounds_to_even_and_takes_any_real),
        cmocka_unit_test(depthwise_takes_any_window),
        cmocka_unit_test(pools_take_any_window),
        cmocka_unit_test(sums_have_any_length)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

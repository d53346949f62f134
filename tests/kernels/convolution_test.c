/* Every form of convolution against one naive loop nest. */
#include "kernels/cpu/conv2d.h"
#include "kernels/cpu/depthwise.h"
#include "kernels/cpu/separable.h"
#include "kernels/cpu/winograd.h"
#include "tests/kernels/harness.h"

/* A convolution with random weights and a random epilogue, and what it should give. */
typedef struct layer {
    const float *weights; /* [groups, kernel height, kernel width, channels, filters] of a group */
    int64_t depth;
    pdrt_epilogue epilogue;
    float *expected;
    int64_t count;
} layer;

static pdrt_window square_window(int64_t height, int64_t width, int64_t kernel, int64_t stride) {
    return (pdrt_window){
        {height, width},  {(height + stride - 1) / stride, (width + stride - 1) / stride},
        {kernel, kernel}, {stride, stride},
        {1, 1},           {kernel / 2, kernel / 2}};
}

static float *random_image(int64_t batch, const pdrt_window *window, int64_t channels) {
    return random_floats(batch * window->input[0] * window->input[1] * channels);
}

static float reference_element(const pdrt_conv2d_shape *shape, const float *input,
                               const float *weights, int64_t pixel, int64_t filter) {
    const pdrt_window *w = &shape->window;
    const int64_t channels = shape->channels / shape->groups;
    const int64_t filters = shape->filters / shape->groups;
    const int64_t group = filter / filters;
    const int64_t area = w->input[0] * w->input[1];
    const int64_t taps = w->kernel[0] * w->kernel[1];
    const int64_t top = pixel / w->output[1] % w->output[0] * w->stride[0] - w->padding[0];
    const int64_t left = pixel % w->output[1] * w->stride[1] - w->padding[1];
    const float *image = input + pixel / w->output[1] / w->output[0] * area * shape->channels;
    const float *column = weights + group * taps * channels * filters + filter % filters;
    double sum = 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        const int64_t y = top + tap / w->kernel[1] * w->dilation[0];
        const int64_t x = left + tap % w->kernel[1] * w->dilation[1];
        if (y < 0 || x < 0 || y >= w->input[0] || x >= w->input[1]) {
            continue;
        }
        const int64_t place = y * w->input[1] + x;
        for (int64_t i = 0, c = group * channels; i < channels; i++, c++) {
            sum += (double)image[shape->planar ? c * area + place : place * shape->channels + c] *
                   column[(tap * channels + i) * filters];
        }
    }
    return (float)sum;
}

static layer make_layer(pdrt_conv2d_shape shape, const float *input) {
    const pdrt_window *w = &shape.window;
    const int64_t pixels = shape.batch * w->output[0] * w->output[1];
    layer made = {.count = pixels * shape.filters};
    made.depth = w->kernel[0] * w->kernel[1] * (shape.groups ? shape.channels / shape.groups : 0);
    made.weights = random_floats(made.depth * shape.filters);
    made.epilogue = random_epilogue(pixels, shape.filters);
    made.expected = blank_floats(made.count);
    for (int64_t i = 0; i < made.count; i++) {
        made.expected[i] =
            reference_element(&shape, input, made.weights, i / shape.filters, i % shape.filters);
    }
    apply_epilogue(&made.epilogue, made.expected, pixels, shape.filters);
    return made;
}

static void check_conv2d(pdrt_context *context, pdrt_conv2d_shape shape) {
    const float *input = random_image(shape.batch, &shape.window, shape.channels);
    const layer made = make_layer(shape, input);
    const float *panels =
        pack_panels(made.weights, shape.groups, made.depth, shape.filters / shape.groups);
    float *output = blank_floats(made.count);
    assert_int_equal(pdrt_conv2d(context, &shape, input, panels, output, &made.epilogue), PDRT_OK);
    expect_close(output, made.expected, made.count, sum_tolerance(made.depth));
}

static void conv2d_handles_any_window(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 400; seed++) {
        pdrt_context *context = start_trial(seed);
        pdrt_conv2d_shape shape = {.window = random_window(), .planar = seed % 3 == 0};
        if (seed % 8 == 0) {
            shape.window = square_window(seed % 5 + 1, seed % 7 + 1, 1, between(1, 2));
        }
        shape.batch = ONE_OF(0, 1, 1, 1, 1, 2, 3);
        shape.groups = ONE_OF(1, 1, 1, 2, 3);
        shape.channels = shape.groups * ONE_OF(0, 1, 2, 3, 3, 5);
        shape.filters = shape.groups * ONE_OF(0, 1, 2, 8, 17, 24, 40);
        check_conv2d(context, shape);
    }
}

static void conv2d_takes_wide_planes_to_few_filters(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 100; seed++) {
        pdrt_context *context = start_trial(seed);
        pdrt_conv2d_shape shape = {.window = random_window(), .groups = 1, .planar = 1};
        shape.window.input[1] = between(32, 130);
        shape.window.dilation[0] = shape.window.dilation[1] = 1;
        complete_window(&shape.window);
        shape.batch = between(1, 2);
        shape.channels = ONE_OF(1, 3);
        shape.filters = ONE_OF(8, 16);
        check_conv2d(context, shape);
    }
}

static void conv2d_spans_bands(void **state) {
    (void)state;
    const pdrt_conv2d_shape shapes[] = {{2, 3, 8, 1, 1, square_window(101, 90, 3, 2)},
                                        {1, 20, 10, 1, 0, square_window(60, 61, 3, 1)},
                                        {1, 16, 24, 1, 0, square_window(90, 77, 1, 2)},
                                        {1, 130, 136, 1, 0, square_window(7, 7, 3, 1)}};
    for (int64_t i = 0; i < 2 * COUNT(shapes); i++) {
        check_conv2d(start_trial(i), shapes[i / 2]);
    }
}

static void an_absurd_dilation_runs_out_of_memory(void **state) {
    (void)state;
    const int64_t far = INT32_MAX;
    const pdrt_conv2d_shape shape = {
        1, 4, 1, 1, 0, {{1, 1}, {1, 1}, {3, 3}, {1, 1}, {far, far}, {far, far}}};
    pdrt_context *context = start_trial(0);
    const pdrt_epilogue epilogue = random_epilogue(1, 1);
    const float *operand = random_floats(1000);
    assert_int_equal(pdrt_conv2d(context, &shape, operand, operand, blank_floats(1), &epilogue),
                     PDRT_OUT_OF_MEMORY);
}

static layer make_depthwise(int64_t batch, int64_t channels, pdrt_window window, const float *input,
                            const float **panels) {
    const layer made =
        make_layer((pdrt_conv2d_shape){batch, channels, channels, channels, 0, window}, input);
    float *by_tap = blank_floats(made.depth * channels);
    for (int64_t i = 0; i < made.depth * channels; i++) {
        by_tap[i] = made.weights[i % channels * made.depth + i / channels];
    }
    *panels = pack_panels(by_tap, 1, made.depth, channels);
    return made;
}

static void depthwise_handles_any_window(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 600; seed++) {
        pdrt_context *context = start_trial(seed);
        pdrt_depthwise_shape shape = {.window = random_window()};
        if (seed % 2) {
            shape.window =
                square_window(between(1, 11), seed / 8 % 25 + 1, ONE_OF(3, 5, 7), seed & 4 ? 1 : 2);
        }
        if (seed % 4 == 3) {
            const int64_t dilation = ONE_OF(1, 2, 3);
            shape.window.dilation[1] = dilation;
            shape.window.padding[1] *= dilation;
        }
        shape.batch = ONE_OF(0, 1, 1, 1, 1, 2);
        shape.channels = ONE_OF(0, 1, 3, 8, 16, 24, 33, 72, 128, 150);
        float *input = random_image(shape.batch, &shape.window, shape.channels);
        if (shape.batch == 2 && seed % 2 && shape.channels > 0) {
            input[shape.window.input[0] * shape.window.input[1] * shape.channels] = NAN;
        }
        const float *panels;
        const layer made =
            make_depthwise(shape.batch, shape.channels, shape.window, input, &panels);
        float *output = blank_floats(made.count);
        assert_int_equal(pdrt_depthwise(context, &shape, input, panels, output, &made.epilogue),
                         PDRT_OK);
        expect_close(output, made.expected, made.count, sum_tolerance(made.depth));
    }
}

/* [3, 3, count] -> [tile + 2, tile + 2, count] */
static float *transform_kernels(const float *kernels, int64_t count, int64_t tile) {
    static const double g2[4][3] = PDRT_WINOGRAD_G2;
    static const double g4[6][3] = PDRT_WINOGRAD_G4;
    const double(*g)[3] = tile == 2 ? g2 : g4;
    const int64_t side = tile + 2;
    float *transformed = blank_floats(side * side * count);
    for (int64_t point = 0; point < side * side; point++) {
        for (int64_t i = 0; i < count; i++) {
            double sum = 0;
            for (int tap = 0; tap < 9; tap++) {
                sum +=
                    g[point / side][tap / 3] * kernels[tap * count + i] * g[point % side][tap % 3];
            }
            transformed[point * count + i] = (float)sum;
        }
    }
    return transformed;
}

static void winograd_matches_direct_convolution(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 160; seed++) {
        pdrt_context *context = start_trial(seed);
        const bool large = seed < 6;
        pdrt_winograd_shape shape = {.tile = seed % 2 ? 2 : 4};
        shape.batch = large ? 1 : ONE_OF(0, 1, 1, 1, 2, 3);
        shape.channels = large ? 70 : ONE_OF(0, 1, 5, 16, 24);
        shape.filters = large ? 200 : ONE_OF(0, 1, 8, 17, 40);
        const int64_t height = between(large, large ? 5 : 14);
        shape.window = square_window(height, between(large, large ? 9 : 30), 3, 1);
        shape.window.padding[seed / 2 % 2] = ONE_OF(0, 1, 1, 3);
        complete_window(&shape.window);
        const float *input = random_image(shape.batch, &shape.window, shape.channels);
        const layer made = make_layer(
            (pdrt_conv2d_shape){shape.batch, shape.channels, shape.filters, 1, 0, shape.window},
            input);
        const float *panels =
            pack_panels(transform_kernels(made.weights, shape.channels * shape.filters, shape.tile),
                        (shape.tile + 2) * (shape.tile + 2), shape.channels, shape.filters);
        float *output = blank_floats(made.count);
        assert_int_equal(pdrt_winograd(context, &shape, input, panels, output, &made.epilogue),
                         PDRT_OK);
        expect_close(output, made.expected, made.count, 3 * sum_tolerance(made.depth));
    }
}

static layer make_pointwise(int64_t batch, const int64_t extents[2], int64_t channels,
                            int64_t filters, const float *input, const float **panels) {
    const layer made = make_layer((pdrt_conv2d_shape){batch, channels, filters, 1, 0,
                                                      square_window(extents[0], extents[1], 1, 1)},
                                  input);
    *panels = pack_panels(made.weights, 1, channels, filters);
    return made;
}

static void check_separable(pdrt_context *context, pdrt_separable_shape shape, bool expands,
                            bool projects) {
    shape.channels = expands ? shape.channels : shape.hidden;
    shape.filters = projects ? shape.filters : shape.hidden;
    float *input = random_image(shape.batch, &shape.window, shape.channels);
    const float *panels[3] = {0};
    layer first = {.expected = input};
    if (expands) {
        first = make_pointwise(shape.batch, shape.window.input, shape.channels, shape.hidden, input,
                               &panels[0]);
    }
    const layer middle =
        make_depthwise(shape.batch, shape.hidden, shape.window, first.expected, &panels[1]);
    const layer last = projects ? make_pointwise(shape.batch, shape.window.output, shape.hidden,
                                                 shape.filters, middle.expected, &panels[2])
                                : middle;
    float *output = blank_floats(last.count);
    const pdrt_status status =
        !projects  ? pdrt_expand_depthwise(context, &shape, input, panels[0], panels[1], output,
                                           &first.epilogue, &middle.epilogue)
        : !expands ? pdrt_depthwise_project(context, &shape, input, panels[1], panels[2], output,
                                            &middle.epilogue, &last.epilogue)
                   : pdrt_separable(context, &shape, input, panels[0], panels[1], panels[2], output,
                                    &first.epilogue, &middle.epilogue, &last.epilogue);
    assert_int_equal(status, PDRT_OK);
    expect_close(output, last.expected, last.count,
                 sum_tolerance((middle.depth + shape.channels) * (last.depth + 1)));
}

static void separable_matches_its_stages(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 180; seed++) {
        pdrt_context *context = start_trial(seed);
        pdrt_separable_shape shape = {.window = random_window()};
        shape.batch = ONE_OF(0, 1, 1, 1, 2);
        shape.channels = ONE_OF(0, 3, 8);
        shape.hidden = ONE_OF(0, 5, 24, 48);
        shape.filters = ONE_OF(0, 3, 17, 17);
        if (seed < 18) { /* wide enough for several bands, so that the ring wraps */
            shape.window.input[0] = 17;
            shape.window.input[1] = 110;
            complete_window(&shape.window);
            shape = (pdrt_separable_shape){1, 3, 100, 5, shape.window};
        }
        if (seed >= 170) { /* high enough for threads to share its rows */
            shape.window = square_window(120, 3, 3, seed % 2 + 1);
        }
        check_separable(context, shape, seed % 3 != 0, seed % 3 != 1);
    }
}

int run_convolution_tests(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(conv2d_handles_any_window),
                                       cmocka_unit_test(conv2d_takes_wide_planes_to_few_filters),
                                       cmocka_unit_test(conv2d_spans_bands),
                                       cmocka_unit_test(an_absurd_dilation_runs_out_of_memory),
                                       cmocka_unit_test(depthwise_handles_any_window),
                                       cmocka_unit_test(winograd_matches_direct_convolution),
                                       cmocka_unit_test(separable_matches_its_stages)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

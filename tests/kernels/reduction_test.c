/* Sums, softmax, layer normalisation and pooling against loops in double. */
#include "kernels/cpu/layer_norm.h"
#include "kernels/cpu/pool2d.h"
#include "kernels/cpu/softmax.h"
#include "kernels/cpu/sum.h"
#include "tests/kernels/harness.h"

#include <float.h>

static void sum_reduces_the_middle_axis(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 200; seed++) {
        pdrt_context *context = start_trial(seed);
        pdrt_sum_shape shape = {.outer = between(0, 3)};
        shape.inner = ONE_OF(0, 1, 1, 1, 3, 16, 72, 257, 600);
        shape.length = ONE_OF(0, 1, 7, 49, 65, 130, shape.inner < 16 ? 9001 : 200);
        const int64_t count = shape.outer * shape.inner;
        const float *input = random_floats(count * shape.length);
        float *expected = blank_floats(count);
        for (int64_t i = 0; i < count; i++) {
            double sum = 0;
            for (int64_t k = 0; k < shape.length; k++) {
                sum += input[(i / shape.inner * shape.length + k) * shape.inner + i % shape.inner];
            }
            expected[i] = (float)sum;
        }
        float *output = blank_floats(count);
        assert_int_equal(pdrt_sum(context, &shape, input, output), PDRT_OK);
        expect_close(output, expected, count, sum_tolerance(shape.length));
    }
}

static void a_long_sum_does_not_drift(void **state) {
    (void)state;
    pdrt_context *context = start_trial(0);
    const pdrt_sum_shape shape = {1, 500000, 2};
    float *input = blank_floats(2 * shape.length);
    for (int64_t i = 0; i < 2 * shape.length; i++) {
        input[i] = 0.1f;
    }
    float output[2];
    assert_int_equal(pdrt_sum(context, &shape, input, output), PDRT_OK);
    expect_close(output, (float[]){50000, 50000}, 2, 0.05);
}

static void reference_softmax(const float *input, float *output, int64_t columns) {
    double largest = -INFINITY;
    double sum = 0;
    for (int64_t i = 0; i < columns; i++) {
        largest = fmax(largest, input[i]);
    }
    for (int64_t i = 0; i < columns; i++) {
        const double shifted = input[i] - largest;
        output[i] = (float)exp(shifted < -64 ? -64 : shifted);
        sum += output[i];
    }
    for (int64_t i = 0; i < columns; i++) {
        output[i] = (float)(output[i] / sum);
    }
}

static void softmax_clips_and_keeps_rows_apart(void **state) {
    (void)state;
    static const float strange[] = {NAN, INFINITY, -INFINITY, -1e4f, 1e4f, 0};
    for (int64_t columns = 0; columns < 300; columns += 1 + columns / 40) {
        pdrt_context *context = start_trial(columns);
        const pdrt_softmax_shape shape = {between(0, 5), columns};
        const int64_t count = shape.rows * columns;
        float *input = random_floats(count);
        const float scale = (float)ONE_OF(1, 10, 100);
        for (int64_t i = 0; i < count; i++) {
            input[i] = input[i] * scale - 200;
        }
        if (count > 0) {
            input[between(0, count - 1)] = strange[columns % COUNT(strange)];
        }
        float *expected = blank_floats(count);
        for (int64_t start = 0; start < count; start += columns) {
            reference_softmax(input + start, expected + start, columns);
        }
        float *output = between(0, 1) ? input : blank_floats(count);
        assert_int_equal(pdrt_softmax(context, &shape, input, output), PDRT_OK);
        for (int64_t i = 0; i < count; i++) {
            expect_close(output + i, expected + i, 1, 5e-6 * expected[i]);
        }
    }
}

static void layer_norm_survives_a_large_mean(void **state) {
    (void)state;
    for (int64_t columns = 0; columns < 800; columns += 1 + columns / 20) {
        pdrt_context *context = start_trial(columns);
        const pdrt_layer_norm_shape shape = {between(0, 4), columns, 1e-2};
        const int64_t count = shape.rows * columns;
        const float offset = (float)ONE_OF(0, 0, 100);
        float *input = random_floats(count);
        for (int64_t i = 0; i < count; i++) {
            input[i] += i == 2 * columns ? NAN : offset;
        }
        const float *scale = random_floats(columns);
        const float *bias = random_floats(columns);
        float *expected = blank_floats(count);
        for (int64_t start = 0; start < count; start += columns) {
            double mean = 0;
            double variance = shape.epsilon;
            for (int64_t i = 0; i < columns; i++) {
                mean += input[start + i] / (double)columns;
            }
            for (int64_t i = 0; i < columns; i++) {
                variance += pow(input[start + i] - mean, 2) / (double)columns;
            }
            for (int64_t i = 0; i < columns; i++) {
                expected[start + i] =
                    (float)((input[start + i] - mean) / sqrt(variance) * scale[i] + bias[i]);
            }
        }
        float *output = between(0, 1) ? input : blank_floats(count);
        assert_int_equal(pdrt_layer_norm(context, &shape, input, scale, bias, output), PDRT_OK);
        expect_close(output, expected, count, 1e-6 * (1 + offset));
    }
}

/* `image` points at the channel. */
static float reference_pool(const pdrt_pool2d_shape *shape, const float *image, int64_t row,
                            int64_t column) {
    const pdrt_window *w = &shape->window;
    const int64_t *margins = shape->counted_margins;
    double result = shape->average ? 0 : -FLT_MAX;
    double counted = 0;
    for (int64_t tap = 0; tap < w->kernel[0] * w->kernel[1]; tap++) {
        const int64_t y = row * w->stride[0] - w->padding[0] + tap / w->kernel[1] * w->dilation[0];
        const int64_t x =
            column * w->stride[1] - w->padding[1] + tap % w->kernel[1] * w->dilation[1];
        counted += y >= -margins[0] && x >= -margins[1] && y < w->input[0] + margins[2] &&
                   x < w->input[1] + margins[3];
        if (y >= 0 && x >= 0 && y < w->input[0] && x < w->input[1]) {
            const double value = image[(y * w->input[1] + x) * shape->channels];
            result = shape->average ? result + value : fmax(result, value);
        }
    }
    return (float)(shape->average ? result / counted : result);
}

static void pool2d_handles_any_window(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 300; seed++) {
        pdrt_context *context = start_trial(seed);
        pdrt_pool2d_shape shape = {.window = random_window(), .average = seed % 2};
        shape.batch = ONE_OF(0, 1, 1, 1, 2);
        shape.channels = ONE_OF(0, 1, 3, 16, 24, 83);
        for (int side = 0; side < 4; side++) {
            shape.counted_margins[side] = ONE_OF(0, 0, 1, 3);
        }
        const pdrt_window *w = &shape.window;
        const int64_t image_floats = w->input[0] * w->input[1] * shape.channels;
        const float *input = random_floats(shape.batch * image_floats);
        const int64_t count = shape.batch * w->output[0] * w->output[1] * shape.channels;
        float *expected = blank_floats(count);
        for (int64_t i = 0; i < count; i++) {
            const int64_t line = i / shape.channels / w->output[1];
            expected[i] = reference_pool(
                &shape, input + line / w->output[0] * image_floats + i % shape.channels,
                line % w->output[0], i / shape.channels % w->output[1]);
        }
        float *output = random_floats(count);
        assert_int_equal(pdrt_pool2d(context, &shape, input, output), PDRT_OK);
        expect_close(output, expected, count, shape.average ? 5e-7 : 0);
    }
}

int run_reduction_tests(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sum_reduces_the_middle_axis),
                                       cmocka_unit_test(a_long_sum_does_not_drift),
                                       cmocka_unit_test(softmax_clips_and_keeps_rows_apart),
                                       cmocka_unit_test(layer_norm_survives_a_large_mean),
                                       cmocka_unit_test(pool2d_handles_any_window)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

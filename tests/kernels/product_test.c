/* The matrix products against a triple loop. */
#include "kernels/cpu/matmul.h"
#include "kernels/cpu/product.h"
#include "tests/kernels/harness.h"

#include <string.h>

static float dot(const float *left, int64_t left_stride, const float *right, int64_t right_stride,
                 int64_t count) {
    double sum = 0;
    for (int64_t k = 0; k < count; k++) {
        sum += (double)left[k * left_stride] * right[k * right_stride];
    }
    return (float)sum;
}

static void check_gemm(pdrt_context *context, pdrt_gemm_shape shape) {
    const int64_t count = shape.rows * shape.columns;
    float *input = random_floats(shape.rows * shape.depth);
    if (shape.rows * shape.depth > 0 && between(0, 3) == 0) {
        input[between(0, shape.rows * shape.depth - 1)] = NAN;
    }
    const float *weights = random_floats(shape.depth * shape.columns);
    const pdrt_epilogue epilogue = random_epilogue(shape.rows, shape.columns);
    float *expected = blank_floats(count);
    for (int64_t i = 0; i < count; i++) {
        expected[i] = dot(input + i / shape.columns * shape.depth, 1, weights + i % shape.columns,
                          shape.columns, shape.depth);
    }
    apply_epilogue(&epilogue, expected, shape.rows, shape.columns);
    float *output = blank_floats(count);
    const float *panels = pack_panels(weights, 1, shape.depth, shape.columns);
    assert_int_equal(pdrt_gemm(context, &shape, input, panels, output, &epilogue), PDRT_OK);
    expect_close(output, expected, count, sum_tolerance(shape.depth));
}

static void gemm_fills_every_tile_shape(void **state) {
    (void)state;
    for (int64_t rows = 0; rows <= 17; rows++) {
        for (int64_t columns = 0; columns <= 150; columns += 1 + columns / 20) {
            pdrt_context *context = start_trial(rows * 1000 + columns);
            check_gemm(context, (pdrt_gemm_shape){rows, between(0, 9), columns});
        }
    }
}

static void gemm_spans_cache_blocks(void **state) {
    (void)state;
    static const pdrt_gemm_shape shapes[] = {
        {1, 700, 1001}, {1500, 5, 72}, {11, 4200, 81}, {230, 1100, 130}, {73, 24, 600}};
    for (int64_t i = 0; i < COUNT(shapes); i++) {
        check_gemm(start_trial(i), shapes[i]);
    }
}

static void a_row_has_the_same_bits_in_any_batch(void **state) {
    (void)state;
    pdrt_context *context = start_trial(0);
    const pdrt_gemm_shape batch = {29, 77, 150};
    const pdrt_gemm_shape single = {1, batch.depth, batch.columns};
    const float *input = random_floats(batch.rows * batch.depth);
    const float *panels =
        pack_panels(random_floats(batch.depth * batch.columns), 1, batch.depth, batch.columns);
    const pdrt_epilogue epilogue = {.low = -INFINITY, .high = INFINITY};
    float *together = blank_floats(batch.rows * batch.columns);
    float *alone = blank_floats(batch.columns);
    assert_int_equal(pdrt_gemm(context, &batch, input, panels, together, &epilogue), PDRT_OK);
    for (int64_t row = 0; row < batch.rows; row++) {
        assert_int_equal(
            pdrt_gemm(context, &single, input + row * batch.depth, panels, alone, &epilogue),
            PDRT_OK);
        expect_close(alone, together + row * batch.columns, batch.columns, 0);
    }
}

static void multiply_add_keeps_to_its_strides(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 100; seed++) {
        start_trial(seed);
        const int64_t rows = between(0, 10);
        const int64_t depth = between(0, 40);
        const int64_t columns = between(0, 200);
        const int64_t input_stride = depth + between(0, 5);
        const int64_t stride = columns + between(0, 5);
        const float *input = random_floats(rows * input_stride);
        const float *weights = random_floats(depth * columns);
        float *output = random_floats(rows * stride);
        float *expected = blank_floats(rows * stride);
        for (int64_t i = 0; i < rows * stride; i++) {
            expected[i] = output[i];
            if (i % stride < columns) {
                expected[i] +=
                    dot(input + i / stride * input_stride, 1, weights + i % stride, columns, depth);
            }
        }
        pdrt_multiply_add(rows, depth, columns, input, input_stride,
                          pack_panels(weights, 1, depth, columns), output, stride);
        expect_close(output, expected, rows * stride, sum_tolerance(depth));
    }
}

/* Lays four axes out in a random order, broadcasts some, and returns the size. */
static int64_t random_strides(const int64_t extents[4], int64_t strides[4]) {
    static const int orders[][4] = {{3, 2, 1, 0}, {2, 3, 1, 0}, {3, 1, 2, 0}, {1, 2, 3, 0}};
    const int *order = orders[between(0, COUNT(orders) - 1)];
    int64_t size = 1;
    for (int i = 0; i < 4; i++) {
        const bool broadcast = between(0, 5) == 0;
        strides[order[i]] = broadcast ? 0 : size;
        size *= broadcast ? 1 : extents[order[i]];
    }
    return size;
}

static void matmul_follows_any_strides(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 300; seed++) {
        pdrt_context *context = start_trial(seed);
        pdrt_matmul_shape shape = {.batch = {ONE_OF(0, 1, 1, 1, 2, 2), between(1, 3)}};
        shape.rows = between(0, 20);
        shape.depth = seed % 10 == 0 ? between(257, 600) : between(0, 40);
        shape.columns = seed % 25 == 0 ? between(513, 600) : between(0, 70);
        const int64_t heads = shape.batch[1];
        const float *left = random_floats(random_strides(
            (int64_t[]){shape.batch[0], heads, shape.rows, shape.depth}, shape.left_strides));
        const float *right = random_floats(random_strides(
            (int64_t[]){shape.batch[0], heads, shape.depth, shape.columns}, shape.right_strides));
        /* The output is [batch, rows, heads, columns], as after attention. */
        memcpy(
            shape.output_strides,
            (int64_t[]){shape.rows * heads * shape.columns, shape.columns, heads * shape.columns},
            sizeof shape.output_strides);
        const int64_t count = shape.batch[0] * shape.output_strides[0];
        float *expected = blank_floats(count);
        for (int64_t i = 0; i < count; i++) {
            const int64_t column = i % shape.columns;
            const int64_t head = i / shape.columns % heads;
            const int64_t row = i / shape.columns / heads % shape.rows;
            const int64_t outer = i / shape.output_strides[0];
            const int64_t *l = shape.left_strides;
            const int64_t *r = shape.right_strides;
            expected[i] =
                dot(left + outer * l[0] + head * l[1] + row * l[2], l[3],
                    right + outer * r[0] + head * r[1] + column * r[3], r[2], shape.depth);
        }
        float *output = blank_floats(count);
        assert_int_equal(pdrt_matmul(context, &shape, left, right, output), PDRT_OK);
        /* Broadcasting along the depth makes every term the same, so the errors add up. */
        const bool repeats = shape.left_strides[3] == 0 && shape.right_strides[2] == 0;
        expect_close(output, expected, count,
                     sum_tolerance(shape.depth) * (repeats ? (double)shape.depth : 1));
    }
}

int run_product_tests(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(gemm_fills_every_tile_shape),
                                       cmocka_unit_test(gemm_spans_cache_blocks),
                                       cmocka_unit_test(a_row_has_the_same_bits_in_any_batch),
                                       cmocka_unit_test(multiply_add_keeps_to_its_strides),
                                       cmocka_unit_test(matmul_follows_any_strides)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

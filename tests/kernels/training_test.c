/* Adam against its formula in double, and the sorting of ids on random ones. */
#include "kernels/cpu/adam.h"
#include "kernels/cpu/distinct_ids.h"
#include "tests/kernels/harness.h"

#include <string.h>

enum { TABLE, FIRST, SECOND, TENSORS, MOST_ROWS = 70, MOST_IDS = 500 };
enum { RATE, BETA1, BETA2, EPSILON, BETA1_POWER, BETA2_POWER };

static const float numbers[] = {0.1f, 0.8f, 0.9f, 0.05f, 0.64f, 0.81f};

/* `slope` is NULL in a row that has no gradient. */
static void step_element(const pdrt_adam_shape *shape, float *const *tensors, int64_t at,
                         const float *slope) {
    double weight = tensors[TABLE][at] * (1 - numbers[RATE] * shape->decay);
    if (slope || !shape->lazy) {
        const double given = slope ? *slope : 0;
        const double first = numbers[BETA1] * tensors[FIRST][at] + (1 - numbers[BETA1]) * given;
        const double second =
            numbers[BETA2] * tensors[SECOND][at] + (1 - numbers[BETA2]) * given * given;
        const double root = sqrt(1.0 - numbers[BETA2_POWER]);
        const double epsilon = numbers[EPSILON] * (slope && shape->unbiased_epsilon ? root : 1);
        weight -=
            numbers[RATE] * root / (1 - numbers[BETA1_POWER]) * first / (sqrt(second) + epsilon);
        tensors[FIRST][at] = (float)first;
        tensors[SECOND][at] = (float)second;
    }
    tensors[TABLE][at] = (float)weight;
}

static void adam_updates_dense_sparse_and_lazy(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 200; seed++) {
        pdrt_context *context = start_trial(seed);
        pdrt_adam_shape shape = {.rows = between(0, MOST_ROWS)};
        shape.width = ONE_OF(0, 1, 9, 16, 37);
        shape.sparse = between(0, 1);
        shape.lazy = between(0, shape.sparse);
        shape.unbiased_epsilon = between(0, 1);
        shape.decay = 0.3 * (double)between(0, 1);
        const int64_t count = shape.rows * shape.width;
        const bool in_place = between(0, 1);
        float *before[TENSORS];
        float *after[TENSORS];
        float *expected[TENSORS];
        for (int k = 0; k < TENSORS; k++) {
            before[k] = random_floats(count);
            for (int64_t i = 0; k == SECOND && i < count; i++) {
                before[k][i] = fabsf(before[k][i]);
            }
            after[k] = in_place ? before[k] : blank_floats(count);
            expected[k] = memcpy(blank_floats(count), before[k], (size_t)count * sizeof(float));
        }
        const float *gradient = random_floats(count);
        int64_t ids[MOST_ROWS];
        for (int64_t row = 0; row < shape.rows; row++) {
            const bool is_given = !shape.sparse || between(0, 3) == 0;
            for (int64_t column = 0; column < shape.width; column++) {
                step_element(&shape, expected, row * shape.width + column,
                             is_given ? &gradient[shape.given * shape.width + column] : NULL);
            }
            ids[shape.given] = row;
            shape.given += is_given;
        }
        assert_int_equal(pdrt_adam(context, &shape, before[TABLE], before[FIRST], before[SECOND],
                                   gradient, ids, &numbers[RATE], &numbers[BETA1], &numbers[BETA2],
                                   &numbers[EPSILON], &numbers[BETA1_POWER], &numbers[BETA2_POWER],
                                   after[TABLE], after[FIRST], after[SECOND]),
                         PDRT_OK);
        for (int k = 0; k < TENSORS; k++) {
            expect_close(after[k], expected[k], count, 2e-6);
        }
    }
}

static void distinct_ids_rise_and_cover_every_id(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 100; seed++) {
        pdrt_context *context = start_trial(seed);
        pdrt_distinct_ids_shape shape = {.count = ONE_OF(0, 1, 30, MOST_IDS)};
        shape.limit = ONE_OF(1, 7, 2048, 2049, 5000000, PDRT_MAX_EXTENT);
        int64_t ids[MOST_IDS] = {0};
        for (int64_t i = 0; i < shape.count; i++) {
            ids[i] = i > 0 && between(0, 1) ? ids[between(0, i - 1)] : between(0, shape.limit - 1);
        }
        int64_t distinct[MOST_IDS];
        int64_t places[MOST_IDS];
        int64_t found = -1;
        assert_int_equal(pdrt_distinct_ids(context, &shape, ids, distinct, places, &found),
                         PDRT_OK);
        assert_true(0 <= found && found <= shape.count);
        bool is_used[MOST_IDS] = {false};
        for (int64_t i = 0; i < shape.count; i++) {
            assert_true(0 <= places[i] && places[i] < found);
            assert_int_equal(distinct[places[i]], ids[i]);
            is_used[places[i]] = true;
        }
        for (int64_t i = 0; i < found; i++) {
            assert_true(is_used[i] && (i == 0 || distinct[i - 1] < distinct[i]));
        }
    }
}

int run_training_tests(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(adam_updates_dense_sparse_and_lazy),
                                       cmocka_unit_test(distinct_ids_rise_and_cover_every_id)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

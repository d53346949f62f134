/* The elementary functions against libm in double, over the whole range of floats. */
#include "kernels/simd/vector_math.h"
#include "tests/kernels/harness.h"

enum { SAMPLES = 1 << 18 };

typedef void array_function(const float *input, float *output);

PDRT_ISA_BEGIN

#define DEFINE_SCALAR(name)                                                                        \
    static void scalar_##name(const float *input, float *output) {                                 \
        for (int i = 0; i < SAMPLES; i++) {                                                        \
            output[i] = pdrt_##name(input[i]);                                                     \
        }                                                                                          \
    }
#define DEFINE_VECTOR(name)                                                                        \
    static void vector_##name(const float *input, float *output) {                                 \
        for (int i = 0; i < SAMPLES; i += PDRT_LANES) {                                            \
            pdrt_vector_store(output + i, pdrt_vector_##name(pdrt_vector_load(input + i)));        \
        }                                                                                          \
    }
DEFINE_SCALAR(exp)
DEFINE_SCALAR(log)
DEFINE_SCALAR(tanh)
DEFINE_SCALAR(sigmoid)
DEFINE_SCALAR(erf)
DEFINE_VECTOR(exp_bounded)

PDRT_ISA_END

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

/* Checks a NaN, and the samples from `least` to `most`. */
static void expect_within(array_function *function, double (*reference)(double), double ulps,
                          float least, float most) {
    static const float special[] = {NAN,     INFINITY, -INFINITY, 0.0f,    -0.0f,    1.0f,
                                    88.722f, 88.723f,  -103.0f,   -105.0f, 0x1p-149f};
    start_trial(0);
    float *input = blank_floats(SAMPLES);
    float *output = blank_floats(SAMPLES);
    for (uint32_t i = 0; i < SAMPLES; i++) {
        input[i] = i % 2 ? pdrt_float_of_bits(i * 16383u) : ((float)i / SAMPLES - 0.5f) * 20;
    }
    memcpy(input, special, sizeof special);
    function(input, output);
    for (int i = 0; i < SAMPLES; i++) {
        if (input[i] < least || input[i] > most) {
            continue;
        }
        const double exact = reference(input[i]);
        const float rounded = (float)exact;
        const double ulp = nextafterf(fabsf(rounded), INFINITY) - fabsf(rounded);
        const bool right = isnan(rounded)   ? isnan(output[i])
                           : isinf(rounded) ? output[i] == rounded
                                            : fabs(output[i] - exact) <= ulps * ulp;
        if (!right) {
            fail_msg("%.9g gives %.9g, not %.9g", input[i], output[i], exact);
        }
    }
}

static void scalar_functions_keep_their_bounds(void **state) {
    (void)state;
    expect_within(scalar_exp, exp, 2, -INFINITY, INFINITY);
    expect_within(scalar_log, log, 2, -INFINITY, INFINITY);
    expect_within(scalar_tanh, tanh, 3, -INFINITY, INFINITY);
    expect_within(scalar_sigmoid, sigmoid, 3, -INFINITY, INFINITY);
    expect_within(scalar_erf, erf, 8, -INFINITY, INFINITY);
}

static void vector_functions_keep_their_bounds(void **state) {
    (void)state;
    expect_within(vector_exp_bounded, exp, 2, -87, 88);
}

static void saturation_is_exact(void **state) {
    (void)state;
    assert_true(pdrt_erf(-4.0f) == -1.0f && pdrt_erf(INFINITY) == 1.0f);
    assert_true(pdrt_tanh(-10.0f) == -1.0f && pdrt_tanh(INFINITY) == 1.0f);
    assert_true(pdrt_sigmoid(-INFINITY) == 0.0f && pdrt_sigmoid(20.0f) == 1.0f);
    assert_true(pdrt_exp(-INFINITY) == 0.0f && pdrt_exp(0.0f) == 1.0f && pdrt_log(1.0f) == 0.0f);
}

int run_math_tests(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(scalar_functions_keep_their_bounds),
                                       cmocka_unit_test(vector_functions_keep_their_bounds),
                                       cmocka_unit_test(saturation_is_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

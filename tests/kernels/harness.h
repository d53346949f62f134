/* What the kernel tests share: a stand-in context, guarded buffers, epilogues and comparisons. */
#ifndef PDCC_TESTS_KERNELS_HARNESS_H
#define PDCC_TESTS_KERNELS_HARNESS_H

#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/window.h"
#include "runtime/core/step.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include <cmocka.h>

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof *(array)))
#define ONE_OF(...)                                                                                \
    ((const int64_t[]){__VA_ARGS__})[between(0, COUNT(((const int64_t[]){__VA_ARGS__})) - 1)]

/* Frees the buffers of the last trial and starts one that depends on `seed` alone. Its context has
 * one to five workers, and cuts every parallel job at random, however small. */
pdrt_context *start_trial(int64_t seed);

/* A random number, both ends included. */
int64_t between(int64_t least, int64_t most);

/* Buffers last for the trial. They touch an unmapped page at their start or at their end, so a
 * stray access faults. The first kind holds NaNs, and the second values from -1 to 1. */
float *blank_floats(int64_t count);
float *random_floats(int64_t count);

/* [groups, rows, columns] -> [groups, ceil(columns / 16), rows, 16] */
float *pack_panels(const float *matrices, int64_t groups, int64_t rows, int64_t columns);

/* Any combination of the parts of an epilogue. Its function depends on the element's place, and
 * shows if it runs twice. */
pdrt_epilogue random_epilogue(int64_t rows, int64_t columns);
void apply_epilogue(const pdrt_epilogue *epilogue, float *matrix, int64_t rows, int64_t columns);

/* Sets the output extents from the other fields and a random padding at the far sides. */
void complete_window(pdrt_window *window);
pdrt_window random_window(void);

/* Fails unless each value is within `tolerance` of the expected one, or both are NaN. */
void expect_close(const float *actual, const float *expected, int64_t count, double tolerance);

/* What rounding may do to a sum of `terms` products of random_floats. */
double sum_tolerance(int64_t terms);

int run_convolution_tests(void);
int run_integer_tests(void);
int run_math_tests(void);
int run_product_tests(void);
int run_reduction_tests(void);
int run_sequence_tests(void);
int run_training_tests(void);

#endif

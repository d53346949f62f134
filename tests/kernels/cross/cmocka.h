/* The little of cmocka that the kernel tests use, for a cross compiler that has no such library.
 * The first failure ends the program. */
#ifndef PDCC_TESTS_KERNELS_CROSS_CMOCKA_H
#define PDCC_TESTS_KERNELS_CROSS_CMOCKA_H

#include <stdio.h>
#include <stdlib.h>

struct CMUnitTest {
    const char *name;
    void (*function)(void **state);
};

static inline int run_unit_tests(const struct CMUnitTest *tests, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fprintf(stderr, "%s\n", tests[i].name);
        tests[i].function(NULL);
    }
    return 0;
}

#define cmocka_unit_test(function) ((struct CMUnitTest){#function, function})
#define cmocka_run_group_tests(tests, setup, teardown)                                             \
    run_unit_tests(tests, sizeof(tests) / sizeof *(tests))

#define fail_msg(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(1))
#define assert_true(condition)                                                                     \
    ((condition) ? (void)0 : fail_msg("%s:%d: %s", __FILE__, __LINE__, #condition))
#define assert_int_equal(left, right) assert_true((left) == (right))
#define assert_ptr_equal(left, right) assert_true((left) == (right))

#endif

/* Borrowed arenas: what is given back is used again, and a failure loses nothing. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "support/map.h"

static void memory_comes_back_cleared(void **state) {
    (void)state;
    static const size_t sizes[] = {1, 30000, 1000000};
    Context *context = context_create();
    Context *first = context_borrow(context);
    context_give_back(first);
    for (size_t round = 0; round < 2 * COUNT_OF(sizes); round++) {
        const size_t size = sizes[round % COUNT_OF(sizes)];
        const void *zeros = context_allocate(context, 1, size);
        Context *scratch = context_borrow(context);
        assert_ptr_equal(scratch, first);
        for (int piece = 0; piece < 12; piece++) {
            void *memory = context_allocate(scratch, 1, size);
            assert_true(memcmp(memory, zeros, size) == 0);
            memset(memory, 1, size);
        }
        context_give_back(scratch);
    }
    context_destroy(context);
}

static void loans_end_in_any_order(void **state) {
    (void)state;
    static const char *const keys[] = {"", "1234567", "12345678", "123456789"};
    Context *context = context_create();
    Map outer = map_borrow(context);
    Map inner = map_borrow(outer.context);
    for (size_t k = 0; k < COUNT_OF(keys); k++) {
        map_put(&outer, keys[k], context);
        map_put(&inner, keys[k], keys[k]);
    }
    map_give_back(&outer);
    for (size_t k = 0; k < COUNT_OF(keys); k++) {
        assert_ptr_equal(map_get(&inner, keys[k]), keys[k]);
    }
    map_give_back(&inner);
    context_destroy(context);
}

static void ask_too_much(void *context) {
    Context *scratch = context_borrow(context);
    context_allocate(scratch, 1, 100);
    context_allocate(scratch, SIZE_MAX, 2);
}

static void a_failure_is_the_lenders(void **state) {
    (void)state;
    Context *context = context_create();
    context_set_place(context, "model");
    assert_false(context_try(context, ask_too_much, context));
    assert_non_null(strstr(context_message(context), "model: out of memory"));
    context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(memory_comes_back_cleared),
                                       cmocka_unit_test(loans_end_in_any_order),
                                       cmocka_unit_test(a_failure_is_the_lenders)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

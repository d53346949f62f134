/* Buffers that are alive together never overlap, however many they are, and at whatever sizes a run
 * then has. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "passes/stacking.h"

enum { KINDS = 5, ALIGNMENT = 64 };

static void expect_apart(Buffers buffers) {
    int overlaps = 0;
    EACH(k, buffers) {
        const Buffer *one = buffers.items[k];
        for (int before = 0; before < k; before++) {
            const Buffer *other = buffers.items[before];
            overlaps += one->first <= other->last && other->first <= one->last &&
                        one->offset < other->offset + other->size &&
                        other->offset < one->offset + one->size;
        }
    }
    assert_int_equal(overlaps, 0);
}

/* As the runtime does, with the sizes in the reverse of their estimated order. */
static void lay_out_again(Buffers buffers) {
    EACH(k, buffers) {
        Buffer *buffer = buffers.items[k];
        buffer->size = 1000 - (double)buffer->bytes->least;
        buffer->offset = 0;
        EACH(b, buffer->below) {
            const Buffer *lower = buffer->below.items[b];
            assert_true(lower->index < k);
            buffer->offset = fmax(buffer->offset, lower->offset + lower->size);
        }
    }
}

/* Every third buffer dies at once, and the others after `lifetime` ops. */
static void check_layout(int count, int lifetime) {
    Context *context = context_create();
    Module *module = module_create(context);
    const Dim *sizes[KINDS];
    for (int64_t kind = 0; kind < KINDS; kind++) {
        sizes[kind] = dim_symbol(module, "n", 100 * (kind + 1), 1000);
    }
    Buffers buffers = {0};
    for (int k = 0; k < count; k++) {
        const Buffer buffer = {
            .bytes = sizes[k % KINDS], .first = k, .last = k + (k % 3 ? lifetime : 1)};
        PUSH(context, &buffers, COPY_ARRAY(context, Buffer, &buffer, 1));
    }
    const double total = buffers_stack(context, buffers, ALIGNMENT);
    double unshared = 0;
    EACH(k, buffers) {
        assert_true(buffers.items[k]->offset + buffers.items[k]->size <= total);
        unshared += buffers.items[k]->size;
    }
    assert_true(total < unshared * 0.6);
    expect_apart(buffers);
    lay_out_again(buffers);
    expect_apart(buffers);
    context_destroy(context);
}

static void few_go_in_gaps(void **state) {
    (void)state;
    check_layout(100, 50);
}

static void a_crowd_goes_in_pools(void **state) {
    (void)state;
    check_layout(3000, 2400);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(few_go_in_gaps),
                                       cmocka_unit_test(a_crowd_goes_in_pools)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

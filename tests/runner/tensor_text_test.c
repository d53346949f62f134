/* Values in the logs, against NumPy's own text. */
#include <stdlib.h>
#include <string.h>

#include "runner/tensor_text.h"
#include "support/element.h"
#include "tests/runtime/assertions.h"

static const struct {
    pdrt_element element;
    int rank;
    int64_t shape[3];
    const char *values;
    const char *text;
} cases[] = {
#include "tests/runner/numpy_text.inc"
};

static void test_arrays_print_as_in_numpy(void **state) {
    (void)state;
    Context *context = context_create();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        pdrt_tensor tensor = {.element = cases[i].element, .rank = cases[i].rank};
        memcpy(tensor.shape, cases[i].shape, sizeof cases[i].shape);
        const Element element = (Element)tensor.element;
        void *data = NEW_ARRAY(context, double, tensor_count(&tensor));
        char *next = string_printf(context, "%s", cases[i].values);
        for (int64_t k = 0; k < tensor_count(&tensor); k++) {
            const double value = strtod(next, &next);
            element_write(element, data, k,
                          element_is_float(element) ? (Scalar){.real = value}
                                                    : (Scalar){.integer = (int64_t)value});
        }
        tensor.data = data;
        Text text = {.context = context};
        text_append_numpy(&text, &tensor);
        assert_string_equal(text_string(&text), cases[i].text);
    }
    context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_arrays_print_as_in_numpy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

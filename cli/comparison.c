/* Compares arrays, element by element. */
#include "cli/comparison.h"

#include <inttypes.h>
#include <math.h>

#include "support/text.h"

static double real_at(const Array *array, int64_t index) {
    const Scalar scalar = element_read(array->element, array->data, index);
    return element_is_float(array->element) ? scalar.real : (double)scalar.integer;
}

/* Of the finite elements. Scaling by the largest keeps the squares from overflowing. */
static double root_mean_square(const Array *array) {
    double peak = 0;
    for (int64_t i = 0; i < array->count; i++) {
        peak = isfinite(real_at(array, i)) ? fmax(peak, fabs(real_at(array, i))) : peak;
    }
    double sum = 0;
    double count = 0;
    for (int64_t i = 0; peak > 0 && i < array->count; i++) {
        const double scaled = real_at(array, i) / peak;
        sum += isfinite(scaled) ? scaled * scaled : 0;
        count += isfinite(scaled) ? 1 : 0;
    }
    return count > 0 ? peak * sqrt(sum / count) : 0;
}

static bool are_same(const Array *got, const Array *expected, int64_t index) {
    if (!element_is_float(got->element) && !element_is_float(expected->element)) {
        return element_read(got->element, got->data, index).integer ==
               element_read(expected->element, expected->data, index).integer;
    }
    const double left = real_at(got, index);
    const double right = real_at(expected, index);
    return left == right || (isnan(left) && isnan(right));
}

static Comparison compare_elements(Context *context, const Options *options, const Array *got,
                                   const Array *expected) {
    const double scale = root_mean_square(expected);
    double largest_error = 0;
    int64_t mismatches = 0;
    int64_t first = 0;
    for (int64_t i = 0; i < expected->count; i++) {
        if (are_same(got, expected, i)) {
            continue;
        }
        const double error = fabs(real_at(got, i) - real_at(expected, i));
        const double allowance = options->absolute_tolerance +
                                 options->relative_tolerance * (fabs(real_at(expected, i)) + scale);
        largest_error = isnan(error) ? INFINITY : fmax(largest_error, error);
        if (!element_is_float(got->element) || !isfinite(error) || error > allowance) {
            first = mismatches++ == 0 ? i : first;
        }
    }
    Text text = {.context = context};
    text_printf(&text, "%s, largest error %.3g", got->type, largest_error);
    if (mismatches > 0) {
        text_printf(
            &text,
            "; %" PRId64 " of %" PRId64 " differ, first element %" PRId64 ": %.9g, expected %.9g",
            mismatches, expected->count, first, real_at(got, first), real_at(expected, first));
    }
    return (Comparison){mismatches == 0, largest_error, text_string(&text)};
}

static Comparison differ_in_type(Context *context, const Array *got, const Array *expected) {
    return (Comparison){false, INFINITY,
                        string_printf(context, "%s, expected %s", got->type, expected->type)};
}

Comparison compare_output(Context *context, const Options *options, const Array *got,
                          const Array *expected) {
    return string_equals(got->type, expected->type)
               ? compare_elements(context, options, got, expected)
               : differ_in_type(context, got, expected);
}

/* The next extent other than 1 from `*axis` on, or 1 after the last. */
static int64_t next_extent(const pdrt_tensor *tensor, int *axis) {
    int64_t extent = 1;
    while (extent == 1 && *axis < tensor->rank) {
        extent = tensor->shape[(*axis)++];
    }
    return extent;
}

Comparison compare_intermediate(Context *context, const Options *options, const Array *got,
                                const Array *expected) {
    for (int left = 0, right = 0; left < got->tensor->rank || right < expected->tensor->rank;) {
        if (next_extent(got->tensor, &left) != next_extent(expected->tensor, &right)) {
            return differ_in_type(context, got, expected);
        }
    }
    return compare_elements(context, options, got, expected);
}

/* pdcc verify: runs the model and compares its outputs with recorded ones. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "cli/arrays.h"
#include "cli/process.h"
#include "cli/run.h"
#include "support/file.h"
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
    if (!element_is_float(got->element)) {
        return element_read(got->element, got->data, index).integer ==
               element_read(got->element, expected->data, index).integer;
    }
    const double left = real_at(got, index);
    const double right = real_at(expected, index);
    return left == right || (isnan(left) && isnan(right));
}

/* Prints the rest of the output's line, and returns whether the elements match. */
static bool compare_elements(const Options *options, const Array *got, const Array *expected) {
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
    printf("%s, largest error %.3g", got->type, largest_error);
    if (mismatches > 0) {
        printf("; %" PRId64 " of %" PRId64 " differ, first element %" PRId64
               ": %.9g, expected %.9g",
               mismatches, expected->count, first, real_at(got, first), real_at(expected, first));
    }
    return mismatches == 0;
}

/* `got` is NULL if the model has no such output. */
static bool compare(Context *context, const Options *options, const Array *got,
                    const Array *expected) {
    Text name = {.context = context};
    text_append_json(&name, expected->name);
    printf("%s: ", text_string(&name));
    bool matches = false;
    if (!got) {
        printf("the model has no such output");
    } else if (!string_equals(got->type, expected->type)) {
        printf("%s, expected %s", got->type, expected->type);
    } else {
        matches = compare_elements(options, got, expected);
    }
    printf(": %s\n", matches ? "ok" : "MISMATCH");
    return matches;
}

static void check(Context *context, const Options *options) {
    if (!options->expect) {
        context_fail(context, "--expect is missing: pdcc verify %s", command_verify.arguments);
    }
}

static int run(Context *context, const Options *options) {
    const Arrays expected = arrays_read(context, options->expect);
    if (expected.count == 0) {
        context_fail(context, "'%s' holds no array to compare with", options->expect);
    }
    const char *path = path_join(context, process_scratch_directory(context), "outputs.npz");
    Strings arguments = options->program_arguments;
    PUSH(context, &arguments, "--output");
    PUSH(context, &arguments, path);
    const int status = run_model(context, options, arguments);
    if (status != EXIT_DONE) {
        return status;
    }
    const Arrays got = arrays_read(context, path);
    int mismatches = 0;
    EACH(i, expected) {
        const Array *array = &expected.items[i];
        mismatches += !compare(context, options, arrays_find(got, array->name), array);
    }
    if (mismatches > 0) {
        fflush(stdout);
        context_fail(context, "%d of the %d arrays in '%s' do not match", mismatches,
                     expected.count, options->expect);
    }
    return EXIT_DONE;
}

const Command command_verify = {
    .name = "verify",
    .arguments = "MODEL --input IN.npz --expect OUT.npz",
    .summary = "Runs the model, and compares its outputs with recorded ones",
    .example = "pdcc verify my_model/ --input in.npz --expect expected.npz",
    .flag_groups = FLAGS_MODEL | FLAGS_LEVEL | FLAGS_TARGET | FLAGS_INPUT | FLAGS_VERIFY,
    .check = check,
    .run = run,
};

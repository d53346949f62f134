/* pdcc verify: runs the model and compares its outputs with recorded ones. */
#include <stdio.h>

#include "cli/comparison.h"
#include "cli/divergence.h"
#include "cli/model.h"
#include "support/text.h"

/* `got` is NULL if the model has no such output. */
static bool report(Context *context, const Options *options, const Array *got,
                   const Array *expected) {
    const Comparison comparison = got ? compare_output(context, options, got, expected)
                                      : (Comparison){.text = "the model has no such output"};
    Text name = {.context = context};
    text_append_json(&name, expected->name);
    printf("%s: %s: %s\n", text_string(&name), comparison.text,
           comparison.matches ? "ok" : "MISMATCH");
    return comparison.matches;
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
    Recording *recording =
        model_is_text(context, options) ? NULL : recording_open(context, options, expected);
    Arrays got = {0};
    const int status = arrays_from_run(context, options, &got);
    if (status != EXIT_DONE) {
        return status;
    }
    int compared = 0;
    int mismatches = 0;
    EACH(i, expected) {
        const Array *array = &expected.items[i];
        const Array *output = arrays_find(got, array->name);
        if (output || !recording || !recording_has_variable(recording, array->name)) {
            mismatches += !report(context, options, output, array);
            compared++;
        }
    }
    const bool diverges = recording && recording_diverges(recording, got);
    fflush(stdout);
    if (mismatches > 0) {
        context_fail(context, "%d of the %d arrays in '%s' do not match%s", mismatches, compared,
                     options->expect,
                     recording ? ""
                               : "; with a file from 'pdcc record', this would find the cause");
    }
    if (diverges) {
        context_fail(context, "the intermediate variables in '%s' do not all match",
                     options->expect);
    }
    return EXIT_DONE;
}

const Command command_verify = {
    .name = "verify",
    .arguments = "MODEL --input IN.npz --expect OUT.npz",
    .summary = "Runs the model, and compares it with recorded outputs or intermediates",
    .example = "pdcc verify my_model/ --input in.npz --expect expected.npz",
    .flag_groups =
        FLAGS_MODEL | FLAGS_LEVEL | FLAGS_INT8 | FLAGS_TARGET | FLAGS_INPUT | FLAGS_VERIFY,
    .check = check,
    .run = run,
};

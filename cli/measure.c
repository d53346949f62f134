/* Compiles a model as far as it will go, short of writing any C. */
#include "cli/measure.h"

#include "cli/model.h"
#include "frontend/stand_in.h"
#include "support/text.h"

typedef struct Attempt {
    Context *context;
    Options options;
    Module *module;
    Measures measures;
} Attempt;

static void load(void *argument) {
    Attempt *attempt = argument;
    attempt->module = model_load(attempt->context, &attempt->options);
}

static void load_without_weights(void *argument) {
    Attempt *attempt = argument;
    const Options *options = &attempt->options;
    SourceProgram *program = source_read(attempt->context, options->model);
    stand_in_weights(attempt->context, program);
    if (options->tuning.loss) {
        tuning_extend(attempt->context, program, &options->tuning);
    }
    attempt->module = frontend_import(attempt->context, program, &options->frontend);
}

static void measure(void *argument) {
    Attempt *attempt = argument;
    Measures *measures = &attempt->measures;
    measures->cost = cost_measure(attempt->module);
    measures->module = attempt->module;
    for (const Pass *pass = pipeline; pass < pipeline + pipeline_length; pass++) {
        if (model_needs_pass(&attempt->options, pass)) {
            pass_run(pass, attempt->module);
        }
    }
    measures->memory = timeline_create(attempt->module);
    measures->has_memory = true;
}

/* Keeps the first problem. */
static bool succeeds(Attempt *attempt, void (*body)(void *)) {
    if (context_try(attempt->context, body, attempt)) {
        return true;
    }
    if (!attempt->measures.problem) {
        attempt->measures.problem =
            string_printf(attempt->context, "%s", context_message(attempt->context));
    }
    return false;
}

Module *measure_load(Context *context, const Options *options, const char **problem) {
    Attempt attempt = {context, .options = *options};
    attempt.options.frontend.has_stand_ins = true;
    if (!succeeds(&attempt, load)) {
        succeeds(&attempt, load_without_weights);
    }
    *problem = attempt.measures.problem;
    return attempt.module;
}

Measures measure_model(Context *context, const Options *options) {
    Attempt attempt = {context, .options = *options};
    attempt.module = measure_load(context, options, &attempt.measures.problem);
    if (attempt.module) {
        succeeds(&attempt, measure);
    }
    return attempt.measures;
}

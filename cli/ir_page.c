/* Compiles a model, and shows each stage to a page. */
#include "cli/ir_page.h"

#include <stdio.h>

#include "cli/measure.h"
#include "frontend/source_print.h"
#include "frontend/survey.h"
#include "support/text.h"
#include "views/page.h"
#include "views/summary.h"
#include "views/units.h"

typedef struct Tour {
    Context *context;
    const Options *options;
    Passes passes;
    Page *page;
    Module *module;
} Tour;

static void warn(const Tour *tour, const char *problem) {
    page_add_problem(tour->page, problem);
    fprintf(stderr, "pdcc: warning: %s\n", string_printable(tour->context, problem));
}

static void add_saved(const Tour *tour) {
    Context *context = tour->context;
    const SourceProgram *program = source_read(context, tour->options->model);
    const Summary summary = summary_create(context, program, &tour->options->frontend);
    const char *release =
        program->format == SOURCE_PIR ? "3" : source_print_release(context, program);
    page_add_fact(tour->page, "Paddle", release ? release : "unknown",
                  source_print_format(context, program));
    page_add_fact(tour->page, "Parameters", units_count(context, (double)summary.parameters, ""),
                  units_bytes(context, (double)summary.parameter_bytes));
    page_add_stage(tour->page, "saved", graph_of_source(context, program, summary.unsupported));
    if (summary.unsupported.count > 0) {
        warn(tour, string_printf(context, "unsupported ops: %s",
                                 survey_list_names(context, summary.unsupported)));
    }
}

/* Measuring adds to a module, so it gets one of its own. */
static void add_cost(Context *context, void *argument) {
    const Tour *tour = argument;
    const char *problem = NULL;
    Module *module = measure_load(context, tour->options, &problem);
    if (module) {
        const char *count = units_count(context, cost_measure(module).operations, "FLOP");
        page_add_fact(tour->page, "Arithmetic",
                      string_printf(context, "%s at %s", count, summary_guess_inputs(module)),
                      "free sizes are guessed; --shape sets them");
    }
}

static void add_modules(void *argument) {
    Tour *tour = argument;
    page_add_stage(tour->page, "import", graph_of_module(tour->module));
    context_within(tour->context, add_cost, tour);
    EACH(i, tour->passes) {
        pass_run(tour->passes.items[i], tour->module);
        page_add_stage(tour->page, tour->passes.items[i]->name, graph_of_module(tour->module));
    }
}

const char *ir_page(Context *context, const Options *options, Passes passes) {
    Tour tour = {context, options, passes, page_create(context, options->model), NULL};
    const char *problem = NULL;
    if (model_is_text(context, options)) {
        tour.module = model_load(context, options);
    } else {
        add_saved(&tour);
        tour.module = measure_load(context, options, &problem);
    }
    if (problem) {
        warn(&tour, problem);
    }
    if (tour.module && !context_try(context, add_modules, &tour)) {
        warn(&tour, context_message(context));
    } else if (tour.module && !options->passes && options_target(options) != TARGET_CUDA) {
        page_add_schedule(tour.page, tour.module, options->name, options->profile);
    }
    return page_print(tour.page);
}

/* pdcc ir: prints the saved program, or the module between passes. */
#include <stdio.h>
#include <string.h>

#include "cli/ir_page.h"
#include "cli/model.h"
#include "ir/text.h"
#include "support/text.h"
#include "views/graph.h"

static const Pass *find_pass(Context *context, const char *name) {
    Text names = {.context = context};
    for (int i = 0; i < pipeline_length; i++) {
        if (string_equals(pipeline[i].name, name)) {
            return &pipeline[i];
        }
        text_printf(&names, "%s%s", i > 0 ? ", " : "", pipeline[i].name);
    }
    context_fail(context, "there is no pass '%s'; the passes are %s", name, text_string(&names));
}

static bool has_format(const Options *options, const char *format) {
    return options->format && string_equals(options->format, format);
}

static bool is_after(const Options *options, const char *stage) {
    return options->after && string_equals(options->after, stage);
}

static bool prints_all(const Options *options) {
    return is_after(options, "all") || (!options->after && has_format(options, "html"));
}

static Passes choose_passes(Context *context, const Options *options) {
    Passes passes = {0};
    if (options->passes) {
        if (options->after && !prints_all(options)) {
            context_fail(context, "with --passes, --after can only be 'all'");
        }
        for (const char *at = options->passes; *at;) {
            const size_t length = strcspn(at, ",");
            PUSH(context, &passes, find_pass(context, string_copy(context, at, length)));
            at += length + (at[length] == ',');
        }
        return passes;
    }
    if ((!options->after && !prints_all(options)) || is_after(options, "import") ||
        is_after(options, "saved")) {
        return passes;
    }
    const Pass *last =
        prints_all(options) ? &pipeline[pipeline_length - 1] : find_pass(context, options->after);
    if (!prints_all(options) && !model_needs_pass(options, last)) {
        context_fail(context, "the pass '%s' does not run with these options", last->name);
    }
    for (const Pass *pass = pipeline; pass <= last; pass++) {
        if (model_needs_pass(options, pass)) {
            PUSH(context, &passes, pass);
        }
    }
    return passes;
}

static void check(Context *context, const Options *options) {
    choose_passes(context, options);
    if (has_format(options, "html") && !prints_all(options)) {
        context_fail(context, "the page shows every pass, so --after does not apply");
    }
    if (options->profile && (!has_format(options, "html") || options->passes)) {
        context_fail(context, "--profile is for --format html, without --passes");
    }
}

static const char *print_saved(Context *context, const Options *options) {
    if (model_is_text(context, options)) {
        context_fail(context, "%s is IR text, not a saved program", options->model);
    }
    const SourceProgram *program = source_read(context, options->model);
    if (!has_format(options, "dot")) {
        return source_print(context, program);
    }
    const FrontendSurvey survey = frontend_survey(context, program, &options->frontend);
    const Graph graph = graph_of_source(context, program, survey.unsupported);
    return graph_print_dot(&graph, "saved");
}

/* Text that was written by hand keeps its numbers. */
static const char *print_module(const Options *options, const Module *module, const char *stage) {
    if (has_format(options, "dot")) {
        const Graph graph = graph_of_module(module);
        return graph_print_dot(&graph, stage);
    }
    return model_is_text(module->context, options) ? module_print(module)
                                                   : module_print_stable(module).text;
}

/* Standard output gets each part at once, so that it is there even if a later pass fails. */
static void deliver(Text *file, const Options *options, const char *text) {
    if (options->output) {
        text_append(file, text);
    } else {
        fputs(text, stdout);
        fflush(stdout);
    }
}

static void dump(Text *file, const Options *options, const Module *module, const char *stage) {
    const char *text = print_module(options, module, stage);
    deliver(file, options,
            prints_all(options) ? string_printf(file->context, "// After %s\n%s\n", stage, text)
                                : text);
}

static void dump_modules(Text *file, const Options *options, Passes passes) {
    Module *module = model_load(file->context, options);
    const char *stage = "import";
    const char *place = context_set_place(file->context, options->model);
    EACH(i, passes) {
        if (prints_all(options)) {
            dump(file, options, module, stage);
        }
        pass_run(passes.items[i], module);
        stage = passes.items[i]->name;
    }
    dump(file, options, module, stage);
    context_set_place(file->context, place);
}

static int run(Context *context, const Options *options) {
    const Passes passes = choose_passes(context, options);
    Text file = {.context = context};
    if (has_format(options, "html")) {
        deliver(&file, options, ir_page(context, options, passes));
    } else if (is_after(options, "saved")) {
        deliver(&file, options, print_saved(context, options));
    } else {
        dump_modules(&file, options, passes);
    }
    if (options->output) {
        file_write(context, options->output, text_string(&file), file.length);
    }
    return EXIT_DONE;
}

const Command command_ir = {
    .name = "ir",
    .arguments = "MODEL",
    .summary = "Shows the saved ops or the IR after a pass, as text, a graph or a page",
    .example = "pdcc ir my_model/ --after fuse -o fused.pdir\n"
               "  pdcc ir my_model/ --format html -o page.html",
    .flag_groups = FLAGS_MODEL | FLAGS_TRAIN | FLAGS_LEVEL | FLAGS_INT8 | FLAGS_TARGET |
                   FLAGS_OUTPUT | FLAGS_IR,
    .check = check,
    .run = run,
};

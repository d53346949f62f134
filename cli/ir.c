/* pdcc ir: prints the module between passes. */
#include <stdio.h>
#include <string.h>

#include "cli/model.h"
#include "ir/text.h"
#include "support/text.h"

typedef VECTOR(const Pass *) Passes;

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

static bool prints_all(const Options *options) {
    return options->after && string_equals(options->after, "all");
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
    if (!options->after || string_equals(options->after, "import")) {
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
}

/* Standard output gets each dump at once, so that it is there even if a later pass fails. */
static void dump(Text *file, const Options *options, const Module *module, const char *stage) {
    const char *text = module_print(module);
    if (prints_all(options)) {
        text = string_printf(module->context, "// After %s\n%s\n", stage, text);
    }
    if (options->output) {
        text_append(file, text);
    } else {
        fputs(text, stdout);
        fflush(stdout);
    }
}

static int run(Context *context, const Options *options) {
    const Passes passes = choose_passes(context, options);
    Module *module = model_load(context, options);
    Text file = {.context = context};
    const char *stage = "import";
    const char *place = context_set_place(context, options->model);
    EACH(i, passes) {
        if (prints_all(options)) {
            dump(&file, options, module, stage);
        }
        pass_run(passes.items[i], module);
        stage = passes.items[i]->name;
    }
    dump(&file, options, module, stage);
    context_set_place(context, place);
    if (options->output) {
        file_write(context, options->output, text_string(&file), file.length);
    }
    return EXIT_DONE;
}

const Command command_ir = {
    .name = "ir",
    .arguments = "MODEL",
    .summary = "Prints the IR, as imported or after a pass",
    .example = "pdcc ir my_model/ --after fuse -o fused.pdir",
    .flag_groups = FLAGS_MODEL | FLAGS_TRAIN | FLAGS_LEVEL | FLAGS_TARGET | FLAGS_OUTPUT | FLAGS_IR,
    .check = check,
    .run = run,
};

/* One build that gives every variable usually shows the first wrong one. But a variable that is
 * given cannot be fused away, so that build may hide the fault. The graph is then bisected instead,
 * with builds that give one variable each. Last, the optional passes are bisected. */
#include "cli/divergence.h"

#include <stdio.h>
#include <string.h>

#include "cli/comparison.h"
#include "cli/model.h"
#include "frontend/source_print.h"
#include "support/text.h"

/* A recorded variable that the outputs depend on, or an output. */
typedef struct Suspect {
    const char *name; /* as recorded */
    const char *variable;
    const SourceOp *op; /* the last that writes it */
    bool is_output;
    bool is_given;         /* by the latest build */
    Comparison comparison; /* of that build */
} Suspect;

typedef VECTOR(Suspect *) Suspects;

struct Recording {
    Context *context;
    const Options *options;
    const SourceProgram *program;
    FrontendSurvey survey;
    Arrays expected;
    Suspects suspects; /* in the order of their ops */
};

static const SourceVariable *find_variable(const Recording *recording, const char *name) {
    const SourceProgram *program = recording->program;
    EACH(i, program->fetches) {
        if (string_equals(program->fetches.items[i].name, name)) {
            return source_find_variable(program->blocks.items[0],
                                        program->fetches.items[i].variable);
        }
    }
    return source_find_variable(program->blocks.items[0], name);
}

static const char *lod_name(Context *context, const char *name, int level) {
    return string_printf(context, "%s.lod%d", name, level);
}

bool recording_has_variable(const Recording *recording, const char *name) {
    const char *suffix = strrchr(name, '.');
    return find_variable(recording, name) ||
           (suffix && string_starts_with(suffix, ".lod") &&
            find_variable(recording,
                          string_copy(recording->context, name, (size_t)(suffix - name))));
}

static void note_names(Map *map, const SourceSlots *slots, const SourceOp *op) {
    EACH(i, *slots) {
        EACH(j, slots->items[i].variables) {
            map_put(map, slots->items[i].variables.items[j], op);
        }
    }
}

static void add_suspect(Recording *recording, Suspect suspect) {
    const SourceVariable *variable = find_variable(recording, suspect.variable);
    if (variable && variable->kind == SOURCE_TENSOR &&
        arrays_find(recording->expected, suspect.name)) {
        PUSH(recording->context, &recording->suspects,
             COPY_ARRAY(recording->context, Suspect, &suspect, 1));
    }
}

static void find_suspects(Recording *recording) {
    const FrontendSurvey *survey = &recording->survey;
    Map readers = {.context = recording->context};
    Map writers = readers;
    Map outputs = readers;
    EACH(i, survey->ops) {
        note_names(&readers, &survey->ops.items[i]->inputs, survey->ops.items[i]);
        note_names(&writers, &survey->ops.items[i]->outputs, survey->ops.items[i]);
    }
    EACH(i, survey->fetches) {
        map_put(&outputs, survey->fetches.items[i].variable, survey->fetches.items[i].name);
    }
    EACH(i, survey->ops) {
        const SourceOp *op = survey->ops.items[i];
        EACH(j, op->outputs) {
            EACH(k, op->outputs.items[j].variables) {
                const char *name = op->outputs.items[j].variables.items[k];
                const char *output = map_get(&outputs, name);
                if (map_get(&writers, name) == op && (output || map_get(&readers, name))) {
                    add_suspect(recording, (Suspect){output ? output : name, name, op,
                                                     .is_output = output != NULL});
                    map_put(&writers, name, NULL);
                }
            }
        }
    }
}

static bool has_more_than_outputs(const Recording *recording) {
    Map outputs = {.context = recording->context};
    EACH(i, recording->survey.fetches) {
        map_put(&outputs, recording->survey.fetches.items[i].name, recording);
    }
    EACH(i, recording->expected) {
        const char *name = recording->expected.items[i].name;
        if (!map_get(&outputs, name) && find_variable(recording, name)) {
            return true;
        }
    }
    return false;
}

Recording *recording_open(Context *context, const Options *options, Arrays expected) {
    Recording *recording = NEW(context, Recording);
    *recording =
        (Recording){context, options, source_read(context, options->model), .expected = expected};
    recording->survey = frontend_survey(context, recording->program, &options->frontend);
    find_suspects(recording);
    if (recording->suspects.count == 0 || !has_more_than_outputs(recording)) {
        return NULL;
    }
    if (options->weights) {
        context_fail(context,
                     "'%s' holds intermediate variables, and the builds that give those cannot "
                     "take --weights; use --params",
                     options->expect);
    }
    return recording;
}

/* Paddle leaves stale offsets on tensors whose LoD nothing reads, so only ours are compared. */
static void compare_suspect(const Recording *recording, Suspect *suspect, Arrays got) {
    Context *context = recording->context;
    const Array *array = arrays_find(got, suspect->name);
    suspect->is_given = array != NULL;
    suspect->comparison = (Comparison){.matches = true};
    if (!array) {
        return;
    }
    suspect->comparison = (suspect->is_output ? compare_output : compare_intermediate)(
        context, recording->options, array, arrays_find(recording->expected, suspect->name));
    for (int level = 0; level < MAX_LOD_LEVELS && suspect->comparison.matches; level++) {
        const char *name = lod_name(context, suspect->name, level);
        const Array *ours = arrays_find(got, name);
        const Array *theirs = arrays_find(recording->expected, name);
        if (ours && theirs) {
            Comparison offsets = compare_output(context, recording->options, ours, theirs);
            offsets.text = string_printf(context, "LoD level %d is %s", level, offsets.text);
            suspect->comparison = offsets.matches ? suspect->comparison : offsets;
        }
    }
}

/* Returns the first that is wrong, or NULL. */
static Suspect *compare_suspects(const Recording *recording, Arrays got) {
    Suspect *first = NULL;
    EACH(i, recording->suspects) {
        Suspect *suspect = recording->suspects.items[i];
        compare_suspect(recording, suspect, got);
        first = first || suspect->comparison.matches ? first : suspect;
    }
    return first;
}

typedef struct Trial {
    const Recording *recording;
    const Options *options;
    Suspect *first_wrong;
} Trial;

static void run_trial(Context *context, void *argument) {
    Trial *trial = argument;
    Arrays got = {0};
    if (arrays_from_run(context, trial->options, &got) != EXIT_DONE) {
        context_fail(context, "the model did not run when built to give other variables");
    }
    trial->first_wrong = compare_suspects(trial->recording, got);
}

/* Builds and runs the model, and compares what it gives. Returns the first that is wrong. */
static Suspect *try_build(const Recording *recording, const Options *options) {
    Trial trial = {recording, options, NULL};
    fflush(stdout);
    context_within(recording->context, run_trial, &trial);
    return trial.first_wrong;
}

static bool is_wrong_in(const Recording *recording, const Options *options, Suspect *suspect) {
    try_build(recording, options);
    return !suspect->comparison.matches;
}

static Options giving_all(const Recording *recording) {
    Options options = *recording->options;
    EACH(i, recording->suspects) {
        if (!recording->suspects.items[i]->is_output) {
            PUSH(recording->context, &options.frontend.taps, recording->suspects.items[i]->name);
        }
    }
    return options;
}

/* It keeps every feed, as the command line may name any. */
static Options giving_one(const Recording *recording, const Suspect *suspect) {
    Options options = *recording->options;
    options.frontend.feeds = recording->survey.feeds;
    options.frontend.fetches = (Strings){0};
    PUSH(recording->context, &options.frontend.fetches, suspect->name);
    return options;
}

/* Those of `suspects` that `from` depends on, or else those that it does not. Neither includes it.
 */
static Suspects select_by_ancestry(const Recording *recording, Suspects suspects,
                                   const Suspect *from, bool are_ancestors) {
    const Options options = giving_one(recording, from);
    const FrontendSurvey survey =
        frontend_survey(recording->context, recording->program, &options.frontend);
    Map needed = {.context = recording->context};
    EACH(i, survey.ops) {
        map_put_pointer(&needed, survey.ops.items[i], from);
    }
    Suspects selected = {0};
    EACH(i, suspects) {
        Suspect *suspect = suspects.items[i];
        if (suspect != from && (map_get_pointer(&needed, suspect->op) != NULL) == are_ancestors) {
            PUSH(recording->context, &selected, suspect);
        }
    }
    return selected;
}

/* Returns one that is wrong although all that it depends on are right. */
static Suspect *bisect_graph(const Recording *recording, Suspect *wrong) {
    Suspects open = {0};
    EACH(i, recording->suspects) {
        if (recording->suspects.items[i]->is_given) {
            PUSH(recording->context, &open, recording->suspects.items[i]);
        }
    }
    open = select_by_ancestry(recording, open, wrong, true);
    while (open.count > 0) {
        Suspect *middle = open.items[open.count / 2];
        const Options options = giving_one(recording, middle);
        const bool is_wrong = is_wrong_in(recording, &options, middle);
        wrong = is_wrong ? middle : wrong;
        open = select_by_ancestry(recording, open, middle, is_wrong);
    }
    return wrong;
}

/* The same, less the passes from `begin` up to `end`. */
static Options without(Context *context, Options options, Strings passes, int begin, int end) {
    const Strings skipped = options.skipped_passes;
    options.skipped_passes = (Strings){0};
    EACH(i, skipped) {
        PUSH(context, &options.skipped_passes, skipped.items[i]);
    }
    for (int i = begin; i < end; i++) {
        PUSH(context, &options.skipped_passes, passes.items[i]);
    }
    return options;
}

/* `suspect` is wrong when built with `options`. */
static void blame_pass(const Recording *recording, const Options *options, Suspect *suspect) {
    Context *context = recording->context;
    if (options->frontend.uses_int8) {
        puts("  pass:     none is tried, as --int8 rounds each layer. Give it a looser --rtol, or\n"
             "            verify without it to look for a fault.");
        return;
    }
    Strings passes = {0};
    for (const Pass *pass = pipeline; pass < pipeline + pipeline_length; pass++) {
        if (pass_is_optional(pass) && model_needs_pass(options, pass)) {
            PUSH(context, &passes, pass->name);
        }
    }
    Options trial = without(context, *options, passes, 0, passes.count);
    if (passes.count == 0 || is_wrong_in(recording, &trial, suspect)) {
        puts("  pass:     none; it is wrong as imported. If Paddle had these very weights and\n"
             "            inputs, and the op draws no random numbers, pdcc misreads the op.");
        return;
    }
    int right = 0; /* so many passes leave it right, and so many wrong */
    int wrong = passes.count;
    double error = suspect->comparison.largest_error;
    while (wrong - right > 1) {
        const int middle = (right + wrong) / 2;
        trial = without(context, *options, passes, middle, passes.count);
        if (is_wrong_in(recording, &trial, suspect)) {
            wrong = middle;
        } else {
            right = middle;
            error = suspect->comparison.largest_error;
        }
    }
    printf("  pass:     %s; before it, the largest error is %.3g\n", passes.items[right], error);
    trial = without(context, *options, passes, right, wrong);
    if (!is_wrong_in(recording, &trial, suspect)) {
        printf("It is right with --skip-pass %s.\n", passes.items[right]);
    }
}

static void print_suspect(const Recording *recording, const Suspect *suspect) {
    Context *context = recording->context;
    printf("The first op that diverges is %s:\n  op:       %s\n  variable: %s: %s\n",
           string_printable(context, suspect->op->saved_type),
           source_print_op(context, recording->program->blocks.items[0], suspect->op),
           string_printable(context, suspect->name), suspect->comparison.text);
}

static void print_tally(const Recording *recording) {
    int given = 0;
    int wrong = 0;
    EACH(i, recording->suspects) {
        const Suspect *suspect = recording->suspects.items[i];
        given += suspect->is_given && !suspect->is_output;
        wrong += !suspect->comparison.matches && !suspect->is_output;
    }
    printf("intermediate variables: %d of %d differ: %s\n", wrong, given,
           wrong > 0 ? "MISMATCH" : "ok");
}

bool recording_diverges(Recording *recording, Arrays outputs) {
    Suspect *wrong_output = compare_suspects(recording, outputs);
    Options fallback = giving_all(recording);
    Suspect *suspect = try_build(recording, &fallback);
    print_tally(recording);
    if (!suspect && !wrong_output) {
        return false;
    }
    if (!suspect) {
        puts("The fault goes when every variable is kept, so each is now tried alone.");
        suspect = bisect_graph(recording, wrong_output);
        fallback = *recording->options;
    }
    Options options = giving_one(recording, suspect);
    if (!is_wrong_in(recording, &options, suspect)) {
        options = fallback;
        try_build(recording, &options);
    }
    print_suspect(recording, suspect);
    blame_pass(recording, &options, suspect);
    return true;
}

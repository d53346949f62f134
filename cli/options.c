/* The table of flags, from which both parsing and help come. */
#include "cli/options.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/cross.h"
#include "cli/cuda_toolkit.h"
#include "codegen/c/names.h"
#include "passes/pipeline.h"
#include "support/text.h"

typedef enum FlagKind {
    FLAG_SWITCH,  /* sets a bool */
    FLAG_STRING,  /* sets a string */
    FLAG_LIST,    /* adds to Strings */
    FLAG_REAL,    /* sets a double that is not negative */
    FLAG_INTEGER, /* sets an int64_t that is not negative */
    FLAG_BYTES,   /* the same, from a size such as 64K */
    FLAG_LEVEL,
    FLAG_FORWARDED, /* goes to the built program */
    FLAG_COUNT      /* the same, and takes a positive integer */
} FlagKind;

typedef struct Flag {
    const char *name;
    const char *value; /* as help shows it, or NULL; choices are separated by bars */
    unsigned groups;
    FlagKind kind;
    size_t offset; /* in Options */
    const char *help;
} Flag;

#define AT(field) offsetof(Options, field)
#define ANY_COMMAND (~0U)

static const Flag flags[] = {
    {"-o", "PATH", FLAGS_OUTPUT, FLAG_STRING, AT(output), "where to write"},
    {"--shared", NULL, FLAGS_BUILD, FLAG_SWITCH, AT(is_shared),
     "make a shared library, with its headers beside it"},
    {"--json", NULL, FLAGS_INSPECT, FLAG_SWITCH, AT(as_json), "print one JSON object"},
    {"--profile", "FILE", FLAGS_INSPECT, FLAG_STRING, AT(profile),
     "sum what 'pdcc run --profile' printed by the model's layers"},
    {"--ops", NULL, FLAGS_INSPECT, FLAG_SWITCH, AT(lists_ops),
     "list the ops that pdcc supports, with no MODEL"},
    {"--after", "PASS", FLAGS_IR, FLAG_STRING, AT(after),
     "a pass, 'all', or 'saved' for Paddle's ops; default: import"},
    {"--passes", "A,B", FLAGS_IR, FLAG_STRING, AT(passes), "run just these passes, then print"},
    {"--format", "text|dot|html", FLAGS_IR, FLAG_STRING, AT(format),
     "text (the default), a Graphviz graph, or a page to browse"},
    {"--profile", "FILE", FLAGS_IR, FLAG_STRING, AT(profile),
     "for the page: what 'pdcc run --profile' printed"},
    {"--input", "IN.npz", FLAGS_RECORD, FLAG_STRING, AT(recorded_input), "what to feed the model"},
    {"--python", "PATH", FLAGS_PROJECT, FLAG_STRING, AT(python),
     "a Python that has PaddleRec, to export a model.py once"},
    {"--resume", NULL, FLAGS_PROJECT, FLAG_SWITCH, AT(resumes),
     "go on from the latest checkpoint, if there is one"},
    {"--init-from", "DIR", FLAGS_PROJECT, FLAG_STRING, AT(init_from),
     "start from these weights, with a fresh optimizer"},
    {"--log", "FILE.jsonl", FLAGS_PROJECT, FLAG_STRING, AT(log),
     "write a line of JSON for each batch, epoch and save"},
    {"--params", "PATH", FLAGS_RECORD, FLAG_STRING, AT(params),
     "the weights, if they are not beside the program"},
    {"--python", "PATH", FLAGS_RECORD, FLAG_STRING, AT(python),
     "a Python that has Paddle; default: python3"},
    {"--script", NULL, FLAGS_RECORD, FLAG_SWITCH, AT(prints_script),
     "print the script, to run it elsewhere; takes no MODEL"},
    {"--input", "FILE", FLAGS_INPUT, FLAG_FORWARDED, 0, "IN.npz, or NAME=FILE.npy (repeatable)"},
    {"--expect", "OUT.npz", FLAGS_VERIFY, FLAG_STRING, AT(expect), "the outputs to compare with"},
    {"--rtol", "R", FLAGS_VERIFY, FLAG_REAL, AT(relative_tolerance),
     "allow R * (|expected| + its tensor's RMS); default: 1e-4"},
    {"--atol", "A", FLAGS_VERIFY, FLAG_REAL, AT(absolute_tolerance), "allow A more; default: 0"},
    {"--output", "OUT.npz", FLAGS_RUN, FLAG_FORWARDED, 0, "write the outputs, not a summary"},
    {"--threads", "N", FLAGS_INPUT, FLAG_COUNT, 0, "run on N threads"},
    {"--repeat", "N", FLAGS_INPUT, FLAG_COUNT, 0, "run N times, and print the times as JSON"},
    {"--profile", NULL, FLAGS_RUN, FLAG_FORWARDED, 0, "print what each step costs"},
    {"--memory-limit", "MB", FLAGS_INPUT, FLAG_COUNT, 0,
     "refuse a run that needs more working memory"},
    {"--time-limit", "MS", FLAGS_INPUT, FLAG_COUNT, 0, "stop a run whose loops go on for longer"},
    {"--weights", "FILE", FLAGS_INPUT, FLAG_STRING, AT(weights), "use a blob from pdcc pack"},
    {"--params", "PATH", FLAGS_MODEL, FLAG_STRING, AT(params),
     "the weights, if they are not beside the program"},
    {"--startup", "PROGRAM", FLAGS_MODEL, FLAG_STRING, AT(startup),
     "take the weights from a run of this startup program"},
    {"--seed", "N", FLAGS_MODEL | FLAGS_PROJECT, FLAG_INTEGER, AT(frontend.seed),
     "draw other random numbers, in a startup program too"},
    {"--train", NULL, FLAGS_TRAIN, FLAG_SWITCH, AT(frontend.trains),
     "compile a training step, which keeps the variables"},
    {"--clip-norm", "R", FLAGS_TRAIN, FLAG_REAL, AT(frontend.clip_norm),
     "with --train, scale the gradients to a global norm of at most R"},
    {"--loss", "KIND[=VAR]", FLAGS_TRAIN, FLAG_STRING, AT(tuning.loss),
     "with --train, fine-tune an inference model by this loss"},
    {"--label", "NAME", FLAGS_TRAIN, FLAG_STRING, AT(tuning.label),
     "the input that the loss compares with; default: label"},
    {"--optimizer", TUNING_OPTIMIZERS, FLAGS_TRAIN, FLAG_STRING, AT(tuning.optimizer),
     "for --loss; default: adam"},
    {"--learning-rate", "R", FLAGS_TRAIN, FLAG_REAL, AT(tuning.learning_rate),
     "for --loss; default: 0.001 for Adam, else 0.01"},
    {"--freeze", "PATTERN", FLAGS_TRAIN, FLAG_LIST, AT(tuning.frozen),
     "leave these parameters as they are, as in 'conv*' (repeatable)"},
    {"--feed", "VAR", FLAGS_MODEL, FLAG_LIST, AT(frontend.feeds),
     "make this variable an input (repeatable)"},
    {"--fetch", "VAR", FLAGS_MODEL, FLAG_LIST, AT(frontend.fetches),
     "output this instead of the saved outputs (repeatable)"},
    {"--shape", "NAME=DIMS", FLAGS_MODEL, FLAG_LIST, AT(frontend.shapes),
     "an input's sizes, as in x=1,3,32..960/32,? (repeatable)"},
    {"--max-size", "N", FLAGS_MODEL, FLAG_INTEGER, AT(frontend.max_size),
     "bound the sizes that come from values, such as a range's length"},
    {"--op", "TYPE=FILE.c", FLAGS_MODEL | FLAGS_PROJECT, FLAG_LIST, AT(frontend.user_ops),
     "your own implementation of an op (repeatable)"},
    {"--int8", NULL, FLAGS_INT8, FLAG_SWITCH, AT(frontend.uses_int8),
     "run convolutions and dense layers as 8-bit integers"},
    {"--calibrate", "SAMPLES.npz", FLAGS_INT8, FLAG_STRING, AT(calibration),
     "with --int8, quantise a float model to suit these inputs"},
    {"--keep-float", "PATTERN", FLAGS_INT8, FLAG_LIST, AT(float_layers),
     "with --calibrate, leave these layers in floats (repeatable)"},
    {"--int8-io", NULL, FLAGS_INT8, FLAG_SWITCH, AT(has_int8_ports),
     "with --int8, make the emitted API take and return int8"},
    {"-O0", NULL, FLAGS_LEVEL, FLAG_LEVEL, 0, "run only the passes that are needed"},
    {"-O1", NULL, FLAGS_LEVEL, FLAG_LEVEL, 0, "run the basic optimisations too"},
    {"-O2", NULL, FLAGS_LEVEL, FLAG_LEVEL, 0, "run every pass (the default)"},
    {"--skip-pass", "PASS", FLAGS_LEVEL, FLAG_LIST, AT(skipped_passes),
     "leave out this optimisation (repeatable)"},
    {"--blas", NULL, FLAGS_LEVEL, FLAG_SWITCH, AT(uses_blas),
     "have OpenBLAS do the large matrix products"},
    {"--name", "NAME", FLAGS_TARGET, FLAG_STRING, AT(name),
     "the prefix of files and symbols; default: model"},
    {"--target", "native|portable|baremetal|cuda", FLAGS_TARGET | FLAGS_IR, FLAG_STRING, AT(target),
     "this CPU, any (emit's default), firmware, or a GPU"},
    {"--isa", "avx2|avx512|neon|none", FLAGS_TARGET, FLAG_STRING, AT(isa),
     "for native, in place of this CPU's best"},
    {"--arch", "LIST", FLAGS_TARGET | FLAGS_PROJECT, FLAG_STRING, AT(architectures),
     "for cuda, the GPUs, as in sm_80,sm_90"},
    {"--ram", "BYTES", FLAGS_BUDGET, FLAG_BYTES, AT(ram_budget),
     "for baremetal, the most that the arena may take, as in 64K"},
    {"--flash", "BYTES", FLAGS_BUDGET, FLAG_BYTES, AT(flash_budget),
     "the same for the weights and the code"},
    {"--help", NULL, ANY_COMMAND, FLAG_SWITCH, AT(wants_help), "print this"},
    {"--version", NULL, ANY_COMMAND, FLAG_SWITCH, AT(wants_version), "print pdcc's version"},
};

static const Flag *find_flag(Context *context, const Command *command, const char *name) {
    name = string_equals(name, "-h") ? "--help" : name;
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (string_equals(flags[i].name, name)) {
            if (flags[i].groups & command->flag_groups) {
                return &flags[i];
            }
            is_known = true;
        }
    }
    if (is_known) {
        context_fail(context, "%s does not apply to 'pdcc %s'", name, command->name);
    }
    context_fail(context, "unknown option '%s'", name);
}

/* A value that help shows in lower case lists the choices. */
static void check_choice(Context *context, const Flag *flag, const char *value) {
    if (!flag->value || flag->value[0] < 'a') {
        return;
    }
    const char *choices = string_printf(context, "|%s|", flag->value);
    if (strchr(value, '|') || !strstr(choices, string_printf(context, "|%s|", value))) {
        context_fail(context, "%s takes %s, not '%s'", flag->name, flag->value, value);
    }
}

static double parse_real(Context *context, const Flag *flag, const char *value) {
    char *end = NULL;
    const double real = strtod(value, &end);
    if (*end || !isfinite(real) || real < 0) {
        context_fail(context, "%s takes a number that is not negative, not '%s'", flag->name,
                     value);
    }
    return real;
}

static int64_t parse_integer(Context *context, const Flag *flag, const char *value, int least) {
    if (value[strspn(value, "0123456789")] || strlen(value) > 9 ||
        strtol(value, NULL, 10) < least) {
        context_fail(context, "%s takes %s, not '%s'", flag->name,
                     least > 0 ? "a positive integer" : "an integer of up to nine digits", value);
    }
    return strtol(value, NULL, 10);
}

static int64_t parse_bytes(Context *context, const Flag *flag, const char *value) {
    static const char *const units[] = {"", "B", "K", "KB", "KiB", "M", "MB", "MiB"};
    const size_t digits = strspn(value, "0123456789");
    for (size_t i = 0; digits > 0 && digits <= 10 && i < COUNT_OF(units); i++) {
        if (strcasecmp(value + digits, units[i]) == 0) {
            return strtoll(value, NULL, 10) << (units[i][0] == 'M'   ? 20
                                                : units[i][0] == 'K' ? 10
                                                                     : 0);
        }
    }
    context_fail(context, "%s takes a size such as 12000, 64K or 1M, not '%s'", flag->name, value);
}

static void forward(Context *context, Options *options, const Flag *flag, const char *value) {
    if (flag->kind == FLAG_COUNT) {
        parse_integer(context, flag, value, 1);
    }
    PUSH(context, &options->program_arguments, flag->name);
    if (flag->value) {
        PUSH(context, &options->program_arguments, value);
    }
}

static void apply_flag(Context *context, Options *options, const Flag *flag, const char *value) {
    void *field = (char *)options + flag->offset;
    switch (flag->kind) {
    case FLAG_SWITCH:
        *(bool *)field = true;
        break;
    case FLAG_STRING:
        check_choice(context, flag, value);
        *(const char **)field = value;
        break;
    case FLAG_LIST:
        PUSH(context, (Strings *)field, value);
        break;
    case FLAG_REAL:
        *(double *)field = parse_real(context, flag, value);
        break;
    case FLAG_INTEGER:
        *(int64_t *)field = parse_integer(context, flag, value, 0);
        break;
    case FLAG_BYTES:
        *(int64_t *)field = parse_bytes(context, flag, value);
        break;
    case FLAG_LEVEL:
        options->level = flag->name[2] - '0';
        break;
    case FLAG_FORWARDED:
    case FLAG_COUNT:
        forward(context, options, flag, value);
        break;
    }
}

/* Parses the flag that is the first word, and returns how many words it takes. */
static int parse_flag(Context *context, Options *options, int count, char *const *words) {
    const size_t length = words[0][1] == '-' ? strcspn(words[0], "=") : strlen(words[0]);
    const Flag *flag = find_flag(context, options->command, string_copy(context, words[0], length));
    const bool is_joined = words[0][length] == '=';
    const bool takes_next = flag->value && !is_joined && count > 1;
    const char *value = is_joined ? words[0] + length + 1 : takes_next ? words[1] : "";
    if (flag->value && !value[0]) {
        context_fail(context, "%s needs a value: %s", flag->name, flag->value);
    }
    if (!flag->value && is_joined) {
        context_fail(context, "%s takes no value", flag->name);
    }
    apply_flag(context, options, flag, value);
    if (!(flag->groups & (FLAGS_INPUT | FLAGS_RUN))) {
        PUSH(context, &options->model_words, flag->name);
        PUSH(context, &options->model_words, value);
    }
    return 1 + takes_next;
}

static void check_skipped_pass(Context *context, const char *name) {
    Text names = {.context = context};
    for (const Pass *pass = pipeline; pass < pipeline + pipeline_length; pass++) {
        if (pass_is_optional(pass)) {
            if (string_equals(pass->name, name)) {
                return;
            }
            text_printf(&names, "%s%s", names.length > 0 ? ", " : "", pass->name);
        }
    }
    context_fail(context, "--skip-pass cannot be '%s'; it takes %s", name, text_string(&names));
}

/* What the command calls its one operand. */
static const char *operand(const Command *command) {
    return command->flag_groups & FLAGS_PROJECT ? "CONFIG" : "MODEL";
}

static void check_firmware(Context *context, const Options *options) {
    if (options_target(options) != TARGET_BAREMETAL) {
        if (options->ram_budget >= 0 || options->flash_budget >= 0) {
            context_fail(context, "--ram and --flash are for --target baremetal");
        }
        return;
    }
    const char *flag = options->frontend.trains ? "--train"
                       : options->uses_blas     ? "--blas"
                       : options->isa           ? "--isa"
                                                : NULL;
    if (flag) {
        context_fail(context, "%s does not apply to --target baremetal", flag);
    }
    if (options->weights || options->command == &command_pack) {
        context_fail(context, "firmware has its weights among its sources, and reads no blob");
    }
}

static void check_cuda(Context *context, const Options *options) {
    const bool config_chooses = options->command->flag_groups & FLAGS_PROJECT;
    if (options_target(options) != TARGET_CUDA) {
        if (options->architectures && !config_chooses) {
            context_fail(context, "--arch is for --target cuda");
        }
        return;
    }
    if (options->uses_blas) {
        context_fail(context, "--blas does not apply to --target cuda, which has cuBLAS");
    }
    cuda_architectures(context, options->architectures);
}

static void check(Context *context, const Options *options) {
    if (!options->model && !options->lists_ops && !options->prints_script) {
        context_fail(context, "no %s is given", operand(options->command));
    }
    if (name_problem(options->name)) {
        context_fail(context, "--name cannot be '%s': %s", options->name,
                     name_problem(options->name));
    }
    if (options->isa && options->target && string_equals(options->target, "portable")) {
        context_fail(context, "--isa is for --target native; portable chooses at run time");
    }
    if (options->startup && options->params && !string_ends_with(options->params, ".pdparams")) {
        context_fail(context, "--startup and --params both give the weights; choose one");
    }
    if (options->frontend.clip_norm > 0 && !options->frontend.trains) {
        context_fail(context, "--clip-norm needs --train");
    }
    if (options->tuning.loss && !options->frontend.trains) {
        context_fail(context, "--loss needs --train");
    }
    EACH(i, options->skipped_passes) {
        check_skipped_pass(context, options->skipped_passes.items[i]);
    }
    check_firmware(context, options);
    check_cuda(context, options);
    if ((options->calibration || options->has_int8_ports) && !options->frontend.uses_int8) {
        context_fail(context, "%s needs --int8",
                     options->calibration ? "--calibrate" : "--int8-io");
    }
    if (options->float_layers.count > 0 && !options->calibration) {
        context_fail(context, "--keep-float needs --int8 and --calibrate");
    }
    if (options->frontend.uses_int8 && options->frontend.trains) {
        context_fail(context, "--int8 is for inference, and cannot go with --train");
    }
    tuning_check_options(context, &options->tuning);
    frontend_check_options(context, &options->frontend);
    if (options->command->check) {
        options->command->check(context, options);
    }
}

Options options_parse(Context *context, const Command *command, int count, char *const *words) {
    Options options = {.command = command,
                       .level = 2,
                       .name = "model",
                       .relative_tolerance = 1e-4,
                       .ram_budget = -1,
                       .flash_budget = -1};
    bool takes_flags = true;
    for (int i = 0; i < count; i++) {
        PUSH(context, &options.words, words[i]);
    }
    for (int i = 0; i < count;) {
        if (takes_flags && string_equals(words[i], "--")) {
            takes_flags = false;
            i++;
        } else if (takes_flags && words[i][0] == '-') {
            i += parse_flag(context, &options, count - i, words + i);
        } else if (options.model) {
            context_fail(context, "expected one %s, found '%s' and '%s'", operand(command),
                         options.model, words[i]);
        } else {
            options.model = words[i++];
            PUSH(context, &options.model_words, options.model);
        }
    }
    options.frontend.bounds_sequences = options_target(&options) == TARGET_BAREMETAL;
    if (!options.wants_help && !options.wants_version) {
        check(context, &options);
    }
    return options;
}

void options_print_help(const Command *command) {
    printf("usage: pdcc %s %s [options]\n\n%s.\n\noptions:\n", command->name, command->arguments,
           command->summary);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const Flag *flag = &flags[i];
        if (flag->groups & command->flag_groups) {
            printf("  %s %-*s  %s\n", flag->name, 26 - (int)strlen(flag->name),
                   flag->value ? flag->value : "", flag->help);
        }
    }
    printf("\nexample:\n  %s\n", command->example);
}

void options_require_output(Context *context, const Options *options) {
    if (!options->output) {
        context_fail(context, "-o is missing: pdcc %s %s", options->command->name,
                     options->command->arguments);
    }
}

Target options_target(const Options *options) {
    const char *name = options->target ? options->target : "";
    return string_equals(name, "baremetal") ? TARGET_BAREMETAL
           : string_equals(name, "cuda")    ? TARGET_CUDA
                                            : TARGET_HOSTED;
}

Isa options_isa(const Options *options, const char *default_target) {
    for (Isa isa = 0; options->isa && isa < ISA_COUNT; isa++) {
        if (string_equals(isa_table[isa].name, options->isa)) {
            return isa;
        }
    }
    if (options_target(options) == TARGET_CUDA) {
        return ISA_NONE; /* little is left to the host, which may be any that has the GPU */
    }
    const char *target = options->target ? options->target : default_target;
    return string_equals(target, "portable") || compiler_is_cross() ? ISA_PORTABLE
                                                                    : isa_of_this_cpu();
}

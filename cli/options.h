/* The sub-commands, and the command line that they share. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "codegen/isa.h"
#include "frontend/frontend.h"
#include "frontend/tuning.h"

enum { EXIT_DONE = 0, EXIT_FAULT = 1, EXIT_USAGE = 2 };

/* A command accepts the flags of some of these groups. */
enum {
    FLAGS_MODEL = 1 << 0,
    FLAGS_LEVEL = 1 << 1,
    FLAGS_TARGET = 1 << 2,
    FLAGS_OUTPUT = 1 << 3,
    FLAGS_BUILD = 1 << 14,
    FLAGS_INSPECT = 1 << 4,
    FLAGS_IR = 1 << 5,
    FLAGS_INPUT = 1 << 6,
    FLAGS_RUN = 1 << 7,
    FLAGS_VERIFY = 1 << 8,
    FLAGS_BUDGET = 1 << 10,
    FLAGS_RECORD = 1 << 15,
    FLAGS_TRAIN = 1 << 9,
    FLAGS_INT8 = 1 << 16,
    FLAGS_PROJECT = 1 << 20
};

typedef struct Command Command;

/* Strings are NULL where their flag is absent. */
typedef struct Options {
    const Command *command;
    const char *model;
    const char *params;
    const char *startup;
    FrontendOptions frontend;
    TuningOptions tuning;
    int level;
    Strings skipped_passes;
    bool uses_blas;
    const char *calibration;
    Strings float_layers;
    bool has_int8_ports;
    const char *name;
    const char *target;
    const char *isa;
    const char *architectures;
    int64_t ram_budget; /* -1 for none */
    int64_t flash_budget;
    const char *output;
    bool is_shared;
    Strings words;       /* all that follow the command's name */
    Strings model_words; /* MODEL, and the flags that decide what is compiled from it */
    bool wants_help;
    bool wants_version;

    bool as_json;
    bool lists_ops;
    const char *after;
    const char *passes;
    const char *format;
    const char *profile;
    const char *recorded_input;
    const char *python;
    bool prints_script;
    Strings program_arguments; /* for the built program */
    const char *weights;
    const char *expect;
    double relative_tolerance;
    double absolute_tolerance;
    bool resumes;
    const char *init_from;
    const char *log;
} Options;

struct Command {
    const char *name;
    const char *arguments; /* for the usage line */
    const char *summary;
    const char *example; /* a command line */
    unsigned flag_groups;
    /* Fails on options that are wrong usage. It may be NULL. */
    void (*check)(Context *context, const Options *options);
    /* Returns the exit status. A failure gives EXIT_FAULT. */
    int (*run)(Context *context, const Options *options);
};

extern const Command command_inspect;
extern const Command command_ir;
extern const Command command_emit;
extern const Command command_build;
extern const Command command_pack;
extern const Command command_run;
extern const Command command_verify;
extern const Command command_record;
extern const Command command_train;

/* Parses the words after the command's name. Any failure is wrong usage. */
Options options_parse(Context *context, const Command *command, int count, char *const *words);
void options_print_help(const Command *command);

/* A check for the commands that need -o. */
void options_require_output(Context *context, const Options *options);

Target options_target(const Options *options);

/* The instruction set that --target and --isa ask for. `default_target` stands in for the first. */
Isa options_isa(const Options *options, const char *default_target);

#endif

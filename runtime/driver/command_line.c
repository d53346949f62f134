/* The flags of a built program.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/driver/command_line.h"

#include "runtime/core/describe.h"
#include "runtime/core/program.h"
#include "runtime/driver/failure.h"
#include "runtime/driver/report.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 1024, MOST_REPEATS = 100000000 };

typedef enum flag {
    INPUT,
    OUTPUT,
    BATCHES,
    LOG,
    SAVE,
    INIT,
    CHECKPOINT,
    INTERVAL,
    SEED,
    SKIP_NON_FINITE,
    THREADS,
    REPEAT,
    PROFILE,
    WEIGHTS,
    MEMORY_LIMIT,
    TIME_LIMIT,
    HELP,
    FLAG_COUNT
} flag;

static const struct {
    const char *name;
    const char *value; /* NULL for a switch */
    const char *meaning;
} flags[FLAG_COUNT] = {
    [INPUT] = {"--input", "SOURCE", "IN.npz or NAME=FILE.npy; repeatable, and later ones win"},
    [OUTPUT] = {"--output", "OUT.npz", "write the outputs, in place of printing a summary"},
    [BATCHES] = {"--batches", "DIR", "take a step on each .npz file, in order of name"},
    [LOG] = {"--log", "FILE", "write each step's outputs there, in place of printing them"},
    [SAVE] = {"--save", "DIR", "end by writing the variables as Paddle does"},
    [INIT] = {"--init", "DIR", "start from the weights there, with all other state fresh"},
    [CHECKPOINT] = {"--checkpoint", "DIR", "keep a checkpoint there, and resume if there is one"},
    [INTERVAL] = {"--interval", "N", "write it every N steps (default 1000), and at the end"},
    [SEED] = {"--seed", "N", "draw other random numbers (default 0)"},
    [SKIP_NON_FINITE] = {"--skip-non-finite", NULL, "count such steps and go on"},
    [THREADS] = {"--threads", "N", "use N threads (default 1)"},
    [REPEAT] = {"--repeat", "N", "do it all N times, and end with the times as a line of JSON"},
    [PROFILE] = {"--profile", NULL, "print what each step costs"},
    [WEIGHTS] = {"--weights", "FILE", "use a blob from pdcc pack in place of the built-in one"},
    [MEMORY_LIMIT] = {"--memory-limit", "MB", "refuse a run that needs more working memory"},
    [TIME_LIMIT] = {"--time-limit", "MS", "stop a run whose loops go on for longer"},
    [HELP] = {"--help", NULL, "print this text"},
};

static bool applies(flag which) {
    return which >= THREADS || (which >= BATCHES) == (pdrt_the_program.trains != 0);
}

static bool parse_count(flag which, const char *text, int least, int most, int *count,
                        pdrt_error *error) {
    char *end = NULL;
    const long long value = strtoll(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end != '\0' || value < least || value > most) {
        return PDRT_FAILURE(error, "%s is '%s', expected a whole number from %d to %d",
                            flags[which].name, text, least, most);
    }
    *count = (int)value;
    return true;
}

static bool set_value(flag which, char *value, pdrt_command_line *command, pdrt_error *error) {
    const char **paths[FLAG_COUNT] = {
        [OUTPUT] = &command->output,  [BATCHES] = &command->batches,
        [LOG] = &command->log,        [SAVE] = &command->save,
        [INIT] = &command->init,      [CHECKPOINT] = &command->checkpoint,
        [WEIGHTS] = &command->weights};
    switch (which) {
    case THREADS:
        return parse_count(which, value, 1, MOST_THREADS, &command->threads, error);
    case REPEAT:
        return parse_count(which, value, 1, MOST_REPEATS, &command->repeat, error);
    case INTERVAL:
        return parse_count(which, value, 1, INT_MAX, &command->interval, error);
    case MEMORY_LIMIT:
        return parse_count(which, value, 1, INT_MAX, &command->memory_limit, error);
    case TIME_LIMIT:
        return parse_count(which, value, 1, INT_MAX, &command->time_limit, error);
    case SEED:
        return parse_count(which, value, 0, INT_MAX, &command->seed, error);
    case INPUT:
        command->inputs[command->input_count++] = value;
        return true;
    default:
        *paths[which] = value;
        return true;
    }
}

static bool has_data(const pdrt_command_line *command, pdrt_error *error) {
    const pdrt_signature *signature = pdrt_get_signature();
    if (command->interval > 0 && !command->checkpoint) {
        return PDRT_FAILURE(error, "--interval needs --checkpoint");
    }
    if (pdrt_the_program.trains) {
        return command->batches || PDRT_FAILURE(error, "no --batches was given");
    }
    return command->input_count > 0 || signature->input_count == 0 ||
           PDRT_FAILURE(error, "no --input was given, and the model needs '%s'%s",
                        signature->inputs[0].name,
                        signature->input_count > 1 ? " among others" : "");
}

/* The flag that a word is, with or without "=VALUE", or FLAG_COUNT. */
static flag find_flag(const char *word) {
    const size_t length = strcspn(word, "=");
    for (int which = 0; which < FLAG_COUNT; which++) {
        if (strlen(flags[which].name) == length && memcmp(flags[which].name, word, length) == 0) {
            return (flag)which;
        }
    }
    return strcmp(word, "-h") == 0 ? HELP : FLAG_COUNT;
}

bool pdrt_command_line_parse(int count, char **words, pdrt_command_line *command,
                             pdrt_error *error) {
    *command = (pdrt_command_line){.inputs = words, .threads = 1};
    for (int index = 0; index < count; index++) {
        const flag which = find_flag(words[index]);
        if (which == FLAG_COUNT) {
            return PDRT_FAILURE(error, "unknown argument '%s'", words[index]);
        }
        if (!applies(which)) {
            return PDRT_FAILURE(error, "%s is for a program built %s --train", flags[which].name,
                                pdrt_the_program.trains ? "without" : "with");
        }
        char *value = strchr(words[index], '=');
        if (!flags[which].value) {
            if (value) {
                return PDRT_FAILURE(error, "%s takes no value", flags[which].name);
            }
            command->help |= which == HELP;
            command->profile |= which == PROFILE;
            command->skip_non_finite |= which == SKIP_NON_FINITE;
            continue;
        }
        if (value) {
            value++;
        } else if (index + 1 < count && find_flag(words[index + 1]) == FLAG_COUNT) {
            value = words[++index];
        }
        if (!value || value[0] == '\0') {
            return PDRT_FAILURE(error, "%s needs a value: %s %s", flags[which].name,
                                flags[which].name, flags[which].value);
        }
        if (!set_value(which, value, command, error)) {
            return false;
        }
    }
    return command->help || has_data(command, error);
}

static void print_ports(const char *title, const pdrt_port *ports, int count) {
    printf("\n%s:%s\n", title, count == 0 ? " none" : "");
    for (const pdrt_port *port = ports; count-- > 0; port++) {
        pdrt_error extents = {0};
        pdrt_error_add_extents(&extents, port);
        printf("  ");
        pdrt_report_name(port->name);
        printf(": %s%s", pdrt_element_name(port->element), extents.message);
        for (int level = 0; level < port->lod_levels; level++) {
            printf(", %s", level == 0 ? "with offsets " : "");
            pdrt_report_name(port->name);
            printf(".lod%d", level);
        }
        printf("\n");
    }
}

void pdrt_command_line_help(const char *program) {
    const bool trains = pdrt_the_program.trains;
    printf("usage: %s %s [FLAG ...]\n\n%s a model that pdcc compiled.\n\n", program,
           trains ? "--batches DIR" : "--input SOURCE ...", trains ? "Trains" : "Runs");
    for (int which = 0; which < FLAG_COUNT; which++) {
        if (applies((flag)which)) {
            printf("  %s %-*s %s\n", flags[which].name, 17 - (int)strlen(flags[which].name),
                   flags[which].value ? flags[which].value : "", flags[which].meaning);
        }
    }
    const pdrt_signature *signature = pdrt_get_signature();
    print_ports("Inputs", signature->inputs, signature->input_count);
    print_ports("Outputs", signature->outputs, signature->output_count);
    printf("\nExit status: 0 done, 1 the data or the weights are at fault, 2 wrong usage.\n");
}

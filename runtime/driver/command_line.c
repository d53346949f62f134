/* The flags of a built program.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/driver/command_line.h"

#include "runtime/core/describe.h"
#include "runtime/driver/failure.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 1024, MOST_REPEATS = 100000000 };

typedef enum flag { INPUT, OUTPUT, THREADS, REPEAT, PROFILE, WEIGHTS, HELP, FLAG_COUNT } flag;

static const struct {
    const char *name;
    const char *value; /* NULL for a switch */
    const char *meaning;
} flags[FLAG_COUNT] = {
    [INPUT] = {"--input", "SOURCE", "IN.npz or NAME=FILE.npy; repeatable, and later ones win"},
    [OUTPUT] = {"--output", "OUT.npz", "write the outputs, in place of printing a summary"},
    [THREADS] = {"--threads", "N", "use N threads (default 1)"},
    [REPEAT] = {"--repeat", "N", "run N times, and end with the times as a line of JSON"},
    [PROFILE] = {"--profile", NULL, "print what each step costs"},
    [WEIGHTS] = {"--weights", "FILE", "use a blob from pdcc pack in place of the built-in one"},
    [HELP] = {"--help", NULL, "print this text"},
};

static bool parse_count(flag which, const char *text, int most, int *count, pdrt_error *error) {
    char *end = NULL;
    const long value = strtol(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end != '\0' || value < 1 || value > most) {
        return PDRT_FAILURE(error, "%s is '%s', expected a whole number from 1 to %d",
                            flags[which].name, text, most);
    }
    *count = (int)value;
    return true;
}

static bool set_value(flag which, char *value, pdrt_command_line *command, pdrt_error *error) {
    switch (which) {
    case THREADS:
        return parse_count(which, value, MOST_THREADS, &command->threads, error);
    case REPEAT:
        return parse_count(which, value, MOST_REPEATS, &command->repeat, error);
    case INPUT:
        command->inputs[command->input_count++] = value;
        return true;
    default:
        *(which == OUTPUT ? &command->output : &command->weights) = value;
        return true;
    }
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
        char *value = strchr(words[index], '=');
        if (!flags[which].value) {
            if (value) {
                return PDRT_FAILURE(error, "%s takes no value", flags[which].name);
            }
            *(which == HELP ? &command->help : &command->profile) = true;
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
    const pdrt_signature *signature = pdrt_get_signature();
    if (!command->help && command->input_count == 0 && signature->input_count > 0) {
        return PDRT_FAILURE(error, "no --input was given, and the model needs '%s'%s",
                            signature->inputs[0].name,
                            signature->input_count > 1 ? " among others" : "");
    }
    return true;
}

static void print_ports(const char *title, const pdrt_port *ports, int count) {
    printf("\n%s:%s\n", title, count == 0 ? " none" : "");
    for (const pdrt_port *port = ports; count-- > 0; port++) {
        pdrt_error extents = {0};
        pdrt_error_add_extents(&extents, port);
        printf("  %s: %s%s", port->name, pdrt_element_name(port->element), extents.message);
        for (int level = 0; level < port->lod_levels; level++) {
            printf(", %s%s.lod%d", level == 0 ? "with offsets " : "", port->name, level);
        }
        printf("\n");
    }
}

void pdrt_command_line_help(const char *program) {
    printf("usage: %s --input SOURCE ... [FLAG ...]\n\nRuns a model that pdcc compiled.\n\n",
           program);
    for (int which = 0; which < FLAG_COUNT; which++) {
        printf("  %-9s %-8s %s\n", flags[which].name, flags[which].value ? flags[which].value : "",
               flags[which].meaning);
    }
    const pdrt_signature *signature = pdrt_get_signature();
    print_ports("Inputs", signature->inputs, signature->input_count);
    print_ports("Outputs", signature->outputs, signature->output_count);
    printf("\nExit status: 0 done, 1 the data or the weights are at fault, 2 wrong usage.\n");
}

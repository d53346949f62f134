/* The flags of a built program.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_COMMAND_LINE_H
#define PDRT_COMMAND_LINE_H

#include "runtime/core/api.h"

#include <stdbool.h>

typedef struct pdrt_command_line {
    char **inputs; /* the values of --input, in order */
    int input_count;
    const char *output;
    const char *weights;
    int threads;
    int repeat;       /* 0 without the flag */
    int memory_limit; /* in MiB; likewise */
    int time_limit;   /* in milliseconds */
    bool profile;
    bool help;

    /* Of a program built with --train. */
    const char *batches;
    const char *log;
    const char *save;
    const char *init;
    const char *checkpoint;
    int interval; /* 0 without the flag */
    int seed;
    bool skip_non_finite;
} pdrt_command_line;

/* `words` are the arguments after the program's name. `inputs` reuses their array. */
bool pdrt_command_line_parse(int count, char **words, pdrt_command_line *command,
                             pdrt_error *error);

/* Prints the flags, and the model's inputs and outputs. */
void pdrt_command_line_help(const char *program);

#endif

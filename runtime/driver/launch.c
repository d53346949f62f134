/* Starting and ending a built program.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "runtime/driver/launch.h"

#include "runtime/core/message.h"
#include "runtime/driver/failure.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { EXIT_DONE = 0, EXIT_BAD_DATA = 1, EXIT_BAD_USAGE = 2 };

void *pdrt_allocate_zeroed(int64_t count, size_t item_bytes, pdrt_error *error) {
    void *memory = pdrt_allocate_or_fail((uint64_t)count * item_bytes, error);
    return memory ? memset(memory, 0, (size_t)count * item_bytes) : NULL;
}

void pdrt_explain_in_files(const char *path, pdrt_error *error) {
    if (strstr(error->message, "levels of LoD")) {
        pdrt_error_add(error, "; level N is the int64 array of offsets NAME.lodN", NULL);
    }
    if (path) {
        pdrt_failure_prepend(error, "%s: ", path);
    }
}

static bool open_chosen_blob(const char *weights, pdrt_model **model, pdrt_error *error) {
    if (!weights) {
        return pdrt_model_open_embedded(model, error) == PDRT_OK;
    }
    if (pdrt_model_open(weights, model, error) != PDRT_OK) {
        return false;
    }
    return pdrt_model_check(*model, error) == PDRT_OK ||
           PDRT_FAILURE_WITHIN(error, "%s: ", weights);
}

static bool perform(const pdrt_command_line *command, pdrt_job_function *job, pdrt_error *error) {
    const pdrt_options options = {.threads = command->threads,
                                  .profile = command->profile,
                                  .memory_limit = (int64_t)command->memory_limit << 20,
                                  .time_limit = command->time_limit};
    pdrt_model *model = NULL;
    pdrt_context *context = NULL;
    const bool is_done = open_chosen_blob(command->weights, &model, error) &&
                         pdrt_context_create(model, &options, &context, error) == PDRT_OK &&
                         job(command, context, error);
    pdrt_context_destroy(context);
    pdrt_model_close(model);
    return is_done;
}

static bool finish_printing(pdrt_error *error) {
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           PDRT_FAILURE(error, "cannot write to standard output: %s", strerror(errno));
}

int pdrt_launch(int count, char **words, pdrt_job_function *job) {
    const char *program = count > 0 ? words[0] : "model";
    pdrt_command_line command;
    pdrt_error error = {0};
    if (!pdrt_command_line_parse(count - 1, words + 1, &command, &error)) {
        fprintf(stderr, "error: %s\nSee %s --help.\n", error.message, program);
        return EXIT_BAD_USAGE;
    }
    /* A limit on file size then fails the write, which removes what it had written. */
    signal(SIGXFSZ, SIG_IGN);
    if (command.help) {
        pdrt_command_line_help(program);
    }
    if ((command.help || perform(&command, job, &error)) && finish_printing(&error)) {
        return EXIT_DONE;
    }
    fprintf(stderr, "error: %s\n", error.message);
    return EXIT_BAD_DATA;
}

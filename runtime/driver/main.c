/* The program that `pdcc build` makes of a model: read arrays, run, write arrays.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "runtime/core/api.h"
#include "runtime/core/message.h"
#include "runtime/driver/command_line.h"
#include "runtime/driver/failure.h"
#include "runtime/driver/feeds.h"
#include "runtime/driver/npz.h"
#include "runtime/driver/npz_writer.h"
#include "runtime/driver/report.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { EXIT_DONE = 0, EXIT_BAD_DATA = 1, EXIT_BAD_USAGE = 2 };

typedef struct invocation {
    pdrt_command_line command;
    const pdrt_signature *signature;
    int runs;
    pdrt_model *model;
    pdrt_context *context;
    pdrt_tensor *inputs;
    pdrt_tensor *outputs;
    int64_t *nanoseconds;     /* of each run */
    pdrt_step_profile *steps; /* as the first run left them, if others follow */
} invocation;

static void *allocate_zeroed(int count, size_t item_bytes, pdrt_error *error) {
    void *memory = pdrt_allocate_or_fail((uint64_t)count * item_bytes, error);
    return memory ? memset(memory, 0, (size_t)count * item_bytes) : NULL;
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

static bool prepare(invocation *job, pdrt_error *error) {
    const pdrt_command_line *command = &job->command;
    const pdrt_options options = {.threads = command->threads, .profile = command->profile};
    if (!open_chosen_blob(command->weights, &job->model, error) ||
        pdrt_context_create(job->model, &options, &job->context, error) != PDRT_OK) {
        return false;
    }
    int step_count = 0;
    pdrt_context_profile(job->context, &step_count);
    job->runs = command->repeat > 0 ? command->repeat : 1;
    job->inputs = allocate_zeroed(job->signature->input_count, sizeof *job->inputs, error);
    job->outputs = allocate_zeroed(job->signature->output_count, sizeof *job->outputs, error);
    job->nanoseconds = allocate_zeroed(job->runs, sizeof *job->nanoseconds, error);
    job->steps = allocate_zeroed(step_count, sizeof *job->steps, error);
    return job->inputs && job->outputs && job->nanoseconds && job->steps &&
           pdrt_feeds_load(job->signature, command->input_count, command->inputs, job->inputs,
                           error);
}

static int64_t now(void) {
    struct timespec time = {0};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* A run's message speaks of tensors, and the user has files. */
static void explain_in_files(const pdrt_command_line *command, pdrt_error *error) {
    if (strstr(error->message, "levels of LoD")) {
        pdrt_error_add(error, "; level N is the int64 array of offsets NAME.lodN", NULL);
    }
    if (command->input_count == 1) {
        pdrt_failure_prepend(error, "%s: ", command->inputs[0]);
    }
}

static bool run_all(invocation *job, pdrt_error *error) {
    const pdrt_command_line *command = &job->command;
    for (int run = 0; run < job->runs; run++) {
        if (run == 1 && command->profile) {
            int count = 0;
            const pdrt_step_profile *steps = pdrt_context_profile(job->context, &count);
            memcpy(job->steps, steps, (size_t)count * sizeof *steps);
        }
        const int64_t start = now();
        const pdrt_status status = pdrt_run_tensors(job->context, job->inputs, job->outputs, error);
        job->nanoseconds[run] = now() - start;
        if (status != PDRT_OK) {
            explain_in_files(command, error);
            return false;
        }
    }
    return true;
}

/* The first of several runs is left out, as it pays for allocations and page faults. */
static void report_profile(invocation *job) {
    int count = 0;
    const pdrt_step_profile *all = pdrt_context_profile(job->context, &count);
    for (int index = 0; index < count; index++) {
        pdrt_step_profile *step = &job->steps[index];
        step->label = all[index].label;
        step->calls = all[index].calls - step->calls;
        step->nanoseconds = all[index].nanoseconds - step->nanoseconds;
        step->operations = all[index].operations - step->operations;
        step->bytes = all[index].bytes - step->bytes;
    }
    pdrt_report_profile(job->steps, count, job->runs > 1 ? job->runs - 1 : 1);
}

static bool deliver(invocation *job, pdrt_error *error) {
    const pdrt_command_line *command = &job->command;
    const pdrt_signature *signature = job->signature;
    if (!command->output) {
        for (int index = 0; index < signature->output_count; index++) {
            pdrt_report_tensor(signature->outputs[index].name, &job->outputs[index]);
        }
    } else if (!pdrt_npz_write(command->output, signature->output_count, signature->outputs,
                               job->outputs, error)) {
        return false;
    }
    if (command->profile) {
        report_profile(job);
    }
    if (command->repeat > 0) {
        pdrt_report_times(job->nanoseconds, job->runs, command->threads);
    }
    return true;
}

static bool perform(invocation *job, pdrt_error *error) {
    const bool is_done = prepare(job, error) && run_all(job, error) && deliver(job, error);
    for (int index = 0; job->inputs && index < job->signature->input_count; index++) {
        pdrt_tensor_free(&job->inputs[index]);
    }
    free(job->inputs);
    free(job->outputs);
    free(job->nanoseconds);
    free(job->steps);
    pdrt_context_destroy(job->context);
    pdrt_model_close(job->model);
    return is_done;
}

static bool finish_printing(pdrt_error *error) {
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           PDRT_FAILURE(error, "cannot write to standard output: %s", strerror(errno));
}

int main(int count, char **words) {
    const char *program = count > 0 ? words[0] : "model";
    invocation job = {.signature = pdrt_get_signature()};
    pdrt_error error = {0};
    if (!pdrt_command_line_parse(count - 1, words + 1, &job.command, &error)) {
        fprintf(stderr, "error: %s\nSee %s --help.\n", error.message, program);
        return EXIT_BAD_USAGE;
    }
    /* A limit on file size then fails the write, which removes what it had written. */
    signal(SIGXFSZ, SIG_IGN);
    if (job.command.help) {
        pdrt_command_line_help(program);
    }
    if ((job.command.help || perform(&job, &error)) && finish_printing(&error)) {
        return EXIT_DONE;
    }
    fprintf(stderr, "error: %s\n", error.message);
    return EXIT_BAD_DATA;
}

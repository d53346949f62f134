/* The program that `pdcc build --train` makes: a step for each file, a log, and the variables.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "runtime/core/host.h"
#include "runtime/core/message.h"
#include "runtime/driver/failure.h"
#include "runtime/driver/feeds.h"
#include "runtime/driver/launch.h"
#include "runtime/driver/npz.h"
#include "runtime/driver/npz_writer.h"
#include "runtime/driver/report.h"
#include "runtime/train/train.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PATH_BYTES = 4096 };

typedef struct trainer {
    const pdrt_command_line *command;
    const pdrt_signature *signature;
    pdrt_context *context;
    struct dirent **batches;
    int batch_count;
    FILE *log;
    pdrt_tensor *inputs; /* of the latest step */
    pdrt_tensor *outputs;
    int64_t *nanoseconds; /* of each step that was applied, under --repeat */
    int applied;
    int skipped;
} trainer;

static int is_batch(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, ".npz") == 0;
}

static bool fail_on_log(const trainer *job, pdrt_error *error) {
    const char *path = job->command->log;
    return PDRT_FAILURE(error, "cannot write %s: %s", path ? path : "to standard output",
                        strerror(errno));
}

static bool prepare(trainer *job, pdrt_error *error) {
    const pdrt_command_line *command = job->command;
    job->batch_count = scandir(command->batches, &job->batches, is_batch, alphasort);
    if (job->batch_count <= 0) {
        return PDRT_FAILURE(error, "no batches in %s: %s", command->batches,
                            job->batch_count < 0 ? strerror(errno) : "expected .npz files");
    }
    if (command->repeat > INT_MAX / job->batch_count) {
        return PDRT_FAILURE(error, "--repeat %d makes too many steps", command->repeat);
    }
    job->log = command->log ? fopen(command->log, "w") : command->repeat > 0 ? NULL : stdout;
    if (command->log && !job->log) {
        return fail_on_log(job, error);
    }
    pdrt_set_progress(job->context, (pdrt_progress){.seed = (uint64_t)command->seed});
    job->inputs = pdrt_allocate_zeroed(job->signature->input_count, sizeof *job->inputs, error);
    job->outputs = pdrt_allocate_zeroed(job->signature->output_count, sizeof *job->outputs, error);
    job->nanoseconds = pdrt_allocate_zeroed((int64_t)command->repeat * job->batch_count,
                                            sizeof *job->nanoseconds, error);
    return job->inputs && job->outputs && job->nanoseconds;
}

static void free_inputs(const trainer *job) {
    for (int index = 0; job->inputs && index < job->signature->input_count; index++) {
        pdrt_tensor_free(&job->inputs[index]);
    }
}

static bool log_step(const trainer *job, int64_t step, pdrt_error *error) {
    if (!job->log) {
        return true;
    }
    pdrt_report_step(job->log, step, job->signature, job->outputs);
    return (fflush(job->log) == 0 && !ferror(job->log)) || fail_on_log(job, error);
}

static bool take_step(trainer *job, const char *batch, pdrt_error *error) {
    char path[MOST_PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s", job->command->batches, batch);
    free_inputs(job);
    if (!pdrt_feeds_load(job->signature, 1, (char *[]){path}, job->inputs, error)) {
        return false;
    }
    const pdrt_progress progress = pdrt_get_progress(job->context);
    const int64_t start = pdrt_host_nanoseconds();
    const pdrt_status status = pdrt_train_tensors(job->context, job->inputs, job->outputs, error);
    if (status == PDRT_OK) {
        if (job->command->repeat > 0) {
            job->nanoseconds[job->applied] = pdrt_host_nanoseconds() - start;
        }
        job->applied++;
        return log_step(job, progress.step, error);
    }
    if (status != PDRT_NOT_FINITE) {
        pdrt_failure_prepend(error, "step %" PRId64 ": ", progress.step);
    }
    pdrt_explain_in_files(path, error);
    if (status != PDRT_NOT_FINITE || !job->command->skip_non_finite) {
        return false;
    }
    fprintf(stderr, "warning: %s\n", error->message);
    job->skipped++;
    pdrt_set_progress(job->context, (pdrt_progress){progress.seed, progress.step + 1});
    return true;
}

static bool take_steps(trainer *job, pdrt_error *error) {
    const int passes = job->command->repeat > 0 ? job->command->repeat : 1;
    for (int step = 0; step < passes * job->batch_count; step++) {
        if (!take_step(job, job->batches[step % job->batch_count]->d_name, error)) {
            return false;
        }
    }
    return true;
}

/* After a failed step, keeps the work so far, and a batch that was not finite beside it. */
static void salvage(const trainer *job, pdrt_error *error) {
    const char *directory = job->command->save;
    const bool has_culprit = error->status == PDRT_NOT_FINITE;
    if (!directory || (job->applied == 0 && !has_culprit)) {
        return;
    }
    char path[MOST_PATH_BYTES];
    snprintf(path, sizeof path, "%s/non_finite_batch.npz", directory);
    pdrt_error later = {0};
    if (pdrt_save_variables(job->context, directory, &later) != PDRT_OK ||
        (has_culprit && !pdrt_npz_write(path, job->signature->input_count, job->signature->inputs,
                                        job->inputs, &later))) {
        fprintf(stderr, "error: %s\n", later.message);
        return;
    }
    pdrt_error_add(error, "; the state before it is in ", NULL);
    pdrt_error_add_name(error, directory);
    pdrt_error_add(error, has_culprit ? ", with the batch as non_finite_batch.npz" : "", NULL);
}

static bool finish(const trainer *job, pdrt_error *error) {
    const pdrt_command_line *command = job->command;
    if (command->skip_non_finite) {
        fprintf(stderr, "skipped %d of %d steps\n", job->skipped, job->skipped + job->applied);
    }
    if (command->save && pdrt_save_variables(job->context, command->save, error) != PDRT_OK) {
        return false;
    }
    if (command->profile) {
        int count = 0;
        const pdrt_step_profile *steps = pdrt_context_profile(job->context, &count);
        pdrt_report_profile(steps, count, job->applied + job->skipped);
    }
    if (command->repeat > 0 && job->applied > 0) {
        pdrt_report_times(job->nanoseconds, job->applied, command->threads);
    }
    return true;
}

static bool train(const pdrt_command_line *command, pdrt_context *context, pdrt_error *error) {
    trainer job = {.command = command, .signature = pdrt_get_signature(), .context = context};
    bool is_done = prepare(&job, error);
    if (is_done && !take_steps(&job, error)) {
        salvage(&job, error);
        is_done = false;
    }
    is_done = is_done && finish(&job, error);
    if (command->log && job.log && fclose(job.log) != 0 && is_done) {
        is_done = fail_on_log(&job, error);
    }
    free_inputs(&job);
    for (int index = 0; index < job.batch_count; index++) {
        free(job.batches[index]);
    }
    free((void *)job.batches);
    free(job.inputs);
    free(job.outputs);
    free(job.nanoseconds);
    return is_done;
}

int main(int count, char **words) {
    return pdrt_launch(count, words, train);
}

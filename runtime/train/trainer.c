/* The program that `pdcc build --train` makes: a step for each file, a log, checkpoints and the
 * variables. Under mpirun, rank 0 does all the writing and the printing.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#endif
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "runtime/core/message.h"
#include "runtime/driver/failure.h"
#include "runtime/driver/launch.h"
#include "runtime/driver/npz_writer.h"
#include "runtime/driver/report.h"
#include "runtime/train/batches.h"
#include "runtime/train/group.h"
#include "runtime/train/train.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_INTERVAL = 1000, MOST_NOTE_BYTES = 1024 };

/* What a checkpoint holds for this program: the size of the log, and the name of the last batch.
 * The number of the step is the position in the data. */
#define NOTE_START "batches 1 log "
#define NOTE_MIDDLE " after "

typedef struct trainer {
    const pdrt_command_line *command;
    const pdrt_signature *signature;
    pdrt_context *context;
    bool leads;
    pdrt_batches batches;
    int pass_steps;
    int steps;
    FILE *log;
    pdrt_tensor *outputs;
    int64_t *nanoseconds; /* of each step that was applied, under --repeat */
    int applied;
    int skipped;
    bool has_step_failed;
} trainer;

/* Whether every rank is done. If not, they all get the first one's error. */
static bool agree(const trainer *job, bool is_done, pdrt_error *error) {
    return pdrt_ranks_agree(job->context, is_done ? PDRT_OK : error->status, error) == PDRT_OK &&
           is_done;
}

static int64_t next_step(const trainer *job) {
    return pdrt_get_progress(job->context).step;
}

static const char *last_batch(const trainer *job) {
    const int64_t step = next_step(job);
    return step > 0 ? pdrt_batches_name(&job->batches, (int)((step - 1) % job->pass_steps)) : "";
}

static bool fail_on_log(const trainer *job, pdrt_error *error) {
    const char *path = job->command->log;
    return PDRT_FAILURE(error, "cannot write %s: %s", path ? path : "to standard output",
                        strerror(errno));
}

/* A pass lasts as long as any rank has files. */
static bool count_steps(trainer *job, pdrt_error *error) {
    const pdrt_command_line *command = job->command;
    const int ranks = pdrt_rank_count(job->context);
    int *counts = pdrt_allocate_zeroed(ranks, sizeof *counts, error);
    const bool is_counted = agree(job, counts != NULL, error) &&
                            pdrt_ranks_gather(job->context, &job->batches.count, sizeof *counts,
                                              counts, error) == PDRT_OK;
    bool are_equal = true;
    for (int rank = 0; is_counted && rank < ranks; rank++) {
        job->pass_steps = counts[rank] > job->pass_steps ? counts[rank] : job->pass_steps;
        are_equal &= counts[rank] == counts[0];
    }
    free(counts);
    if (!is_counted) {
        return false;
    }
    if (job->pass_steps == 0) {
        return PDRT_FAILURE(error, "no batches in %s: expected .npz files", command->batches);
    }
    if (!are_equal && !job->batches.is_own) {
        return PDRT_FAILURE(error, "the ranks see different files in %s", command->batches);
    }
    if (command->repeat > INT_MAX / job->pass_steps) {
        return PDRT_FAILURE(error, "--repeat %d makes too many steps", command->repeat);
    }
    job->steps = job->pass_steps * (command->repeat > 0 ? command->repeat : 1);
    return true;
}

static bool read_note(const trainer *job, const char *note, int64_t *log_bytes, pdrt_error *error) {
    const char *directory = job->command->checkpoint;
    char *rest = NULL;
    if (strncmp(note, NOTE_START, strlen(NOTE_START)) == 0) {
        *log_bytes = strtoll(note + strlen(NOTE_START), &rest, 10);
    }
    if (!rest || *log_bytes < 0 || strncmp(rest, NOTE_MIDDLE, strlen(NOTE_MIDDLE)) != 0) {
        return PDRT_FAILURE(error,
                            "%s is a checkpoint of another kind of run; start from its weights "
                            "with --init",
                            directory);
    }
    rest += strlen(NOTE_MIDDLE);
    if (next_step(job) > job->steps || strcmp(rest, last_batch(job)) != 0) {
        return PDRT_FAILURE(error,
                            "%s is from %" PRId64 " steps that ended with '%s', which does not fit "
                            "these batches; start from its weights with --init",
                            directory, next_step(job), rest);
    }
    fprintf(stderr, "resuming from %s at step %" PRId64 "\n", directory, next_step(job));
    return true;
}

/* `log_bytes` is how much of the log the steps so far have written. */
static bool restore(const trainer *job, int64_t *log_bytes, pdrt_error *error) {
    const pdrt_command_line *command = job->command;
    pdrt_set_progress(job->context, (pdrt_progress){.seed = (uint64_t)command->seed});
    if (!pdrt_checkpoint_exists(command->checkpoint)) {
        return !command->init || pdrt_load_weights(job->context, command->init, error) == PDRT_OK;
    }
    char note[MOST_NOTE_BYTES] = "";
    size_t size = sizeof note - 1;
    return pdrt_checkpoint_load(job->context, command->checkpoint, note, &size, error) == PDRT_OK &&
           agree(job, !job->leads || read_note(job, note, log_bytes, error), error);
}

/* The size of the log, or 0 if it is no plain file. */
static int64_t measure_log(const trainer *job) {
    struct stat facts;
    return job->command->log && fstat(fileno(job->log), &facts) == 0 && S_ISREG(facts.st_mode)
               ? facts.st_size
               : 0;
}

/* It drops the lines of steps that will be taken again. */
static bool open_log(trainer *job, int64_t kept_bytes, pdrt_error *error) {
    const pdrt_command_line *command = job->command;
    if (!command->log) {
        job->log = command->repeat > 0 ? NULL : stdout;
        return true;
    }
    job->log = fopen(command->log, kept_bytes > 0 ? "a" : "w");
    return (job->log &&
            (measure_log(job) <= kept_bytes || ftruncate(fileno(job->log), kept_bytes) == 0)) ||
           fail_on_log(job, error);
}

static bool allocate(trainer *job, pdrt_error *error) {
    job->outputs = pdrt_allocate_zeroed(job->signature->output_count, sizeof *job->outputs, error);
    job->nanoseconds = pdrt_allocate_zeroed(job->command->repeat > 0 ? job->steps : 0,
                                            sizeof *job->nanoseconds, error);
    return job->outputs && job->nanoseconds;
}

static bool prepare(trainer *job, pdrt_error *error) {
    int64_t log_bytes = 0;
    const bool is_open =
        pdrt_batches_open(&job->batches, job->command->batches, pdrt_rank(job->context),
                          pdrt_rank_count(job->context), error);
    return agree(job, is_open, error) && count_steps(job, error) &&
           restore(job, &log_bytes, error) &&
           agree(job, allocate(job, error) && (!job->leads || open_log(job, log_bytes, error)),
                 error);
}

static bool log_step(const trainer *job, int64_t step, pdrt_error *error) {
    if (!job->log) {
        return true;
    }
    pdrt_report_step(job->log, step, job->signature, job->outputs);
    return (fflush(job->log) == 0 && !ferror(job->log)) || fail_on_log(job, error);
}

static bool take_step(trainer *job, pdrt_error *error) {
    const pdrt_progress progress = pdrt_get_progress(job->context);
    pdrt_batches *batches = &job->batches;
    if (!agree(job, pdrt_batches_read(batches, (int)(progress.step % job->pass_steps), error),
               error)) {
        return false;
    }
    const int64_t start = pdrt_host_nanoseconds();
    const pdrt_status status =
        pdrt_train_tensors(job->context, batches->shard, job->outputs, error);
    if (status == PDRT_OK) {
        if (job->command->repeat > 0) {
            job->nanoseconds[job->applied] = pdrt_host_nanoseconds() - start;
        }
        job->applied++;
        return agree(job, log_step(job, progress.step, error), error);
    }
    if (status != PDRT_NOT_FINITE) {
        pdrt_failure_prepend(error, "step %" PRId64 ": ", progress.step);
    }
    pdrt_explain_in_files(batches->is_own && batches->rank_count > 1 ? NULL : batches->path, error);
    if (status != PDRT_NOT_FINITE || !job->command->skip_non_finite) {
        job->has_step_failed = true;
        return false;
    }
    if (job->leads) {
        fprintf(stderr, "warning: %s\n", error->message);
    }
    job->skipped++;
    pdrt_set_progress(job->context, (pdrt_progress){progress.seed, progress.step + 1});
    return true;
}

/* The log reaches the disk first, so it is never behind the checkpoint. */
static bool write_checkpoint(const trainer *job, pdrt_error *error) {
    const int64_t log_bytes = job->leads ? measure_log(job) : 0;
    char note[MOST_NOTE_BYTES];
    snprintf(note, sizeof note, NOTE_START "%" PRId64 NOTE_MIDDLE "%.900s", log_bytes,
             last_batch(job));
    return agree(job, log_bytes == 0 || fsync(fileno(job->log)) == 0 || fail_on_log(job, error),
                 error) &&
           pdrt_checkpoint_save(job->context, job->command->checkpoint, note, strlen(note),
                                error) == PDRT_OK;
}

static bool take_steps(trainer *job, pdrt_error *error) {
    const pdrt_command_line *command = job->command;
    const int interval = command->interval > 0 ? command->interval : DEFAULT_INTERVAL;
    while (next_step(job) < job->steps) {
        if (!take_step(job, error)) {
            return false;
        }
        const bool is_due = next_step(job) % interval == 0 || next_step(job) == job->steps;
        if (command->checkpoint && is_due && !write_checkpoint(job, error)) {
            return false;
        }
    }
    return true;
}

/* Ranks that have files of their own each write theirs. */
static bool save_culprit(const trainer *job, pdrt_error *error) {
    const pdrt_batches *batches = &job->batches;
    const bool is_one_of_many = batches->is_own && batches->rank_count > 1;
    if (is_one_of_many ? next_step(job) % job->pass_steps >= batches->count : !job->leads) {
        return true;
    }
    char path[PDRT_PATH_BYTES];
    char suffix[16] = "";
    if (is_one_of_many) {
        snprintf(suffix, sizeof suffix, ".%d", batches->rank);
    }
    snprintf(path, sizeof path, "%s/non_finite_batch%s.npz", job->command->save, suffix);
    return pdrt_npz_write(path, job->signature->input_count, job->signature->inputs, batches->whole,
                          error);
}

static bool save(const trainer *job, pdrt_error *error) {
    return agree(
        job, !job->leads || pdrt_save_variables(job->context, job->command->save, error) == PDRT_OK,
        error);
}

/* After a failure, keeps the work so far, and a batch that was not finite beside it. */
static void salvage(const trainer *job, pdrt_error *error) {
    const char *directory = job->command->save;
    const bool is_not_finite = error->status == PDRT_NOT_FINITE;
    const bool has_culprit = is_not_finite && job->has_step_failed;
    if (!directory || (!has_culprit && (job->applied == 0 || is_not_finite))) {
        return;
    }
    pdrt_error later = {0};
    if (!save(job, &later) || (has_culprit && !agree(job, save_culprit(job, &later), &later))) {
        if (job->leads) {
            fprintf(stderr, "error: %s\n", later.message);
        }
        return;
    }
    pdrt_error_add(error, "; the state before it is in ", NULL);
    pdrt_error_add_name(error, directory);
    pdrt_error_add(error, has_culprit ? ", with the batch as non_finite_batch.npz" : "", NULL);
}

static void report(const trainer *job) {
    const pdrt_command_line *command = job->command;
    if (command->skip_non_finite) {
        fprintf(stderr, "skipped %d of %d steps\n", job->skipped, job->skipped + job->applied);
    }
    if (command->profile && job->applied + job->skipped > 0) {
        int count = 0;
        const pdrt_step_profile *steps = pdrt_context_profile(job->context, &count);
        pdrt_report_profile(steps, count, job->applied + job->skipped);
    }
    if (command->repeat > 0 && job->applied > 0) {
        pdrt_report_times(job->nanoseconds, job->applied, command->threads);
    }
}

/* A failure is known to all ranks, or is rank 0's at the very end. */
static bool train(const pdrt_command_line *command, pdrt_context *context, pdrt_error *error) {
    trainer job = {.command = command,
                   .signature = pdrt_get_signature(),
                   .context = context,
                   .leads = pdrt_rank(context) == 0};
    bool is_done = prepare(&job, error);
    if (is_done && !take_steps(&job, error)) {
        salvage(&job, error);
        is_done = false;
    }
    is_done = is_done && (!command->save || save(&job, error));
    if (is_done && job.leads) {
        report(&job);
    }
    if (command->log && job.log && fclose(job.log) != 0 && is_done) {
        is_done = fail_on_log(&job, error);
    }
    pdrt_batches_close(&job.batches);
    free(job.outputs);
    free(job.nanoseconds);
    return is_done;
}

static bool train_in_job(const pdrt_command_line *command, pdrt_context *context,
                         pdrt_error *error) {
    pdrt_collective collective;
    if (pdrt_launcher_join(&collective, error) != PDRT_OK ||
        pdrt_set_collective(context, &collective, error) != PDRT_OK) {
        return false;
    }
    const bool is_done = train(command, context, error);
    /* Rank 0 alone reports a failure that it knows of, and mpirun passes its status on. */
    const bool leaves_it_to_leader = collective.rank > 0 && !pdrt_group_of(context)->is_lost;
    pdrt_launcher_leave(&collective);
    return is_done || leaves_it_to_leader;
}

int main(int count, char **words) {
    return pdrt_launch(count, words, train_in_job);
}

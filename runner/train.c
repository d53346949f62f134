/* A runner of the class `train`: its epochs, its three kinds of saves, and resuming. */
#include <inttypes.h>

#include "runner/bookmark.h"
#include "runner/job.h"
#include "runner/scope.h"
#include "runner/sweep.h"
#include "runtime/train/folder.h"
#include "runtime/train/tensor_file.h"

typedef struct Save {
    const Training *training;
    Bookmark bookmark;
} Save;

static void record(Context *context, const Save *save, const char *event, const char *kind,
                   const char *folder) {
    const Training *training = save->training;
    Text line = {.context = context};
    event_start(&line, event, training->runner->name,
                training->runner->phases.items[save->bookmark.phase].name);
    text_printf(&line, ", \"epoch\": %" PRId64 ", \"batches\": %" PRId64, save->bookmark.epoch,
                save->bookmark.batches);
    event_add_text(&line, "kind", kind);
    event_add_text(&line, "path", folder);
    event_finish(&line, &training->job->journal);
}

static void write_step(Context *context, void *argument) {
    Save *save = argument;
    const Training *training = save->training;
    const Network *network = &training->networks[save->bookmark.phase];
    const int64_t epoch = save->bookmark.epoch;
    const int64_t batch = save->bookmark.batches - 1;
    const char *name = string_printf(context, "epoch_%" PRId64 "_batch_%" PRId64, epoch, batch);
    const char *folder = path_join(context, training->runner->steps.path, name);
    save->bookmark.summary = training->job->journal.is_silent
                                 ? ""
                                 : summaries_text(context, network->engine, network->summaries);
    bookmark_save(context, training, &save->bookmark, folder);
    journal_log(&training->job->journal,
                "\tsave epoch_id:%" PRId64 ", batch_id:%" PRId64 " model into: \"%s\"", epoch,
                batch, folder);
    record(context, save, "save", "step", folder);
}

static void save_step(Context *context, const Sweep *sweep) {
    const Training *training = sweep->owner;
    Save save = {training,
                 {sweep->epoch, sweep->network - training->networks, sweep->batches,
                  .cursor = sweep->cursor}};
    scope_run(context, write_step, &save);
}

/* NULL if this epoch is not to be saved. */
static const char *epoch_folder(Context *context, const Save *save, Saving saving) {
    const int64_t epochs = save->bookmark.epoch + 1;
    const bool is_due = epochs == save->training->runner->epochs ||
                        (saving.interval > 0 && epochs % saving.interval == 0);
    return saving.path && is_due
               ? path_join(context, saving.path, string_printf(context, "%" PRId64, epochs - 1))
               : NULL;
}

static void report_epoch(Context *context, const Save *save, const char *kind, const char *folder) {
    journal_log(&save->training->job->journal, "\tsave epoch_id:%" PRId64 " model into: \"%s\"",
                save->bookmark.epoch, folder);
    record(context, save, "save", kind, folder);
}

static void write_checkpoint(Context *context, void *argument) {
    const Save *save = argument;
    const char *folder = epoch_folder(context, save, save->training->runner->checkpoints);
    if (folder) {
        bookmark_save(context, save->training, &save->bookmark, folder);
        report_epoch(context, save, "checkpoint", folder);
    }
}

typedef struct InferenceFiles {
    Context *context;
    const Network *network;
    const char *directory;
} InferenceFiles;

static void write_inference_files(void *argument) {
    const InferenceFiles *files = argument;
    Context *context = files->context;
    const Network *network = files->network;
    file_write(context, path_join(context, files->directory, "__model__"),
               network->inference_program.data, network->inference_program.size);
    EACH(i, network->inference_variables) {
        const char *name = network->inference_variables.items[i];
        const Engine *engine = network->engine;
        pdrt_tensor tensor = {0};
        pdrt_error error = {0};
        engine_check(context, engine->get_variable(engine->context, name, &tensor, &error), &error);
        engine_check(context, pdrt_tensor_file_write(files->directory, name, &tensor, NULL, &error),
                     &error);
    }
}

/* A failure must return through the runtime, which then removes the draft. */
static pdrt_status fill_inference_folder(void *state, const char *directory, pdrt_error *error) {
    InferenceFiles *files = state;
    files->directory = directory;
    if (context_try(files->context, write_inference_files, files)) {
        return PDRT_OK;
    }
    snprintf(error->message, sizeof error->message, "%s", context_message(files->context));
    return error->status = PDRT_SYSTEM_ERROR;
}

static void write_inference_model(Context *context, void *argument) {
    const Save *save = argument;
    const char *folder = epoch_folder(context, save, save->training->runner->inference);
    if (!folder) {
        return;
    }
    InferenceFiles files = {context, &save->training->networks[save->bookmark.phase], NULL};
    const Engine *engine = files.network->engine;
    pdrt_error error = {0};
    const pdrt_status status =
        save->training->job->ranks.rank == 0
            ? pdrt_folder_write(folder, fill_inference_folder, &files, &error)
            : PDRT_OK;
    engine_check(context, engine->ranks_agree(engine->context, status, &error), &error);
    report_epoch(context, save, "inference", folder);
}

static Bookmark find_start(Context *context, const Training *training) {
    const Journal *journal = &training->job->journal;
    const char *folder = bookmark_find_latest(context, training->runner);
    if (folder && !training->job->resumes) {
        journal_warn(journal, "training starts afresh; to go on from '%s', add --resume", folder);
    }
    if (!training->job->resumes) {
        return (Bookmark){0};
    }
    if (!folder) {
        journal_warn(journal, "the runner '%s' has no checkpoint to resume from, and starts afresh",
                     training->runner->name);
        return (Bookmark){0};
    }
    const Save save = {training, bookmark_load(context, training, folder)};
    journal_log(journal, "\tresume from: \"%s\"", folder);
    record(context, &save, "resume", save.bookmark.ends_pass ? "checkpoint" : "step", folder);
    return save.bookmark;
}

/* It guesses that a byte of data takes as long in every phase. */
static double count_later_passes(const Training *training, const Bookmark *at) {
    double bytes = 0;
    EACH(i, training->runner->phases) {
        const int64_t passes = training->runner->epochs - at->epoch - (i <= at->phase);
        bytes += (double)passes * (double)training->networks[i].data.bytes;
    }
    return bytes / ((double)training->networks[at->phase].data.bytes + 1);
}

/* The inference model comes after the checkpoint, so a job that resumes there writes it again. */
static void finish_pass(Context *context, Training *training, Bookmark at) {
    Save save = {training, at};
    if (!at.ends_pass) {
        Sweep sweep = {.job = training->job,
                       .runner = training->runner,
                       .network = &training->networks[at.phase],
                       .epoch = at.epoch,
                       .batches = at.batches,
                       .cursor = at.cursor,
                       .resumed_summary = at.summary,
                       .later_passes = count_later_passes(training, &at),
                       .save_step = save_step,
                       .owner = training};
        sweep_run(context, &sweep);
        save.bookmark = (Bookmark){at.epoch, at.phase, sweep.batches, true, .summary = ""};
        scope_run(context, write_checkpoint, &save);
    }
    scope_run(context, write_inference_model, &save);
}

void job_train(Context *context, Job *job, const Runner *runner, Network *networks,
               const char *start) {
    Training training = {job, runner, networks, start};
    EACH(i, runner->phases) {
        const Engine *engine = networks[i].engine;
        pdrt_error error = {0};
        engine_check(context, engine->set_collective(engine->context, &job->ranks, &error), &error);
    }
    for (Bookmark at = find_start(context, &training); at.epoch < runner->epochs;) {
        finish_pass(context, &training, at);
        const bool is_last = at.phase + 1 >= runner->phases.count;
        at = (Bookmark){.epoch = at.epoch + is_last, .phase = is_last ? 0 : at.phase + 1};
    }
}

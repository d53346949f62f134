/* The loop over batches. Nothing in it allocates once its buffers have grown. */
#include "runner/sweep.h"

#include <inttypes.h>

#include "runner/batches.h"
#include "runner/dump.h"
#include "runner/feeder.h"
#include "runner/scope.h"
#include "runner/tensor_text.h"

typedef struct Sweeper {
    Context *context;
    Sweep *sweep;
    const Journal *journal;
    Engine *engine;
    Feeder feeder;
    Dump *dump;
    Text line;
    double start;
    double last_printed;
    double last_shown;
    double first_fraction;
    int64_t rows;
} Sweeper;

static bool is_refused(Sweeper *sweeper, const Batch *batch, int64_t row, pdrt_error *error) {
    const Engine *engine = sweeper->engine;
    const pdrt_tensor *inputs = feeder_inputs(&sweeper->feeder, &batch->rows, row, 1);
    return engine->step(engine->context, inputs, engine->outputs, error) == PDRT_BAD_INPUT;
}

/* Tries the rows one by one. That changes the variables, but the job is about to end. A model that
 * refuses every row may just need a batch of another size. */
static void blame_row(Sweeper *sweeper, const Batch *batch) {
    pdrt_error errors[2] = {0};
    int64_t culprit = -1;
    bool takes_one =
        batch->size == sweeper->sweep->network->phase->dataset.batch_size && batch->size == 1;
    for (int64_t row = 0; row < batch->rows.count && (culprit < 0 || !takes_one); row++) {
        const bool is_bad = is_refused(sweeper, batch, row, &errors[culprit >= 0]);
        culprit = is_bad && culprit < 0 ? row : culprit;
        takes_one |= !is_bad;
    }
    if (culprit >= 0 && takes_one) {
        const Origin origin = batch->origins.items[culprit];
        context_fail(sweeper->context, "%s:%" PRId64 ": %s", origin.path, origin.line,
                     errors[0].message);
    }
}

static _Noreturn void fail_on_batch(Sweeper *sweeper, const Batch *batch, const pdrt_error *error) {
    const Sweep *sweep = sweeper->sweep;
    const bool is_bad_input = error->status == PDRT_BAD_INPUT;
    if (is_bad_input && (!sweep->runner->trains || sweep->job->ranks.count == 1)) {
        blame_row(sweeper, batch);
    }
    const bool is_short = batch->size < sweep->network->phase->dataset.batch_size;
    const char *epoch = sweep->runner->trains
                            ? string_printf(sweeper->context, " of epoch %" PRId64, sweep->epoch)
                            : "";
    context_fail(sweeper->context, "batch %" PRId64 "%s, which starts at %s:%" PRId64 ": %s%s",
                 sweep->batches, epoch, batch->first.path, batch->first.line, error->message,
                 is_bad_input && is_short
                     ? "; if the model needs whole batches, give the dataset 'drop_last: true'"
                     : "");
}

static pdrt_tensor metric_value(const Sweeper *sweeper, int index) {
    const Metric *metric = &sweeper->sweep->network->metrics.items[index];
    return engine_result(sweeper->context, sweeper->engine, metric->variable);
}

static void print_batch(Sweeper *sweeper) {
    const Sweep *sweep = sweeper->sweep;
    Text *line = &sweeper->line;
    line->length = 0;
    if (sweep->runner->trains) {
        text_printf(line, "[Train],  epoch: %" PRId64 ",  ", sweep->epoch);
    } else {
        text_append(line, "[Infer] ");
    }
    const double seconds = seconds_since(sweeper->last_printed);
    sweeper->last_printed += seconds;
    text_printf(line, "batch: %" PRId64 ", time_each_interval: %.2fs", sweep->batches, seconds);
    EACH(i, sweep->network->metrics) {
        const pdrt_tensor value = metric_value(sweeper, i);
        text_printf(line, ", %s: ", sweep->network->metrics.items[i].name);
        text_append_numpy(line, &value);
    }
    journal_log(sweeper->journal, "\t%s", text_string(line));
    sweeper->last_shown = 0;
}

/* A metric of one element is a plain number. */
static void record(Sweeper *sweeper, const char *event, const char *counted, int64_t rows) {
    const Sweep *sweep = sweeper->sweep;
    Text *line = &sweeper->line;
    event_start(line, event, sweep->runner->name, sweep->network->phase->name);
    if (sweep->runner->trains) {
        text_printf(line, ", \"epoch\": %" PRId64, sweep->epoch);
    } else {
        event_add_text(line, "checkpoint", sweep->evaluated);
    }
    text_printf(line, ", \"%s\": %" PRId64 ", \"rows\": %" PRId64 ", \"seconds\": %.6f", counted,
                sweep->batches, rows, seconds_since(sweeper->start));
    text_append(line, ", \"metrics\": {");
    for (int i = 0; rows > 0 && i < sweep->network->metrics.count; i++) {
        pdrt_tensor value = metric_value(sweeper, i);
        value.rank = tensor_count(&value) == 1 ? 0 : value.rank;
        text_append(line, i > 0 ? ", " : "");
        text_append_json(line, sweep->network->metrics.items[i].name);
        text_append(line, ": ");
        text_append_nested(line, &value);
    }
    text_append(line, "}");
    event_finish(line, sweeper->journal);
}

static void show_status(Sweeper *sweeper, const Batch *batch) {
    const Sweep *sweep = sweeper->sweep;
    const double seconds = seconds_since(sweeper->start);
    const double done = batch->fraction - sweeper->first_fraction;
    if (seconds_since(sweeper->last_shown) < 0.2 || done <= 0) {
        return;
    }
    sweeper->last_shown = seconds_since(0);
    const double left = (1 - batch->fraction + sweep->later_passes) * seconds / done;
    const int64_t whole = left < INT32_MAX ? (int64_t)left : INT32_MAX;
    Text *line = &sweeper->line;
    line->length = 0;
    if (sweep->runner->trains) {
        text_printf(line, "epoch %" PRId64, sweep->epoch);
    } else {
        text_printf(line, "evaluating %s", sweep->evaluated);
    }
    sweeper->journal->show_status("%s: %d%%, %.0f rows/s, %" PRId64 ":%02d:%02d left",
                                  text_string(line), (int)(100 * batch->fraction),
                                  (double)sweeper->rows / seconds, whole / 3600,
                                  (int)(whole / 60 % 60), (int)(whole % 60));
}

static void report_batch(Sweeper *sweeper, const Batch *batch) {
    const Sweep *sweep = sweeper->sweep;
    if (sweep->batches > 0 && sweep->batches % sweep->runner->print_interval == 0) {
        print_batch(sweeper);
    }
    if (sweeper->journal->events) {
        record(sweeper, "batch", "batch", batch->size);
    }
    if (sweeper->dump) {
        dump_add(sweeper->dump, sweep->network);
    }
    show_status(sweeper, batch);
}

static void take_step(Sweeper *sweeper, const Batch *batch) {
    Sweep *sweep = sweeper->sweep;
    const Engine *engine = sweeper->engine;
    const pdrt_tensor *inputs = feeder_inputs(&sweeper->feeder, &batch->rows, 0, batch->rows.count);
    pdrt_error error;
    if (engine->step(engine->context, inputs, engine->outputs, &error) != PDRT_OK) {
        fail_on_batch(sweeper, batch, &error);
    }
    sweeper->first_fraction = sweeper->rows == 0 ? batch->fraction : sweeper->first_fraction;
    sweeper->rows += batch->size;
    if (!sweeper->journal->is_silent) {
        report_batch(sweeper, batch);
    }
    const Saving saving = sweep->runner->steps;
    const bool is_saved = saving.path && sweep->batches % saving.interval == 0;
    sweep->batches++;
    sweep->cursor = batch->next;
    if (is_saved) {
        sweep->save_step(sweeper->context, sweep);
    }
}

static Batches *open_batches(const Sweeper *sweeper) {
    const Sweep *sweep = sweeper->sweep;
    Network *network = sweep->network;
    const Dataset *dataset = &network->phase->dataset;
    const bool trains = sweep->runner->trains;
    const bool warns =
        !network->has_checked_slots && sweep->batches == 0 && !sweeper->journal->is_silent;
    network->has_checked_slots |= warns;
    const BatchOptions options = {
        .dataset = dataset,
        .slots = sweeper->feeder.slots,
        .data = &network->data,
        .order = {network->phase->shuffles_files, dataset->shuffle_bytes,
                  (uint64_t)sweep->job->seed, sweep->epoch},
        .start = sweep->cursor,
        .rank = trains ? sweep->job->ranks.rank : 0,
        .rank_count = trains ? sweep->job->ranks.count : 1,
        .warns = warns,
    };
    return batches_open(sweeper->context, options);
}

static void report_end(Sweeper *sweeper) {
    Context *context = sweeper->context;
    const Sweep *sweep = sweeper->sweep;
    const Network *network = sweep->network;
    if (sweeper->dump) {
        journal_log(sweeper->journal, "Dump runner result in %s", dump_finish(sweeper->dump));
    }
    const char *summary = sweeper->rows > 0
                              ? summaries_text(context, sweeper->engine, network->summaries)
                              : sweep->resumed_summary;
    const char *subject = sweep->runner->trains
                              ? string_printf(context, "epoch %" PRId64, sweep->epoch)
                              : string_printf(context, "Infer %s of epoch %s", network->phase->name,
                                              sweep->evaluated);
    journal_print(sweeper->journal, "%s done, use time: %.9f%s", subject,
                  seconds_since(sweeper->start), summary);
    record(sweeper, "done", "batches", sweeper->rows);
}

static void run(Context *context, void *argument) {
    Sweep *sweep = argument;
    const Runner *runner = sweep->runner;
    Sweeper sweeper = {.context = context,
                       .sweep = sweep,
                       .journal = &sweep->job->journal,
                       .engine = sweep->network->engine,
                       .feeder = feeder_create(context, sweep->network),
                       .line = {.context = context}};
    sweeper.start = sweeper.last_printed = seconds_since(0);
    if (runner->dump_path && !sweeper.journal->is_silent) {
        sweeper.dump =
            dump_start(context, runner->trains ? string_printf(context, "%s_epoch_%" PRId64,
                                                               runner->dump_path, sweep->epoch)
                                               : runner->dump_path);
    }
    Batches *batches = open_batches(&sweeper);
    for (;;) {
        const Batch *batch = batches_next(batches);
        EACH(i, batch->warnings) {
            journal_warn(sweeper.journal, "%s", batch->warnings.items[i]);
        }
        if (batch->size == 0) {
            break;
        }
        take_step(&sweeper, batch);
    }
    const Dataset *dataset = &sweep->network->phase->dataset;
    if (sweep->batches == 0) {
        context_fail(context, "%s: '%s' has %s", dataset->place, dataset->path,
                     dataset->drops_last ? "no whole batch, and drop_last is set" : "no rows");
    }
    if (!sweeper.journal->is_silent) {
        report_end(&sweeper);
    }
}

void sweep_run(Context *context, Sweep *sweep) {
    scope_run(context, run, sweep);
}

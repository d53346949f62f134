/* A ring of batches between the parsing thread and the caller. */
#include "runner/batches.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "runner/section.h"
#include "support/text.h"

/* A slot that these first rows lack is reported then, since a pass may take hours. */
enum { RING_SIZE = 8, SURVEYED_ROWS = 100000 };

struct Batches {
    Context *context;
    BatchOptions options;
    Batch ring[RING_SIZE];
    pthread_t thread;
    bool has_thread;

    /* The thread's own. */
    Context *arena;
    Lines *lines;
    SlotParser parser;
    bool is_surveying;
    int64_t surveyed_rows;
    int reported_strangers;

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t changed;
    int64_t parsed;
    int64_t released;
    int64_t given;
    bool has_failed;
    bool is_closing;
};

static void report_strangers(Batches *batches, Batch *batch, Origin origin) {
    const Strings strangers = batches->parser.strangers;
    while (batches->options.warns && batches->reported_strangers < strangers.count) {
        const char *name = strangers.items[batches->reported_strangers++];
        const char *warning = string_printf(
            batches->arena,
            "%s:%" PRId64 ": the slot '%s' is ignored, since the dataset '%s' does not name it%s",
            origin.path, origin.line, name, batches->options.dataset->name,
            batches->reported_strangers == MOST_STRANGERS ? "; any others go unlisted" : "");
        PUSH(batches->arena, &batch->warnings, warning);
    }
}

static void end_survey(Batches *batches, Batch *batch, bool is_complete) {
    Context *arena = batches->arena;
    const Dataset *dataset = batches->options.dataset;
    batches->is_surveying = false;
    Strings absent = {0};
    EACH(i, dataset->slots) {
        if (!batches->parser.has_occurred[i]) {
            PUSH(arena, &absent, string_printf(arena, "'%s'", dataset->slots.items[i].name));
        }
    }
    if (absent.count == 0 || batches->surveyed_rows == 0) {
        return;
    }
    const char *warning = string_printf(
        arena,
        "the slot%s %s of the dataset '%s' never occur%s in %s%s, so %s only the padding, %" PRId64,
        absent.count > 1 ? "s" : "", list_names(arena, absent), dataset->name,
        absent.count > 1 ? "" : "s",
        is_complete ? "" : string_printf(arena, "the first %d rows of ", SURVEYED_ROWS),
        dataset->path, absent.count > 1 ? "they hold" : "it holds", dataset->padding);
    PUSH(arena, &batch->warnings, warning);
}

static void parse_line(Batches *batches, Batch *batch, const Line *line, bool is_own) {
    const char *problem =
        slots_parse_line(&batches->parser, line->text, line->length, &batch->rows);
    if (problem) {
        context_fail(batches->arena, "%s:%" PRId64 ": %s", line->origin.path, line->origin.line,
                     problem);
    }
    report_strangers(batches, batch, line->origin);
    if (is_own) {
        PUSH(batches->arena, &batch->origins, line->origin);
    } else {
        rows_truncate(&batch->rows, batches->options.slots.count, batch->rows.count - 1);
    }
    if (batches->is_surveying && ++batches->surveyed_rows == SURVEYED_ROWS) {
        end_survey(batches, batch, false);
    }
}

/* It rounds up, so that rank 0, which logs, always has a row. */
static int64_t share_start(const BatchOptions *options, int rank) {
    return (options->dataset->batch_size * rank + options->rank_count - 1) / options->rank_count;
}

static void fill(Batches *batches, Batch *batch) {
    const BatchOptions *options = &batches->options;
    const int64_t full = options->dataset->batch_size;
    const int64_t own_begin = share_start(options, options->rank);
    const int64_t own_end = share_start(options, options->rank + 1);
    rows_truncate(&batch->rows, options->slots.count, 0);
    batch->origins.count = batch->warnings.count = 0;
    Line line;
    for (batch->size = 0; batch->size < full && lines_next(batches->lines, &line); batch->size++) {
        const bool is_own = batch->size >= own_begin && batch->size < own_end;
        batch->first = batch->size == 0 ? line.origin : batch->first;
        if (is_own || batches->is_surveying) {
            parse_line(batches, batch, &line, is_own);
        }
    }
    if (batch->size < full && batches->is_surveying) {
        end_survey(batches, batch, true);
    }
    batch->size = batch->size < full && options->dataset->drops_last ? 0 : batch->size;
    batch->next = lines_cursor(batches->lines);
    batch->fraction = lines_fraction(batches->lines);
}

/* Once the ring is full, the thread sleeps until half of it is free, to save wakings. */
static bool publish_and_await_room(Batches *batches) {
    pthread_mutex_lock(&batches->lock);
    batches->parsed++;
    pthread_cond_signal(&batches->changed);
    const bool is_full = batches->parsed - batches->released == RING_SIZE;
    while (is_full && !batches->is_closing && batches->parsed - batches->released > RING_SIZE / 2) {
        pthread_cond_wait(&batches->changed, &batches->lock);
    }
    const bool goes_on = !batches->is_closing;
    pthread_mutex_unlock(&batches->lock);
    return goes_on;
}

static void parse_all(void *argument) {
    Batches *batches = argument;
    const BatchOptions *options = &batches->options;
    batches->parser = slots_parser(batches->arena, options->slots, options->dataset->padding);
    batches->lines = lines_open(batches->arena, options->data, options->order, options->start);
    for (bool goes_on = true; goes_on;) {
        Batch *batch = &batches->ring[batches->parsed % RING_SIZE];
        fill(batches, batch);
        const bool is_last = batch->size == 0;
        goes_on = publish_and_await_room(batches) && !is_last;
    }
}

static void *run_thread(void *argument) {
    Batches *batches = argument;
    if (!context_try(batches->arena, parse_all, batches)) {
        pthread_mutex_lock(&batches->lock);
        batches->has_failed = true;
        pthread_cond_signal(&batches->changed);
        pthread_mutex_unlock(&batches->lock);
    }
    return NULL;
}

static void close_batches(void *argument) {
    Batches *batches = argument;
    if (batches->has_thread) {
        pthread_mutex_lock(&batches->lock);
        batches->is_closing = true;
        pthread_cond_signal(&batches->changed);
        pthread_mutex_unlock(&batches->lock);
        pthread_join(batches->thread, NULL);
    }
    pthread_cond_destroy(&batches->changed);
    pthread_mutex_destroy(&batches->lock);
    context_destroy(batches->arena);
}

Batches *batches_open(Context *context, BatchOptions options) {
    Batches *batches = NEW(context, Batches);
    batches->context = context;
    batches->options = options;
    batches->is_surveying = options.warns;
    pthread_mutex_init(&batches->lock, NULL);
    pthread_cond_init(&batches->changed, NULL);
    context_defer(context, close_batches, batches);
    batches->arena = context_create();
    if (!batches->arena) {
        context_fail(context, "out of memory");
    }
    const int reason = pthread_create(&batches->thread, NULL, run_thread, batches);
    if (reason) {
        context_fail(context, "cannot start a thread to read the data: %s", strerror(reason));
    }
    batches->has_thread = true;
    return batches;
}

const Batch *batches_next(Batches *batches) {
    pthread_mutex_lock(&batches->lock);
    batches->released = batches->given;
    if (batches->parsed - batches->released <= RING_SIZE / 2) {
        pthread_cond_signal(&batches->changed);
    }
    while (batches->parsed == batches->given && !batches->has_failed) {
        pthread_cond_wait(&batches->changed, &batches->lock);
    }
    const bool is_ready = batches->parsed > batches->given;
    pthread_mutex_unlock(&batches->lock);
    if (!is_ready) {
        context_fail(batches->context, "%s", context_message(batches->arena));
    }
    return &batches->ring[batches->given++ % RING_SIZE];
}

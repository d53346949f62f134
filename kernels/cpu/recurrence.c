/* Runs a recurrent cell over a batch of sequences.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/recurrence.h"

#include "kernels/cpu/blocking.h"

#include <stdbool.h>
#include <string.h>

/* With fewer weights, a step is too short to share among threads. */
enum { LEAST_SHARED_WEIGHTS = 1 << 17 };

typedef struct recurrence_job {
    const pdrt_recurrence *recurrence;
    pdrt_context *context; /* as in pdrt_live */
    int64_t parts;
    int64_t steps;    /* in one direction */
    int64_t capacity; /* the most sequences that one thread has live */
    int64_t worker_floats;
    float *memory;
} recurrence_job;

/* How far a live sequence has come. */
typedef struct cursor {
    int64_t sequence;
    int64_t row;
    int64_t remaining;
} cursor;

static int64_t whole_lines(int64_t floats) {
    return pdrt_round_up(floats, PDRT_LINE_FLOATS);
}

/* Copies a row of one matrix to a row of another. */
static void copy_row(float *target, int64_t target_row, const float *source, int64_t source_row,
                     int64_t size) {
    if (size > 0) {
        memmove(target + target_row * size, source + source_row * size,
                (size_t)size * sizeof(float));
    }
}

static bool runs_backwards(const pdrt_walk *walk, int64_t direction) {
    return (walk->reverse != 0) != (direction != 0);
}

static void admit(const pdrt_recurrence *recurrence, pdrt_live *live, cursor *cursors,
                  int64_t sequence) {
    const pdrt_walk *walk = &recurrence->walk;
    const int64_t length = recurrence->lengths[sequence];
    const int64_t item = live->direction * walk->sequences + sequence;
    for (int k = 0; k < PDRT_STATES; k++) {
        const pdrt_state *state = &recurrence->states[k];
        copy_row(length > 0 ? live->states[k] : state->final, length > 0 ? live->count : item,
                 state->initial, item, state->size);
    }
    if (length > 0) {
        const int64_t position = runs_backwards(walk, live->direction) ? length - 1 : 0;
        cursors[live->count++] =
            (cursor){sequence, recurrence->starts[sequence] + position * walk->stride, length};
    }
}

/* Records the step just taken, and moves the last live sequence into each place that falls free. */
static void advance(const pdrt_recurrence *recurrence, pdrt_live *live, cursor *cursors) {
    const pdrt_walk *walk = &recurrence->walk;
    for (int64_t i = live->count - 1; i >= 0; i--) {
        const bool ended = --cursors[i].remaining == 0;
        for (int k = 0; k < PDRT_STATES; k++) {
            const pdrt_state *state = &recurrence->states[k];
            float *current = live->states[k];
            if (state->history) {
                copy_row(state->history, cursors[i].row * walk->directions + live->direction,
                         current, i, state->size);
            }
            if (ended) {
                copy_row(state->final, live->direction * walk->sequences + cursors[i].sequence,
                         current, i, state->size);
                copy_row(current, i, current, live->count - 1, state->size);
            }
        }
        cursors[i].row += runs_backwards(walk, live->direction) ? -walk->stride : walk->stride;
        if (ended) {
            cursors[i] = cursors[--live->count];
        }
    }
}

static void run_sequences(const pdrt_recurrence *recurrence, pdrt_live *live, int64_t begin,
                          int64_t end) {
    cursor cursors[PDRT_MAX_LIVE];
    for (int64_t next = begin;;) {
        while (next < end && live->count < PDRT_MAX_LIVE) {
            admit(recurrence, live, cursors, next++);
        }
        if (live->count == 0) {
            return;
        }
        for (int64_t i = 0; i < live->count; i++) {
            const int64_t row = cursors[i].row * recurrence->walk.directions + live->direction;
            live->inputs[i] = recurrence->input + row * recurrence->gates;
        }
        recurrence->step(recurrence->cell, live);
        advance(recurrence, live, cursors);
    }
}

/* The items of work are the sequences of the first direction and then those of the second. Parts
 * get about as many steps each. */
static int64_t first_item(const recurrence_job *job, int64_t part) {
    const pdrt_walk *walk = &job->recurrence->walk;
    const int64_t items = walk->directions * walk->sequences;
    if (part == job->parts) {
        return items;
    }
    int64_t steps = walk->directions * job->steps * part / job->parts;
    int64_t item = 0;
    for (; item < items && 2 * steps > job->recurrence->lengths[item % walk->sequences]; item++) {
        steps -= job->recurrence->lengths[item % walk->sequences];
    }
    return item;
}

static void run_parts(const void *arguments, int64_t begin, int64_t end, int worker) {
    const recurrence_job *job = arguments;
    const pdrt_recurrence *recurrence = job->recurrence;
    const int64_t sequences = recurrence->walk.sequences;
    pdrt_live live = {.context = job->context,
                      .scratch = job->memory + worker * job->worker_floats};
    for (int k = 0; k < PDRT_STATES; k++) {
        live.states[k] = live.scratch;
        live.scratch += whole_lines(job->capacity * recurrence->states[k].size);
    }
    for (; live.direction < recurrence->walk.directions; live.direction++) {
        const int64_t first = first_item(job, begin) - live.direction * sequences;
        const int64_t last = first_item(job, end) - live.direction * sequences;
        run_sequences(recurrence, &live, pdrt_most(first, 0), pdrt_least(last, sequences));
    }
}

pdrt_status pdrt_recur(pdrt_context *context, const pdrt_recurrence *recurrence) {
    const pdrt_walk *walk = &recurrence->walk;
    const int64_t items = walk->directions * walk->sequences;
    const int64_t workers = pdrt_workers(context);
    recurrence_job job = {
        .recurrence = recurrence,
        .parts = pdrt_least(items, workers),
        .capacity = pdrt_least(walk->sequences, PDRT_MAX_LIVE),
    };
    for (int64_t s = 0; s < walk->sequences; s++) {
        job.steps += recurrence->lengths[s];
    }
    job.worker_floats = whole_lines(job.capacity * (recurrence->gates + recurrence->more_scratch));
    for (int k = 0; k < PDRT_STATES; k++) {
        const pdrt_state *state = &recurrence->states[k];
        job.worker_floats += 2 * whole_lines(job.capacity * state->size);
        if (job.steps < walk->rows && state->size > 0 && state->history) {
            memset(state->history, 0,
                   (size_t)(walk->rows * walk->directions * state->size) * sizeof(float));
        }
    }
    if (items == 0) {
        return PDRT_OK;
    }
    void *memory = NULL;
    PDRT_TRY(
        pdrt_workspace(context, workers * job.worker_floats * (int64_t)sizeof(float), &memory));
    job.memory = memory;
    const int64_t gates = recurrence->gates;
    const int64_t size = recurrence->states[PDRT_HIDDEN].size;
    if (items == 1 && gates * size >= LEAST_SHARED_WEIGHTS) {
        job.context = context;
        run_parts(&job, 0, 1, 0);
        return PDRT_OK;
    }
    const int64_t products = walk->directions * job.steps * gates * size;
    pdrt_account_floats(context, 2 * products,
                        walk->directions * (gates * size + job.steps * (gates + size)));
    pdrt_parallel(context, job.parts, products / 8 / job.parts, run_parts, &job);
    return PDRT_OK;
}

/* All that a job tells its user: PaddleRec's lines, warnings, lines of JSON and a status line. */
#ifndef RUNNER_JOURNAL_H
#define RUNNER_JOURNAL_H

#include <stdio.h>

#include "support/text.h"

typedef struct Journal {
    bool is_silent; /* as on every rank but the first */
    /* The terminal's status line. */
    void (*show_status)(const char *format, ...);
    void (*clear_status)(void);
    FILE *events; /* NULL if there is no log of JSON */
    const char *events_path;
} Journal;

/* The file is closed with the context. */
void journal_open_events(Context *context, Journal *journal, const char *path, bool appends);

/* As PaddleRec logs: to standard error, after the time. */
void journal_log(const Journal *journal, const char *format, ...) PRINTF_LIKE(2);
/* As it prints: to standard output. */
void journal_print(const Journal *journal, const char *format, ...) PRINTF_LIKE(2);
void journal_warn(const Journal *journal, const char *format, ...) PRINTF_LIKE(2);

/* Makes `line` the start of an event's object, to which the caller adds fields. */
void event_start(Text *line, const char *event, const char *runner, const char *phase);
void event_add_text(Text *line, const char *key, const char *value);
/* Ends the object and writes it, or fails in the line's context. */
void event_finish(Text *line, const Journal *journal);

double seconds_since(double start);

#endif

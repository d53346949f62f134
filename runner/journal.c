/* Each line is flushed whole, so that a killed job's logs are complete. */
#include "runner/journal.h"

#include <errno.h>
#include <string.h>
#include <time.h>

static void close_events(void *file) {
    fclose(file);
}

/* A full disk may have cut the last line of an earlier run short. */
static void end_last_line(FILE *file) {
    if (fseek(file, -1, SEEK_END) == 0 && fgetc(file) != '\n' && fseek(file, 0, SEEK_END) == 0) {
        fputc('\n', file);
    }
    fseek(file, 0, SEEK_END);
}

void journal_open_events(Context *context, Journal *journal, const char *path, bool appends) {
    if (journal->is_silent) {
        return;
    }
    journal->events_path = path;
    journal->events = fopen(path, appends ? "a+e" : "we");
    if (!journal->events) {
        context_fail(context, "cannot write '%s': %s", path, strerror(errno));
    }
    context_defer(context, close_events, journal->events);
    if (appends) {
        end_last_line(journal->events);
    }
}

static void write_line(const Journal *journal, FILE *stream, const char *prefix, const char *format,
                       va_list arguments) {
    if (!journal->is_silent) {
        journal->clear_status();
        fputs(prefix, stream);
        vfprintf(stream, format, arguments);
        fputc('\n', stream);
        fflush(stream);
    }
}

void journal_log(const Journal *journal, const char *format, ...) {
    struct timespec now;
    struct tm local;
    clock_gettime(CLOCK_REALTIME, &now);
    char prefix[64];
    const size_t length =
        strftime(prefix, sizeof prefix, "%Y-%m-%d %H:%M:%S", localtime_r(&now.tv_sec, &local));
    snprintf(prefix + length, sizeof prefix - length,
             ",%03d - INFO: ", (int)(now.tv_nsec / 1000000));
    va_list arguments;
    va_start(arguments, format);
    write_line(journal, stderr, prefix, format, arguments);
    va_end(arguments);
}

void journal_print(const Journal *journal, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(journal, stdout, "", format, arguments);
    va_end(arguments);
}

void journal_warn(const Journal *journal, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(journal, stderr, "pdcc: warning: ", format, arguments);
    va_end(arguments);
}

void event_start(Text *line, const char *event, const char *runner, const char *phase) {
    line->length = 0;
    text_printf(line, "{\"event\": \"%s\"", event);
    event_add_text(line, "runner", runner);
    event_add_text(line, "phase", phase);
}

void event_add_text(Text *line, const char *key, const char *value) {
    text_printf(line, ", \"%s\": ", key);
    text_append_json(line, value);
}

void event_finish(Text *line, const Journal *journal) {
    text_append(line, "}\n");
    if (journal->events &&
        (fputs(text_string(line), journal->events) == EOF || fflush(journal->events) != 0)) {
        context_fail(line->context, "cannot write '%s': %s", journal->events_path, strerror(errno));
    }
}

double seconds_since(double start) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9 - start;
}

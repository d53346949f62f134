/* A thread redraws the line, so that its clock runs during one long pass or compilation. */
#include "cli/progress.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "support/text.h"

#define ERASE_LINE "\033[K"

enum { SECOND = 1000000000, REDRAW_NANOSECONDS = SECOND / 5, DEFAULT_COLUMNS = 80 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t stop;
    pthread_t thread;
    bool is_running;
    bool is_drawn;
    double start; /* of the first task */
    char task[160];
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER, .stop = PTHREAD_COND_INITIALIZER};

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / SECOND;
}

/* The cursor is left at the start, so that a compiler's warning overwrites the line. */
static void draw(void) {
    const double seconds = seconds_now() - progress.start;
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (seconds < 1 || (foreground > 0 && foreground != getpgrp())) {
        return;
    }
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    char line[sizeof progress.task + 32];
    snprintf(line, sizeof line, "pdcc: %d s, %s", (int)seconds, progress.task);
    fprintf(stderr, "\r%.*s" ERASE_LINE "\r", (window.ws_col ? window.ws_col : DEFAULT_COLUMNS) - 1,
            line);
    fflush(stderr);
    progress.is_drawn = true;
}

static void *keep_drawing(void *unused) {
    pthread_mutex_lock(&progress.lock);
    while (progress.is_running) {
        draw();
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_nsec += REDRAW_NANOSECONDS;
        next.tv_sec += next.tv_nsec / SECOND;
        next.tv_nsec %= SECOND;
        pthread_cond_timedwait(&progress.stop, &progress.lock, &next);
    }
    pthread_mutex_unlock(&progress.lock);
    return unused;
}

void progress_show(const char *format, ...) {
    const char *terminal = getenv("TERM");
    if (!terminal || string_equals(terminal, "dumb") || !isatty(STDERR_FILENO)) {
        return;
    }
    pthread_mutex_lock(&progress.lock);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(progress.task, sizeof progress.task, format, arguments);
    va_end(arguments);
    progress.start = progress.start > 0 ? progress.start : seconds_now();
    if (!progress.is_running) {
        progress.is_running = pthread_create(&progress.thread, NULL, keep_drawing, NULL) == 0;
    }
    pthread_mutex_unlock(&progress.lock);
}

void progress_clear(void) {
    if (!progress.is_running) {
        return;
    }
    pthread_mutex_lock(&progress.lock);
    progress.is_running = false;
    pthread_cond_signal(&progress.stop);
    pthread_mutex_unlock(&progress.lock);
    pthread_join(progress.thread, NULL);
    if (progress.is_drawn) {
        fputs(ERASE_LINE, stderr);
        fflush(stderr);
        progress.is_drawn = false;
    }
}

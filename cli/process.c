/* Child processes, on POSIX. */
#include "cli/process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/progress.h"
#include "support/file.h"
#include "support/text.h"

extern char **environ;

const char *environment_get(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

void words_append(Context *context, Strings *words, const char *string) {
    const char *spaces = " \t\n";
    for (const char *at = string ? string + strspn(string, spaces) : ""; *at;) {
        const size_t length = strcspn(at, spaces);
        PUSH(context, words, string_copy(context, at, length));
        at += length + strspn(at + length, spaces);
    }
}

Strings environment_command(Context *context, const char *name) {
    Strings words = {0};
    words_append(context, &words, environment_get(name));
    if (words.count > 0) {
        const char *path = process_find_program(context, words.items[0]);
        if (!path) {
            context_fail(context, "cannot find '%s', which $%s names", words.items[0], name);
        }
        words.items[0] = path;
    }
    return words;
}

const char *process_scratch_directory(Context *context) {
    const char *parent = environment_get("TMPDIR");
    return directory_create_temporary(context, parent ? parent : "/tmp");
}

static bool is_executable(const char *path) {
    return path_is_file(path) && access(path, X_OK) == 0;
}

const char *process_find_program(Context *context, const char *name) {
    if (strchr(name, '/')) {
        return is_executable(name) ? name : NULL;
    }
    const char *directories = environment_get("PATH");
    for (const char *at = directories ? directories : "/usr/bin:/bin"; *at;) {
        const size_t length = strcspn(at, ":");
        const char *path =
            path_join(context, length ? string_copy(context, at, length) : ".", name);
        if (is_executable(path)) {
            return path;
        }
        at += length + (at[length] == ':');
    }
    return NULL;
}

/* Returns 0 or an errno value. */
static int start(Context *context, Strings command, pid_t *child) {
    char **arguments = NEW_ARRAY(context, char *, command.count + 1);
    memcpy(arguments, command.items, (size_t)command.count * sizeof *arguments);
    fflush(stdout);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, no status could be collected */
    return posix_spawn(child, arguments[0], NULL, NULL, arguments, environ);
}

static pid_t await(Context *context, pid_t child, int *status) {
    for (;;) {
        const pid_t ended = waitpid(child, status, 0);
        if (ended >= 0) {
            return ended;
        }
        if (errno != EINTR) {
            context_fail(context, "cannot wait for a child process: %s", strerror(errno));
        }
    }
}

static _Noreturn void fail_to_start(Context *context, Strings command, int reason) {
    context_fail(context, "cannot run '%s': %s", command.items[0], strerror(reason));
}

int process_run(Context *context, Strings command) {
    pid_t child = 0;
    const int reason = start(context, command, &child);
    if (reason) {
        fail_to_start(context, command, reason);
    }
    int status = 0;
    await(context, child, &status);
    if (WIFSIGNALED(status)) {
        context_fail(context, "'%s' was ended by a signal: %s", command.items[0],
                     strsignal(WTERMSIG(status)));
    }
    return WEXITSTATUS(status);
}

int process_run_all(Context *context, CommandLines commands, const char *task) {
    const long cores = sysconf(_SC_NPROCESSORS_ONLN);
    pid_t *children = NEW_ARRAY(context, pid_t, commands.count);
    int started = 0;
    int running = 0;
    int failed = -1;
    int reason = 0;
    while (running > 0 || (started < commands.count && failed < 0)) {
        if (started < commands.count && failed < 0 && (running == 0 || running < cores)) {
            reason = start(context, commands.items[started], &children[started]);
            failed = reason ? started : -1;
            running += !reason;
            started++;
            continue;
        }
        progress_show("%s: %d of %d done", task, started - running, commands.count);
        int status = 0;
        const pid_t ended = await(context, -1, &status);
        for (int i = 0; i < started; i++) {
            if (children[i] == ended) {
                children[i] = 0;
                running--;
                failed = status != 0 && failed < 0 ? i : failed;
            }
        }
    }
    if (reason) {
        fail_to_start(context, commands.items[failed], reason);
    }
    return failed;
}

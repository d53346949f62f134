/* Whole-file reading, atomic writing and directories, on POSIX. */
#include "support/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/text.h"

static FileWatcher watcher;

FileWatcher file_watch(FileWatcher next) {
    const FileWatcher previous = watcher;
    watcher = next;
    return previous;
}

static void announce(const char *path) {
    if (watcher.notice) {
        watcher.notice(watcher.state, path);
    }
}

Bytes file_read(Context *context, const char *path) {
    announce(path);
    struct stat status;
    if (stat(path, &status) != 0) {
        context_fail(context, "cannot read '%s': %s", path, strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        context_fail(context, "cannot read '%s': it is not a regular file", path);
    }
    const size_t size = (size_t)status.st_size;
    unsigned char *data = NEW_ARRAY(context, unsigned char, size + 1);
    FILE *file = fopen(path, "rb");
    if (!file) {
        context_fail(context, "cannot read '%s': %s", path, strerror(errno));
    }
    const size_t got = fread(data, 1, size, file);
    const int reason = ferror(file) ? errno : 0;
    fclose(file);
    if (reason) {
        context_fail(context, "cannot read '%s': %s", path, strerror(reason));
    }
    return (Bytes){data, got};
}

/* Writes everything and closes the descriptor. Returns 0 or an errno value. */
static int write_and_close(int descriptor, const unsigned char *data, size_t size) {
    int reason = 0;
    while (size > 0 && !reason) {
        const ssize_t written = write(descriptor, data, size);
        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (errno != EINTR) {
            reason = errno;
        }
    }
    return close(descriptor) != 0 && !reason ? errno : reason;
}

static void replace(Context *context, const char *path, const void *data, size_t size,
                    mode_t mode) {
    struct stat status;
    const bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    const char *draft = is_special ? path : string_printf(context, "%s.%d.part", path, getpid());
    const int descriptor = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    int reason = descriptor < 0 ? errno : write_and_close(descriptor, data, size);
    if (!is_special && !reason && rename(draft, path) != 0) {
        reason = errno;
    }
    if (reason) {
        if (!is_special) {
            unlink(draft);
        }
        context_fail(context, "cannot write '%s': %s", path, strerror(reason));
    }
}

void file_write(Context *context, const char *path, const void *data, size_t size) {
    replace(context, path, data, size, 0666);
}

void file_write_executable(Context *context, const char *path, const void *data, size_t size) {
    replace(context, path, data, size, 0777);
}

bool path_is_file(const char *path) {
    announce(path);
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool path_is_directory(const char *path) {
    announce(path);
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *path_join(Context *context, const char *directory, const char *name) {
    return string_printf(context, "%s%s%s", directory, string_ends_with(directory, "/") ? "" : "/",
                         name);
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_parent(Context *context, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash) {
        return ".";
    }
    return slash == path ? "/" : string_copy(context, path, (size_t)(slash - path));
}

static int compare_strings(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void close_directory(void *directory) {
    closedir(directory);
}

static bool is_dot_entry(const char *name) {
    return string_equals(name, ".") || string_equals(name, "..");
}

Strings directory_list(Context *context, const char *path) {
    announce(path);
    DIR *directory = opendir(path);
    if (!directory) {
        context_fail(context, "cannot list '%s': %s", path, strerror(errno));
    }
    context_defer(context, close_directory, directory);
    Strings names = {0};
    for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory)) {
        if (!is_dot_entry(entry->d_name)) {
            PUSH(context, &names, string_copy(context, entry->d_name, strlen(entry->d_name)));
        }
    }
    if (names.count > 1) {
        qsort(names.items, (size_t)names.count, sizeof *names.items, compare_strings);
    }
    return names;
}

void directory_create(Context *context, const char *path) {
    if (path_is_directory(path)) {
        return;
    }
    const char *parent = path_parent(context, path);
    if (!string_equals(parent, path)) {
        directory_create(context, parent);
    }
    if (mkdir(path, 0777) != 0) {
        const int reason = errno;
        if (!path_is_directory(path)) {
            context_fail(context, "cannot create the directory '%s': %s", path, strerror(reason));
        }
    }
}

static void remove_directory(void *path) {
    DIR *directory = opendir(path);
    if (!directory) {
        return;
    }
    for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory)) {
        if (!is_dot_entry(entry->d_name)) {
            unlinkat(dirfd(directory), entry->d_name, 0);
        }
    }
    closedir(directory);
    rmdir(path);
}

const char *directory_create_temporary(Context *context, const char *parent) {
    char *path = string_printf(context, "%s/pdcc-XXXXXX", parent);
    if (!mkdtemp(path)) {
        context_fail(context, "cannot create a directory in '%s': %s", parent, strerror(errno));
    }
    context_defer(context, remove_directory, path);
    return path;
}

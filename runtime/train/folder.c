/* Writing a folder that appears, or replaces another, whole or not at all.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1 /* NOLINT(bugprone-reserved-identifier): flock and renameat2 */
#endif
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "runtime/train/folder.h"

#include "runtime/core/message.h"
#include "runtime/core/step.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whatever is at `partial` may be deleted at any time. `previous` is always a whole folder. */
typedef struct places {
    char target[PDRT_PATH_BYTES];
    char parent[PDRT_PATH_BYTES];
    char partial[PDRT_PATH_BYTES];
    char previous[PDRT_PATH_BYTES];
} places;

/* Functions that return an int give 0 or an error number. */

static int outcome(int result) {
    return result == 0 ? 0 : errno;
}

static bool is_present(const char *path) {
    struct stat facts;
    return lstat(path, &facts) == 0 || errno != ENOENT;
}

static int name_places(const char *path, places *at) {
    char given[PDRT_PATH_BYTES];
    if (snprintf(given, sizeof given, "%s", path) >= PDRT_PATH_BYTES) {
        return ENAMETOOLONG;
    }
    /* A link to a folder stays a link. */
    if (!realpath(given, at->target)) {
        if (errno != ENOENT) {
            return errno;
        }
        memcpy(at->target, given, strlen(given) + 1);
    }
    for (size_t end = strlen(at->target); end > 1 && at->target[end - 1] == '/'; end--) {
        at->target[end - 1] = '\0';
    }
    const char *slash = strrchr(at->target, '/');
    const char *name = slash ? slash + 1 : at->target;
    const int start = (int)(name - at->target);
    snprintf(at->parent, PDRT_PATH_BYTES, "%.*s.", start, at->target);
    return snprintf(at->partial, PDRT_PATH_BYTES, "%s%s.partial", at->parent, name) <
                       PDRT_PATH_BYTES &&
                   snprintf(at->previous, PDRT_PATH_BYTES, "%s%s.previous", at->parent, name) <
                       PDRT_PATH_BYTES
               ? 0
               : ENAMETOOLONG;
}

typedef int visit_function(const char *path, bool is_folder, void *state);

/* Visits all that is under `path`, and then that. It extends the path meanwhile. */
static int walk(char path[PDRT_PATH_BYTES], visit_function *visit, void *state) {
    struct stat facts;
    if (lstat(path, &facts) != 0) {
        return errno;
    }
    if (!S_ISDIR(facts.st_mode)) {
        return visit(path, false, state);
    }
    DIR *entries = opendir(path);
    if (!entries) {
        return errno;
    }
    const size_t length = strlen(path);
    int failure = 0;
    while (failure == 0) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry) {
            failure = errno;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            const size_t room = PDRT_PATH_BYTES - length;
            failure = (size_t)snprintf(path + length, room, "/%s", entry->d_name) < room
                          ? walk(path, visit, state)
                          : ENAMETOOLONG;
            path[length] = '\0';
        }
    }
    closedir(entries);
    return failure != 0 ? failure : visit(path, true, state);
}

static int delete_entry(const char *path, bool is_folder, void *state) {
    (void)state;
    return outcome(is_folder ? rmdir(path) : unlink(path));
}

/* Some file systems cannot flush a folder. */
static int flush_entry(const char *path, bool is_folder, void *state) {
    (void)state;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return errno;
    }
    const int failure = outcome(fsync(descriptor));
    close(descriptor);
    return is_folder && failure == EINVAL ? 0 : failure;
}

static int delete_partial(places *at) {
    return is_present(at->partial) ? walk(at->partial, delete_entry, NULL) : 0;
}

/* Clears away what a writer has left, whenever it stopped. */
static int recover(places *at) {
    int failure = delete_partial(at);
    if (failure == 0 && is_present(at->previous)) {
        failure = outcome(rename(at->previous, is_present(at->target) ? at->partial : at->target));
    }
    return failure != 0 ? failure : delete_partial(at);
}

typedef struct keeper {
    const places *at;
    const char *path; /* as the caller named it */
    pdrt_error *error;
    bool has_explained;
} keeper;

/* Links an entry of the old folder into the new one, if that has none of its name. */
static int keep_entry(const char *path, bool is_folder, void *state) {
    keeper *job = state;
    const char *name = path + strlen(job->at->target);
    char copy[PDRT_PATH_BYTES];
    if (snprintf(copy, sizeof copy, "%s%s", job->at->partial, name) >= PDRT_PATH_BYTES) {
        return ENAMETOOLONG;
    }
    if (is_present(copy)) {
        return 0;
    }
    const int failure = is_folder ? ENOENT : outcome(linkat(AT_FDCWD, path, AT_FDCWD, copy, 0));
    job->has_explained = failure != 0;
    if (failure == ENOENT) {
        pdrt_error_set(job->error, PDRT_SYSTEM_ERROR, "cannot replace ", NULL);
        pdrt_error_add_name(job->error, job->path);
        pdrt_error_add(job->error, ", which holds other folders; choose one of its own", NULL);
    } else if (failure != 0) {
        pdrt_file_failure(job->error, "cannot keep ", job->path, name + 1, failure);
    }
    return failure;
}

static pdrt_status keep_others(const places *at, const char *path, pdrt_error *error) {
    struct stat old;
    struct stat current;
    if (stat(at->target, &old) != 0) {
        return errno == ENOENT ? PDRT_OK
                               : pdrt_file_failure(error, "cannot replace ", path, NULL, errno);
    }
    if (!S_ISDIR(old.st_mode)) {
        return pdrt_file_failure(error, "cannot replace ", path, NULL, ENOTDIR);
    }
    if (stat(".", &current) == 0 && current.st_dev == old.st_dev && current.st_ino == old.st_ino) {
        return pdrt_error_set(error, PDRT_SYSTEM_ERROR,
                              "cannot replace the current directory; choose a folder in it", NULL);
    }
    char cursor[PDRT_PATH_BYTES];
    memcpy(cursor, at->target, sizeof cursor);
    keeper job = {at, path, error, false};
    const int failure = walk(cursor, keep_entry, &job);
    if (failure != 0) {
        return job.has_explained ? PDRT_SYSTEM_ERROR
                                 : pdrt_file_failure(error, "cannot replace ", path, NULL, failure);
    }
    (void)chmod(at->partial, (old.st_mode & 07777) | S_IRWXU);
    return PDRT_OK;
}

static bool swap(const places *at) {
#if defined(RENAME_EXCHANGE)
    return renameat2(AT_FDCWD, at->partial, AT_FDCWD, at->target, RENAME_EXCHANGE) == 0;
#elif defined(RENAME_SWAP)
    return renamex_np(at->partial, at->target, RENAME_SWAP) == 0;
#else
    (void)at;
    return false;
#endif
}

static int move_into_place(const places *at) {
    if (is_present(at->target)) {
        if (swap(at)) {
            return 0;
        }
        if (rename(at->target, at->previous) != 0) {
            return errno;
        }
    }
    return outcome(rename(at->partial, at->target));
}

static pdrt_status replace(places *at, const char *path, pdrt_fill_function *fill, void *state,
                           pdrt_error *error) {
    int failure = recover(at);
    if (failure == 0 && (failure = outcome(mkdir(at->partial, 0777))) == 0) {
        PDRT_TRY(fill(state, at->partial, error));
        failure = walk(at->partial, flush_entry, NULL);
    }
    if (failure == 0) {
        PDRT_TRY(keep_others(at, path, error));
        failure = flush_entry(at->partial, true, NULL);
    }
    failure = failure != 0 ? failure : move_into_place(at);
    failure = failure != 0 ? failure : flush_entry(at->parent, true, NULL);
    return failure != 0 ? pdrt_file_failure(error, "cannot write ", path, NULL, failure)
                        : pdrt_error_clear(error);
}

pdrt_status pdrt_folder_write(const char *path, pdrt_fill_function *fill, void *state,
                              pdrt_error *error) {
    if (!path || path[0] == '\0') {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "the directory is NULL or empty", NULL);
    }
    places at;
    int failure = name_places(path, &at);
    failure = failure != 0 ? failure : pdrt_create_parents(at.target);
    const int parent = failure == 0 ? open(at.parent, O_RDONLY | O_CLOEXEC) : -1;
    if (parent < 0) {
        return pdrt_file_failure(error, "cannot write ", path, NULL, failure ? failure : errno);
    }
    /* Writers take turns, where the file system has locks. */
    while (flock(parent, LOCK_EX) != 0 && errno == EINTR) {
    }
    const pdrt_status status = replace(&at, path, fill, state, error);
    (void)recover(&at);
    close(parent);
    return status;
}

const char *pdrt_folder_locate(const char *path, char room[PDRT_PATH_BYTES]) {
    places at;
    if (is_present(path) || name_places(path, &at) != 0 || !is_present(at.previous)) {
        return path;
    }
    return memcpy(room, at.previous, strlen(at.previous) + 1);
}

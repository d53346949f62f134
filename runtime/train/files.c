/* Paths and whole files, for what training saves.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#endif
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "runtime/train/files.h"

#include "runtime/core/message.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_WRITE = 1 << 30 };

int pdrt_path_join(char path[PDRT_PATH_BYTES], const char *directory, const char *name) {
    if (strncmp(name, "../", 3) == 0 || strstr(name, "/../")) {
        return EINVAL;
    }
    return snprintf(path, PDRT_PATH_BYTES, "%s/%s", directory, name) < PDRT_PATH_BYTES
               ? 0
               : ENAMETOOLONG;
}

int pdrt_create_parents(const char *path) {
    char parent[PDRT_PATH_BYTES];
    if (snprintf(parent, sizeof parent, "%s", path) >= PDRT_PATH_BYTES) {
        return ENAMETOOLONG;
    }
    for (char *slash = strchr(parent, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (slash > parent && mkdir(parent, 0777) != 0 && errno != EEXIST) {
            return errno;
        }
        *slash = '/';
    }
    return 0;
}

static int write_all(int descriptor, pdrt_bytes part) {
    for (size_t done = 0; done < part.size;) {
        const size_t size = part.size - done < LARGEST_WRITE ? part.size - done : LARGEST_WRITE;
        const ssize_t written = write(descriptor, (const char *)part.data + done, size);
        if (written < 0 && errno != EINTR) {
            return errno;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static int write_parts(const char *path, int count, const pdrt_bytes *parts) {
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        return errno;
    }
    int failure = 0;
    for (int index = 0; failure == 0 && index < count; index++) {
        failure = write_all(descriptor, parts[index]);
    }
    return close(descriptor) != 0 && failure == 0 ? errno : failure;
}

int pdrt_file_write(const char *directory, const char *name, int count, const pdrt_bytes *parts) {
    char path[PDRT_PATH_BYTES];
    char partial[PDRT_PATH_BYTES];
    int failure = pdrt_path_join(path, directory, name);
    if (failure != 0 || (failure = pdrt_create_parents(path)) != 0) {
        return failure;
    }
    if (snprintf(partial, sizeof partial, "%s/.%ld.partial", directory, (long)getpid()) >=
        PDRT_PATH_BYTES) {
        return ENAMETOOLONG;
    }
    failure = write_parts(partial, count, parts);
    if (failure == 0 && rename(partial, path) != 0) {
        failure = errno;
    }
    if (failure != 0) {
        unlink(partial);
    }
    return failure;
}

static void add_path(pdrt_error *error, const char *directory, const char *name) {
    pdrt_error_add_name(error, directory);
    if (name) {
        pdrt_error_add(error, "/", NULL);
        pdrt_error_add_name(error, name);
    }
}

pdrt_status pdrt_file_failure(pdrt_error *error, const char *action, const char *directory,
                              const char *name, int number) {
    pdrt_error_set(error, PDRT_SYSTEM_ERROR, action, NULL);
    add_path(error, directory, name);
    pdrt_error_add(error, ": ", NULL);
    pdrt_error_add(error, strerror(number), NULL);
    return PDRT_SYSTEM_ERROR;
}

pdrt_status pdrt_file_reject(pdrt_error *error, const char *directory, const char *name,
                             const char *problem, const int64_t *values) {
    pdrt_error_set(error, PDRT_BAD_WEIGHTS, "", NULL);
    add_path(error, directory, name);
    pdrt_error_add(error, problem, values);
    return PDRT_BAD_WEIGHTS;
}

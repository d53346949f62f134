/* The cache lies in $PDCC_CACHE, $XDG_CACHE_HOME/pdcc or ~/.cache/pdcc. */
#include "cli/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/process.h"
#include "support/text.h"

enum {
    KEPT_SECONDS = 30 * 24 * 60 * 60, /* after an entry's last use */
    KEPT_BYTES = 1 << 30,             /* of one kind of entry */
    SPARED_SECONDS = 10 * 60, /* even beyond that, since a command may be about to open it */
    LARGE_BYTES = 1 << 20
};

/* NULL if there is no place for a cache. */
static const char *entry_path(Context *context, Digest key, const char *extension) {
    static const char *const places[][2] = {
        {"PDCC_CACHE", ""}, {"XDG_CACHE_HOME", "/pdcc"}, {"HOME", "/.cache/pdcc"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *root = environment_get(places[i][0]);
        if (root) {
            return string_printf(context, "%s%s%s/%s%s", root[0] == '-' ? "./" : "", root,
                                 places[i][1], digest_string(context, key), extension);
        }
    }
    return NULL;
}

const char *cache_find(Context *context, Digest key, const char *extension) {
    const char *path = entry_path(context, key, extension);
    struct stat status;
    /* A power cut can leave an entry empty. */
    const bool is_usable = path && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                           status.st_size > 0 && access(path, R_OK) == 0;
    if (!is_usable) {
        return NULL;
    }
    utimensat(AT_FDCWD, path, NULL, 0);
    return path;
}

typedef struct Transfer {
    Context *context;
    const char *from; /* NULL if `bytes` are given */
    const char *to;
    Bytes bytes;
} Transfer;

static void read_entry(void *argument) {
    Transfer *transfer = argument;
    transfer->bytes = file_read(transfer->context, transfer->from);
}

Bytes cache_read(Context *context, Digest key, const char *extension) {
    Transfer transfer = {.context = context, .from = cache_find(context, key, extension)};
    if (transfer.from) {
        context_try(context, read_entry, &transfer);
    }
    return transfer.bytes;
}

typedef struct Entry {
    const char *path;
    time_t last_use;
    int64_t size;
} Entry;

static int compare_latest_first(const void *left, const void *right) {
    const time_t first = ((const Entry *)left)->last_use;
    const time_t second = ((const Entry *)right)->last_use;
    return (first < second) - (first > second);
}

/* The directory may be shared with other files, so only what is named as `sample` is can go. */
static void remove_unused(Context *context, const char *sample) {
    const char *directory = path_parent(context, sample);
    const size_t digits = strcspn(path_name(sample), ".");
    const Strings names = directory_list(context, directory);
    VECTOR(Entry) entries = {0};
    EACH(i, names) {
        const char *name = names.items[i];
        const char *path = path_join(context, directory, name);
        struct stat status;
        if (strspn(name, "0123456789abcdef") == digits &&
            string_equals(name + digits, path_name(sample) + digits) && stat(path, &status) == 0) {
            PUSH(context, &entries, (Entry){path, status.st_mtime, status.st_size});
        }
    }
    if (entries.count > 1) {
        qsort(entries.items, (size_t)entries.count, sizeof(Entry), compare_latest_first);
    }
    int64_t total = 0;
    EACH(i, entries) {
        total += entries.items[i].size;
        const int seconds = total > KEPT_BYTES ? SPARED_SECONDS : KEPT_SECONDS;
        if (entries.items[i].last_use < time(NULL) - seconds) {
            remove(entries.items[i].path);
        }
    }
}

static void write_entry(void *argument) {
    const Transfer *transfer = argument;
    Context *context = transfer->context;
    const Bytes bytes = transfer->from ? file_read(context, transfer->from) : transfer->bytes;
    const bool is_executable = transfer->from && access(transfer->from, X_OK) == 0;
    directory_create(context, path_parent(context, transfer->to));
    (is_executable ? file_write_executable : file_write)(context, transfer->to, bytes.data,
                                                         bytes.size);
    if (bytes.size > LARGE_BYTES || string_starts_with(path_name(transfer->to), "00")) {
        remove_unused(context, transfer->to); /* for one small entry in 256 */
    }
}

void cache_store(Context *context, Digest key, const char *extension, const char *path) {
    Transfer transfer = {
        .context = context, .from = path, .to = entry_path(context, key, extension)};
    if (transfer.to) {
        context_try(context, write_entry, &transfer);
    }
}

void cache_write(Context *context, Digest key, const char *extension, Bytes bytes) {
    Transfer transfer = {
        .context = context, .to = entry_path(context, key, extension), .bytes = bytes};
    if (transfer.to) {
        context_try(context, write_entry, &transfer);
    }
}

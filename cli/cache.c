/* The cache lies in $PDCC_CACHE, $XDG_CACHE_HOME/pdcc or ~/.cache/pdcc. */
#include "cli/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/process.h"
#include "support/file.h"
#include "support/text.h"

enum { KEPT_SECONDS = 30 * 24 * 60 * 60 }; /* after an entry's last use */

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

/* The directory may be shared with other files, so only what is named as `entry` is can go. */
static void remove_unused(Context *context, const char *entry) {
    const char *directory = path_parent(context, entry);
    const size_t digits = strcspn(path_name(entry), ".");
    const Strings names = directory_list(context, directory);
    EACH(i, names) {
        const char *name = names.items[i];
        const char *path = path_join(context, directory, name);
        struct stat status;
        if (strspn(name, "0123456789abcdef") == digits &&
            string_equals(name + digits, path_name(entry) + digits) && stat(path, &status) == 0 &&
            status.st_mtime < time(NULL) - KEPT_SECONDS) {
            remove(path);
        }
    }
}

typedef struct Copy {
    Context *context;
    const char *from;
    const char *to;
} Copy;

static void copy_file(void *argument) {
    const Copy *copy = argument;
    const Bytes bytes = file_read(copy->context, copy->from);
    directory_create(copy->context, path_parent(copy->context, copy->to));
    (access(copy->from, X_OK) == 0 ? file_write_executable : file_write)(copy->context, copy->to,
                                                                         bytes.data, bytes.size);
    if (string_starts_with(path_name(copy->to), "00")) { /* one store in 256 */
        remove_unused(copy->context, copy->to);
    }
}

void cache_store(Context *context, Digest key, const char *extension, const char *path) {
    Copy copy = {context, path, entry_path(context, key, extension)};
    if (copy.to) {
        context_try(context, copy_file, &copy);
    }
}

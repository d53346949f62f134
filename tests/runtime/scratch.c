/* Files for tests, in a temporary working directory. */
#include "tests/runtime/scratch.h"

#include "tests/runtime/assertions.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char directory[] = "runtime-test-XXXXXX";
static int has_entered;

static int visit(int (*action)(const char *path)) {
    DIR *listing = opendir(".");
    int count = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing)) != NULL;) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            count += !action || action(entry->d_name) == 0;
        }
    }
    return listing && closedir(listing) == 0 ? count : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts;
    (void)kind;
    (void)place;
    return remove(path);
}

int scratch_remove(const char *path) {
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0 && errno != ENOENT;
}

int scratch_clear(void) {
    return visit(scratch_remove) < 0 || scratch_count() != 0;
}

int scratch_enter(void **state) {
    (void)state;
    has_entered = mkdtemp(directory) && chdir(directory) == 0;
    return !has_entered;
}

int scratch_leave(void **state) {
    (void)state;
    return has_entered && (scratch_clear() != 0 || chdir("..") != 0 || rmdir(directory) != 0);
}

int scratch_count(void) {
    return visit(NULL);
}

void scratch_write(const char *path, const void *data, size_t bytes) {
    remove(path); /* truncating makes some file systems flush */
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, bytes, file), bytes);
    assert_int_equal(fclose(file), 0);
}

size_t scratch_read(const char *path, char *contents, size_t room) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    const size_t bytes = fread(contents, 1, room - 1, file);
    assert_true(feof(file));
    assert_int_equal(fclose(file), 0);
    contents[bytes] = '\0';
    return bytes;
}

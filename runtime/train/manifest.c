/* Writes and reads the manifest of a checkpoint.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/train/manifest.h"

#include "runtime/core/checksum.h"
#include "runtime/core/message.h"

#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define MAGIC "pdcc checkpoint "

typedef struct writer {
    char *text; /* NULL while it only measures */
    size_t size;
} writer;

static void put_bytes(writer *to, const void *data, size_t size) {
    if (to->text && size > 0) {
        memcpy(to->text + to->size, data, size);
    }
    to->size += size;
}

static void put_number(writer *to, const char *before, uint64_t number) {
    char text[64];
    put_bytes(to, text, (size_t)snprintf(text, sizeof text, "%s%" PRIu64, before, number));
}

static void put_counted(writer *to, const char *before, pdrt_bytes bytes) {
    put_number(to, before, bytes.size);
    put_bytes(to, " ", 1);
    put_bytes(to, bytes.data, bytes.size);
}

size_t pdrt_manifest_format(const pdrt_manifest *manifest, const pdrt_manifest_file *files,
                            char *text) {
    writer to = {text, 0};
    put_number(&to, MAGIC, PDRT_MANIFEST_VERSION);
    put_number(&to, "\nseed ", manifest->seed);
    put_number(&to, "\nstep ", (uint64_t)manifest->step);
    put_number(&to, "\nfiles ", (uint64_t)manifest->file_count);
    for (int index = 0; index < manifest->file_count; index++) {
        put_number(&to, "\n", files[index].checksum);
        put_counted(&to, " ", files[index].name);
    }
    put_counted(&to, "\nextra ", manifest->extra);
    put_bytes(&to, "\n", 1);
    put_number(&to, "checksum ", text ? pdrt_crc32(0, text, to.size) : UINT32_MAX);
    put_bytes(&to, "\n", 1);
    return to.size;
}

/* After a failure, all that follows is empty. */
typedef struct scanner {
    const char *next;
    size_t left;
    bool has_failed;
} scanner;

static pdrt_bytes scan_bytes(scanner *from, size_t size) {
    if ((from->has_failed |= size > from->left) || size == 0) {
        return (pdrt_bytes){"", 0};
    }
    from->next += size;
    from->left -= size;
    return (pdrt_bytes){from->next - size, size};
}

static void scan_text(scanner *from, const char *text) {
    const pdrt_bytes found = scan_bytes(from, strlen(text));
    from->has_failed |= memcmp(found.data, text, found.size) != 0;
}

static uint64_t scan_number(scanner *from, const char *before, uint64_t most) {
    scan_text(from, before);
    const size_t left = from->left;
    uint64_t number = 0;
    while (!from->has_failed && from->left > 0 && *from->next >= '0' && *from->next <= '9') {
        const uint64_t digit = (uint64_t)(*from->next - '0');
        from->has_failed = number > (most - digit) / 10;
        number = from->has_failed ? 0 : number * 10 + digit;
        scan_bytes(from, 1);
    }
    from->has_failed |= from->left == left;
    return number;
}

static pdrt_bytes scan_counted(scanner *from, const char *before) {
    const size_t size = (size_t)scan_number(from, before, SIZE_MAX);
    scan_text(from, " ");
    return scan_bytes(from, size);
}

static pdrt_manifest_file scan_file(scanner *from) {
    const uint32_t checksum = (uint32_t)scan_number(from, "\n", UINT32_MAX);
    return (pdrt_manifest_file){scan_counted(from, " "), checksum};
}

pdrt_status pdrt_manifest_parse(pdrt_bytes text, const char *directory, pdrt_manifest *manifest,
                                pdrt_error *error) {
    scanner from = {text.data, text.size, false};
    const int64_t version = (int64_t)scan_number(&from, MAGIC, INT_MAX);
    if (from.has_failed) {
        return pdrt_file_reject(error, directory, PDRT_MANIFEST_NAME,
                                " is not the manifest of a checkpoint", NULL);
    }
    if (version != PDRT_MANIFEST_VERSION) {
        return pdrt_file_reject(error, directory, PDRT_MANIFEST_NAME,
                                " has format version {}, expected {}; build with a later pdcc",
                                PDRT_NUMBERS(version, PDRT_MANIFEST_VERSION));
    }
    manifest->seed = scan_number(&from, "\nseed ", UINT64_MAX);
    /* Half the range leaves room to count on. */
    manifest->step = (int64_t)scan_number(&from, "\nstep ", INT64_MAX / 2);
    manifest->file_count = (int)scan_number(&from, "\nfiles ", INT_MAX);
    manifest->unread_files = (pdrt_bytes){from.next, from.left};
    for (int index = 0; index < manifest->file_count && !from.has_failed; index++) {
        scan_file(&from);
    }
    manifest->extra = scan_counted(&from, "\nextra ");
    scan_text(&from, "\n");
    manifest->checksum = pdrt_crc32(0, text.data, text.size - from.left);
    const uint64_t stated = scan_number(&from, "checksum ", UINT32_MAX);
    scan_text(&from, "\n");
    if (from.has_failed || from.left > 0 || stated != manifest->checksum) {
        return pdrt_file_reject(error, directory, PDRT_MANIFEST_NAME,
                                " is damaged: it is cut short, or does not match its checksum",
                                NULL);
    }
    return PDRT_OK;
}

pdrt_manifest_file pdrt_manifest_next_file(pdrt_manifest *manifest) {
    scanner from = {manifest->unread_files.data, manifest->unread_files.size, false};
    const pdrt_manifest_file file = scan_file(&from);
    manifest->unread_files = (pdrt_bytes){from.next, from.left};
    return file;
}

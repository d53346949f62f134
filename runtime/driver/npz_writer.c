/* Writing tensors to an .npz file: uncompressed, without seeking, and as zip64 at every size.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#endif
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "runtime/driver/npz_writer.h"

#include "runtime/core/checksum.h"
#include "runtime/core/describe.h"
#include "runtime/driver/failure.h"
#include "runtime/driver/npz.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ZIP64_VERSION = 45, NAME_IS_UTF8 = 1 << 11, FIRST_OF_1980 = 0x21, SUFFIX_BYTES = 24 };

typedef struct zip_entry {
    const char *name;
    char suffix[SUFFIX_BYTES];
    pdrt_tensor tensor;
    uint64_t offset;
    uint64_t bytes;
    uint32_t checksum;
} zip_entry;

typedef struct zip_writer {
    FILE *stream;
    uint64_t offset;
    int failure; /* the first error number */
    zip_entry *entries;
    int count;
} zip_writer;

static void put(zip_writer *writer, const void *data, size_t bytes) {
    if (bytes > 0 && writer->failure == 0 && fwrite(data, 1, bytes, writer->stream) != bytes) {
        writer->failure = errno;
    }
    writer->offset += bytes;
}

static void put_number(zip_writer *writer, uint64_t value, size_t bytes) {
    uint8_t encoded[8];
    for (size_t index = 0; index < bytes; index++) {
        encoded[index] = (uint8_t)(value >> 8 * index);
    }
    put(writer, encoded, bytes);
}

/* A member's header, in the form that precedes its data or in that of the directory. */
static void put_header(zip_writer *writer, const zip_entry *entry, bool is_central) {
    const uint64_t wide_bytes = is_central ? 24 : 16;
    put_number(writer, is_central ? PDRT_ZIP_CENTRAL_HEADER : PDRT_ZIP_LOCAL_HEADER, 4);
    if (is_central) {
        put_number(writer, ZIP64_VERSION, 2);
    }
    put_number(writer, ZIP64_VERSION, 2);
    put_number(writer, NAME_IS_UTF8, 2);
    put_number(writer, 0, 4); /* stored, at midnight */
    put_number(writer, FIRST_OF_1980, 2);
    put_number(writer, entry->checksum, 4);
    put_number(writer, UINT64_MAX, 8); /* both sizes are in the extra field */
    put_number(writer, strlen(entry->name) + strlen(entry->suffix), 2);
    put_number(writer, 4 + wide_bytes, 2);
    if (is_central) {
        put_number(writer, 0, 2);          /* no comment */
        put_number(writer, 0, 8);          /* first disk, no attributes */
        put_number(writer, UINT32_MAX, 4); /* so is the offset */
    }
    put(writer, entry->name, strlen(entry->name));
    put(writer, entry->suffix, strlen(entry->suffix));
    put_number(writer, PDRT_ZIP64_EXTRA, 2);
    put_number(writer, wide_bytes, 2);
    put_number(writer, entry->bytes, 8);
    put_number(writer, entry->bytes, 8);
    if (is_central) {
        put_number(writer, entry->offset, 8);
    }
}

static void put_member(zip_writer *writer, zip_entry *entry) {
    const pdrt_tensor *tensor = &entry->tensor;
    char header[PDRT_NPY_MAX_HEADER];
    const size_t header_bytes = pdrt_npy_encode_header(tensor, header);
    const size_t data_bytes =
        (size_t)(pdrt_tensor_elements(tensor) * pdrt_element_bytes(tensor->element));
    entry->offset = writer->offset;
    entry->bytes = header_bytes + data_bytes;
    entry->checksum = pdrt_crc32(pdrt_crc32(0, header, header_bytes), tensor->data, data_bytes);
    put_header(writer, entry, false);
    put(writer, header, header_bytes);
    put(writer, tensor->data, data_bytes);
}

static uint64_t at_most(uint64_t value, uint64_t limit) {
    return value < limit ? value : limit;
}

static void put_end(zip_writer *writer, uint64_t directory) {
    const uint64_t end = writer->offset;
    const uint64_t count = (uint64_t)writer->count;
    /* NumPy knows an archive of no members only by the plain record at its start. */
    if (count > 0) {
        put_number(writer, PDRT_ZIP64_END, 4);
        put_number(writer, 44, 8); /* the bytes that follow in this record */
        put_number(writer, ZIP64_VERSION, 2);
        put_number(writer, ZIP64_VERSION, 2);
        put_number(writer, 0, 8); /* first disk */
        put_number(writer, count, 8);
        put_number(writer, count, 8);
        put_number(writer, end - directory, 8);
        put_number(writer, directory, 8);

        put_number(writer, PDRT_ZIP64_LOCATOR, 4);
        put_number(writer, 0, 4); /* first disk */
        put_number(writer, end, 8);
        put_number(writer, 1, 4); /* of one */
    }
    put_number(writer, PDRT_ZIP_END, 4);
    put_number(writer, 0, 4); /* first disk */
    put_number(writer, at_most(count, UINT16_MAX), 2);
    put_number(writer, at_most(count, UINT16_MAX), 2);
    put_number(writer, at_most(end - directory, UINT32_MAX), 4);
    put_number(writer, at_most(directory, UINT32_MAX), 4);
    put_number(writer, 0, 2); /* no comment */
}

/* Writes and closes a stream that was just opened, or failed to be. Returns an error number. */
static int write_archive(zip_writer *writer, FILE *stream) {
    if (!stream) {
        return errno;
    }
    writer->stream = stream;
    for (int index = 0; index < writer->count; index++) {
        put_member(writer, &writer->entries[index]);
    }
    const uint64_t directory = writer->offset;
    for (int index = 0; index < writer->count; index++) {
        put_header(writer, &writer->entries[index], true);
    }
    put_end(writer, directory);
    return fclose(stream) != 0 && writer->failure == 0 ? errno : writer->failure;
}

/* Writes beside `target` and renames. `replaced` describes the file that is there, if any. */
static int replace_file(zip_writer *writer, const char *target, const struct stat *replaced) {
    enum { NAME_ROOM = 64, ATTEMPTS = 100 };
    const char *slash = strrchr(target, '/');
    const size_t folder_bytes = slash ? (size_t)(slash + 1 - target) : 0;
    char *temporary = malloc(folder_bytes + NAME_ROOM);
    if (!temporary) {
        return ENOMEM;
    }
    memcpy(temporary, target, folder_bytes);
    FILE *stream = NULL;
    int attempt = 0;
    do {
        snprintf(temporary + folder_bytes, NAME_ROOM, ".npz-%ld-%d", (long)getpid(), attempt);
        stream = fopen(temporary, "wbx");
    } while (!stream && errno == EEXIST && ++attempt < ATTEMPTS);
    const bool is_created = stream != NULL;
    if (is_created && replaced) {
        (void)fchmod(fileno(stream), replaced->st_mode & 0777);
    }
    int failure = write_archive(writer, stream);
    if (failure == 0 && rename(temporary, target) != 0) {
        failure = errno;
    }
    if (failure != 0 && is_created) {
        remove(temporary);
    }
    free(temporary);
    return failure;
}

static int write_file(zip_writer *writer, const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return replace_file(writer, path, NULL);
    }
    if (!S_ISREG(facts.st_mode)) {
        return write_archive(writer, fopen(path, "wb"));
    }
    /* A symbolic link stays one. */
    char *target = realpath(path, NULL);
    const int failure = target ? replace_file(writer, target, &facts) : errno;
    free(target);
    return failure;
}

static void add_entries(zip_writer *writer, const char *name, const pdrt_tensor *tensor) {
    for (int index = 0; index < writer->count; index++) {
        if (strcmp(writer->entries[index].name, name) == 0) {
            return;
        }
    }
    writer->entries[writer->count++] =
        (zip_entry){.name = name, .suffix = ".npy", .tensor = *tensor};
    for (int level = 0; level < tensor->lod_levels; level++) {
        const pdrt_offsets offsets = tensor->lod[level];
        zip_entry *entry = &writer->entries[writer->count++];
        *entry = (zip_entry){.name = name};
        entry->tensor = (pdrt_tensor){
            .data = offsets.values, .element = PDRT_INT64, .rank = 1, .shape = {offsets.count}};
        snprintf(entry->suffix, sizeof entry->suffix, ".lod%d.npy", level);
    }
}

bool pdrt_npz_write(const char *path, int count, const pdrt_port *ports, const pdrt_tensor *tensors,
                    pdrt_error *error) {
    for (int index = 0; index < count; index++) {
        if (strlen(ports[index].name) > UINT16_MAX - SUFFIX_BYTES) {
            return PDRT_FAILURE(error, "cannot write %s: the name '%.40s...' is too long for zip",
                                path, ports[index].name);
        }
    }
    const uint64_t most_entries = (uint64_t)count * (1 + PDRT_MAX_LOD_LEVELS);
    zip_writer writer = {.entries = pdrt_allocate_or_fail(most_entries * sizeof(zip_entry), error)};
    if (!writer.entries) {
        return false;
    }
    for (int index = 0; index < count; index++) {
        add_entries(&writer, ports[index].name, &tensors[index]);
    }
    const int failure = write_file(&writer, path);
    free(writer.entries);
    if (failure != 0) {
        (void)PDRT_FAILURE(error, "cannot write %s: %s", path, strerror(failure));
        error->status = PDRT_SYSTEM_ERROR;
    }
    return failure == 0;
}

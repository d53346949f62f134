/* Reading .npy files, and .npz files, which are zip archives of them.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#endif
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "runtime/driver/npz.h"

#include "runtime/core/checksum.h"
#include "runtime/driver/failure.h"
#include "runtime/driver/inflate.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The sizes of records, without their names and extra fields. */
enum {
    LOCAL_BYTES = 30,
    CENTRAL_BYTES = 46,
    END_BYTES = 22,
    END64_BYTES = 56,
    LOCATOR_BYTES = 20,
    LONGEST_COMMENT = 65535
};
enum { STORED = 0, DEFLATED = 8 };
enum { MOST_INFLATED_GIB = 4 };

typedef struct open_file {
    FILE *stream;
    uint64_t bytes;
} open_file;

typedef struct zip_member {
    const char *name;
    uint64_t bytes;
    uint64_t packed_bytes;
    uint64_t offset; /* of its local header */
    uint32_t checksum;
    int method;
    bool is_encrypted;
} zip_member;

struct pdrt_npz {
    const char *path;
    open_file file;
    uint8_t *directory; /* the names point into it */
    zip_member *members;
    int count;
};

static bool open_regular(const char *path, open_file *file, pdrt_error *error) {
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return PDRT_FAILURE(error, "cannot open it: %s", strerror(errno));
    }
    struct stat facts;
    const bool is_regular = fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode);
    file->stream = is_regular ? fdopen(descriptor, "rb") : NULL;
    if (!file->stream) {
        const char *problem = is_regular ? strerror(errno) : "it is not a regular file";
        close(descriptor);
        return PDRT_FAILURE(error, "cannot read it: %s", problem);
    }
    file->bytes = (uint64_t)facts.st_size;
    return true;
}

/* Goes to the start of a range, which must lie within the file. */
static bool seek_range(const open_file *file, uint64_t offset, uint64_t bytes, pdrt_error *error) {
    if (offset > file->bytes || bytes > file->bytes - offset) {
        return PDRT_FAILURE(error, "it is truncated or damaged: a part lies past the file's end");
    }
    if (fseeko(file->stream, (off_t)offset, SEEK_SET) != 0) {
        return PDRT_FAILURE(error, "cannot read it: %s", strerror(errno));
    }
    return true;
}

static bool read_range(const open_file *file, uint64_t offset, uint64_t bytes, void *target,
                       pdrt_error *error) {
    if (!seek_range(file, offset, bytes, error)) {
        return false;
    }
    if (fread(target, 1, (size_t)bytes, file->stream) != bytes) {
        return PDRT_FAILURE(error, "cannot read it: %s",
                            ferror(file->stream) ? strerror(errno) : "it ends early");
    }
    return true;
}

/* A range in new memory, or NULL. */
static uint8_t *load_range(const open_file *file, uint64_t offset, uint64_t bytes,
                           pdrt_error *error) {
    uint8_t *contents =
        seek_range(file, offset, bytes, error) ? pdrt_allocate_or_fail(bytes, error) : NULL;
    if (contents && !read_range(file, offset, bytes, contents, error)) {
        free(contents);
        return NULL;
    }
    return contents;
}

static bool reject_format(const open_file *file, pdrt_error *error) {
    uint8_t start[32] = {0};
    const size_t bytes = file->bytes < sizeof start ? (size_t)file->bytes : sizeof start;
    if (!read_range(file, 0, bytes, start, error)) {
        return false;
    }
    if (memcmp(start, PDRT_NPY_MAGIC, sizeof PDRT_NPY_MAGIC - 1) == 0) {
        return PDRT_FAILURE(error, "it is a .npy file, which names no input; pass NAME=FILE.npy");
    }
    const char *other = pdrt_describe_other_format(start, bytes);
    return PDRT_FAILURE(error, "%s",
                        other ? other
                              : "it is truncated, or not an .npz file; write it with numpy.savez");
}

/* The last record of an archive, which a comment may follow, says where the directory is. */
static bool find_directory(const open_file *file, uint64_t *offset, uint64_t *bytes,
                           pdrt_error *error) {
    uint8_t tail[LOCATOR_BYTES + END_BYTES + LONGEST_COMMENT];
    const int length = (int)(file->bytes < sizeof tail ? file->bytes : sizeof tail);
    if (!read_range(file, file->bytes - (uint64_t)length, (uint64_t)length, tail, error)) {
        return false;
    }
    int end = length - END_BYTES;
    while (end >= 0 && pdrt_little_endian(tail + end, 4) != PDRT_ZIP_END) {
        end--;
    }
    if (end < 0) {
        return reject_format(file, error);
    }
    *bytes = pdrt_little_endian(tail + end + 12, 4);
    *offset = pdrt_little_endian(tail + end + 16, 4);
    const int locator = end - LOCATOR_BYTES;
    if (locator < 0 || pdrt_little_endian(tail + locator, 4) != PDRT_ZIP64_LOCATOR) {
        return true;
    }
    uint8_t record[END64_BYTES];
    if (!read_range(file, pdrt_little_endian(tail + locator + 8, 8), END64_BYTES, record, error)) {
        return false;
    }
    if (pdrt_little_endian(record, 4) != PDRT_ZIP64_END) {
        return PDRT_FAILURE(error, "its zip64 record is damaged");
    }
    *bytes = pdrt_little_endian(record + 40, 8);
    *offset = pdrt_little_endian(record + 48, 8);
    return true;
}

/* A 32-bit field of all ones has its true value in the zip64 extra field. */
static bool widen_fields(const uint8_t *extra, size_t bytes, zip_member *member) {
    uint64_t *const fields[] = {&member->bytes, &member->packed_bytes, &member->offset};
    for (size_t at = 0; at + 4 <= bytes;) {
        const bool is_zip64 = pdrt_little_endian(extra + at, 2) == PDRT_ZIP64_EXTRA;
        const size_t end = at + 4 + (size_t)pdrt_little_endian(extra + at + 2, 2);
        at += 4;
        for (size_t index = 0; is_zip64 && index < sizeof fields / sizeof *fields; index++) {
            if (*fields[index] == UINT32_MAX) {
                if (at + 8 > end || end > bytes) {
                    return false;
                }
                *fields[index] = pdrt_little_endian(extra + at, 8);
                at += 8;
            }
        }
        at = end;
    }
    return true;
}

/* Returns the size of a directory entry, or 0 if it is damaged. The name is moved to the entry's
 * start, to make room for its terminator. */
static size_t parse_entry(uint8_t *entry, uint64_t available, zip_member *member) {
    if (available < CENTRAL_BYTES || pdrt_little_endian(entry, 4) != PDRT_ZIP_CENTRAL_HEADER) {
        return 0;
    }
    size_t name_bytes = (size_t)pdrt_little_endian(entry + 28, 2);
    const size_t extra_bytes = (size_t)pdrt_little_endian(entry + 30, 2);
    const size_t comment_bytes = (size_t)pdrt_little_endian(entry + 32, 2);
    const size_t bytes = CENTRAL_BYTES + name_bytes + extra_bytes + comment_bytes;
    *member = (zip_member){
        .name = (const char *)entry,
        .is_encrypted = entry[8] & 1,
        .method = (int)pdrt_little_endian(entry + 10, 2),
        .checksum = (uint32_t)pdrt_little_endian(entry + 16, 4),
        .packed_bytes = pdrt_little_endian(entry + 20, 4),
        .bytes = pdrt_little_endian(entry + 24, 4),
        .offset = pdrt_little_endian(entry + 42, 4),
    };
    const uint8_t *name = entry + CENTRAL_BYTES;
    if (bytes > available || !widen_fields(name + name_bytes, extra_bytes, member)) {
        return 0;
    }
    if (name_bytes >= 4 && memcmp(name + name_bytes - 4, ".npy", 4) == 0) {
        name_bytes -= 4;
    }
    memmove(entry, name, name_bytes);
    entry[name_bytes] = '\0';
    return bytes;
}

static bool read_directory(pdrt_npz *archive, pdrt_error *error) {
    uint64_t offset = 0;
    uint64_t bytes = 0;
    if (!find_directory(&archive->file, &offset, &bytes, error)) {
        return false;
    }
    if (bytes > INT_MAX) {
        return PDRT_FAILURE(error, "its list of arrays is damaged");
    }
    archive->directory = load_range(&archive->file, offset, bytes, error);
    if (!archive->directory) {
        return false;
    }
    archive->members = pdrt_allocate_or_fail(bytes / CENTRAL_BYTES * sizeof(zip_member), error);
    if (!archive->members) {
        return false;
    }
    uint64_t room = (uint64_t)MOST_INFLATED_GIB << 30;
    for (size_t at = 0; at < bytes;) {
        zip_member member;
        const size_t entry_bytes = parse_entry(archive->directory + at, bytes - at, &member);
        if (entry_bytes == 0) {
            return PDRT_FAILURE(error, "its list of arrays is damaged");
        }
        if (member.method == DEFLATED && member.bytes > room) {
            return PDRT_FAILURE(error,
                                "it decompresses to more than the limit of %d GiB; write it with "
                                "numpy.savez, which does not compress",
                                MOST_INFLATED_GIB);
        }
        room -= member.method == DEFLATED ? member.bytes : 0;
        archive->members[archive->count++] = member;
        at += entry_bytes;
    }
    return true;
}

bool pdrt_npz_open(const char *path, pdrt_npz **archive, pdrt_error *error) {
    *archive = NULL;
    pdrt_npz *opened = pdrt_allocate_or_fail(sizeof *opened, error);
    if (opened) {
        *opened = (pdrt_npz){.path = path};
    }
    if (!opened || !open_regular(path, &opened->file, error) || !read_directory(opened, error)) {
        pdrt_npz_close(opened);
        return PDRT_FAILURE_WITHIN(error, "%s: ", path);
    }
    *archive = opened;
    return true;
}

void pdrt_npz_close(pdrt_npz *archive) {
    if (!archive) {
        return;
    }
    if (archive->file.stream) {
        fclose(archive->file.stream);
    }
    free(archive->directory);
    free(archive->members);
    free(archive);
}

int pdrt_npz_count(const pdrt_npz *archive) {
    return archive->count;
}

const char *pdrt_npz_name(const pdrt_npz *archive, int index) {
    return archive->members[index].name;
}

int pdrt_npz_find(const pdrt_npz *archive, const char *name) {
    int index = archive->count - 1;
    while (index >= 0 && strcmp(archive->members[index].name, name) != 0) {
        index--;
    }
    return index;
}

/* Goes to a member's data, once it is known to be readable and its sizes to be possible. */
static bool seek_member(const open_file *file, const zip_member *member, pdrt_error *error) {
    if (member->is_encrypted) {
        return PDRT_FAILURE(error, "it is encrypted");
    }
    if (member->method != STORED && member->method != DEFLATED) {
        return PDRT_FAILURE(error, "its zip method is %d, expected stored (0) or deflated (8)",
                            member->method);
    }
    uint8_t header[LOCAL_BYTES];
    if (!read_range(file, member->offset, LOCAL_BYTES, header, error)) {
        return false;
    }
    const bool is_possible = member->method == STORED
                                 ? member->bytes == member->packed_bytes
                                 : member->bytes / PDRT_INFLATE_MAX_RATIO <= member->packed_bytes;
    if (!is_possible || pdrt_little_endian(header, 4) != PDRT_ZIP_LOCAL_HEADER) {
        return PDRT_FAILURE(error, "its zip header is damaged");
    }
    const uint64_t start = member->offset + LOCAL_BYTES + pdrt_little_endian(header + 26, 2) +
                           pdrt_little_endian(header + 28, 2);
    return seek_range(file, start, member->packed_bytes, error);
}

static bool unpack(FILE *stream, const zip_member *member, uint8_t *contents, pdrt_error *error) {
    const size_t bytes = (size_t)member->bytes;
    const char *problem = NULL;
    if (member->method == DEFLATED) {
        problem = pdrt_inflate(stream, member->packed_bytes, contents, bytes);
    } else if (fread(contents, 1, bytes, stream) != bytes) {
        problem = "it ends early";
    }
    if (ferror(stream)) {
        return PDRT_FAILURE(error, "cannot read it: %s", strerror(errno));
    }
    if (!problem && pdrt_crc32(0, contents, bytes) != member->checksum) {
        problem = "it does not match its checksum";
    }
    return !problem || PDRT_FAILURE(error, "its data is damaged: %s", problem);
}

bool pdrt_npz_read(pdrt_npz *archive, int index, pdrt_tensor *tensor, pdrt_error *error) {
    const zip_member *member = &archive->members[index];
    *tensor = (pdrt_tensor){0};
    uint8_t *contents = seek_member(&archive->file, member, error)
                            ? pdrt_allocate_or_fail(member->bytes, error)
                            : NULL;
    if (!contents || !unpack(archive->file.stream, member, contents, error)) {
        free(contents);
    } else if (pdrt_npy_decode(contents, (size_t)member->bytes, tensor, error)) {
        return true;
    }
    return PDRT_FAILURE_WITHIN(error, "%s: array '%s': ", archive->path, member->name);
}

bool pdrt_npy_read(const char *path, pdrt_tensor *tensor, pdrt_error *error) {
    open_file file = {0};
    *tensor = (pdrt_tensor){0};
    if (open_regular(path, &file, error)) {
        uint8_t *contents = load_range(&file, 0, file.bytes, error);
        fclose(file.stream);
        if (contents && pdrt_npy_decode(contents, (size_t)file.bytes, tensor, error)) {
            return true;
        }
    }
    return PDRT_FAILURE_WITHIN(error, "%s: ", path);
}

void pdrt_tensor_free(pdrt_tensor *tensor) {
    free((void *)tensor->data);
    for (int level = 0; level < tensor->lod_levels; level++) {
        free((void *)tensor->lod[level].values);
    }
    *tensor = (pdrt_tensor){0};
}

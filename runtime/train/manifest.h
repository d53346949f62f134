/* The manifest of a checkpoint. It is text, in which each name and the caller's state follow their
 * length in bytes. A checksum is a CRC-32: of a variable's file, or of all the lines above.
 *
 *     pdcc checkpoint 1
 *     seed 0
 *     step 1200
 *     files 2
 *     2739404114 8 fc_0.w_0
 *     914225061 8 fc_0.b_0
 *     extra 9 line 4096
 *     checksum 3305481770
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_MANIFEST_H
#define PDRT_MANIFEST_H

#include "runtime/train/files.h"

#define PDRT_MANIFEST_NAME "__checkpoint__"
#define PDRT_MANIFEST_VERSION 1

typedef struct pdrt_manifest_file {
    pdrt_bytes name;
    uint32_t checksum;
} pdrt_manifest_file;

typedef struct pdrt_manifest {
    uint64_t seed;
    int64_t step;
    pdrt_bytes extra;
    int file_count;
    /* Set by parsing. */
    pdrt_bytes unread_files;
    uint32_t checksum;
} pdrt_manifest;

/* Returns the size of the text, and writes it unless `text` is NULL. */
size_t pdrt_manifest_format(const pdrt_manifest *manifest, const pdrt_manifest_file *files,
                            char *text);

/* The manifest points into `text`. `directory` is for the message. */
pdrt_status pdrt_manifest_parse(pdrt_bytes text, const char *directory, pdrt_manifest *manifest,
                                pdrt_error *error);
/* Call it `file_count` times. */
pdrt_manifest_file pdrt_manifest_next_file(pdrt_manifest *manifest);

#endif

/* The weight blob: this header, then the tensors, each at a multiple of 64 bytes. Numbers are
 * little-endian. The generated code knows the offsets, so the blob holds no index.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_BLOB_H
#define PDRT_BLOB_H

#include <stdint.h>

#define PDRT_BLOB_MAGIC "PDCCWGTS"
#define PDRT_BLOB_VERSION 1
#define PDRT_BLOB_ALIGNMENT 64

typedef struct pdrt_blob_header {
    char magic[8];
    uint32_t version;
    uint32_t checksum;    /* CRC-32, as zlib's, of everything after the header */
    uint64_t fingerprint; /* of the compiled graph, which fixes the tensors and their layout */
    uint64_t bytes;       /* after the header */
    uint8_t reserved[32]; /* zero */
} pdrt_blob_header;

#endif

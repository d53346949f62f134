/* A decoder of DEFLATE streams (RFC 1951).
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INFLATE_H
#define PDRT_INFLATE_H

#include <stdint.h>
#include <stdio.h>

/* No stream expands by more than this. */
#define PDRT_INFLATE_MAX_RATIO 1032

/* Decodes the next `stream_bytes` of a file into exactly `output_bytes`. Returns NULL, or what is
 * wrong with the stream. */
const char *pdrt_inflate(FILE *file, uint64_t stream_bytes, uint8_t *output, size_t output_bytes);

#endif

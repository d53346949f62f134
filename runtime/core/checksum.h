/* The CRC-32 of zlib and of zip archives.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CHECKSUM_H
#define PDRT_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* Extends `checksum`, which is 0 for no data. A call costs some microseconds, so pass much. */
uint32_t pdrt_crc32(uint32_t checksum, const void *data, size_t bytes);

#endif

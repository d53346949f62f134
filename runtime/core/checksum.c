/* CRC-32, eight bytes at a time.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/checksum.h"

#define POLYNOMIAL UINT32_C(0xEDB88320)

/* table[k][b] is the remainder of byte b followed by k zero bytes. It is rebuilt on each call,
 * which spares the output both a mutable global and pages of constants. */
static void build_table(uint32_t table[8][256]) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++) {
            remainder = (remainder >> 1) ^ (remainder & 1 ? POLYNOMIAL : 0);
        }
        table[0][byte] = remainder;
    }
    for (int k = 1; k < 8; k++) {
        for (int byte = 0; byte < 256; byte++) {
            table[k][byte] = (table[k - 1][byte] >> 8) ^ table[0][table[k - 1][byte] & 255];
        }
    }
}

uint32_t pdrt_crc32(uint32_t checksum, const void *data, size_t bytes) {
    uint32_t table[8][256];
    build_table(table);
    const uint8_t *next = data;
    uint32_t state = ~checksum;
    for (; bytes >= 8; bytes -= 8, next += 8) {
        state = table[3][next[4]] ^ table[2][next[5]] ^ table[1][next[6]] ^ table[0][next[7]] ^
                table[7][(state ^ next[0]) & 255] ^ table[6][((state >> 8) ^ next[1]) & 255] ^
                table[5][((state >> 16) ^ next[2]) & 255] ^ table[4][(state >> 24) ^ next[3]];
    }
    for (; bytes > 0; bytes--, next++) {
        state = (state >> 8) ^ table[0][(state ^ *next) & 255];
    }
    return ~state;
}

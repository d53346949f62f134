/* Skims protobuf fields and JSON keys. */
#include "frontend/read/census.h"

#include <string.h>

enum { WIRE_INTEGER = 0, WIRE_BYTES = 2, PROGRAM_BLOCKS = 1, BLOCK_OPS = 4 };

static bool take_integer(Bytes *rest, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64 && rest->size > 0; shift += 7) {
        const unsigned char byte = *rest->data++;
        rest->size--;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return true;
        }
    }
    return false;
}

/* Moves past the next message under that field number. Returns false if there is none. */
static bool take_message(Bytes *rest, uint64_t number, Bytes *message) {
    uint64_t tag = 0;
    uint64_t value = 0;
    while (take_integer(rest, &tag) && take_integer(rest, &value)) {
        if ((tag & 7) == WIRE_INTEGER) {
            continue;
        }
        if ((tag & 7) != WIRE_BYTES || value > rest->size) {
            return false;
        }
        *message = (Bytes){rest->data, value};
        *rest = (Bytes){rest->data + value, rest->size - value};
        if (tag >> 3 == number) {
            return true;
        }
    }
    return false;
}

size_t census_of_program_desc(Bytes contents) {
    size_t count = 0;
    for (Bytes block; take_message(&contents, PROGRAM_BLOCKS, &block);) {
        for (Bytes op; take_message(&block, BLOCK_OPS, &op);) {
            count++;
        }
    }
    return count;
}

/* Each op has its results under "O", which is the key of nothing else. */
size_t census_of_pir(Bytes contents) {
    static const char key[] = "\"O\":";
    const size_t length = sizeof key - 1;
    size_t count = 0;
    for (size_t at = 0; at + length <= contents.size; at++) {
        count += memcmp(contents.data + at, key, length) == 0;
    }
    return count;
}

/* A decoder of DEFLATE streams (RFC 1951). The output is whole in memory, so it is the window.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/driver/inflate.h"

#include <stdbool.h>
#include <string.h>

enum {
    LONGEST_CODE = 15,
    QUICK_BITS = 10,
    END_OF_BLOCK = 256,
    LITERAL_SYMBOLS = 288,
    DISTANCE_SYMBOLS = 32,
    LENGTH_SYMBOLS = 19
};

/* A canonical Huffman code. */
typedef struct huffman_code {
    uint16_t quick[1 << QUICK_BITS];   /* by the next bits: symbol * 16 + length, or 0 if longer */
    uint16_t counts[LONGEST_CODE + 1]; /* of codes, by length */
    uint16_t symbols[LITERAL_SYMBOLS]; /* in the order of their codes */
} huffman_code;

typedef struct inflater {
    FILE *file;
    uint64_t unread; /* bytes of the stream that are still in the file */
    size_t next;
    size_t filled;
    uint64_t bits;
    int bit_count;
    uint8_t *output;
    size_t written;
    size_t output_bytes;
    const char *problem; /* the first; decoding goes on harmlessly until a loop sees it */
    uint8_t buffer[1 << 15];
} inflater;

static int reject(inflater *state, const char *problem) {
    if (!state->problem) {
        state->problem = problem;
    }
    return 0;
}

static void refill(inflater *state) {
    while (state->bit_count <= 56) {
        if (state->next == state->filled) {
            const size_t wanted =
                state->unread < sizeof state->buffer ? (size_t)state->unread : sizeof state->buffer;
            state->filled = fread(state->buffer, 1, wanted, state->file);
            state->unread -= state->filled;
            state->next = 0;
            if (state->filled == 0) {
                return;
            }
        }
        state->bits |= (uint64_t)state->buffer[state->next++] << state->bit_count;
        state->bit_count += 8;
    }
}

/* The next 16 bits, padded with zeros at the end of the stream. */
static inline unsigned peek(inflater *state) {
    if (state->bit_count < 16) {
        refill(state);
    }
    return (unsigned)(state->bits & 0xFFFF);
}

static inline int take(inflater *state, int count) {
    const unsigned value = peek(state) & ((1U << count) - 1);
    if (state->bit_count < count) {
        return reject(state, "it ends early");
    }
    state->bits >>= count;
    state->bit_count -= count;
    return (int)value;
}

static unsigned reverse_bits(unsigned value, int count) {
    unsigned reversed = 0;
    for (int bit = 0; bit < count; bit++) {
        reversed = reversed << 1 | (value >> bit & 1);
    }
    return reversed;
}

static void build_code(inflater *state, const uint8_t *lengths, int count, huffman_code *code) {
    memset(code, 0, sizeof *code);
    unsigned next_code = 0;
    int placed = 0;
    for (int length = 1; length <= LONGEST_CODE; length++, next_code <<= 1) {
        for (int symbol = 0; symbol < count; symbol++) {
            if (lengths[symbol] != length) {
                continue;
            }
            if (next_code >> length) {
                reject(state, "a Huffman code has too many symbols");
                return;
            }
            code->counts[length]++;
            code->symbols[placed++] = (uint16_t)symbol;
            for (unsigned bits = reverse_bits(next_code++, length);
                 length <= QUICK_BITS && bits < 1U << QUICK_BITS; bits += 1U << length) {
                code->quick[bits] = (uint16_t)(symbol * 16 + length);
            }
        }
    }
}

static int decode_long_code(inflater *state, const huffman_code *code) {
    const unsigned bits = peek(state);
    /* The place of the bits read so far among the codes of that length or longer. */
    int place = 0;
    int shorter = 0;
    for (int length = 1; length <= LONGEST_CODE; length++) {
        place = place * 2 + (int)(bits >> (length - 1) & 1);
        if (place < code->counts[length]) {
            take(state, length);
            return code->symbols[shorter + place];
        }
        place -= code->counts[length];
        shorter += code->counts[length];
    }
    return reject(state, "it has a code that stands for no symbol");
}

static inline int decode(inflater *state, const huffman_code *code) {
    const int entry = code->quick[peek(state) & ((1U << QUICK_BITS) - 1)];
    if (entry == 0) {
        return decode_long_code(state, code);
    }
    take(state, entry % 16);
    return entry / 16;
}

static inline bool has_room(inflater *state, size_t bytes) {
    if (bytes > state->output_bytes - state->written) {
        reject(state, "it is longer than declared");
        return false;
    }
    return true;
}

static void copy_stored(inflater *state) {
    take(state, state->bit_count % 8);
    const int length = take(state, 16);
    if (take(state, 16) != (length ^ 0xFFFF)) {
        reject(state, "a stored block has a wrong length");
    } else if (has_room(state, (size_t)length)) {
        for (int index = 0; index < length; index++) {
            state->output[state->written++] = (uint8_t)take(state, 8);
        }
    }
}

/* Lengths and distances share a scheme: after the first two groups of symbols, each group of
 * 2^group_bits takes one more extra bit than the one before. */
static size_t read_magnitude(inflater *state, int symbol, int group_bits) {
    const int group = 1 << group_bits;
    if (symbol < 2 * group) {
        return (size_t)symbol;
    }
    const int extra = (symbol >> group_bits) - 1;
    return ((size_t)(group + symbol % group) << extra) + (size_t)take(state, extra);
}

static void copy_match(inflater *state, int symbol, const huffman_code *distances) {
    const size_t length = symbol == 285 ? 258 : 3 + read_magnitude(state, symbol - 257, 2);
    const int distance_symbol = decode(state, distances);
    const size_t distance = 1 + read_magnitude(state, distance_symbol, 1);
    if (symbol > 285 || distance_symbol > 29) {
        reject(state, "it uses a reserved symbol");
    } else if (distance > state->written) {
        reject(state, "a match starts before the data");
    } else if (has_room(state, length)) {
        /* Byte by byte, as a match may overlap itself. */
        uint8_t *target = state->output + state->written;
        const uint8_t *source = target - distance;
        for (size_t index = 0; index < length; index++) {
            target[index] = source[index];
        }
        state->written += length;
    }
}

/* `lengths` has those of the literal code, and then those of the distance code. */
static void decode_symbols(inflater *state, const uint8_t *lengths, int literal_count,
                           int distance_count) {
    huffman_code literals;
    huffman_code distances;
    build_code(state, lengths, literal_count, &literals);
    build_code(state, lengths + literal_count, distance_count, &distances);
    while (!state->problem) {
        const int symbol = decode(state, &literals);
        if (symbol == END_OF_BLOCK) {
            return;
        }
        if (symbol > END_OF_BLOCK) {
            copy_match(state, symbol, &distances);
        } else if (has_room(state, 1)) {
            state->output[state->written++] = (uint8_t)symbol;
        }
    }
}

static void decode_fixed(inflater *state) {
    uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS];
    memset(lengths, 8, LITERAL_SYMBOLS);
    memset(lengths + 144, 9, 256 - 144);
    memset(lengths + 256, 7, 280 - 256);
    memset(lengths + LITERAL_SYMBOLS, 5, DISTANCE_SYMBOLS);
    decode_symbols(state, lengths, LITERAL_SYMBOLS, DISTANCE_SYMBOLS);
}

static void decode_dynamic(inflater *state) {
    static const uint8_t order[LENGTH_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    const int literal_count = 257 + take(state, 5);
    const int distance_count = 1 + take(state, 5);
    const int length_count = 4 + take(state, 4);
    uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS] = {0};
    for (int index = 0; index < length_count && index < LENGTH_SYMBOLS; index++) {
        lengths[order[index]] = (uint8_t)take(state, 3);
    }
    huffman_code length_code;
    build_code(state, lengths, LENGTH_SYMBOLS, &length_code);

    const int total = literal_count + distance_count;
    for (int known = 0; known < total && !state->problem;) {
        const int symbol = decode(state, &length_code);
        if (symbol < 16) {
            lengths[known++] = (uint8_t)symbol;
            continue;
        }
        const int run = symbol == 18 ? 11 + take(state, 7) : 3 + take(state, symbol == 16 ? 2 : 3);
        if (run > total - known || (symbol == 16 && known == 0)) {
            reject(state, "a run of code lengths is out of place");
            return;
        }
        memset(lengths + known, symbol == 16 ? lengths[known - 1] : 0, (size_t)run);
        known += run;
    }
    if (!state->problem) {
        decode_symbols(state, lengths, literal_count, distance_count);
    }
}

const char *pdrt_inflate(FILE *file, uint64_t stream_bytes, uint8_t *output, size_t output_bytes) {
    inflater state = {
        .file = file, .unread = stream_bytes, .output = output, .output_bytes = output_bytes};
    for (bool last = false; !last && !state.problem;) {
        last = take(&state, 1);
        switch (take(&state, 2)) {
        case 0:
            copy_stored(&state);
            break;
        case 1:
            decode_fixed(&state);
            break;
        case 2:
            decode_dynamic(&state);
            break;
        default:
            reject(&state, "a block has a reserved type");
        }
    }
    if (state.written < output_bytes) {
        reject(&state, "it is shorter than declared");
    }
    return state.problem;
}

/* XXH64 of whole 32-bit words, written from the algorithm's specification.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/hash_rows.h"

static const uint64_t prime_1 = UINT64_C(0x9E3779B185EBCA87);
static const uint64_t prime_2 = UINT64_C(0xC2B2AE3D27D4EB4F);
static const uint64_t prime_3 = UINT64_C(0x165667B19E3779F9);
static const uint64_t prime_4 = UINT64_C(0x85EBCA77C2B2AE63);
static const uint64_t prime_5 = UINT64_C(0x27D4EB2F165667C5);

enum { LANES = 4, LANE_SIZE = 8, STRIPE_SIZE = LANES * LANE_SIZE };

static uint64_t rotate(uint64_t word, int bits) {
    return word << bits | word >> (64 - bits);
}

static uint64_t little_endian(const unsigned char *bytes, int size) {
    uint64_t word = 0;
    for (int byte = 0; byte < size; byte++) {
        word |= (uint64_t)bytes[byte] << (8 * byte);
    }
    return word;
}

static uint64_t absorb(uint64_t lane, uint64_t word) {
    return rotate(lane + word * prime_2, 31) * prime_1;
}

static uint64_t hash_stripes(const unsigned char *bytes, int64_t stripes, uint64_t seed) {
    uint64_t lanes[LANES] = {seed + prime_1 + prime_2, seed + prime_2, seed, seed - prime_1};
    for (int64_t word = 0; word < stripes * LANES; word++) {
        lanes[word % LANES] =
            absorb(lanes[word % LANES], little_endian(bytes + word * LANE_SIZE, LANE_SIZE));
    }
    uint64_t hash =
        rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
    for (int lane = 0; lane < LANES; lane++) {
        hash = (hash ^ absorb(0, lanes[lane])) * prime_1 + prime_4;
    }
    return hash;
}

static uint64_t hash_words(const unsigned char *bytes, int64_t size, uint64_t seed) {
    const int64_t stripes = size / STRIPE_SIZE;
    uint64_t hash = stripes > 0 ? hash_stripes(bytes, stripes, seed) : seed + prime_5;
    hash += (uint64_t)size;
    int64_t done = stripes * STRIPE_SIZE;
    for (; done + LANE_SIZE <= size; done += LANE_SIZE) {
        hash ^= absorb(0, little_endian(bytes + done, LANE_SIZE));
        hash = rotate(hash, 27) * prime_1 + prime_4;
    }
    if (done < size) {
        hash = rotate(hash ^ little_endian(bytes + done, 4) * prime_1, 23) * prime_2 + prime_3;
    }
    hash = (hash ^ hash >> 33) * prime_2;
    hash = (hash ^ hash >> 29) * prime_3;
    return hash ^ hash >> 32;
}

pdrt_status pdrt_hash_rows(pdrt_context *context, const pdrt_hash_rows_shape *shape,
                           const void *input, int64_t *hashes) {
    (void)context;
    for (int64_t row = 0; row < shape->rows; row++) {
        const unsigned char *bytes = (const unsigned char *)input + row * shape->row_size;
        for (int64_t seed = 0; seed < shape->seeds; seed++) {
            const uint64_t hash = hash_words(bytes, shape->row_size, (uint64_t)seed);
            *hashes++ = (int64_t)(hash % (uint64_t)shape->modulus);
        }
    }
    return PDRT_OK;
}

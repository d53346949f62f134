/* The FNV-1a hashes. */
#include "support/hash.h"

#include <inttypes.h>
#include <string.h>

#include "support/text.h"

__extension__ typedef unsigned __int128 Wide;

uint64_t hash_bytes(const void *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    }
    return hash;
}

static Wide mix(Wide state, const unsigned char *bytes, size_t size) {
    const Wide prime = (Wide)1 << 88 | 0x13b;
    for (size_t i = 0; i < size; i++) {
        state = (state ^ bytes[i]) * prime;
    }
    return state;
}

void digest_add(Digest *digest, const void *bytes, size_t size) {
    /* The stored state is offset by the basis, so that a zeroed digest is a fresh one. */
    const Wide basis = (Wide)0x6c62272e07bb0142 << 64 | 0x62b821756295c58d;
    Wide state = ((Wide)digest->high << 64 | digest->low) ^ basis;
    state = mix(state, (const unsigned char *)&size, sizeof size);
    state = mix(state, bytes, size) ^ basis;
    *digest = (Digest){(uint64_t)(state >> 64), (uint64_t)state};
}

void digest_add_string(Digest *digest, const char *string) {
    digest_add(digest, string, strlen(string));
}

uint64_t digest_number(Digest digest) {
    return digest.high ^ digest.low;
}

const char *digest_string(Context *context, Digest digest) {
    return string_printf(context, "%016" PRIx64 "%016" PRIx64, digest.high, digest.low);
}

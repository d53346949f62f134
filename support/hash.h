/* FNV-1a hashes: 64 bits for tables and fingerprints, 128 for naming files by content. They
 * tell contents apart; they do not resist forgery. */
#ifndef SUPPORT_HASH_H
#define SUPPORT_HASH_H

#include "support/context.h"

uint64_t hash_bytes(const void *bytes, size_t size);

/* Start one as `Digest digest = {0}`. */
typedef struct Digest {
    uint64_t high;
    uint64_t low;
} Digest;

/* Adds one item. Boundaries count: "ab" then "c" differs from "a" then "bc". */
void digest_add(Digest *digest, const void *bytes, size_t size);
void digest_add_string(Digest *digest, const char *string);
/* Both halves in one, for a fingerprint. */
uint64_t digest_number(Digest digest);
/* 32 hexadecimal digits. */
const char *digest_string(Context *context, Digest digest);

#endif

/* Open addressing with linear probing, kept at most half full. */
#include "support/map.h"

#include <string.h>

/* Most keys are addresses, which fit in the entry itself. */
struct MapEntry {
    uint64_t hash; /* 0 in an empty entry */
    union {
        unsigned char bytes[sizeof(uint64_t)];
        const void *copy;
    } key;
    size_t size;
    void *value;
};

static const void *key_of(const MapEntry *entry) {
    return entry->size <= sizeof entry->key ? entry->key.bytes : entry->key.copy;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* A word at a time. It is never 0. */
static uint64_t hash_key(const unsigned char *key, size_t size) {
    uint64_t hash = size;
    uint64_t word = 0;
    for (; size >= sizeof word; key += sizeof word, size -= sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size > 0; size--) {
        word = word << 8 | *key++;
    }
    return mix(hash, word) | UINT64_C(1) << 63;
}

static MapEntry *find(const Map *map, uint64_t hash, const void *key, size_t size) {
    for (size_t at = (size_t)hash;; at++) {
        MapEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->hash ||
            (entry->hash == hash && entry->size == size && memcmp(key_of(entry), key, size) == 0)) {
            return entry;
        }
    }
}

static void grow(Map *map) {
    const Map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 8;
    map->entries = NEW_ARRAY(map->context, MapEntry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        const MapEntry *entry = &old.entries[i];
        if (entry->hash) {
            *find(map, entry->hash, key_of(entry), entry->size) = *entry;
        }
    }
}

Map map_borrow(Context *context) {
    return (Map){.context = context_borrow(context)};
}

void map_give_back(Map *map) {
    context_give_back(map->context);
    *map = (Map){0};
}

void *map_get_bytes(const Map *map, const void *key, size_t size) {
    return map->count ? find(map, hash_key(key, size), key, size)->value : NULL;
}

void map_put_bytes(Map *map, const void *key, size_t size, const void *value) {
    if (map->count * 2 >= map->capacity) {
        grow(map);
    }
    const uint64_t hash = hash_key(key, size);
    MapEntry *entry = find(map, hash, key, size);
    if (!entry->hash) {
        if (size <= sizeof entry->key) {
            memcpy(entry->key.bytes, key, size);
        } else {
            entry->key.copy = context_copy(map->context, key, size, 1);
        }
        entry->hash = hash;
        entry->size = size;
        map->count++;
    }
    entry->value = (void *)value;
}

void *map_get(const Map *map, const char *key) {
    return map_get_bytes(map, key, strlen(key));
}

void map_put(Map *map, const char *key, const void *value) {
    map_put_bytes(map, key, strlen(key), value);
}

void *map_get_pointer(const Map *map, const void *key) {
    return map_get_bytes(map, &key, sizeof key);
}

void map_put_pointer(Map *map, const void *key, const void *value) {
    map_put_bytes(map, &key, sizeof key, value);
}

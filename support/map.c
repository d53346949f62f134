/* Open addressing with linear probing, kept at most half full. */
#include "support/map.h"

#include <string.h>

#include "support/hash.h"

struct MapEntry {
    uint64_t hash;
    const void *key; /* NULL in an empty entry */
    size_t size;
    void *value;
};

static MapEntry *find(const Map *map, uint64_t hash, const void *key, size_t size) {
    for (size_t at = (size_t)(hash ^ hash >> 32);; at++) {
        MapEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key ||
            (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0)) {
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
        if (entry->key) {
            *find(map, entry->hash, entry->key, entry->size) = *entry;
        }
    }
}

void *map_get_bytes(const Map *map, const void *key, size_t size) {
    return map->count ? find(map, hash_bytes(key, size), key, size)->value : NULL;
}

void map_put_bytes(Map *map, const void *key, size_t size, const void *value) {
    if (map->count * 2 >= map->capacity) {
        grow(map);
    }
    const uint64_t hash = hash_bytes(key, size);
    MapEntry *entry = find(map, hash, key, size);
    if (!entry->key) {
        *entry = (MapEntry){hash, context_copy(map->context, key, size, 1), size, NULL};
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

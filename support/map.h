/* A hash table from byte strings to pointers. It cannot be iterated, so addresses used as keys
 * never affect what the compiler writes. Start one as `Map map = {.context = context}`. */
#ifndef SUPPORT_MAP_H
#define SUPPORT_MAP_H

#include "support/context.h"

typedef struct MapEntry MapEntry;

typedef struct Map {
    Context *context;
    MapEntry *entries;
    size_t count;
    size_t capacity;
} Map;

/* An empty map in an arena of its own, which map_give_back frees: see context_borrow. */
Map map_borrow(Context *context);
void map_give_back(Map *map);

/* The value stored under a key, or NULL. */
void *map_get_bytes(const Map *map, const void *key, size_t size);
/* Stores or replaces a value. The key is copied. */
void map_put_bytes(Map *map, const void *key, size_t size, const void *value);

void *map_get(const Map *map, const char *key);
void map_put(Map *map, const char *key, const void *value);

/* The same, keyed by an address. */
void *map_get_pointer(const Map *map, const void *key);
void map_put_pointer(Map *map, const void *key, const void *value);

#endif

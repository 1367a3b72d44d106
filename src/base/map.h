/* map.h: a hash map from 64-bit keys to non-zero 32-bit values, in an arena. A zeroed one is empty.
 * Many threads may read a map that none writes. There is no iteration, so its order cannot reach the output. */
#pragma once
#include "base/arena.h"

typedef struct {
    uint64_t key;
    uint32_t value;
} MapEntry;

typedef struct {
    MapEntry *entries;
    uint32_t count, cap;
} Map;

static inline uint64_t hash_mix(uint64_t x) {
    x = (x ^ x >> 32) * 0x9e3779b97f4a7c15;
    return x ^ x >> 29;
}

/* The key's entry, or the empty one where it would go. The map must have room. */
static inline MapEntry *map_entry(const Map *m, uint64_t key) {
    uint32_t i = (uint32_t)hash_mix(key) & (m->cap - 1);
    while ((m->entries[i].value != 0) & (m->entries[i].key != key)) i = (i + 1) & (m->cap - 1);
    return &m->entries[i];
}

/* 0 if absent. */
static inline uint32_t map_get(const Map *m, uint64_t key) { return m->cap ? map_entry(m, key)->value : 0; }
void map_put(Arena *a, Map *m, uint64_t key, uint32_t value);
void map_reserve(Arena *a, Map *m, uint32_t count); /* room for that many keys in all, which saves growing */

static inline uint64_t hash_text(const char *text) {
    uint64_t hash = 0;
    for (; *text; text++) hash = hash_mix(hash + (uint8_t)*text);
    return hash;
}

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

uint32_t map_get(const Map *m, uint64_t key); /* 0 if absent */
void map_put(Arena *a, Map *m, uint64_t key, uint32_t value);

static inline uint64_t hash_mix(uint64_t x) {
    x = (x ^ x >> 32) * 0x9e3779b97f4a7c15;
    return x ^ x >> 29;
}

static inline uint64_t hash_text(const char *text) {
    uint64_t hash = 0;
    for (; *text; text++) hash = hash_mix(hash + (uint8_t)*text);
    return hash;
}

#include "base/map.h"

static MapEntry *find(const Map *m, uint64_t key) {
    uint32_t i = (uint32_t)hash_mix(key) & (m->cap - 1);
    while (m->entries[i].value && m->entries[i].key != key) i = (i + 1) & (m->cap - 1);
    return &m->entries[i];
}

uint32_t map_get(const Map *m, uint64_t key) { return m->cap ? find(m, key)->value : 0; }

static void grow(Arena *a, Map *m) {
    Map old = *m;
    m->cap = old.cap ? 2 * old.cap : 16;
    m->entries = NEW(a, MapEntry, m->cap);
    for (uint32_t i = 0; i < old.cap; i++)
        if (old.entries[i].value) *find(m, old.entries[i].key) = old.entries[i];
}

void map_put(Arena *a, Map *m, uint64_t key, uint32_t value) {
    REQUIRE(value);
    if (m->count >= m->cap / 2) grow(a, m);
    MapEntry *entry = find(m, key);
    m->count += !entry->value;
    *entry = (MapEntry){key, value};
}

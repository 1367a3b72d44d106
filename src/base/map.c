#include "base/map.h"

#include "base/bits.h"

enum { FIRST_KEYS = 8, FEW_KEYS = 256 };

void map_reserve(Arena *a, Map *m, uint32_t count) {
    if (count <= m->cap / 2) return;
    if (count > UINT32_MAX / 4) err_raise(ERR_BUDGET, "a map grew past a thousand million keys");
    Map old = *m;
    uint32_t cap = (uint32_t)bit_at(bit_length(2 * count - 1));
    *m = (Map){NEW(a, MapEntry, cap), old.count, cap};
    for (uint32_t i = 0; i < old.cap; i++)
        if (old.entries[i].value) *map_entry(m, old.entries[i].key) = old.entries[i];
}

void map_put(Arena *a, Map *m, uint64_t key, uint32_t value) {
    REQUIRE(value);
    if (m->count >= m->cap / 2) map_reserve(a, m, MAX(m->count * (m->count < FEW_KEYS ? 4 : 2), FIRST_KEYS));
    MapEntry *entry = map_entry(m, key);
    m->count += !entry->value;
    *entry = (MapEntry){key, value};
}

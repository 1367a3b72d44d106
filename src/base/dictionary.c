#include "base/dictionary.h"

#include <xxhash.h>

/* The entry's index + 1, or 0. Keys with one hash take the numbers that follow it; *hash is left at this key's. */
static uint32_t locate(const Dictionary *d, const char *key, size_t length, uint64_t *hash) {
    for (*hash = XXH3_64bits(key, length);; ++*hash) {
        uint32_t index = map_get(&d->index, *hash);
        const DictionaryEntry *entry = index ? &d->entries.at[index - 1] : NULL;
        if (!entry || (entry->length == length && !memcmp(entry->key, key, length))) return index;
    }
}

uint32_t dictionary_find(const Dictionary *d, const char *key, size_t length) {
    uint64_t hash;
    uint32_t index = locate(d, key, length, &hash);
    return index ? d->entries.at[index - 1].value : 0;
}

void dictionary_put(Arena *a, Dictionary *d, const char *key, uint32_t value) {
    uint64_t hash;
    size_t length = strlen(key);
    uint32_t index = locate(d, key, length, &hash);
    if (index) {
        d->entries.at[index - 1].value = value;
        return;
    }
    VEC_PUSH(a, &d->entries, (DictionaryEntry){key, length, value});
    map_put(a, &d->index, hash, d->entries.count);
}

/* dictionary.h: a hash map from strings to non-zero 32-bit values, in an arena. A zeroed one is empty.
 * It keeps the pointers that it is given, and not copies. Many threads may read one that none writes. */
#pragma once
#include "base/map.h"
#include "base/vec.h"

typedef struct {
    const char *key;
    size_t length;
    uint32_t value;
} DictionaryEntry;

typedef struct {
    Map index;
    VEC(DictionaryEntry) entries; /* in the order of their first insertion */
} Dictionary;

uint32_t dictionary_find(const Dictionary *d, const char *key, size_t length); /* 0 if absent */
void dictionary_put(Arena *a, Dictionary *d, const char *key, uint32_t value);

static inline uint32_t dictionary_get(const Dictionary *d, const char *key) {
    return dictionary_find(d, key, strlen(key));
}

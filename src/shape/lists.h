/* lists.h: addresses as the file stores them, and sorted lists of them. */
#pragma once
#include "base/vec.h"

/* The pointer of 4 or 8 bytes that lies there. */
static inline uint64_t stored_word(const uint8_t *bytes, unsigned word) {
    uint32_t low, high = 0;
    memcpy(&low, bytes, sizeof low);
    if (word == 8) memcpy(&high, bytes + sizeof low, sizeof high);
    return (uint64_t)high << 32 | low;
}

static inline int list_compare(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static inline void list_sort_unique(U64Vec *list) {
    enum { SHORT_LIST = 24 };
    if (list->count > SHORT_LIST) VEC_SORT(list, list_compare);
    for (uint32_t i = 1; i < list->count; i++) {
        uint64_t item = list->at[i];
        uint32_t k = i;
        for (; k && list->at[k - 1] > item; k--) list->at[k] = list->at[k - 1];
        list->at[k] = item;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++)
        if (!kept || list->at[i] != list->at[kept - 1]) list->at[kept++] = list->at[i];
    list->count = kept;
}

/* lists.h: sorted lists of addresses. */
#pragma once
#include "base/vec.h"

static inline int list_compare(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static inline void list_sort_unique(U64Vec *list) {
    VEC_SORT(list, list_compare);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++)
        if (!kept || list->at[i] != list->at[kept - 1]) list->at[kept++] = list->at[i];
    list->count = kept;
}

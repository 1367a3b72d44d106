/* sort.h: sorting long lists by a number in each item, in linear time. Items with equal keys keep their order, so to
 * sort by two keys, sort by the lesser one first. Memory: leaves its working copies in `scratch`. */
#pragma once
#include "base/vec.h"

#include <stddef.h>

typedef struct {
    size_t offset, size; /* of an unsigned number of 4 or 8 bytes */
} SortKey;

void sort_by_key(Arena *scratch, void *items, uint32_t count, size_t size, SortKey key);

#define VEC_SORT_BY(scratch, v, member)                                                                                \
    sort_by_key(scratch, (v)->at, (v)->count, sizeof((v)->at[0]),                                                      \
                (SortKey){offsetof(__typeof__((v)->at[0]), member), sizeof((v)->at[0].member)})

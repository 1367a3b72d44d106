/* sorted.h: searching an array that is sorted by a 64-bit field. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* How many of the items have a key of at most `address`. The loop compiles to conditional moves. */
static inline uint32_t count_up_to(const void *first_key, size_t stride, uint32_t count, uint64_t address) {
    const char *keys = first_key;
    if (address < *(const uint64_t *)first_key) return 0;
    uint32_t low = 0;
    while (count > 1) {
        uint32_t half = count / 2;
        low = *(const uint64_t *)(keys + (low + half) * stride) <= address ? low + half : low;
        count -= half;
    }
    return low + 1;
}

#define COUNT_UP_TO(v, key, address)                                                                                   \
    ((v)->count ? count_up_to(&(v)->at[0].key, sizeof((v)->at[0]), (v)->count, address) : 0)

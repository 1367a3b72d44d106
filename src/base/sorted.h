/* sorted.h: binary search. */
#pragma once
#include <stdint.h>

/* How many of the items satisfy `is_before`, an expression in the pointer `item`. Those that do must come first.
 * The loop compiles to conditional moves. */
#define COUNT_LEADING(items, count, item, is_before)                                                                   \
    ({                                                                                                                 \
        uint32_t passed_items = 0;                                                                                     \
        for (uint32_t open_items = (count); open_items; open_items /= 2) {                                             \
            __typeof__(&(items)[0]) item = &(items)[passed_items + (open_items - 1) / 2];                              \
            passed_items += (open_items + 1) / 2 & -(uint32_t)((is_before) != 0);                                      \
        }                                                                                                              \
        passed_items;                                                                                                  \
    })

/* In a list that is sorted by `member`, the index of the first item where that is at least `key`; or the count. */
#define FIRST_AT_LEAST(v, member, key)                                                                                 \
    ({                                                                                                                 \
        __typeof__((v)->at[0].member) sought_key = (key);                                                              \
        COUNT_LEADING((v)->at, (v)->count, probed_item, probed_item->member < sought_key);                             \
    })

/* Likewise, how many have at most `key`. */
#define COUNT_UP_TO(v, member, key)                                                                                    \
    ({                                                                                                                 \
        __typeof__((v)->at[0].member) sought_key = (key);                                                              \
        COUNT_LEADING((v)->at, (v)->count, probed_item, probed_item->member <= sought_key);                            \
    })

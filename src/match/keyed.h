/* keyed.h: a list whose items are also found by a key, through a Map from the key to the index plus one. */
#pragma once
#include "base/map.h"
#include "base/vec.h"

/* A pointer to the item for `key`, which is first added as the last argument if it is new. */
#define KEYED_ITEM(arena, map, v, key, ...)                                                                            \
    ({                                                                                                                 \
        uint32_t keyed_at = map_get(map, key);                                                                         \
        if (!keyed_at) {                                                                                               \
            VEC_PUSH(arena, v, __VA_ARGS__);                                                                           \
            map_put(arena, map, key, keyed_at = (v)->count);                                                           \
        }                                                                                                              \
        REQUIRE((v)->at);                                                                                              \
        &(v)->at[keyed_at - 1];                                                                                        \
    })

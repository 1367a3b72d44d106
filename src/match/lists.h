/* lists.h: two things that matching does with many of its lists. */
#pragma once
#include "base/map.h"
#include "base/vec.h"

/* Moves a list to another arena. */
#define KEEP_VEC(arena, v) ((v)->at = COPY(arena, (v)->at, (v)->count), (v)->cap = (v)->count)

/* A pointer to the item for `key`, which is first added as the last argument if it is new. `map` leads from each key
 * to its index plus one. */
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

/* vec.h: growable arrays in an arena. A zeroed one is empty. Growth moves the items: hold indices, not pointers. */
#pragma once
#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#define VEC(Type)                                                                                                      \
    struct {                                                                                                           \
        Type *at;                                                                                                      \
        uint32_t count, cap;                                                                                           \
    }

typedef VEC(uint32_t) U32Vec;
typedef VEC(uint64_t) U64Vec;

void *vec_grown(Arena *a, const void *items, uint32_t count, uint32_t *cap, size_t needed, size_t size);

/* Makes room for `extra` more items. */
#define VEC_RESERVE(arena, v, extra)                                                                                   \
    (__builtin_expect((size_t)(v)->count + (extra) > (v)->cap, 0)                                                      \
         ? (void)((v)->at = vec_grown(arena, (v)->at, (v)->count, &(v)->cap, (size_t)(v)->count + (extra),             \
                                      sizeof((v)->at[0])))                                                             \
         : (void)0)

/* The same where nothing else can point into the list, so that its old copy is discarded. */
#define VEC_REGROW(arena, v, extra)                                                                                    \
    do {                                                                                                               \
        if (__builtin_expect((size_t)(v)->count + (extra) <= (v)->cap, 1)) break;                                      \
        __typeof__(*(v)) outgrown = *(v);                                                                              \
        VEC_RESERVE(arena, v, extra);                                                                                  \
        DISCARD(outgrown.at, outgrown.cap);                                                                            \
    } while (0)

/* The item is evaluated first, so computing it may itself push. */
#define VEC_PUSH(arena, v, ...)                                                                                        \
    do {                                                                                                               \
        __typeof__((v)->at[0]) pushed_item = (__VA_ARGS__);                                                            \
        VEC_RESERVE(arena, v, 1);                                                                                      \
        (v)->at[(v)->count++] = pushed_item;                                                                           \
    } while (0)

/* Copies the items to another arena, with no room to spare. */
#define VEC_MOVE(arena, v) ((v)->at = COPY(arena, (v)->at, (v)->cap = (v)->count))

#define VEC_POP(v) ((v)->at[--(v)->count])
#define VEC_LAST(v) ((v)->at[(v)->count - 1])

/* Declares `item` as a pointer to each element in turn. The body must not grow the array. */
#define VEC_EACH(item, v)                                                                                              \
    for (__typeof__((v)->at + 0) item = (v)->at; (item) && (item) < (v)->at + (v)->count; (item)++)

/* Sorts with a qsort comparison, which must order any two different items, so that output repeats. */
#define VEC_SORT(v, compare) ((v)->count > 1 ? qsort((v)->at, (v)->count, sizeof((v)->at[0]), compare) : (void)0)
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#include "base/vec.h"

/* While a list is short, copying it costs more than its spare room does, so it grows in larger steps. */
enum { FIRST_ITEMS = 4, SHORT_BYTES = 1024 };

void *vec_grown(Arena *a, const void *items, uint32_t count, uint32_t *cap, size_t needed, size_t size) {
    if (needed > UINT32_MAX / 2) err_raise(ERR_BUDGET, "a list grew past two thousand million items");
    size_t next = *cap * (size_t)(*cap * size < SHORT_BYTES ? 4 : 2);
    *cap = (uint32_t)MAX(needed, MAX(next, FIRST_ITEMS));
    void *grown = arena_reserve(a, *cap, size);
    return count ? memcpy(grown, items, count * size) : grown;
}

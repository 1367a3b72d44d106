#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { FIRST_CHUNK = 64 << 10, LARGEST_CHUNK = 16 << 20, HUGE_PAGE = 2 << 20 };

struct ArenaChunk {
    ArenaChunk *older;
    size_t size;
    _Alignas(ARENA_ALIGNMENT) char bytes[];
};

static void start_chunk(Arena *a, ArenaChunk *chunk) {
    a->chunks = chunk;
    a->next = chunk->bytes;
    a->end = chunk->bytes + (a->budget ? MIN(chunk->size, a->budget - a->used) : chunk->size);
    ASAN_POISON_MEMORY_REGION(chunk->bytes, chunk->size);
}

static void add_chunk(Arena *a, size_t needed) {
    size_t size = a->chunks ? MIN(2 * a->chunks->size, (size_t)LARGEST_CHUNK) : FIRST_CHUNK;
    size = MAX(size, needed);
    /* Faulting in small pages would take a twentieth of a large program's time. */
    size_t alignment = size < HUGE_PAGE ? ARENA_ALIGNMENT : HUGE_PAGE,
           bytes = (size + sizeof(ArenaChunk) + alignment - 1) & ~(alignment - 1);
    ArenaChunk *chunk = aligned_alloc(alignment, bytes);
    if (!chunk) err_raise(ERR_BUDGET, "out of memory");
    if (alignment == HUGE_PAGE) madvise(chunk, bytes, MADV_HUGEPAGE);
    *chunk = (ArenaChunk){a->chunks, size};
    start_chunk(a, chunk);
}

void arena_make_room(Arena *a, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) err_raise(ERR_BUDGET, "out of memory");
    size_t padded = arena_padded(bytes);
    if (a->budget && a->used + padded > a->budget) err_raise(ERR_BUDGET, "the analysis ran out of its memory budget");
    if (!a->next || padded > (size_t)(a->end - a->next)) add_chunk(a, padded);
}

char *arena_string(Arena *a, const char *text, size_t length) {
    char *copy = arena_reserve(a, length + 1, 1);
    if (length) memcpy(copy, text, length);
    copy[length] = 0;
    return copy;
}

char *arena_format(Arena *a, const char *format, ...) {
    char small[128];
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (length < sizeof small) return arena_string(a, small, length);
    char *text = arena_reserve(a, length + 1, 1);
    va_start(arguments, format);
    vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    return text;
}

static void free_chunks(ArenaChunk *chunk) {
    while (chunk) {
        ArenaChunk *older = chunk->older;
        free(chunk);
        chunk = older;
    }
}

void arena_reset(Arena *a) {
    ArenaChunk *newest = a->chunks;
    if (!newest || newest->size > LARGEST_CHUNK) {
        arena_free(a);
        return;
    }
    free_chunks(newest->older);
    newest->older = NULL;
    a->used = 0;
    start_chunk(a, newest);
}

void arena_free(Arena *a) {
    free_chunks(a->chunks);
    *a = (Arena){.budget = a->budget};
}

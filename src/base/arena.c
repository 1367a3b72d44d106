#include "base/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 16, FIRST_CHUNK = 64 << 10, LARGEST_CHUNK = 16 << 20, HUGE_PAGE = 2 << 20 };

#ifdef __SANITIZE_ADDRESS__
enum { RED_ZONE = 16 };
#else
enum { RED_ZONE = 0 };
#endif

struct ArenaChunk {
    ArenaChunk *older;
    size_t size;
    _Alignas(ALIGNMENT) char bytes[];
};

static void start_chunk(Arena *a, ArenaChunk *chunk) {
    a->chunks = chunk;
    a->next = chunk->bytes;
    a->end = chunk->bytes + chunk->size;
    ASAN_POISON_MEMORY_REGION(chunk->bytes, chunk->size);
}

static void add_chunk(Arena *a, size_t needed) {
    size_t size = a->chunks ? MIN(2 * a->chunks->size, (size_t)LARGEST_CHUNK) : FIRST_CHUNK;
    size = MAX(size, needed);
    /* Faulting in small pages would take a twentieth of a large program's time. */
    size_t alignment = size < HUGE_PAGE ? ALIGNMENT : HUGE_PAGE,
           bytes = (size + sizeof(ArenaChunk) + alignment - 1) & ~(alignment - 1);
    ArenaChunk *chunk = aligned_alloc(alignment, bytes);
    if (!chunk) err_raise(ERR_BUDGET, "out of memory");
    if (alignment == HUGE_PAGE) madvise(chunk, bytes, MADV_HUGEPAGE);
    *chunk = (ArenaChunk){a->chunks, size};
    start_chunk(a, chunk);
}

void *arena_reserve(Arena *a, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) err_raise(ERR_BUDGET, "out of memory");
    size_t padded = (bytes + RED_ZONE + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    a->used += padded;
    if (a->budget && a->used > a->budget) err_raise(ERR_BUDGET, "the analysis ran out of its memory budget");
    if (!a->next || padded > (size_t)(a->end - a->next)) add_chunk(a, padded);
    void *memory = a->next;
    a->next += padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *arena_alloc(Arena *a, size_t count, size_t size) {
    return memset(arena_reserve(a, count, size), 0, count * size);
}

void *arena_copy(Arena *a, const void *items, size_t count, size_t size) {
    void *copy = arena_reserve(a, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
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

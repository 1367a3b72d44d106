#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { FIRST_CHUNK = 64 << 10, LARGEST_CHUNK = 16 << 20, HUGE_PAGE = 2 << 20, PAGE = 4096, WORTH_DISCARDING = 1 << 20 };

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

/* A long function's passes leave a large chunk aside, which would otherwise lie idle to the end. */
static bool take_idle_chunk(Arena *a, size_t needed) {
    Arena *aside = a->aside;
    ArenaChunk *chunk = aside && !aside->used ? aside->chunks : NULL;
    if (!chunk || chunk->size < MAX(needed, (size_t)LARGEST_CHUNK / 2)) return false;
    *aside = (Arena){chunk->older, .budget = aside->budget, .aside = aside->aside};
    chunk->older = a->chunks;
    start_chunk(a, chunk);
    return true;
}

/* Large chunks come straight from the system, so that what one phase frees does not stay with the process. They are
 * made of huge pages, since faulting in small ones would take a twentieth of a large program's time. */
static void add_chunk(Arena *a, size_t needed) {
    size_t bytes = a->chunks ? MIN(2 * (a->chunks->size + sizeof(ArenaChunk)), (size_t)LARGEST_CHUNK) : FIRST_CHUNK;
    bytes = MAX(bytes, needed + sizeof(ArenaChunk));
    REQUIRE(bytes);
    bool is_large = bytes >= HUGE_PAGE;
    if (is_large) bytes = (bytes + HUGE_PAGE - 1) & ~(size_t)(HUGE_PAGE - 1);
    ArenaChunk *chunk =
        is_large ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : malloc(bytes);
    if (!chunk || chunk == MAP_FAILED) err_raise_exhaustion();
    if (is_large) madvise(chunk, bytes, MADV_HUGEPAGE);
    *chunk = (ArenaChunk){a->chunks, bytes - sizeof(ArenaChunk)};
    start_chunk(a, chunk);
}

void arena_make_room(Arena *a, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) err_raise(ERR_BUDGET, "out of memory");
    size_t padded = arena_padded(bytes);
    if (a->budget && a->used + padded > a->budget) err_raise(ERR_BUDGET, "the analysis ran out of its memory budget");
    if ((!a->next || padded > (size_t)(a->end - a->next)) && !take_idle_chunk(a, padded)) add_chunk(a, padded);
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

void arena_discard(void *items, size_t count, size_t size) {
    size_t bytes = count * size, to_page = -(uintptr_t)items % PAGE;
    ASAN_POISON_MEMORY_REGION(items, bytes);
    if (bytes >= WORTH_DISCARDING) madvise((char *)items + to_page, (bytes - to_page) / PAGE * PAGE, MADV_DONTNEED);
}

static void free_chunks(ArenaChunk *chunk, const ArenaChunk *first_kept) {
    while (chunk != first_kept) {
        ArenaChunk *older = chunk->older;
        size_t bytes = chunk->size + sizeof(ArenaChunk);
        ASAN_UNPOISON_MEMORY_REGION(chunk, bytes);
        if (bytes >= HUGE_PAGE)
            munmap(chunk, bytes);
        else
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
    free_chunks(newest->older, NULL);
    newest->older = NULL;
    a->used = 0;
    start_chunk(a, newest);
    if (a->aside) arena_reset(a->aside);
}

void arena_free(Arena *a) {
    free_chunks(a->chunks, NULL);
    if (a->aside) arena_free(a->aside);
    free(a->aside);
    *a = (Arena){.budget = a->budget};
}

bool arena_holds(const Arena *a, const void *memory) {
    for (; a; a = a->aside)
        for (const ArenaChunk *chunk = a->chunks; chunk; chunk = chunk->older)
            if ((uintptr_t)memory - (uintptr_t)chunk->bytes < chunk->size) return true;
    return false;
}

Arena *arena_aside(Arena *a) {
    if (!a->aside && !(a->aside = calloc(1, sizeof *a))) err_raise_exhaustion();
    a->aside->budget = a->budget;
    return a->aside;
}

ArenaLoan arena_borrow(Arena *a) {
    Arena *aside = arena_aside(a);
    return (ArenaLoan){aside, *aside};
}

/* If the loan added chunks, the next one starts in the newest. */
void arena_repay(const ArenaLoan *loan) {
    Arena *a = loan->arena;
    a->used = loan->before.used;
    if (!a->used) {
        arena_reset(a);
    } else if (a->chunks == loan->before.chunks) {
        ASAN_POISON_MEMORY_REGION(loan->before.next, (uintptr_t)a->next - (uintptr_t)loan->before.next);
        a->next = loan->before.next;
        a->end = loan->before.end;
    } else {
        free_chunks(a->chunks->older, loan->before.chunks);
        a->chunks->older = loan->before.chunks;
        start_chunk(a, a->chunks);
    }
}

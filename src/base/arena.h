/* arena.h: bump allocation, released in one step.
 * A zeroed Arena is ready to use and has no budget. One thread at a time may use it.
 * Fails: raises ERR_BUDGET (see err.h) when the budget or the machine's memory runs out; never gives NULL. */
#pragma once
#include "base/err.h"

#include <sanitizer/asan_interface.h>
#include <string.h>

enum { ARENA_ALIGNMENT = 16 };

#ifdef __SANITIZE_ADDRESS__
enum { ARENA_RED_ZONE = 16 };
#else
enum { ARENA_RED_ZONE = 0 };
#endif

typedef struct ArenaChunk ArenaChunk;

typedef struct Arena {
    ArenaChunk *chunks;
    char *next, *end;    /* the room in the newest chunk, as far as the budget reaches */
    size_t used;         /* bytes handed out since the last reset */
    size_t budget;       /* 0 means none; set it while the arena is empty */
    struct Arena *aside; /* see ArenaLoan */
} Arena;

static inline size_t arena_padded(size_t bytes) {
    return (bytes + ARENA_RED_ZONE + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
}

void arena_make_room(Arena *a, size_t count, size_t size); /* for arena_reserve */

/* Aligned to 16, with unspecified contents. */
static inline void *arena_reserve(Arena *a, size_t count, size_t size) {
    size_t bytes = count * size, padded = arena_padded(bytes);
    if (__builtin_expect((count | size) >> 31 || padded >= (uintptr_t)a->end - (uintptr_t)a->next, 0))
        arena_make_room(a, count, size);
    void *memory = a->next;
    if (!memory) __builtin_unreachable();
    a->next += padded;
    a->used += padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

static inline void *arena_alloc(Arena *a, size_t count, size_t size) {
    return memset(arena_reserve(a, count, size), 0, count * size);
}

static inline void *arena_copy(Arena *a, const void *items, size_t count, size_t size) {
    void *copy = arena_reserve(a, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_string(Arena *a, const char *text, size_t length); /* adds the terminator */
__attribute__((format(printf, 2, 3))) char *arena_format(Arena *a, const char *format, ...);
void arena_reset(Arena *a); /* forgets the contents and keeps some memory for reuse */
void arena_free(Arena *a);
bool arena_holds(const Arena *a, const void *memory); /* itself, or aside */
/* Says that these items, from any arena, will not be used again. If they are many, the system gets their pages back. */
void arena_discard(void *items, size_t count, size_t size);

/* Room beside an arena for what one pass needs and its result does not. The next pass gets the same memory, still in
 * the processor's cache. Loans end in reverse order, or with the arena; each side has the arena's budget. */
typedef struct {
    Arena *arena; /* to allocate from */
    Arena before;
} ArenaLoan;

Arena *arena_aside(Arena *a); /* the arena of its loans */
ArenaLoan arena_borrow(Arena *a);
void arena_repay(const ArenaLoan *loan); /* forgets what was allocated there since */

#define NEW(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))
#define DISCARD(items, count) arena_discard(items, count, sizeof((items)[0]))
#define COPY(arena, items, count) ((__typeof__(&(items)[0]))arena_copy(arena, items, count, sizeof((items)[0])))

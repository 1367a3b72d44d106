/* arena.h: bump allocation, released in one step.
 * A zeroed Arena is ready to use and has no budget. One thread at a time may use it.
 * Fails: raises ERR_BUDGET (see err.h) when the budget or the machine's memory runs out; never gives NULL. */
#pragma once
#include "base/err.h"

typedef struct ArenaChunk ArenaChunk;

typedef struct {
    ArenaChunk *chunks;
    char *next, *end;
    size_t used;   /* bytes handed out since the last reset */
    size_t budget; /* 0 means none */
} Arena;

void *arena_alloc(Arena *a, size_t count, size_t size);   /* zeroed, aligned to 16 */
void *arena_reserve(Arena *a, size_t count, size_t size); /* the same, with unspecified contents */
void *arena_copy(Arena *a, const void *items, size_t count, size_t size);
char *arena_string(Arena *a, const char *text, size_t length); /* adds the terminator */
__attribute__((format(printf, 2, 3))) char *arena_format(Arena *a, const char *format, ...);
void arena_reset(Arena *a); /* forgets the contents and keeps some memory for reuse */
void arena_free(Arena *a);

#define NEW(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))
#define COPY(arena, items, count) ((__typeof__(&(items)[0]))arena_copy(arena, items, count, sizeof((items)[0])))

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Kept as a function of its own, with all its parameters. */
#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

static inline uint64_t next_random(void) {
    static volatile uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 29;
}

__attribute__((noinline, unused)) static unsigned digest(const void *data, size_t size) {
    unsigned hash = 2166136261U;
    for (const volatile unsigned char *byte = data; size--; byte++) hash = (hash ^ *byte) * 16777619U;
    return hash;
}

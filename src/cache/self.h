/* self.h: the running program, whose tables a cached result may point into. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *start;
    uint64_t size;
    uint64_t identity; /* differs for any other build */
} Self;

Self self_find(void);

static inline bool self_holds(const Self *self, const void *pointer) {
    return (uintptr_t)pointer - (uintptr_t)self->start < self->size;
}

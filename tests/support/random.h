/* random.h: seeded random numbers (SplitMix64), so that every test repeats. */
#pragma once
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

uint64_t random_next(Random *r);
uint32_t random_below(Random *r, uint32_t limit);
uint64_t random_edgy(Random *r); /* often a value at which arithmetic has an edge case */

/* compare.h: where two runs of 32 numbers differ, a bit for each, in a form that compilers turn into vector code. */
#pragma once
#include <stdint.h>

enum { COMPARED_AT_ONCE = 32 };

#define FOUR_BITS(i) 1U << (i), 2U << (i), 4U << (i), 8U << (i)
static const uint32_t bit_of[COMPARED_AT_ONCE] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                                  FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};
#undef FOUR_BITS

static inline uint32_t differences(const uint32_t *x, const uint32_t *y) {
    uint32_t differing = 0;
    for (unsigned i = 0; i < COMPARED_AT_ONCE; i++) differing |= bit_of[i] & -(uint32_t)(x[i] != y[i]);
    return differing;
}

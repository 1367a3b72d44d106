/* bits.h: arithmetic on values of up to 64 bits. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

static inline uint64_t bits_mask(unsigned bits) { return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1; }
static inline uint64_t bit_at(unsigned index) { return UINT64_C(1) << (index & 63); }
static inline bool is_power_of_two(uint64_t x) { return x && !(x & (x - 1)); }
static inline unsigned bit_length(uint64_t x) { return x ? 64 - (unsigned)__builtin_clzll(x) : 0; }
static inline unsigned trailing_zeros(uint64_t x) { return x ? (unsigned)__builtin_ctzll(x) : 64; }

static inline int64_t sign_extend(uint64_t x, unsigned bits) {
    return bits >= 64 ? (int64_t)x : (int64_t)(x << ((64 - bits) & 63)) >> ((64 - bits) & 63);
}

/* `alignment` is a power of two. */
static inline int64_t align_down(int64_t x, int64_t alignment) { return x & -alignment; }
static inline int64_t align_up(int64_t x, int64_t alignment) { return align_down(x + alignment - 1, alignment); }

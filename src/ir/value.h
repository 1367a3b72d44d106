/* value.h: a concrete value of any width that the IR has. Little-endian; bits above its width are zero. */
#pragma once
#include <stdint.h>

typedef union {
    uint8_t u8[32];
    uint16_t u16[16];
    uint32_t u32[8];
    uint64_t u64[4];
} Value;

static inline Value value_of(uint64_t number) { return (Value){.u64 = {number}}; }

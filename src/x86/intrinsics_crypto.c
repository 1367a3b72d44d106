/* intrinsics_crypto.c: the intrinsics of AES (FIPS 197) and of carry-less multiplication. */
#include "x86/intrinsics_rows.h"

enum { ENCRYPT = 0, DECRYPT = 1, LAST = 2 };

/* In the field of 256 elements that AES uses. */
static uint8_t times(uint8_t x, uint8_t y) {
    uint8_t product = 0;
    for (; y; y >>= 1, x = (uint8_t)(x << 1 ^ (x & 0x80 ? 0x1b : 0)))
        if (y & 1) product ^= x;
    return product;
}

/* x to the power 254, which is 2 + 4 + ... + 128. */
static uint8_t inverse(uint8_t x) {
    uint8_t power = 1;
    for (unsigned i = 0; i < 7; i++) {
        x = times(x, x);
        power = times(power, x);
    }
    return power;
}

static uint8_t rotate(uint8_t x, unsigned count) { return (uint8_t)(x << count | x >> (8 - count)); }

static uint8_t substitute(uint8_t x, bool decrypt) {
    if (decrypt) return inverse(rotate(x, 1) ^ rotate(x, 3) ^ rotate(x, 6) ^ 0x05);
    x = inverse(x);
    return x ^ rotate(x, 1) ^ rotate(x, 2) ^ rotate(x, 3) ^ rotate(x, 4) ^ 0x63;
}

static uint32_t mix(uint32_t column, bool decrypt) {
    static const uint8_t factors[2][4] = {{2, 3, 1, 1}, {14, 11, 13, 9}};
    uint32_t mixed = 0;
    for (unsigned row = 0; row < 4; row++)
        for (unsigned k = 0; k < 4; k++)
            mixed ^= (uint32_t)times((uint8_t)(column >> ((row + k) % 4 * 8)), factors[decrypt][k]) << (row * 8);
    return mixed;
}

static uint64_t cipher_round(const VectorIntrinsic *v, const Value *in, unsigned i) {
    bool decrypt = v->variant & DECRYPT;
    uint32_t column = 0;
    for (unsigned row = 0; row < 4; row++)
        column |= (uint32_t)substitute(in->u8[(decrypt ? i - row : i + row) % 4 * 4 + row], decrypt) << (row * 8);
    return (v->variant & LAST ? column : mix(column, decrypt)) ^ in[1].u32[i];
}

static uint64_t mix_key(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return mix(in->u32[i], v->variant & DECRYPT);
}

static uint64_t expand_key(const VectorIntrinsic *v, const Value *in, unsigned i) {
    uint32_t word = 0;
    for (unsigned k = 0; k < 4; k++) word |= (uint32_t)substitute(in->u8[(i | 1) * 4 + k], false) << (k * 8);
    return i & 1 ? (word >> 8 | word << 24) ^ immediate_of(v, in) : word;
}

static uint64_t carryless(const VectorIntrinsic *v, const Value *in, unsigned i) {
    uint64_t x = in[0].u64[immediate_of(v, in) & 1], y = in[1].u64[immediate_of(v, in) >> 4 & 1], product = 0;
    for (unsigned k = i; k < 64; k++)
        if (y >> k & 1) product ^= i ? x >> (64 - k) : x << k;
    return product;
}

/* clang-format off */
#define AES(mnemonic, text, shape, ...) {BOTH(mnemonic), {FORM(text, NEEDS("aes"), (__VA_ARGS__), shape(I, 128))}}

static const IntrinsicRow rows[] = {
    AES(AESENC,          "_mm_aesenc_si128",          BINARY,    cipher_round, 32, ENCRYPT),
    AES(AESENCLAST,      "_mm_aesenclast_si128",      BINARY,    cipher_round, 32, ENCRYPT | LAST),
    AES(AESDEC,          "_mm_aesdec_si128",          BINARY,    cipher_round, 32, DECRYPT),
    AES(AESDECLAST,      "_mm_aesdeclast_si128",      BINARY,    cipher_round, 32, DECRYPT | LAST),
    AES(AESIMC,          "_mm_aesimc_si128",          UNARY,     mix_key, 32, DECRYPT),
    AES(AESKEYGENASSIST, "_mm_aeskeygenassist_si128", UNARY_IMM, expand_key, 32),
    {BOTH(PCLMULQDQ), {FORM("_mm_clmulepi64_si128", NEEDS("pclmul"), (carryless, 64, 0, 0x11), BINARY_IMM(I, 128))}},
};
/* clang-format on */

const IntrinsicRow *intrinsics_crypto(ZydisMnemonic mnemonic) {
    return intrinsics_find(rows, COUNT_OF(rows), mnemonic);
}

/* intrinsics_rows.h: the notation of the tables of intrinsics, and what their meanings share. */
#pragma once
#include "base/bits.h"
#include "base/err.h"
#include "x86/intrinsics.h"

const IntrinsicRow *intrinsics_find(const IntrinsicRow *rows, size_t count, ZydisMnemonic mnemonic);
void intrinsics_evaluate(const Intrinsic *self, const Value *arguments, Value *results); /* lane by lane */

static inline uint64_t lane_at(const Value *v, unsigned bits, unsigned i) {
    return v->u64[i * bits / 64] >> (i * bits % 64) & bits_mask(bits);
}
static inline int64_t signed_lane_at(const Value *v, unsigned bits, unsigned i) {
    return sign_extend(lane_at(v, bits, i), bits);
}
/* Most 256-bit instructions treat each half apart. These give the lanes in a half, and where that of lane i starts. */
static inline unsigned half_lanes(const VectorIntrinsic *v) { return 128U / v->lane; }
static inline unsigned half_start(const VectorIntrinsic *v, unsigned i) { return i - i % half_lanes(v); }
static inline unsigned immediate_of(const VectorIntrinsic *v, const Value *in) {
    return in[v->intrinsic.param_count - 1].u8[0];
}

/* For an operation on neighbours: the input that result lane i comes from, and the first lane of the pair in it. */
static inline const Value *pair_of(const VectorIntrinsic *v, const Value *in, unsigned i, unsigned *first) {
    *first = half_start(v, i) + 2 * i % half_lanes(v);
    return &in[i % half_lanes(v) >= half_lanes(v) / 2];
}

/* clang-format off */
/* Operands: vectors of integers, singles and doubles; an int; an immediate. */
#define I128 {128, "__m128i"}
#define I256 {256, "__m256i"}
#define S128 {128, "__m128"}
#define S256 {256, "__m256"}
#define D128 {128, "__m128d"}
#define D256 {256, "__m256d"}
#define INT {32, "int"}
#define IMM {32, "int", true}

/* Shapes: the result, then the parameters, for a vector type T and a width w. */
#define UNARY(T, w)      T##w, T##w
#define BINARY(T, w)     T##w, T##w, T##w
#define TERNARY(T, w)    T##w, T##w, T##w, T##w
#define UNARY_IMM(T, w)  T##w, T##w, IMM
#define BINARY_IMM(T, w) T##w, T##w, T##w, IMM
#define TO_INT(T, w)     INT, T##w
#define TWO_TO_INT(T, w) INT, T##w, T##w

#define OPERANDS(...) ((const IntrinsicOperand[]){__VA_ARGS__})
#define TAKES(...) .params = OPERANDS(__VA_ARGS__), .param_count = COUNT_OF(OPERANDS(__VA_ARGS__))
#define GIVES(...) .results = OPERANDS(__VA_ARGS__), .result_count = 1
#define SHAPED(...) .results = OPERANDS(__VA_ARGS__), .result_count = 1,                                               \
                    .params = OPERANDS(__VA_ARGS__) + 1, .param_count = COUNT_OF(OPERANDS(__VA_ARGS__)) - 1

#define NEEDS(extension) .header = "immintrin.h", .feature = (extension)
#define SSE2   .header = "emmintrin.h", .feature = "sse2"
#define SSE3   NEEDS("sse3")
#define SSSE3  NEEDS("ssse3")
#define SSE4_1 NEEDS("sse4.1")
#define SSE4_2 NEEDS("sse4.2")
#define AVX    NEEDS("avx")
#define AVX2   NEEDS("avx2")
#define FMA    NEEDS("fma")
#define F16C   NEEDS("f16c")
/* The extension that brought the 256-bit form for each vector type. */
#define WIDE_I AVX2
#define WIDE_S AVX
#define WIDE_D AVX

#define BOTH(mnemonic) ZYDIS_MNEMONIC_##mnemonic, ZYDIS_MNEMONIC_V##mnemonic
#define ONLY(mnemonic) ZYDIS_MNEMONIC_##mnemonic, ZYDIS_MNEMONIC_##mnemonic

/* One intrinsic. `meaning` is (lane_of, lane, variant, immediate_mask), of which the last two may be left out. */
#define SPREAD(...) __VA_ARGS__
#define FORM(text, extension, meaning, ...)                                                                            \
    {{.name = (text), extension, SHAPED(__VA_ARGS__), .evaluate = intrinsics_evaluate}, SPREAD meaning}
/* The usual row: _mm_NAME and _mm256_NAME, with one shape. */
#define ROW(mnemonics, text, extension, shape, T, ...)                                                                 \
    {mnemonics, {FORM("_mm_" text, SPREAD(extension), (__VA_ARGS__), shape(T, 128)),                                   \
                 FORM("_mm256_" text, WIDE_##T, (__VA_ARGS__), shape(T, 256))}}
/* clang-format on */

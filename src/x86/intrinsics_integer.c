/* intrinsics_integer.c: the intrinsics of integer vector arithmetic. */
#include "x86/intrinsics_rows.h"

#include <stdlib.h>

enum { UNSIGNED = 0, SIGNED = 1, SUBTRACT = 2, SATURATE = 4 };
enum { LEFT, RIGHT, ARITHMETIC };

static int64_t input(const VectorIntrinsic *v, const Value *in, unsigned bits, unsigned i) {
    return v->variant & SIGNED ? signed_lane_at(in, bits, i) : (int64_t)lane_at(in, bits, i);
}

static uint64_t saturate(const VectorIntrinsic *v, int64_t x) {
    int64_t most = (int64_t)bits_mask(v->lane - (v->variant & SIGNED));
    int64_t least = v->variant & SIGNED ? -most - 1 : 0;
    return (uint64_t)MAX(least, MIN(x, most));
}

static uint64_t combine(const VectorIntrinsic *v, int64_t x, int64_t y) {
    int64_t exact = v->variant & SUBTRACT ? x - y : x + y;
    return v->variant & SATURATE ? saturate(v, exact) : (uint64_t)exact;
}

static uint64_t vertical(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return combine(v, input(v, in, v->lane, i), input(v, in + 1, v->lane, i));
}

static uint64_t horizontal(const VectorIntrinsic *v, const Value *in, unsigned i) {
    unsigned first;
    const Value *source = pair_of(v, in, i, &first);
    return combine(v, input(v, source, v->lane, first), input(v, source, v->lane, first + 1));
}

static uint64_t pack(const VectorIntrinsic *v, const Value *in, unsigned i) {
    unsigned first;
    const Value *source = pair_of(v, in, i, &first);
    return saturate(v, signed_lane_at(source, 2U * v->lane, first / 2));
}

static uint64_t average(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return (lane_at(in, v->lane, i) + lane_at(in + 1, v->lane, i) + 1) / 2;
}

static uint64_t multiply_high(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return (uint64_t)(input(v, in, 16, i) * input(v, in + 1, 16, i)) >> 16;
}

static uint64_t multiply_rounded(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return (uint64_t)(input(v, in, 16, i) * input(v, in + 1, 16, i) + 0x4000) >> 15;
}

static uint64_t multiply_even(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return (uint64_t)input(v, in, 32, 2 * i) * (uint64_t)input(v, in + 1, 32, 2 * i);
}

static uint64_t multiply_add_words(const VectorIntrinsic *v, const Value *in, unsigned i) {
    int64_t sum = 0;
    for (unsigned k = 2 * i; k < 2 * i + 2; k++) sum += input(v, in, 16, k) * input(v, in + 1, 16, k);
    return (uint64_t)sum;
}

static uint64_t multiply_add_bytes(const VectorIntrinsic *v, const Value *in, unsigned i) {
    int64_t sum = 0;
    for (unsigned k = 2 * i; k < 2 * i + 2; k++) sum += in->u8[k] * signed_lane_at(in + 1, 8, k);
    return saturate(v, sum);
}

static uint64_t distance(const Value *in, unsigned from_first, unsigned from_second, unsigned count) {
    uint64_t sum = 0;
    for (unsigned k = 0; k < count; k++) sum += (uint64_t)abs(in[0].u8[from_first + k] - in[1].u8[from_second + k]);
    return sum;
}

static uint64_t lane_distance(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return distance(in, 8 * i, 8 * i, v->lane / 8U);
}

static uint64_t sliding_distance(const VectorIntrinsic *v, const Value *in, unsigned i) {
    unsigned control = immediate_of(v, in) >> (i / 8 * 3), half = i / 8 * 16;
    return distance(in, half + (control & 4) + i % 8, half + (control & 3) * 4, 4);
}

static uint64_t least_word(const VectorIntrinsic *v, const Value *in, unsigned i) {
    unsigned least = 0;
    for (unsigned k = 1; k < 8; k++)
        if (in->u16[k] < in->u16[least]) least = k;
    return i ? 0 : least << (v->lane / 2) | in->u16[least];
}

static uint64_t apply_sign(const VectorIntrinsic *v, const Value *in, unsigned i) {
    int64_t sign = signed_lane_at(in + 1, v->lane, i);
    return lane_at(in, v->lane, i) * (uint64_t)((sign > 0) - (sign < 0));
}

static uint64_t shift(const VectorIntrinsic *v, const Value *in, unsigned i, uint64_t count) {
    if (v->variant == ARITHMETIC) return (uint64_t)(signed_lane_at(in, v->lane, i) >> MIN(count, 63));
    if (count >= v->lane) return 0;
    return v->variant == LEFT ? lane_at(in, v->lane, i) << count : lane_at(in, v->lane, i) >> count;
}

static uint64_t shift_all(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return shift(v, in, i, in[1].u64[0]);
}

static uint64_t shift_each(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return shift(v, in, i, lane_at(in + 1, v->lane, i));
}

/* For the rest, the variant is the width of an input lane. */
static uint64_t widen_signed(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return (uint64_t)signed_lane_at(in, v->variant, i);
}

static uint64_t widen(const VectorIntrinsic *v, const Value *in, unsigned i) { return lane_at(in, v->variant, i); }

static uint64_t blend_by_sign(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return lane_at(&in[signed_lane_at(in + 2, v->lane, i) < 0], v->lane, i);
}

static uint64_t signs(const VectorIntrinsic *v, const Value *in, unsigned i) {
    uint64_t mask = 0;
    for (i = 0; i < v->intrinsic.params[0].bits / v->variant; i++)
        mask |= (uint64_t)(signed_lane_at(in, v->variant, i) < 0) << i;
    return mask;
}

/* Only signs are tested, and with lanes of one bit every bit is a sign. */
static bool none_in_common(const VectorIntrinsic *v, const Value *in, uint64_t flip) {
    uint64_t tested = UINT64_MAX / bits_mask(v->variant) << (v->variant - 1), common = 0;
    for (unsigned k = 0; k < v->intrinsic.params[0].bits / 64U; k++) common |= (in[0].u64[k] ^ flip) & in[1].u64[k];
    return !(common & tested);
}

static uint64_t disjoint(const VectorIntrinsic *v, const Value *in, unsigned i) {
    (void)i;
    return none_in_common(v, in, 0);
}

static uint64_t covers(const VectorIntrinsic *v, const Value *in, unsigned i) {
    (void)i;
    return none_in_common(v, in, UINT64_MAX);
}

/* clang-format off */
#define COUNTED(T, w)  T##w, T##w, I128
#define WIDENING(T, w) T##w, I128

static const IntrinsicRow rows[] = {
    ROW(BOTH(PMOVMSKB),  "movemask_epi8", SSE2,   TO_INT,     I, signs, 32, 8),
    ROW(BOTH(MOVMSKPS),  "movemask_ps",   SSE2,   TO_INT,     S, signs, 32, 32),
    ROW(BOTH(MOVMSKPD),  "movemask_pd",   SSE2,   TO_INT,     D, signs, 32, 64),
    ROW(BOTH(PACKSSWB),  "packs_epi16",   SSE2,   BINARY,     I, pack, 8, SIGNED),
    ROW(BOTH(PACKSSDW),  "packs_epi32",   SSE2,   BINARY,     I, pack, 16, SIGNED),
    ROW(BOTH(PACKUSWB),  "packus_epi16",  SSE2,   BINARY,     I, pack, 8, UNSIGNED),
    ROW(BOTH(PACKUSDW),  "packus_epi32",  SSE4_1, BINARY,     I, pack, 16, UNSIGNED),
    ROW(BOTH(PADDSB),    "adds_epi8",     SSE2,   BINARY,     I, vertical, 8, SATURATE | SIGNED),
    ROW(BOTH(PADDSW),    "adds_epi16",    SSE2,   BINARY,     I, vertical, 16, SATURATE | SIGNED),
    ROW(BOTH(PADDUSB),   "adds_epu8",     SSE2,   BINARY,     I, vertical, 8, SATURATE),
    ROW(BOTH(PADDUSW),   "adds_epu16",    SSE2,   BINARY,     I, vertical, 16, SATURATE),
    ROW(BOTH(PSUBSB),    "subs_epi8",     SSE2,   BINARY,     I, vertical, 8, SATURATE | SUBTRACT | SIGNED),
    ROW(BOTH(PSUBSW),    "subs_epi16",    SSE2,   BINARY,     I, vertical, 16, SATURATE | SUBTRACT | SIGNED),
    ROW(BOTH(PSUBUSB),   "subs_epu8",     SSE2,   BINARY,     I, vertical, 8, SATURATE | SUBTRACT),
    ROW(BOTH(PSUBUSW),   "subs_epu16",    SSE2,   BINARY,     I, vertical, 16, SATURATE | SUBTRACT),
    ROW(BOTH(PHADDW),    "hadd_epi16",    SSSE3,  BINARY,     I, horizontal, 16),
    ROW(BOTH(PHADDD),    "hadd_epi32",    SSSE3,  BINARY,     I, horizontal, 32),
    ROW(BOTH(PHADDSW),   "hadds_epi16",   SSSE3,  BINARY,     I, horizontal, 16, SATURATE | SIGNED),
    ROW(BOTH(PHSUBW),    "hsub_epi16",    SSSE3,  BINARY,     I, horizontal, 16, SUBTRACT),
    ROW(BOTH(PHSUBD),    "hsub_epi32",    SSSE3,  BINARY,     I, horizontal, 32, SUBTRACT),
    ROW(BOTH(PHSUBSW),   "hsubs_epi16",   SSSE3,  BINARY,     I, horizontal, 16, SATURATE | SUBTRACT | SIGNED),
    ROW(BOTH(PAVGB),     "avg_epu8",      SSE2,   BINARY,     I, average, 8),
    ROW(BOTH(PAVGW),     "avg_epu16",     SSE2,   BINARY,     I, average, 16),
    ROW(BOTH(PMULHW),    "mulhi_epi16",   SSE2,   BINARY,     I, multiply_high, 16, SIGNED),
    ROW(BOTH(PMULHUW),   "mulhi_epu16",   SSE2,   BINARY,     I, multiply_high, 16, UNSIGNED),
    ROW(BOTH(PMULHRSW),  "mulhrs_epi16",  SSSE3,  BINARY,     I, multiply_rounded, 16, SIGNED),
    ROW(BOTH(PMULUDQ),   "mul_epu32",     SSE2,   BINARY,     I, multiply_even, 64, UNSIGNED),
    ROW(BOTH(PMULDQ),    "mul_epi32",     SSE4_1, BINARY,     I, multiply_even, 64, SIGNED),
    ROW(BOTH(PMADDWD),   "madd_epi16",    SSE2,   BINARY,     I, multiply_add_words, 32, SIGNED),
    ROW(BOTH(PMADDUBSW), "maddubs_epi16", SSSE3,  BINARY,     I, multiply_add_bytes, 16, SIGNED),
    ROW(BOTH(PSADBW),    "sad_epu8",      SSE2,   BINARY,     I, lane_distance, 64),
    ROW(BOTH(MPSADBW),   "mpsadbw_epu8",  SSE4_1, BINARY_IMM, I, sliding_distance, 16),
    ROW(BOTH(PSIGNB),    "sign_epi8",     SSSE3,  BINARY,     I, apply_sign, 8),
    ROW(BOTH(PSIGNW),    "sign_epi16",    SSSE3,  BINARY,     I, apply_sign, 16),
    ROW(BOTH(PSIGND),    "sign_epi32",    SSSE3,  BINARY,     I, apply_sign, 32),
    ROW(BOTH(PSLLW),     "sll_epi16",     SSE2,   COUNTED,    I, shift_all, 16, LEFT),
    ROW(BOTH(PSLLD),     "sll_epi32",     SSE2,   COUNTED,    I, shift_all, 32, LEFT),
    ROW(BOTH(PSLLQ),     "sll_epi64",     SSE2,   COUNTED,    I, shift_all, 64, LEFT),
    ROW(BOTH(PSRLW),     "srl_epi16",     SSE2,   COUNTED,    I, shift_all, 16, RIGHT),
    ROW(BOTH(PSRLD),     "srl_epi32",     SSE2,   COUNTED,    I, shift_all, 32, RIGHT),
    ROW(BOTH(PSRLQ),     "srl_epi64",     SSE2,   COUNTED,    I, shift_all, 64, RIGHT),
    ROW(BOTH(PSRAW),     "sra_epi16",     SSE2,   COUNTED,    I, shift_all, 16, ARITHMETIC),
    ROW(BOTH(PSRAD),     "sra_epi32",     SSE2,   COUNTED,    I, shift_all, 32, ARITHMETIC),
    ROW(ONLY(VPSLLVD),   "sllv_epi32",    AVX2,   BINARY,     I, shift_each, 32, LEFT),
    ROW(ONLY(VPSLLVQ),   "sllv_epi64",    AVX2,   BINARY,     I, shift_each, 64, LEFT),
    ROW(ONLY(VPSRLVD),   "srlv_epi32",    AVX2,   BINARY,     I, shift_each, 32, RIGHT),
    ROW(ONLY(VPSRLVQ),   "srlv_epi64",    AVX2,   BINARY,     I, shift_each, 64, RIGHT),
    ROW(ONLY(VPSRAVD),   "srav_epi32",    AVX2,   BINARY,     I, shift_each, 32, ARITHMETIC),
    ROW(BOTH(PMOVSXBW),  "cvtepi8_epi16",  SSE4_1, WIDENING,  I, widen_signed, 16, 8),
    ROW(BOTH(PMOVSXBD),  "cvtepi8_epi32",  SSE4_1, WIDENING,  I, widen_signed, 32, 8),
    ROW(BOTH(PMOVSXBQ),  "cvtepi8_epi64",  SSE4_1, WIDENING,  I, widen_signed, 64, 8),
    ROW(BOTH(PMOVSXWD),  "cvtepi16_epi32", SSE4_1, WIDENING,  I, widen_signed, 32, 16),
    ROW(BOTH(PMOVSXWQ),  "cvtepi16_epi64", SSE4_1, WIDENING,  I, widen_signed, 64, 16),
    ROW(BOTH(PMOVSXDQ),  "cvtepi32_epi64", SSE4_1, WIDENING,  I, widen_signed, 64, 32),
    ROW(BOTH(PMOVZXBW),  "cvtepu8_epi16",  SSE4_1, WIDENING,  I, widen, 16, 8),
    ROW(BOTH(PMOVZXBD),  "cvtepu8_epi32",  SSE4_1, WIDENING,  I, widen, 32, 8),
    ROW(BOTH(PMOVZXBQ),  "cvtepu8_epi64",  SSE4_1, WIDENING,  I, widen, 64, 8),
    ROW(BOTH(PMOVZXWD),  "cvtepu16_epi32", SSE4_1, WIDENING,  I, widen, 32, 16),
    ROW(BOTH(PMOVZXWQ),  "cvtepu16_epi64", SSE4_1, WIDENING,  I, widen, 64, 16),
    ROW(BOTH(PMOVZXDQ),  "cvtepu32_epi64", SSE4_1, WIDENING,  I, widen, 64, 32),
    ROW(BOTH(PBLENDVB),  "blendv_epi8",   SSE4_1, TERNARY,    I, blend_by_sign, 8),
    ROW(BOTH(BLENDVPS),  "blendv_ps",     SSE4_1, TERNARY,    S, blend_by_sign, 32),
    ROW(BOTH(BLENDVPD),  "blendv_pd",     SSE4_1, TERNARY,    D, blend_by_sign, 64),
    ROW(ONLY(VTESTPS),   "testz_ps",      AVX,    TWO_TO_INT, S, disjoint, 32, 32),
    ROW(ONLY(VTESTPS),   "testc_ps",      AVX,    TWO_TO_INT, S, covers, 32, 32),
    ROW(ONLY(VTESTPD),   "testz_pd",      AVX,    TWO_TO_INT, D, disjoint, 32, 64),
    ROW(ONLY(VTESTPD),   "testc_pd",      AVX,    TWO_TO_INT, D, covers, 32, 64),
    {BOTH(PTEST), {FORM("_mm_testz_si128",    SSE4_1, (disjoint, 32, 1), TWO_TO_INT(I, 128)),
                   FORM("_mm256_testz_si256", AVX,    (disjoint, 32, 1), TWO_TO_INT(I, 256))}},
    {BOTH(PTEST), {FORM("_mm_testc_si128",    SSE4_1, (covers, 32, 1),   TWO_TO_INT(I, 128)),
                   FORM("_mm256_testc_si256", AVX,    (covers, 32, 1),   TWO_TO_INT(I, 256))}},
    {BOTH(PHMINPOSUW), {FORM("_mm_minpos_epu16", SSE4_1, (least_word, 32), UNARY(I, 128))}},
};
/* clang-format on */

const IntrinsicRow *intrinsics_integer(ZydisMnemonic mnemonic) {
    return intrinsics_find(rows, COUNT_OF(rows), mnemonic);
}

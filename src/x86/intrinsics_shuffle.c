/* intrinsics_shuffle.c: the intrinsics that only move or clear lanes. */
#include "x86/intrinsics_rows.h"

enum { LOW, HIGH };
enum { LEFT, RIGHT };

static uint64_t unpack(const VectorIntrinsic *v, const Value *in, unsigned i) {
    unsigned lanes = half_lanes(v);
    return lane_at(&in[i & 1], v->lane, half_start(v, i) + (v->variant * lanes + i % lanes) / 2);
}

static uint64_t duplicate(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return lane_at(in, v->lane, (i & ~1U) + v->variant);
}

/* Two bits of the immediate pick each lane from its group of four. */
static unsigned pick_of_four(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return (i & ~3U) + (immediate_of(v, in) >> (i % 4 * 2) & 3);
}

static uint64_t permute_four(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return lane_at(in, v->lane, pick_of_four(v, in, i));
}

static uint64_t permute_words(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return i / 4 % 2 == v->variant ? permute_four(v, in, i) : in->u16[i];
}

static uint64_t shuffle_singles(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return in[i / 2 % 2].u32[pick_of_four(v, in, i)];
}

/* The variant is how many inputs take turns. */
static uint64_t shuffle_doubles(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return in[i % v->variant].u64[(i & ~1U) + (immediate_of(v, in) >> i & 1)];
}

static uint64_t permute_halves(const VectorIntrinsic *v, const Value *in, unsigned i) {
    unsigned control = immediate_of(v, in) >> (i / 2 * 4);
    return control & 8 ? 0 : in[control >> 1 & 1].u64[(control & 1) * 2 + i % 2];
}

static uint64_t blend(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return lane_at(&in[immediate_of(v, in) >> (i % 8) & 1], v->lane, i);
}

static uint64_t shift_bytes(const VectorIntrinsic *v, const Value *in, unsigned i) {
    unsigned from = v->variant == RIGHT ? i % 16 + immediate_of(v, in) : i % 16 - immediate_of(v, in);
    return from < 16 ? in->u8[half_start(v, i) + from] : 0;
}

static uint64_t align_bytes(const VectorIntrinsic *v, const Value *in, unsigned i) {
    unsigned from = i % 16 + immediate_of(v, in);
    return from < 32 ? in[from < 16].u8[half_start(v, i) + from % 16] : 0;
}

static uint64_t look_up_bytes(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return in[1].u8[i] & 0x80 ? 0 : in->u8[half_start(v, i) + in[1].u8[i] % 16];
}

/* The variant is the lowest bit of the index that counts. */
static uint64_t look_up_in_half(const VectorIntrinsic *v, const Value *in, unsigned i) {
    unsigned index = (unsigned)(lane_at(&in[1], v->lane, i) >> v->variant);
    return lane_at(in, v->lane, half_start(v, i) + index % half_lanes(v));
}

static uint64_t look_up_across(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return lane_at(in, v->lane, in[1].u32[i] % 8);
}

/* clang-format off */
#define INDEXED(T, w) T##w, T##w, I##w
#define WIDE_ROW(mnemonic, text, extension, shape, T, ...)                                                             \
    {ONLY(mnemonic), {[1] = FORM("_mm256_" text, SPREAD(extension), (__VA_ARGS__), shape(T, 256))}}

static const IntrinsicRow rows[] = {
    ROW(BOTH(PUNPCKLQDQ), "unpacklo_epi64",  SSE2,   BINARY,     I, unpack, 64, LOW),
    ROW(BOTH(PUNPCKHQDQ), "unpackhi_epi64",  SSE2,   BINARY,     I, unpack, 64, HIGH),
    ROW(BOTH(PUNPCKLDQ),  "unpacklo_epi32",  SSE2,   BINARY,     I, unpack, 32, LOW),
    ROW(BOTH(PUNPCKHDQ),  "unpackhi_epi32",  SSE2,   BINARY,     I, unpack, 32, HIGH),
    ROW(BOTH(PUNPCKLWD),  "unpacklo_epi16",  SSE2,   BINARY,     I, unpack, 16, LOW),
    ROW(BOTH(PUNPCKHWD),  "unpackhi_epi16",  SSE2,   BINARY,     I, unpack, 16, HIGH),
    ROW(BOTH(PUNPCKLBW),  "unpacklo_epi8",   SSE2,   BINARY,     I, unpack, 8, LOW),
    ROW(BOTH(PUNPCKHBW),  "unpackhi_epi8",   SSE2,   BINARY,     I, unpack, 8, HIGH),
    ROW(BOTH(UNPCKLPS),   "unpacklo_ps",     SSE2,   BINARY,     S, unpack, 32, LOW),
    ROW(BOTH(UNPCKHPS),   "unpackhi_ps",     SSE2,   BINARY,     S, unpack, 32, HIGH),
    ROW(BOTH(UNPCKLPD),   "unpacklo_pd",     SSE2,   BINARY,     D, unpack, 64, LOW),
    ROW(BOTH(UNPCKHPD),   "unpackhi_pd",     SSE2,   BINARY,     D, unpack, 64, HIGH),
    ROW(BOTH(MOVSLDUP),   "moveldup_ps",     SSE3,   UNARY,      S, duplicate, 32, LOW),
    ROW(BOTH(MOVSHDUP),   "movehdup_ps",     SSE3,   UNARY,      S, duplicate, 32, HIGH),
    ROW(BOTH(MOVDDUP),    "movedup_pd",      SSE3,   UNARY,      D, duplicate, 64, LOW),
    ROW(BOTH(PSHUFD),     "shuffle_epi32",   SSE2,   UNARY_IMM,  I, permute_four, 32),
    ROW(BOTH(PSHUFLW),    "shufflelo_epi16", SSE2,   UNARY_IMM,  I, permute_words, 16, LOW),
    ROW(BOTH(PSHUFHW),    "shufflehi_epi16", SSE2,   UNARY_IMM,  I, permute_words, 16, HIGH),
    ROW(BOTH(SHUFPS),     "shuffle_ps",      SSE2,   BINARY_IMM, S, shuffle_singles, 32),
    ROW(BOTH(SHUFPD),     "shuffle_pd",      SSE2,   BINARY_IMM, D, shuffle_doubles, 64, 2),
    ROW(BOTH(PALIGNR),    "alignr_epi8",     SSSE3,  BINARY_IMM, I, align_bytes, 8),
    ROW(BOTH(PSHUFB),     "shuffle_epi8",    SSSE3,  BINARY,     I, look_up_bytes, 8),
    ROW(BOTH(PBLENDW),    "blend_epi16",     SSE4_1, BINARY_IMM, I, blend, 16),
    ROW(BOTH(BLENDPS),    "blend_ps",        SSE4_1, BINARY_IMM, S, blend, 32),
    ROW(BOTH(BLENDPD),    "blend_pd",        SSE4_1, BINARY_IMM, D, blend, 64),
    ROW(ONLY(VPBLENDD),   "blend_epi32",     AVX2,   BINARY_IMM, I, blend, 32),
    ROW(ONLY(VPERMILPS),  "permute_ps",      AVX,    UNARY_IMM,  S, permute_four, 32),
    ROW(ONLY(VPERMILPS),  "permutevar_ps",   AVX,    INDEXED,    S, look_up_in_half, 32, 0),
    ROW(ONLY(VPERMILPD),  "permute_pd",      AVX,    UNARY_IMM,  D, shuffle_doubles, 64, 1),
    ROW(ONLY(VPERMILPD),  "permutevar_pd",   AVX,    INDEXED,    D, look_up_in_half, 64, 1),
    {BOTH(PSLLDQ), {FORM("_mm_slli_si128",    SSE2, (shift_bytes, 8, LEFT), UNARY_IMM(I, 128)),
                    FORM("_mm256_slli_si256", AVX2, (shift_bytes, 8, LEFT), UNARY_IMM(I, 256))}},
    {BOTH(PSRLDQ), {FORM("_mm_srli_si128",    SSE2, (shift_bytes, 8, RIGHT), UNARY_IMM(I, 128)),
                    FORM("_mm256_srli_si256", AVX2, (shift_bytes, 8, RIGHT), UNARY_IMM(I, 256))}},
    WIDE_ROW(VPERMQ,      "permute4x64_epi64",    AVX2, UNARY_IMM,  I, permute_four, 64),
    WIDE_ROW(VPERMPD,     "permute4x64_pd",       AVX2, UNARY_IMM,  D, permute_four, 64),
    WIDE_ROW(VPERM2F128,  "permute2f128_si256",   AVX,  BINARY_IMM, I, permute_halves, 64),
    WIDE_ROW(VPERM2I128,  "permute2x128_si256",   AVX2, BINARY_IMM, I, permute_halves, 64),
    WIDE_ROW(VPERMD,      "permutevar8x32_epi32", AVX2, INDEXED,    I, look_up_across, 32),
    WIDE_ROW(VPERMPS,     "permutevar8x32_ps",    AVX2, INDEXED,    S, look_up_across, 32),
};
/* clang-format on */

const IntrinsicRow *intrinsics_shuffle(ZydisMnemonic mnemonic) {
    return intrinsics_find(rows, COUNT_OF(rows), mnemonic);
}

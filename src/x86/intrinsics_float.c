/* intrinsics_float.c: the intrinsics of floating-point arithmetic and conversion. */
#include "ir/eval.h"
#include "x86/intrinsics_rows.h"

#include <math.h>

enum { TO_NEAREST, DOWNWARD, UPWARD, TOWARD_ZERO, AS_IN_MXCSR };
enum { NEGATE_PRODUCT = 1, SUBTRACT_EVEN = 2, SUBTRACT_ODD = 4, SUBTRACT = SUBTRACT_EVEN | SUBTRACT_ODD };
enum { HALF_INFINITY = 0x7c00, HALF_QUIET = 0x200, HALF_SIGN = 0x8000 };

/* The IR's own meaning of a scalar operation, so that NaNs travel by one rule. */
static uint64_t operate(Op op, unsigned bits, unsigned input_bits, uint64_t x, uint64_t y) {
    Node nodes[2] = {[1] = {.op = OP_UNDEF, .bits = (uint16_t)input_bits}};
    Func f = {.nodes = {.at = nodes, .count = 2}};
    Node n = {.op = op, .bits = (uint16_t)bits, .in = {1, op_info[op].inputs > 1}};
    return eval_node(&f, n, (Value[3]){value_of(x), value_of(y)}).u64[0];
}

static double number_at(const Value *in, unsigned bits, unsigned i) {
    uint64_t encoded = bits == 64 ? in->u64[i] : operate(OP_FCONV, 64, 32, in->u32[i], 0);
    double number;
    memcpy(&number, &encoded, sizeof number);
    return number;
}

static uint64_t encode(double number, unsigned bits) {
    uint64_t encoded;
    memcpy(&encoded, &number, sizeof encoded);
    return bits == 64 ? encoded : operate(OP_FCONV, 32, 64, encoded, 0);
}

static double rounded(double x, unsigned mode) {
    if (isnan(x)) return x + x;
    switch (mode & 7) {
    case DOWNWARD: return floor(x);
    case UPWARD: return ceil(x);
    case TOWARD_ZERO: return trunc(x);
    default: return nearbyint(x);
    }
}

static uint64_t minimum(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return lane_at(&in[!(number_at(in, v->lane, i) < number_at(in + 1, v->lane, i))], v->lane, i);
}

static uint64_t maximum(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return lane_at(&in[!(number_at(in, v->lane, i) > number_at(in + 1, v->lane, i))], v->lane, i);
}

static uint64_t alternate(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return operate(i & 1 ? OP_FADD : OP_FSUB, v->lane, v->lane, lane_at(in, v->lane, i), lane_at(in + 1, v->lane, i));
}

static uint64_t horizontal(const VectorIntrinsic *v, const Value *in, unsigned i) {
    unsigned first, bits = v->lane;
    const Value *source = pair_of(v, in, i, &first);
    return operate((Op)v->variant, bits, bits, lane_at(source, bits, first), lane_at(source, bits, first + 1));
}

static uint64_t dot_product(const VectorIntrinsic *v, const Value *in, unsigned i) {
    unsigned control = immediate_of(v, in), bits = v->lane, start = half_start(v, i);
    if (!(control >> (i - start) & 1)) return 0;
    uint64_t terms[4] = {0};
    for (unsigned k = 0; k < half_lanes(v); k++)
        if (control >> (4 + k) & 1)
            terms[k] = operate(OP_FMUL, bits, bits, lane_at(in, bits, start + k), lane_at(in + 1, bits, start + k));
    uint64_t low = operate(OP_FADD, bits, bits, terms[0], terms[1]);
    return bits == 64 ? low : operate(OP_FADD, bits, bits, low, operate(OP_FADD, bits, bits, terms[2], terms[3]));
}

static uint64_t round_as_told(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return encode(rounded(number_at(in, v->lane, i), immediate_of(v, in)), v->lane);
}

static uint64_t round_lowest(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return i ? lane_at(in, v->lane, i) : encode(rounded(number_at(in + 1, v->lane, 0), immediate_of(v, in)), v->lane);
}

static uint64_t round_one_way(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return encode(rounded(number_at(in, v->lane, i), v->variant), v->lane);
}

static uint64_t fused(const VectorIntrinsic *v, const Value *in, unsigned i) {
    double x = number_at(in, v->lane, i), y = number_at(in + 1, v->lane, i), z = number_at(in + 2, v->lane, i);
    if (v->variant & NEGATE_PRODUCT && !isnan(x)) x = -x;
    if (v->variant & (i & 1 ? SUBTRACT_ODD : SUBTRACT_EVEN) && !isnan(z)) z = -z;
    return encode(v->lane == 64 ? fma(x, y, z) : fmaf((float)x, (float)y, (float)z), v->lane);
}

/* For conversions, the variant is the width of an input lane. Lanes beyond the input's become zero. */
static uint64_t convert(const VectorIntrinsic *v, const Value *in, unsigned i, Op op) {
    if (i * v->variant >= v->intrinsic.params[0].bits) return 0;
    return operate(op, v->lane, v->variant, lane_at(in, v->variant, i), 0);
}

static uint64_t from_integer(const VectorIntrinsic *v, const Value *in, unsigned i) {
    return convert(v, in, i, OP_ITOF);
}

static uint64_t resized(const VectorIntrinsic *v, const Value *in, unsigned i) { return convert(v, in, i, OP_FCONV); }
static uint64_t truncated(const VectorIntrinsic *v, const Value *in, unsigned i) { return convert(v, in, i, OP_FTOI); }

static uint64_t nearest_integer(const VectorIntrinsic *v, const Value *in, unsigned i) {
    if (i * v->variant >= v->intrinsic.params[0].bits) return 0;
    return operate(OP_FTOI, v->lane, 64, encode(rounded(number_at(in, v->variant, i), TO_NEAREST), 64), 0);
}

static uint64_t from_half(const VectorIntrinsic *v, const Value *in, unsigned i) {
    uint32_t half = in->u16[i], sign = (half & HALF_SIGN) << 16, fraction = half & 0x3ff;
    int exponent = (int)(half >> 10 & 31);
    if (exponent == 31) return sign | 0x7f800000 | (fraction ? fraction | HALF_QUIET : 0) << 13;
    return sign | encode(exponent ? ldexp(fraction + 1024, exponent - 25) : ldexp(fraction, -24), v->lane);
}

static uint64_t to_half(const VectorIntrinsic *v, const Value *in, unsigned i) {
    if (i * 32 >= v->intrinsic.params[0].bits) return 0;
    double x = number_at(in, 32, i);
    unsigned sign = in->u32[i] >> 16 & HALF_SIGN, mode = immediate_of(v, in) & 7;
    if (isnan(x)) return sign | HALF_INFINITY | HALF_QUIET | (in->u32[i] >> 13 & 0x3ff);
    if (isinf(x)) return sign | HALF_INFINITY;
    int exponent = fabs(x) < 0x1p-14 ? -14 : ilogb(x);
    unsigned magnitude = ((unsigned)(exponent + 14) << 10) + (unsigned)fabs(rounded(ldexp(x, 10 - exponent), mode));
    bool stays_finite = mode == TOWARD_ZERO || mode == (sign ? UPWARD : DOWNWARD);
    return sign | MIN(magnitude, (unsigned)HALF_INFINITY - stays_finite);
}

/* clang-format off */
#define FLOAT  {32, "float"}
#define DOUBLE {64, "double"}
#define LONG   {64, "long long"}

/* Programs change the rounding mode around these, so they must keep their place among effects, as a load does. */
#define SSE2_ROUNDING SSE2, .reads_memory = true

#define PACKED(stem, text, extension, shape, ...)                                                                      \
    ROW(BOTH(stem##PS), text "_ps", SPREAD(extension), shape, S, PER_LANE(32, __VA_ARGS__)),                           \
    ROW(BOTH(stem##PD), text "_pd", SPREAD(extension), shape, D, PER_LANE(64, __VA_ARGS__))
#define PER_LANE(lane, lane_of, ...) lane_of, lane, __VA_ARGS__
#define FUSED(stem, text, variant)                                                                                     \
    {ONLY(stem##132PS), {FORM("_mm_" text "_ps",    FMA, (fused, 32, variant), TERNARY(S, 128)),                       \
                         FORM("_mm256_" text "_ps", FMA, (fused, 32, variant), TERNARY(S, 256))}},                     \
    {ONLY(stem##132PD), {FORM("_mm_" text "_pd",    FMA, (fused, 64, variant), TERNARY(D, 128)),                       \
                         FORM("_mm256_" text "_pd", FMA, (fused, 64, variant), TERNARY(D, 256))}}
#define CONVERT(mnemonic, text, meaning, to, from, wide_to, wide_from)                                                 \
    {BOTH(mnemonic), {FORM("_mm_" text, SSE2, meaning, to, from), FORM("_mm256_" text, AVX, meaning, wide_to, wide_from)}}
/* Each processor has its own approximation, so these have no meaning here. */
#define ESTIMATE(stem, text)                                                                                           \
    {BOTH(stem##PS), {{{.name = "_mm_" text "_ps", SSE2, SHAPED(UNARY(S, 128))}},                                      \
                      {{.name = "_mm256_" text "_ps", AVX, SHAPED(UNARY(S, 256))}}}},                                  \
    {BOTH(stem##SS), {{{.name = "_mm_" text "_ss", SSE2, SHAPED(UNARY(S, 128))}}}}
/* Calling floor() itself would make the program need the math library. */
#define ROUNDING(mnemonic, text, mode, control, type, T, suffix, lane)                                                 \
    {BOTH(mnemonic), {{{.name = (text), SSE4_1, SHAPED(T, T), .evaluate = intrinsics_evaluate,                         \
        .definition = "static inline " type " " text "(" type " x) {\n"                                                \
                      "    return _mm_round_" suffix "(_mm_set_" suffix "(x), _mm_set_" suffix "(x), "                 \
                      control " | _MM_FROUND_NO_EXC)[0];\n}\n"}, round_one_way, lane, mode}}}

static const IntrinsicRow rows[] = {
    PACKED(MIN,    "min",    SSE2,   BINARY,    minimum, 0),
    PACKED(MAX,    "max",    SSE2,   BINARY,    maximum, 0),
    PACKED(ADDSUB, "addsub", SSE3,   BINARY,    alternate, 0),
    PACKED(HADD,   "hadd",   SSE3,   BINARY,    horizontal, OP_FADD),
    PACKED(HSUB,   "hsub",   SSE3,   BINARY,    horizontal, OP_FSUB),
    PACKED(ROUND,  "round",  SSE4_1, UNARY_IMM, round_as_told, 0, 15),
    ROW(BOTH(DPPS), "dp_ps", SSE4_1, BINARY_IMM, S, dot_product, 32),
    {BOTH(DPPD), {FORM("_mm_dp_pd", SSE4_1, (dot_product, 64), BINARY_IMM(D, 128))}},
    CONVERT(CVTDQ2PS,  "cvtepi32_ps",  (from_integer, 32, 32),    S128, I128, S256, I256),
    CONVERT(CVTDQ2PD,  "cvtepi32_pd",  (from_integer, 64, 32),    D128, I128, D256, I128),
    CONVERT(CVTPS2PD,  "cvtps_pd",     (resized, 64, 32),         D128, S128, D256, S128),
    CONVERT(CVTPD2PS,  "cvtpd_ps",     (resized, 32, 64),         S128, D128, S128, D256),
    CONVERT(CVTTPS2DQ, "cvttps_epi32", (truncated, 32, 32),       I128, S128, I256, S256),
    CONVERT(CVTTPD2DQ, "cvttpd_epi32", (truncated, 32, 64),       I128, D128, I128, D256),
    CONVERT(CVTPS2DQ,  "cvtps_epi32",  (nearest_integer, 32, 32), I128, S128, I256, S256),
    CONVERT(CVTPD2DQ,  "cvtpd_epi32",  (nearest_integer, 32, 64), I128, D128, I128, D256),
    {BOTH(CVTSS2SI), {FORM("_mm_cvtss_si32", SSE2_ROUNDING, (nearest_integer, 32, 32), INT, S128)}},
    {BOTH(CVTSS2SI), {FORM("_mm_cvtss_si64", SSE2_ROUNDING, (nearest_integer, 64, 32), LONG, S128)}},
    {BOTH(CVTSD2SI), {FORM("_mm_cvtsd_si32", SSE2_ROUNDING, (nearest_integer, 32, 64), INT, D128)}},
    {BOTH(CVTSD2SI), {FORM("_mm_cvtsd_si64", SSE2_ROUNDING, (nearest_integer, 64, 64), LONG, D128)}},
    {ONLY(VCVTPH2PS), {FORM("_mm_cvtph_ps",    F16C, (from_half, 32), S128, I128),
                       FORM("_mm256_cvtph_ps", F16C, (from_half, 32), S256, I128)}},
    {ONLY(VCVTPS2PH), {FORM("_mm_cvtps_ph",    F16C, (to_half, 16, 0, 7), I128, S128, IMM),
                       FORM("_mm256_cvtps_ph", F16C, (to_half, 16, 0, 7), I128, S256, IMM)}},
    {BOTH(ROUNDSS), {FORM("_mm_round_ss", SSE4_1, (round_lowest, 32, 0, 15), BINARY_IMM(S, 128))}},
    ROUNDING(ROUNDSS, "sse_floorf", DOWNWARD,    "_MM_FROUND_TO_NEG_INF", "float",  FLOAT,  "ss", 32),
    ROUNDING(ROUNDSS, "sse_ceilf",  UPWARD,      "_MM_FROUND_TO_POS_INF", "float",  FLOAT,  "ss", 32),
    ROUNDING(ROUNDSS, "sse_truncf", TOWARD_ZERO, "_MM_FROUND_TO_ZERO",    "float",  FLOAT,  "ss", 32),
    {BOTH(ROUNDSD), {FORM("_mm_round_sd", SSE4_1, (round_lowest, 64, 0, 15), BINARY_IMM(D, 128))}},
    ROUNDING(ROUNDSD, "sse_floor",  DOWNWARD,    "_MM_FROUND_TO_NEG_INF", "double", DOUBLE, "sd", 64),
    ROUNDING(ROUNDSD, "sse_ceil",   UPWARD,      "_MM_FROUND_TO_POS_INF", "double", DOUBLE, "sd", 64),
    ROUNDING(ROUNDSD, "sse_trunc",  TOWARD_ZERO, "_MM_FROUND_TO_ZERO",    "double", DOUBLE, "sd", 64),
    ESTIMATE(RCP,   "rcp"),
    ESTIMATE(RSQRT, "rsqrt"),
    FUSED(VFMADD,    "fmadd",    0),
    FUSED(VFMSUB,    "fmsub",    SUBTRACT),
    FUSED(VFNMADD,   "fnmadd",   NEGATE_PRODUCT),
    FUSED(VFNMSUB,   "fnmsub",   NEGATE_PRODUCT | SUBTRACT),
    FUSED(VFMADDSUB, "fmaddsub", SUBTRACT_EVEN),
    FUSED(VFMSUBADD, "fmsubadd", SUBTRACT_ODD),
    {ONLY(VFMADD132SS), {FORM("__builtin_fmaf", .feature = "fma", (fused, 32), FLOAT, FLOAT, FLOAT, FLOAT)}},
    {ONLY(VFMADD132SD), {FORM("__builtin_fma",  .feature = "fma", (fused, 64), DOUBLE, DOUBLE, DOUBLE, DOUBLE)}},
};
/* clang-format on */

const IntrinsicRow *intrinsics_float(ZydisMnemonic mnemonic) { return intrinsics_find(rows, COUNT_OF(rows), mnemonic); }

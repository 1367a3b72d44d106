#include "ir/eval.h"

#include <math.h>

typedef unsigned __int128 Wide;

static uint64_t divide(Op op, unsigned bits, uint64_t x, uint64_t y) {
    bool quotient = op == OP_UDIV || op == OP_SDIV;
    if (!y) return quotient ? UINT64_MAX : x;
    if (op == OP_UDIV || op == OP_UREM) return quotient ? x / y : x % y;
    int64_t dividend = sign_extend(x, bits), divisor = sign_extend(y, bits);
    if (divisor == -1) return quotient ? -x : 0;
    return (uint64_t)(quotient ? dividend / divisor : dividend % divisor);
}

static uint64_t unmasked(Op op, unsigned bits, uint64_t x, uint64_t y) {
    int64_t signed_x = sign_extend(x, bits), signed_y = sign_extend(y, bits);
    unsigned count = (unsigned)y & (bits - 1);
    switch (op) {
    case OP_ADD: return x + y;
    case OP_SUB: return x - y;
    case OP_MUL: return x * y;
    case OP_UMULH: return (uint64_t)((Wide)x * y >> bits);
    case OP_SMULH: return (uint64_t)((__int128)signed_x * signed_y >> bits);
    case OP_UDIV:
    case OP_SDIV:
    case OP_UREM:
    case OP_SREM: return divide(op, bits, x, y);
    case OP_AND: return x & y;
    case OP_OR: return x | y;
    case OP_XOR: return x ^ y;
    case OP_NOT: return ~x;
    case OP_NEG: return -x;
    case OP_SHL: return x << count;
    case OP_SHR: return x >> count;
    case OP_SAR: return (uint64_t)(signed_x >> count);
    case OP_ROL: return count ? x << count | x >> (bits - count) : x;
    case OP_POPCOUNT: return (uint64_t)__builtin_popcountll(x);
    case OP_CLZ: return bits - bit_length(x);
    case OP_CTZ: return x ? trailing_zeros(x) : bits;
    case OP_BSWAP: return __builtin_bswap64(x) >> ((64 - bits) & 63);
    case OP_ABS: return signed_x < 0 ? -x : x;
    case OP_SMIN: return signed_x < signed_y ? x : y;
    case OP_SMAX: return signed_x < signed_y ? y : x;
    case OP_UMIN: return MIN(x, y);
    case OP_UMAX: return MAX(x, y);
    case OP_EQ: return x == y;
    case OP_NE: return x != y;
    case OP_ULT: return x < y;
    case OP_ULE: return x <= y;
    case OP_SLT: return signed_x < signed_y;
    case OP_SLE: return signed_x <= signed_y;
    case OP_SEXT: return (uint64_t)signed_x;
    case OP_ZEXT:
    case OP_TRUNC: return x;
    default: err_raise(ERR_INTERNAL, "not an integer operation");
    }
}

uint64_t eval_integer(Op op, unsigned bits, unsigned input_bits, uint64_t x, uint64_t y) {
    return unmasked(op, input_bits, x, y) & bits_mask(bits);
}

/* The 64 bits from `position` up. */
static uint64_t word_at(const Value *value, unsigned position) {
    unsigned index = position / 64;
    Wide pair = value->u64[index] | (index < 3 ? (Wide)value->u64[index + 1] << 64 : 0);
    return (uint64_t)(pair >> position % 64);
}

Value value_extract(const Value *value, unsigned position, unsigned bits) {
    Value part = {0};
    for (unsigned done = 0; done < bits; done += 64)
        part.u64[done / 64] = word_at(value, position + done) & bits_mask(bits - done);
    return part;
}

void value_insert(Value *value, unsigned position, unsigned bits, const Value *part) {
    for (unsigned done = 0; done < bits;) {
        unsigned shift = (position + done) % 64, taken = MIN(bits - done, 64 - shift);
        uint64_t mask = bits_mask(taken) << shift, *word = &value->u64[(position + done) / 64];
        *word = (*word & ~mask) | (word_at(part, done) << shift & mask);
        done += taken;
    }
}

static const Value all_ones = {.u64 = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}};

static Wide wide_of(const Value *value) { return (Wide)value->u64[1] << 64 | value->u64[0]; }

static Value wide_arithmetic(Op op, Wide x, Wide y) {
    __int128 signed_x = (__int128)x, signed_y = (__int128)y;
    Wide result;
    switch (op) {
    case OP_ADD: result = x + y; break;
    case OP_SUB: result = x - y; break;
    case OP_MUL: result = x * y; break;
    case OP_NEG: result = -x; break;
    case OP_SHL: result = x << y % 128; break;
    case OP_SHR: result = x >> y % 128; break;
    case OP_SAR: result = (Wide)(signed_x >> y % 128); break;
    case OP_UDIV: result = y ? x / y : ~y; break;
    case OP_UREM: result = y ? x % y : x; break;
    case OP_SDIV: result = !y ? ~y : signed_y == -1 ? -x : (Wide)(signed_x / signed_y); break;
    case OP_SREM: result = !y ? x : signed_y == -1 ? 0 : (Wide)(signed_x % signed_y); break;
    case OP_EQ: result = x == y; break;
    case OP_NE: result = x != y; break;
    case OP_ULT: result = x < y; break;
    case OP_ULE: result = x <= y; break;
    case OP_SLT: result = signed_x < signed_y; break;
    case OP_SLE: result = signed_x <= signed_y; break;
    default: err_raise(ERR_INTERNAL, "not an operation on 128-bit integers");
    }
    return (Value){.u64 = {(uint64_t)result, (uint64_t)(result >> 64)}};
}

/* The host's floating point is the guest's: Decant runs on x86. */
typedef union {
    Value value;
    float f32;
    double f64;
    long double f80;
} Real;

long double value_to_real(const Value *value, unsigned bits) {
    Real real = {*value};
    return bits == 32 ? real.f32 : bits == 64 ? real.f64 : real.f80;
}

Value value_from_real(long double number, unsigned bits) {
    Real real = {{{0}}};
    if (bits == 32)
        real.f32 = (float)number;
    else if (bits == 64)
        real.f64 = (double)number;
    else
        real.f80 = number;
    return value_extract(&real.value, 0, bits);
}

#define ARITHMETIC(op, x, y, root)                                                                                     \
    ((op) == OP_FADD   ? (x) + (y)                                                                                     \
     : (op) == OP_FSUB ? (x) - (y)                                                                                     \
     : (op) == OP_FMUL ? (x) * (y)                                                                                     \
     : (op) == OP_FDIV ? (x) / (y)                                                                                     \
                       : root(x))

/* Each width computes in its own type, since rounding twice can differ from rounding once. */
static Value float_arithmetic(Op op, unsigned bits, const Value *first, const Value *second) {
    /* SSE gives its first NaN, whichever way round our own compiler put the operands. */
    Real x = {*first}, y = {bits < 80 && isnan(value_to_real(first, bits)) ? *first : *second};
    if (bits == 32)
        x.f32 = ARITHMETIC(op, x.f32, y.f32, sqrtf);
    else if (bits == 64)
        x.f64 = ARITHMETIC(op, x.f64, y.f64, sqrt);
    else
        x.f80 = ARITHMETIC(op, x.f80, y.f80, sqrtl);
    return value_extract(&x.value, 0, bits);
}

static Value truncated(long double number, unsigned bits) {
    long double limit = (long double)bit_at(bits - 1);
    bool fits = number > -limit - 1 && number < limit;
    return value_of(fits ? (uint64_t)(int64_t)number & bits_mask(bits) : bit_at(bits - 1));
}

static Value floating(Op op, unsigned bits, unsigned input_bits, const Value *x, const Value *y) {
    Value result = *x;
    switch (op) {
    case OP_FNEG: result.u8[bits / 8 - 1] ^= 0x80; return result;
    case OP_FABS: result.u8[bits / 8 - 1] &= 0x7f; return result;
    case OP_FEQ: return value_of(value_to_real(x, input_bits) == value_to_real(y, input_bits));
    case OP_FLT: return value_of(value_to_real(x, input_bits) < value_to_real(y, input_bits));
    case OP_FLE: return value_of(value_to_real(x, input_bits) <= value_to_real(y, input_bits));
    case OP_FUNORD: return value_of(isunordered(value_to_real(x, input_bits), value_to_real(y, input_bits)) != 0);
    case OP_FCONV: return value_from_real(value_to_real(x, input_bits), bits);
    case OP_FTOI: return truncated(value_to_real(x, input_bits), bits);
    case OP_ITOF: return value_from_real((long double)sign_extend(x->u64[0], input_bits), bits);
    default: return float_arithmetic(op, bits, x, y);
    }
}

static Value scalar(Op op, unsigned bits, unsigned input_bits, const Value *x, const Value *y) {
    if (op_info[op].traits & FLOATING || op == OP_ITOF) return floating(op, bits, input_bits, x, y);
    if (input_bits > 64) return wide_arithmetic(op, wide_of(x), wide_of(y));
    return value_of(eval_integer(op, bits, input_bits, x->u64[0], y->u64[0]));
}

static Value lanes(Node n, const Value *x, const Value *y) {
    Value result = {0};
    for (unsigned at = 0; at < n.bits; at += n.lane) {
        Value x_lane = value_extract(x, at, n.lane), y_lane = value_extract(y, at, n.lane);
        Value lane = scalar(n.op, n.lane, n.lane, &x_lane, &y_lane);
        value_insert(&result, at, n.lane, op_info[n.op].traits & COMPARES && lane.u64[0] ? &all_ones : &lane);
    }
    return result;
}

static Value bitwise(Node n, const Value *x, const Value *y) {
    Value result;
    for (unsigned i = 0; i < 4; i++) result.u64[i] = eval_integer(n.op, 64, 64, x->u64[i], y->u64[i]);
    return value_extract(&result, 0, n.bits);
}

Value eval_node(const Func *f, Node n, const Value *inputs) {
    const Value *x = &inputs[0], *y = &inputs[op_info[n.op].inputs > 1];
    unsigned input_bits = ir_bits(f, n.in[0]);
    Value result = *x;
    switch (n.op) {
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_NOT: return bitwise(n, x, y);
    case OP_SELECT: return inputs[x->u64[0] ? 1 : 2];
    case OP_ZEXT: return result;
    case OP_SEXT:
        if (word_at(x, input_bits - 1) & 1) value_insert(&result, input_bits, n.bits - input_bits, &all_ones);
        return result;
    case OP_TRUNC: return value_extract(x, 0, n.bits);
    case OP_EXTRACT: return value_extract(x, n.in[2], n.bits);
    case OP_INSERT: value_insert(&result, n.in[2], ir_bits(f, n.in[1]), y); return result;
    case OP_CONCAT:
        result = *y;
        value_insert(&result, input_bits, input_bits, x);
        return result;
    case OP_SPLAT:
        for (unsigned at = input_bits; at < n.bits; at += input_bits) value_insert(&result, at, input_bits, x);
        return result;
    default: return n.lane ? lanes(n, x, y) : scalar(n.op, n.bits, input_bits, x, y);
    }
}

/* Compilers divide by a constant with a multiplication and shifts (Granlund and Montgomery, "Division by Invariant
 * Integers using Multiplication", PLDI 1994). Rather than list their sequences, this reads any such expression as
 * floor(x * multiplier / 2^shift), and accepts a divisor only if the paper's error bound proves it for every x. */
#include "ir/fold.h"

enum { LOOKAHEAD = 6, LARGEST_SHIFT = 126 };

/* A node's value, read as signed or not, is exactly floor(x * multiplier / 2^shift). */
typedef struct {
    Ref x;
    unsigned x_bits; /* that it can fill, the sign included */
    bool is_signed;
    __int128 multiplier;
    unsigned shift;
} Scaled;

static unsigned __int128 magnitude(__int128 n) { return (unsigned __int128)(n < 0 ? -n : n); }
static unsigned __int128 power(unsigned exponent) { return (unsigned __int128)1 << exponent; }

static bool fits(const Scaled *s, unsigned bits) {
    if (s->shift > LARGEST_SHIFT || s->shift + bits < s->x_bits) return false;
    unsigned room = s->shift + bits - s->x_bits;
    return room > LARGEST_SHIFT || magnitude(s->multiplier) < power(room);
}

static Scaled unscaled(const Func *f, Ref r, bool is_signed) {
    while (ir_op(f, r) == (is_signed ? OP_SEXT : OP_ZEXT) && ir_bits(f, ir_input(f, r, 0)) > 1) r = ir_input(f, r, 0);
    return (Scaled){r, is_signed ? ir_bits(f, r) : bit_length(~f->known[r].zeros), is_signed, 1};
}

static bool read_node(const Func *f, Node n, bool is_signed, unsigned lookahead, Scaled *s);

static bool read_scaled(const Func *f, Ref r, bool is_signed, unsigned lookahead, Scaled *s) {
    return lookahead && read_node(f, ir_node(f, r), is_signed, lookahead - 1, s);
}

static bool is_source(const Func *f, Ref r, const Scaled *s) { return unscaled(f, r, s->is_signed).x == s->x; }

/* A multiplier one bit too wide is applied as t + x, or without overflow as t + (x - t) / 2. */
static bool read_sum(const Func *f, Ref t, Ref other, bool is_signed, unsigned lookahead, Scaled *s) {
    Node half = ir_node(f, other), difference = ir_node(f, half.op == OP_SHR ? half.in[0] : 0);
    if (!read_scaled(f, t, is_signed, lookahead, s) || !s->shift || s->shift > 64) return false;
    bool averaged = !is_signed && difference.op == OP_SUB && ir_is(f, half.in[1], 1) && difference.in[1] == t &&
                    is_source(f, difference.in[0], s) && magnitude(s->multiplier) < power(s->shift);
    if (!averaged && !is_source(f, other, s)) return false;
    s->multiplier += (__int128)power(s->shift);
    s->shift += averaged;
    return true;
}

/* If x is y + c, then t + x has been folded to (t + y) + c. */
static bool read_regrouped_sum(const Func *f, Node n, bool is_signed, unsigned lookahead, Scaled *s) {
    Node inner = ir_node(f, n.in[0]);
    for (unsigned side = 0; inner.op == OP_ADD && !inner.lane && side < 2; side++) {
        Ref source = ir_find(f, (Node){OP_ADD, 0, n.bits, {inner.in[!side], n.in[1]}});
        if (source && read_sum(f, inner.in[side], source, is_signed, lookahead, s)) return true;
    }
    return false;
}

static bool read_unchecked(const Func *f, Node n, bool is_signed, unsigned lookahead, Scaled *s) {
    bool by_constant = op_info[n.op].inputs == 2 && ir_is_const(f, n.in[1]);
    unsigned shift = 0;
    switch (n.op) {
    case OP_MUL:
    case OP_UMULH:
    case OP_SMULH:
        if (!by_constant || n.op == (is_signed ? OP_UMULH : OP_SMULH)) return false;
        *s = unscaled(f, n.in[0], is_signed);
        s->multiplier = is_signed ? (__int128)ir_signed(f, n.in[1]) : (__int128)ir_value(f, n.in[1]);
        s->shift = n.op == OP_MUL ? 0 : n.bits;
        return true;
    case OP_ADD:
        if (by_constant) return read_regrouped_sum(f, n, is_signed, lookahead, s);
        return read_sum(f, n.in[0], n.in[1], is_signed, lookahead, s) ||
               read_sum(f, n.in[1], n.in[0], is_signed, lookahead, s);
    case OP_SUB:
        if (!is_signed || !read_scaled(f, n.in[0], true, lookahead, s) || !s->shift || s->shift > 64 ||
            !is_source(f, n.in[1], s))
            return false;
        s->multiplier -= (__int128)power(s->shift);
        return true;
    case OP_SHR:
    case OP_SAR:
        if (!by_constant || (n.op == OP_SAR) != is_signed) return false;
        shift = (unsigned)(ir_value(f, n.in[1]) % n.bits);
        break;
    case OP_EXTRACT: shift = n.in[2]; break;
    case OP_TRUNC: break;
    default:
        if (n.op != (is_signed ? OP_SEXT : OP_ZEXT)) return false;
    }
    if (!read_scaled(f, n.in[0], is_signed, lookahead, s)) return false;
    s->shift += shift;
    return true;
}

static bool read_node(const Func *f, Node n, bool is_signed, unsigned lookahead, Scaled *s) {
    return !n.lane && n.bits <= 64 && read_unchecked(f, n, is_signed, lookahead, s) && fits(s, n.bits);
}

/* The divisor that the multiplier stands for, or 0. */
static uint64_t divisor_of(const Func *f, const Scaled *s) {
    unsigned __int128 multiplier = magnitude(s->multiplier), scale = power(s->shift);
    unsigned magnitude_bits = s->x_bits - s->is_signed;
    if (multiplier < 2 || s->shift < magnitude_bits) return 0;
    unsigned __int128 divisor = scale / multiplier + 1, error = multiplier - scale % multiplier;
    /* Negating the least integer makes the largest magnitude one more. */
    bool exact = error + (s->multiplier < 0) <= power(s->shift - magnitude_bits);
    /* A division by all ones counts as one that may trap, and so is no pure node. */
    unsigned __int128 limit = power(ir_bits(f, s->x) - s->is_signed) - !s->is_signed;
    return exact && divisor > 2 && divisor < limit ? (uint64_t)divisor : 0;
}

static Ref quotient(Func *f, unsigned bits, const Scaled *s, bool negated) {
    uint64_t divisor = divisor_of(f, s);
    if (!divisor) return 0;
    Ref q = ir_with(f, s->is_signed ? OP_SDIV : OP_UDIV, s->x, negated ? -divisor : divisor);
    return ir_convert(f, bits < ir_bits(f, q) ? OP_TRUNC : s->is_signed ? OP_SEXT : OP_ZEXT, bits, q);
}

/* Whether r is 1 (for OP_SHR) or all ones (for OP_SAR) where s is negative, and otherwise 0. */
static bool is_sign_of(const Func *f, Ref r, Op shift, const Scaled *s) {
    while (ir_op(f, r) == OP_TRUNC || ir_op(f, r) == (shift == OP_SHR ? OP_ZEXT : OP_SEXT)) r = ir_input(f, r, 0);
    Node n = ir_node(f, r);
    if (n.op != shift || n.lane || !ir_is(f, n.in[1], n.bits - 1U)) return false;
    if (is_source(f, n.in[0], s)) return s->multiplier > 0;
    Scaled other;
    return read_scaled(f, n.in[0], true, LOOKAHEAD, &other) && other.x == s->x && other.multiplier &&
           (other.multiplier < 0) == (s->multiplier < 0);
}

/* The floor of a negative quotient is one too low, so the code adds the sign. */
static Ref signed_quotient(Func *f, Node n) {
    for (unsigned side = 0; side < 2; side++) {
        Scaled s;
        if (read_scaled(f, n.in[side], true, LOOKAHEAD, &s) &&
            is_sign_of(f, n.in[!side], n.op == OP_ADD ? OP_SHR : OP_SAR, &s))
            return quotient(f, n.bits, &s, (n.op == OP_SUB && side) != (s.multiplier < 0));
    }
    return 0;
}

static uint64_t inverse_of(uint64_t odd) {
    uint64_t inverse = odd;
    for (int i = 0; i < 5; i++) inverse *= 2 - odd * inverse;
    return inverse;
}

/* Section 9 of the paper: multiplying by the inverse of d's odd part, and rotating its zeros to the top, takes the
 * multiples of d to the quotients and all else above them. A bias makes room for negative quotients. */
static Ref divisibility(Func *f, Ref r, uint64_t most) {
    Node n = ir_node(f, r);
    unsigned bits = n.bits,
             zeros = n.op == OP_ROL && ir_is_const(f, n.in[1]) ? bits - (unsigned)ir_value(f, n.in[1]) : 0;
    int64_t bias;
    n = ir_node(f, ir_base(f, zeros ? n.in[0] : r, &bias));
    if (n.op != OP_MUL || n.lane || zeros >= bits || !ir_is_const(f, n.in[1]) || !(ir_value(f, n.in[1]) & 1)) return 0;
    uint64_t all = bits_mask(bits), odd = inverse_of(ir_value(f, n.in[1])) & all, divisor = odd << zeros;
    if (odd < 3 || odd > all / 2 >> zeros) return 0;
    uint64_t signed_bias = all / 2 / odd & ~bits_mask(zeros);
    if (bias ? (uint64_t)bias != signed_bias || most != 2 * signed_bias >> zeros : most != all / divisor) return 0;
    return ir_with(f, OP_EQ, ir_with(f, bias ? OP_SREM : OP_UREM, n.in[0], divisor), 0);
}

static Ref fold_comparison(Func *f, Node n) {
    if (ir_bits(f, n.in[0]) > 64) return 0;
    if (ir_is_const(f, n.in[1])) return ir_value(f, n.in[1]) ? divisibility(f, n.in[0], ir_value(f, n.in[1]) - 1) : 0;
    Ref divides = ir_is_const(f, n.in[0]) ? divisibility(f, n.in[1], ir_value(f, n.in[0])) : 0;
    return divides ? ir_unary(f, OP_NOT, divides) : 0;
}

/* A remainder multiplies the quotient back, and for an even factor the two shifts become a mask. */
static Ref masked_quotient(Func *f, Node n) {
    Op op = ir_op(f, n.in[0]);
    if ((op != OP_UMULH && op != OP_UDIV) || n.bits > 64 || !ir_is_const(f, n.in[1])) return 0;
    uint64_t mask = ir_value(f, n.in[1]);
    unsigned zeros = trailing_zeros(mask);
    if (!zeros || zeros >= n.bits || ~(mask | f->known[n.in[0]].zeros) >> zeros) return 0;
    Ref shifted = ir_with(f, OP_SHR, n.in[0], zeros);
    return ir_op(f, shifted) == OP_UDIV ? ir_with(f, OP_SHL, shifted, zeros) : 0;
}

Ref fold_division(Func *f, Node n) {
    Scaled s;
    if (n.lane) return 0;
    if (n.op == OP_AND) return masked_quotient(f, n);
    if (n.op == OP_ULT) return fold_comparison(f, n);
    if (n.op == OP_ADD || n.op == OP_SUB) return ir_is_const(f, n.in[1]) ? 0 : signed_quotient(f, n);
    bool may_divide = n.op == OP_SHR || n.op == OP_EXTRACT || n.op == OP_UMULH;
    return may_divide && read_node(f, n, false, LOOKAHEAD, &s) ? quotient(f, n.bits, &s, false) : 0;
}

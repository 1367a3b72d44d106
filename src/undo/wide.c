/* What compilers for i386 make of 64-bit division by constants, abs and rotation, once pairs.c has joined the halves.
 * gcc finds a remainder by summing the number's digits in a base that is 1 modulo the divisor, and the quotient by
 * multiplying the rest with the divisor's inverse (Warren, "Hacker's Delight", 10-19 and 10-16). */
#include "undo/editor.h"
#include "undo/halves.h"
#include "undo/weights.h"

enum { HALF = 32, WHOLE = 64, TOP = 63 };

static bool is_by_constant(const Func *f, Node n, Op op) { return n.op == op && !n.lane && ir_is_const(f, n.in[1]); }

/* The pair of which each bit i has the weight 2^i, but for `extra` more on the top one; modulo `modulus` unless that is
 * 0. Or 0. */
static Ref weighed_pair(Func *f, const Weights *w, uint64_t modulus, uint64_t extra) {
    for (unsigned low = 0; low < 2 && w->halves[1]; low++) {
        unsigned i = 0;
        for (; i < WHOLE; i++) {
            uint64_t weight = w->of_bits[low ^ i / HALF][i % HALF], wanted = bit_at(i) + (i == TOP ? extra : 0);
            if (modulus ? weight % modulus != wanted % modulus : weight != wanted) break;
        }
        if (i == WHOLE) return ir_concat(f, w->halves[!low], w->halves[low]);
    }
    return 0;
}

/* `a + b` with the carry added back in, which keeps the sum modulo 2^32 - 1. */
static bool is_carried_around(Func *f, Ref r, Weights *w) {
    Node part = ir_node(f, r), sum = ir_node(f, part.op == OP_EXTRACT && part.in[2] == HALF ? part.in[0] : 0);
    for (unsigned side = 0; sum.op == OP_ADD && sum.bits == WHOLE && side < 2; side++) {
        Node pair = ir_node(f, sum.in[side]);
        Ref a = lower(f, sum.in[side]), b = lower(f, sum.in[!side]);
        if (pair.op != OP_CONCAT || !ir_is(f, upper(f, sum.in[!side]), 0) || pair.in[0] != ir_binary(f, OP_ADD, a, b))
            continue;
        bool is_low_first = ir_op(f, ir_concat(f, a, b)) == OP_CONCAT && ir_op(f, ir_concat(f, b, a)) != OP_CONCAT;
        *w = (Weights){{is_low_first ? a : b, is_low_first ? b : a}};
        for (unsigned i = 0; i < WHOLE; i++) w->of_bits[i / HALF][i % HALF] = bit_at(i % HALF);
        return true;
    }
    return false;
}

static Ref unsigned_remainder(Func *f, Node n) {
    Weights w;
    uint64_t divisor = ir_value(f, n.in[1]);
    if (divisor < 3 || (!is_carried_around(f, n.in[0], &w) && !weights_of(f, n.in[0], &w))) return 0;
    Ref x = weighed_pair(f, &w, divisor, 0);
    return x ? lower(f, ir_with(f, OP_UREM, x, divisor)) : 0;
}

/* A negative number is raised by one less than the divisor, and its remainder lowered again. */
static Ref signed_remainder(Func *f, Ref remainder, Ref correction) {
    Node n = ir_node(f, remainder);
    Weights w;
    if (!is_by_constant(f, n, OP_UREM) || ir_signed(f, n.in[1]) < 3 || !weights_of(f, n.in[0], &w)) return 0;
    uint64_t divisor = ir_value(f, n.in[1]), wrap = (UINT64_MAX % divisor + 1) % divisor; /* 2^64 */
    Ref x = weighed_pair(f, &w, divisor, 2 * divisor - 1 - wrap);
    if (!x || correction != ir_with(f, OP_AND, ir_with(f, OP_SAR, upper(f, x), HALF - 1), 1 - divisor)) return 0;
    return lower(f, ir_with(f, OP_SREM, x, divisor));
}

static Ref exact_quotient(Func *f, Node product) {
    Node rest = ir_node(f, product.in[0]), remainder = ir_node(f, rest.op == OP_SUB ? rest.in[1] : 0);
    if (!is_by_constant(f, remainder, OP_UREM) && !is_by_constant(f, remainder, OP_SREM)) return 0;
    if (remainder.in[0] != rest.in[0] || ir_value(f, remainder.in[1]) * ir_value(f, product.in[1]) != 1) return 0;
    return ir_binary(f, remainder.op == OP_UREM ? OP_UDIV : OP_SDIV, rest.in[0], remainder.in[1]);
}

/* x / 2^count, if `sum` is x with the bias that makes a shift round toward zero. */
static Ref biased_quotient(Func *f, Ref sum, unsigned count) {
    Weights w;
    if (ir_op(f, sum) != OP_ADD || !count || count >= TOP || !weights_of(f, sum, &w)) return 0;
    Ref x = weighed_pair(f, &w, 0, bits_mask(count));
    return x ? ir_with(f, OP_SDIV, x, bit_at(count)) : 0;
}

static Ref joined_quotients(Func *f, Node outer) {
    Node inner = ir_node(f, outer.in[0]);
    int64_t divisor;
    if (!is_by_constant(f, inner, OP_SDIV) || ir_signed(f, inner.in[1]) <= 0 || ir_signed(f, outer.in[1]) <= 0)
        return 0;
    if (__builtin_mul_overflow(ir_signed(f, inner.in[1]), ir_signed(f, outer.in[1]), &divisor)) return 0;
    return ir_with(f, OP_SDIV, inner.in[0], (uint64_t)divisor);
}

/* The half whose sign fills both halves of r; or 0. */
static Ref sign_source(const Func *f, Ref r) {
    Node pair = ir_node(f, r), half = ir_node(f, pair.op == OP_CONCAT ? pair.in[0] : 0);
    return pair.in[0] == pair.in[1] && half.op == OP_SAR && ir_is(f, half.in[1], HALF - 1) ? half.in[0] : 0;
}

/* `(x + sign) ^ sign` and `(x ^ sign) - sign`. */
static Ref absolute(Func *f, Ref inner, Op op, Ref sign) {
    Node n = ir_node(f, inner);
    if (n.op != op || (n.in[0] != sign && n.in[1] != sign) || !sign_source(f, sign)) return 0;
    Ref x = n.in[n.in[0] == sign];
    return upper(f, x) == sign_source(f, sign) ? ir_unary(f, OP_ABS, x) : 0;
}

/* The operand of a commutative node beside `known`; or 0. */
static Ref other_operand(const Func *f, Ref r, Op op, Ref known) {
    Node n = ir_node(f, r);
    return n.op != op ? 0 : n.in[0] == known ? n.in[1] : n.in[1] == known ? n.in[0] : 0;
}

/* gcc gives the low bits of the magnitude their sign again. */
static Ref masked_remainder(Func *f, Node n) {
    Ref high = sign_source(f, n.in[1]), sign = high ? ir_input(f, n.in[1], 0) : 0;
    if (!high || upper(f, n.in[0]) != sign) return 0;
    Node masked = ir_node(f, other_operand(f, lower(f, n.in[0]), OP_XOR, sign));
    if (!is_by_constant(f, masked, OP_AND) || !is_power_of_two(ir_value(f, masked.in[1]) + 1)) return 0;
    Node magnitude = ir_node(f, masked.in[0]);
    Ref low = magnitude.op == OP_SUB && magnitude.in[1] == sign ? other_operand(f, magnitude.in[0], OP_XOR, sign) : 0;
    return low ? ir_with(f, OP_SREM, ir_concat(f, high, low), ir_value(f, masked.in[1]) + 1) : 0;
}

static bool is_opposite_count(const Func *f, Ref count, Ref other) {
    Node n = ir_node(f, count_source(f, count, TOP));
    bool negates = n.op == OP_NEG || (n.op == OP_SUB && ir_is(f, n.in[0], WHOLE));
    return negates && count_source(f, n.in[n.op == OP_SUB], TOP) == count_source(f, other, TOP);
}

static Ref rotation(Func *f, Ref x, Ref count, bool is_left) {
    count = ir_resize(f, WHOLE, count_source(f, count, TOP));
    return ir_binary(f, OP_ROL, x, is_left ? count : ir_unary(f, OP_NEG, count));
}

static Ref two_shifts(Func *f, Node left, Node right) {
    if (left.op != OP_SHL || right.op != OP_SHR || left.in[0] != right.in[0]) return 0;
    if (is_opposite_count(f, right.in[1], left.in[1])) return rotation(f, left.in[0], left.in[1], true);
    return is_opposite_count(f, left.in[1], right.in[1]) ? rotation(f, left.in[0], right.in[1], false) : 0;
}

/* Bit 5 of what the condition tests for being clear, or with *is_set, for being set; or 0. */
static Ref long_count(const Func *f, Ref condition, bool *is_set) {
    Node test = ir_node(f, condition), bit = ir_node(f, test.op == OP_EQ || test.op == OP_NE ? test.in[0] : 0);
    *is_set = test.op == OP_NE;
    return bit.op == OP_AND && ir_is(f, test.in[1], 0) && ir_is(f, bit.in[1], HALF) ? bit.in[0] : 0;
}

static bool is_swap_of(Func *f, Ref x, Ref y) { return upper(f, x) == lower(f, y) && lower(f, x) == upper(f, y); }

/* clang swaps the halves if the count has bit 5, and gets each half of the result from a double shift. */
static Ref double_shifts(Func *f, Node high, Node low) {
    bool is_left = high.op == OP_EXTRACT, is_set;
    if (high.op != low.op || high.in[2] != low.in[2] || (is_left ? high.in[2] != HALF : high.op != OP_TRUNC)) return 0;
    Node own = ir_node(f, is_left ? high.in[0] : low.in[0]), other = ir_node(f, is_left ? low.in[0] : high.in[0]);
    if (own.op != (is_left ? OP_SHL : OP_SHR) || own.bits != WHOLE || other.op != own.op || own.in[1] != other.in[1])
        return 0;
    Node x = ir_node(f, own.in[0]), y = ir_node(f, other.in[0]);
    if (x.op != OP_SELECT || y.op != OP_SELECT || ~f->known[own.in[1]].zeros >= HALF) return 0;
    bool is_crossed = x.in[0] == y.in[0] && is_swap_of(f, x.in[1], y.in[1]) && is_swap_of(f, x.in[2], y.in[2]);
    Ref count = is_crossed && is_swap_of(f, x.in[1], x.in[2]) ? long_count(f, x.in[0], &is_set) : 0;
    if (!count || count_source(f, count, HALF - 1) != count_source(f, own.in[1], HALF - 1)) return 0;
    return rotation(f, x.in[is_set ? 2 : 1], count, is_left);
}

static Ref restored_whole(Func *f, Node n) {
    bool has_constant = op_info[n.op].inputs == 2 && ir_is_const(f, n.in[1]);
    uint64_t constant = has_constant ? ir_value(f, n.in[1]) : 0;
    Ref found;
    switch (n.op) {
    case OP_MUL: return has_constant ? exact_quotient(f, n) : 0;
    case OP_SDIV: return has_constant && ir_safe_divisor(f, n.in[1]) ? joined_quotients(f, n) : 0;
    case OP_SAR: return biased_quotient(f, n.in[0], (unsigned)(constant % WHOLE));
    case OP_AND:
        found = is_power_of_two(-constant) ? biased_quotient(f, n.in[0], trailing_zeros(constant)) : 0;
        return found ? ir_with(f, OP_SHL, found, trailing_zeros(constant)) : 0;
    case OP_XOR:
        found = absolute(f, n.in[0], OP_ADD, n.in[1]);
        return found ? found : absolute(f, n.in[1], OP_ADD, n.in[0]);
    case OP_SUB: found = absolute(f, n.in[0], OP_XOR, n.in[1]); return found ? found : masked_remainder(f, n);
    case OP_OR:
        found = two_shifts(f, ir_node(f, n.in[0]), ir_node(f, n.in[1]));
        return found ? found : two_shifts(f, ir_node(f, n.in[1]), ir_node(f, n.in[0]));
    case OP_CONCAT: return double_shifts(f, ir_node(f, n.in[0]), ir_node(f, n.in[1]));
    case OP_ROL: {
        Node pair = ir_node(f, n.in[0]);
        Ref swapped = pair.op == OP_CONCAT && has_constant ? ir_concat(f, pair.in[1], pair.in[0]) : 0;
        return swapped && ir_op(f, swapped) != OP_CONCAT ? ir_with(f, OP_ROL, swapped, constant + HALF) : 0;
    }
    case OP_SEXT: {
        Ref whole = ir_op(f, n.in[0]) == OP_TRUNC && ir_bits(f, n.in[0]) == HALF ? ir_input(f, n.in[0], 0) : 0;
        Node remainder = ir_node(f, whole);
        bool fits = is_by_constant(f, remainder, OP_SREM) && remainder.bits == WHOLE &&
                    ir_value(f, remainder.in[1]) - 1 < INT32_MAX;
        return fits ? whole : 0;
    }
    default: return 0;
    }
}

/* A test of the upper half's sign is one of the whole's. */
static Ref whole_sign_test(Func *f, Node n) {
    unsigned side = n.op == OP_SLE;
    Node half = ir_node(f, n.in[side]);
    if (!ir_is(f, n.in[!side], 0) || half.op != OP_EXTRACT || half.bits != HALF || ir_bits(f, half.in[0]) != WHOLE ||
        half.in[2] != HALF)
        return 0;
    n.in[side] = half.in[0];
    n.in[!side] = ir_const(f, WHOLE, 0);
    return ir_fold(f, n);
}

static Ref restored(Func *f, Node n) {
    if (n.lane) return 0;
    if (n.bits == WHOLE) return restored_whole(f, n);
    if (n.op == OP_SLT || n.op == OP_SLE) return whole_sign_test(f, n);
    if (n.bits != HALF) return 0;
    if (is_by_constant(f, n, OP_UREM)) return unsigned_remainder(f, n);
    Ref found = n.op == OP_ADD ? signed_remainder(f, n.in[0], n.in[1]) : 0;
    return found || n.op != OP_ADD ? found : signed_remainder(f, n.in[1], n.in[0]);
}

void undo_wide(Editor *e) {
    for (Ref r = 1; r < e->original; r++) {
        Ref value =
            e->uses[r] && ir_is_pure(e->f, r) && !editor_is_replaced(e, r) ? restored(e->f, ir_node(e->f, r)) : 0;
        if (value) editor_replace(e, r, value);
    }
}

/* Registers and stack cells are read and written in parts. These folds take values apart and put them together, so
 * that a part which is never used leaves no trace. They work at every width; the rules stop at 64 bits. */
#include "ir/fold.h"

enum { NARROWING_LOOKAHEAD = 3 };

static bool is_part(Op op) { return op == OP_TRUNC || op == OP_EXTRACT; }
static bool is_bitwise(Op op) { return op == OP_AND || op == OP_OR || op == OP_XOR; }

static bool within(unsigned position, unsigned bits, unsigned outer_position, unsigned outer_bits) {
    return position >= outer_position && position + bits <= outer_position + outer_bits;
}

static bool known_zero(const Func *f, Ref r, unsigned position, unsigned bits) {
    return position + bits <= 64 && !(~f->known[r].zeros >> position & bits_mask(bits));
}

/* Whether the low bits of the result depend only on the low bits of the inputs. */
static bool carries_upward(const Func *f, Node n, unsigned bits) {
    if (n.lane) return false;
    if (n.op == OP_SHL) return ir_is_const(f, n.in[1]) && ir_value(f, n.in[1]) < bits;
    return n.op == OP_ADD || n.op == OP_SUB || n.op == OP_MUL || n.op == OP_NEG || n.op == OP_NOT ||
           n.op == OP_SELECT || is_bitwise(n.op);
}

/* Whether computing r in `bits` would make a widening disappear. */
static bool gains_by_narrowing(const Func *f, Ref r, unsigned bits, unsigned lookahead) {
    Node n = ir_node(f, r);
    if (n.op == OP_ZEXT || n.op == OP_SEXT) return ir_bits(f, n.in[0]) <= bits;
    if (n.op == OP_CONCAT || (n.op == OP_INSERT && !n.in[2])) return ir_bits(f, n.in[1]) >= bits;
    if (!lookahead || !carries_upward(f, n, bits)) return false;
    if (n.op == OP_SELECT && ir_is_const(f, n.in[1]) && ir_is_const(f, n.in[2])) return true;
    for (unsigned i = n.op == OP_SELECT; i < op_info[n.op].inputs; i++)
        if (gains_by_narrowing(f, n.in[i], bits, lookahead - 1)) return true;
    return false;
}

/* The same operation, on that part of each input. */
static Node on_parts(Func *f, Node n, unsigned bits, unsigned position) {
    for (unsigned i = n.op == OP_SELECT; i < op_info[n.op].inputs; i++)
        n.in[i] = ir_extract(f, bits, n.in[i], position);
    n.bits = bits;
    return n;
}

static Ref part_of_vector_operation(Func *f, Node whole, unsigned bits, unsigned position) {
    if (whole.lane) {
        if (bits != whole.lane || position % bits) return 0;
        Node n = on_parts(f, whole, bits, position);
        n.lane = 0;
        if (!(op_info[n.op].traits & COMPARES)) return ir_fold(f, n);
        return ir_convert(f, OP_SEXT, bits, ir_binary(f, n.op, n.in[0], n.in[1]));
    }
    if (bits > 64 || !(is_bitwise(whole.op) || whole.op == OP_NOT || whole.op == OP_SELECT)) return 0;
    Node n = on_parts(f, whole, bits, position);
    /* SSE has no instruction to negate a scalar or take its magnitude: compilers mask the whole register. */
    for (unsigned side = 0; side < 2 && bits >= 32; side++) {
        if (n.op == OP_XOR && ir_is(f, n.in[side], bit_at(bits - 1))) return ir_unary(f, OP_FNEG, n.in[!side]);
        if (n.op == OP_AND && ir_is(f, n.in[side], bits_mask(bits - 1))) return ir_unary(f, OP_FABS, n.in[!side]);
    }
    return ir_fold(f, n);
}

static Ref part_of_extension(Func *f, Node whole, unsigned bits, unsigned position) {
    Ref inner = whole.in[0];
    unsigned inner_bits = ir_bits(f, inner);
    if (position + bits <= inner_bits) return ir_extract(f, bits, inner, position);
    if (!position) return ir_convert(f, whole.op, bits, inner);
    if (whole.op == OP_ZEXT && position >= inner_bits) return ir_const(f, bits, 0);
    if (inner_bits > 64) return 0;
    unsigned count = MIN(position, inner_bits - 1);
    Ref shifted = count ? ir_with(f, whole.op == OP_ZEXT ? OP_SHR : OP_SAR, inner, count) : inner;
    return ir_convert(f, bits < inner_bits ? OP_TRUNC : whole.op, bits, shifted);
}

static Ref part_of_scalar_operation(Func *f, Ref x, unsigned bits, unsigned position) {
    Node whole = ir_node(f, x);
    if ((whole.op == OP_SHR || whole.op == OP_SAR || whole.op == OP_SHL) && ir_is_const(f, whole.in[1])) {
        unsigned count = (unsigned)(ir_value(f, whole.in[1]) % whole.bits);
        if (whole.op == OP_SHL && position >= count) return ir_extract(f, bits, whole.in[0], position - count);
        if (whole.op != OP_SHL && position + count + bits <= whole.bits)
            return ir_extract(f, bits, whole.in[0], position + count);
    }
    for (unsigned side = 0; side < 2 && is_bitwise(whole.op); side++) {
        bool neutral = whole.op == OP_AND ? !(~f->known[whole.in[side]].ones >> position & bits_mask(bits))
                                          : known_zero(f, whole.in[side], position, bits);
        if (neutral) return ir_extract(f, bits, whole.in[!side], position);
    }
    if (position || !carries_upward(f, whole, bits) || !gains_by_narrowing(f, x, bits, NARROWING_LOOKAHEAD)) return 0;
    return ir_fold(f, on_parts(f, whole, bits, 0));
}

static Ref fold_extract(Func *f, Ref x, unsigned bits, unsigned position) {
    Node whole = ir_node(f, x);
    if (bits == whole.bits) return x;
    if (bits == 1) {
        /* A single bit is a test, which is how C says it. */
        Ref holder = whole.bits > 64 ? ir_extract(f, 8, x, position / 8 * 8) : x;
        return ir_with(f, OP_NE, ir_with(f, OP_AND, holder, bit_at(whole.bits > 64 ? position % 8 : position)), 0);
    }
    unsigned part_bits = op_info[whole.op].inputs ? ir_bits(f, whole.in[whole.op == OP_INSERT]) : 0;
    switch (whole.op) {
    case OP_TRUNC:
    case OP_EXTRACT: return ir_extract(f, bits, whole.in[0], position + whole.in[2]);
    case OP_ZEXT:
    case OP_SEXT: return part_of_extension(f, whole, bits, position);
    case OP_CONCAT:
        if (position >= part_bits) return ir_extract(f, bits, whole.in[0], position - part_bits);
        return position + bits <= part_bits ? ir_extract(f, bits, whole.in[1], position) : 0;
    case OP_INSERT:
        if (within(position, bits, whole.in[2], part_bits))
            return ir_extract(f, bits, whole.in[1], position - whole.in[2]);
        if (position >= whole.in[2] + part_bits || position + bits <= whole.in[2])
            return ir_extract(f, bits, whole.in[0], position);
        if (!within(whole.in[2], part_bits, position, bits)) return 0;
        return ir_insert(f, ir_extract(f, bits, whole.in[0], position), whole.in[1], whole.in[2] - position);
    case OP_SPLAT:
        REQUIRE(part_bits);
        if (position % part_bits + bits <= part_bits) return ir_extract(f, bits, whole.in[0], position % part_bits);
        if (position % part_bits) return 0;
        if (bits == 2 * part_bits) return ir_concat(f, whole.in[0], whole.in[0]);
        return bits == 128 ? ir_convert(f, OP_SPLAT, bits, whole.in[0]) : 0;
    default: break;
    }
    if (whole.lane || whole.bits > 64) return part_of_vector_operation(f, whole, bits, position);
    return part_of_scalar_operation(f, x, bits, position);
}

static bool is_part_of(const Func *f, Ref part, Ref whole, unsigned position) {
    Node n = ir_node(f, part), outer = ir_node(f, whole);
    if (!is_part(n.op)) return false;
    if (n.in[0] == whole) return n.in[2] == position;
    return is_part(outer.op) && n.in[0] == outer.in[0] && n.in[2] == outer.in[2] + position;
}

/* `or ah, 2` changes part of a register by a constant: that is one operation on the whole. */
static Ref masked_in_place(Func *f, Ref x, Ref part, unsigned position) {
    Node n = ir_node(f, part);
    if (!is_bitwise(n.op) || !ir_is_const(f, n.in[1]) || n.in[0] != ir_extract(f, n.bits, x, position)) return 0;
    uint64_t outside = n.op == OP_AND ? ~(bits_mask(n.bits) << position) : 0;
    return ir_with(f, n.op, x, ir_value(f, n.in[1]) << position | outside);
}

static Ref fold_insert(Func *f, Ref x, Ref part, unsigned position) {
    Node whole = ir_node(f, x);
    unsigned bits = ir_bits(f, part), half = whole.bits / 2, end = position + bits;
    if (bits == whole.bits) return part;
    if (is_part_of(f, part, x, position)) return x;
    if (!position && (ir_is(f, x, 0) || known_zero(f, x, bits, whole.bits - bits)))
        return ir_resize(f, whole.bits, part);
    Ref masked = whole.bits <= 64 ? masked_in_place(f, x, part, position) : 0;
    if (masked) return masked;
    if (whole.op == OP_ZEXT && end <= ir_bits(f, whole.in[0]))
        return ir_resize(f, whole.bits, ir_insert(f, whole.in[0], part, position));
    if (whole.op == OP_INSERT) {
        unsigned older_bits = ir_bits(f, whole.in[1]);
        if (within(whole.in[2], older_bits, position, bits)) return ir_insert(f, whole.in[0], part, position);
        if (older_bits == bits && (whole.in[2] ^ position) == bits && position % bits == 0 && bits >= 8 &&
            is_power_of_two(bits)) {
            Ref pair = position & bits ? ir_concat(f, part, whole.in[1]) : ir_concat(f, whole.in[1], part);
            return ir_insert(f, whole.in[0], pair, position & ~bits);
        }
    }
    if (whole.bits == 80) {
        Node top = ir_node(f, part);
        bool rejoins = position == 64 && is_part(top.op) && top.in[2] == 64 && whole.op == OP_ZEXT &&
                       ir_bits(f, top.in[0]) >= 80 && whole.in[0] == ir_extract(f, 64, top.in[0], 0);
        return rejoins ? ir_extract(f, 80, top.in[0], 0) : 0;
    }
    bool splits = whole.op == OP_CONCAT || whole.bits > 64 || bits == half;
    if (!splits || half < 8 || (position < half && end > half)) return 0;
    Ref high = ir_extract(f, half, x, half), low = ir_extract(f, half, x, 0);
    if (position >= half) return ir_concat(f, ir_insert(f, high, part, position - half), low);
    return ir_concat(f, high, ir_insert(f, low, part, position));
}

static bool is_sign_of(const Func *f, Ref high, Ref low) {
    Node n = ir_node(f, high), test = ir_node(f, n.op == OP_SEXT ? n.in[0] : 0);
    if (test.op == OP_SLT) return !test.lane && test.in[0] == low && ir_is(f, test.in[1], 0);
    return n.op == OP_SAR && !n.lane && n.in[0] == low && ir_is(f, n.in[1], n.bits - 1U);
}

static Ref fold_concat(Func *f, Ref high, Ref low) {
    Node upper = ir_node(f, high), lower = ir_node(f, low);
    unsigned half = lower.bits;
    if (ir_is(f, high, 0)) return ir_resize(f, 2 * half, low);
    if (is_sign_of(f, high, low)) return ir_convert(f, OP_SEXT, 2 * half, low);
    if ((upper.op == OP_UMULH || upper.op == OP_SMULH) && !upper.lane && half == 32 &&
        low == ir_binary(f, OP_MUL, upper.in[0], upper.in[1])) {
        Op extension = upper.op == OP_UMULH ? OP_ZEXT : OP_SEXT;
        Ref x = ir_convert(f, extension, 64, upper.in[0]);
        return ir_binary(f, OP_MUL, x, ir_convert(f, extension, 64, upper.in[1]));
    }
    if (upper.op != OP_EXTRACT || upper.in[2] < half) return 0;
    /* The lower half may have been simplified when it was taken, so take it again and compare. */
    unsigned position = upper.in[2] - half;
    return low == ir_extract(f, half, upper.in[0], position) ? ir_extract(f, 2 * half, upper.in[0], position) : 0;
}

static Ref fold_extension(Func *f, Node n) {
    Node inner = ir_node(f, n.in[0]);
    if (inner.op == OP_ZEXT || (inner.op == OP_SEXT && n.op == OP_SEXT))
        return ir_convert(f, inner.op, n.bits, inner.in[0]);
    /* Code that keeps an address in 32 bits was linked low enough for it to fit. */
    bool low_address = inner.op == OP_TRUNC && inner.bits == 32 && n.bits == 64 && ir_op(f, inner.in[0]) == OP_ADDR &&
                       f->base && ir_address(f, inner.in[0]) <= INT32_MAX;
    return low_address ? inner.in[0] : 0;
}

static bool is_all_ones(const Func *f, Ref r) {
    Value value;
    if (!ir_constant(f, r, &value)) return false;
    for (unsigned i = 0; i < ir_bits(f, r) / 8; i++)
        if (value.u8[i] != 0xff) return false;
    return true;
}

static Ref fold_wide_bitwise(Func *f, Node n) {
    if (n.in[0] == n.in[1]) return n.op == OP_XOR ? ir_const(f, n.bits, 0) : n.in[0];
    for (unsigned side = 0; side < 2; side++) {
        Ref mask = n.in[side], other = n.in[!side];
        if (ir_is(f, mask, 0)) return n.op == OP_AND ? mask : other;
        if (is_all_ones(f, mask)) return n.op == OP_XOR ? ir_unary(f, OP_NOT, other) : n.op == OP_AND ? other : mask;
    }
    return 0;
}

static Ref fold_lanes(Func *f, Node n) {
    if (n.op == OP_ADD && ir_is(f, n.in[1], 0)) return n.in[0];
    if (n.in[0] != n.in[1]) return 0;
    if (n.op == OP_EQ) return ir_unary(f, OP_NOT, ir_const(f, n.bits, 0));
    return n.op == OP_SUB || n.op == OP_SLT ? ir_const(f, n.bits, 0) : 0;
}

Ref fold_pieces(Func *f, Node n) {
    if (n.lane) return fold_lanes(f, n);
    switch (n.op) {
    case OP_TRUNC:
    case OP_EXTRACT: return fold_extract(f, n.in[0], n.bits, n.in[2]);
    case OP_INSERT: return fold_insert(f, n.in[0], n.in[1], n.in[2]);
    case OP_CONCAT: return fold_concat(f, n.in[0], n.in[1]);
    case OP_ZEXT:
    case OP_SEXT: return fold_extension(f, n);
    case OP_AND:
    case OP_OR:
    case OP_XOR: return n.bits > 64 ? fold_wide_bitwise(f, n) : 0;
    default: return 0;
    }
}

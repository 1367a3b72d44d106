#include "opt/unmask/circuit.h"

#include "opt/demand.h"

enum {
    MOST_DEPTH = 24,
    MOST_DEPTH_OF_LOW_BITS = 64,
    STEPS_PER_NODE = 1200,
    STEPS_PER_NARROW_NODE = 12000,
    EXACT_PRODUCT_BITS = 5,
    NARROW_BITS = 26, /* a product or quotient with no more unknown input bits is worked out in full */
    SPARSE_FACTOR = 3,
};

static void add(Bdds *b, Bdd *sum, const Bdd *x, const Bdd *y, bool subtracts, unsigned count) {
    Bdd carry = subtracts;
    for (unsigned i = 0; i < count; i++) {
        Bdd addend = subtracts ? bdd_not(b, y[i]) : y[i], first = x[i], differ = bdd_xor(b, first, addend);
        sum[i] = bdd_xor(b, differ, carry);
        carry = i + 1 < count ? bdd_choose(b, differ, carry, first) : carry;
    }
}

static void negate_if(Bdds *b, Bdd *result, Bdd condition, const Bdd *x, unsigned count) {
    Bdd any_below = BDD_FALSE;
    for (unsigned i = 0; i < count; i++) {
        Bdd bit = x[i];
        result[i] = bdd_xor(b, bdd_and(b, condition, any_below), bit);
        any_below = bdd_or(b, any_below, bit);
    }
}

static void multiply(Bdds *b, Bdd *product, const Bdd *x, const Bdd *y, unsigned count) {
    memset(product, 0, count * sizeof *product);
    for (unsigned i = 0; i < count; i++) {
        Bdd row[64];
        if (y[i] == BDD_FALSE) continue;
        for (unsigned k = 0; i + k < count; k++) row[k] = bdd_and(b, y[i], x[k]);
        add(b, product + i, product + i, row, false, count - i);
    }
}

static Bdd is_below(Bdds *b, const Bdd *x, const Bdd *y, unsigned count, bool is_signed, bool or_equal) {
    Bdd below = or_equal;
    for (unsigned i = 0; i < count; i++)
        below = bdd_choose(b, bdd_xor(b, x[i], y[i]), is_signed && i + 1 == count ? x[i] : y[i], below);
    return below;
}

static Bdd is_equal(Bdds *b, const Bdd *x, const Bdd *y, unsigned count) {
    Bdd equal = BDD_TRUE;
    for (unsigned i = 0; i < count && equal != BDD_FALSE; i++)
        equal = bdd_choose(b, bdd_xor(b, x[i], y[i]), BDD_FALSE, equal);
    return equal;
}

/* Long division of x, in place, by a divisor below the sign bit. */
static void reduce(Bdds *b, Bdd *x, const Bdd *divisor, uint64_t value, unsigned count) {
    unsigned length = bit_length(value);
    if (is_power_of_two(value)) {
        memset(x + length - 1, 0, (count - length + 1) * sizeof *x);
        return;
    }
    for (unsigned i = count - length + 1; i--;) {
        unsigned span = MIN(length + 1, count - i);
        Bdd less[64], fits = is_below(b, divisor, x + i, span, false, true);
        add(b, less, x + i, divisor, true, span);
        for (unsigned k = 0; k < span; k++) x[i + k] = bdd_choose(b, fits, less[k], x[i + k]);
    }
}

static unsigned unknown_bits(const Func *f, Ref r) {
    return (unsigned)__builtin_popcountll(~(f->known[r].zeros | f->known[r].ones));
}

static bool is_narrow(const Func *f, Node n) {
    bool is_costly = n.op == OP_MUL || n.op == OP_UREM || n.op == OP_SREM;
    return is_costly && unknown_bits(f, n.in[0]) + unknown_bits(f, n.in[1]) <= NARROW_BITS;
}

/* How many of the wanted bits are worth describing. */
static unsigned affordable(const Func *f, Ref r, unsigned wanted) {
    Node n = ir_node(f, r);
    if (n.lane || !ir_is_pure(f, r) || n.op == OP_RESULT || op_info[n.op].traits & FLOATING) return 0;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++)
        if (ir_bits(f, n.in[i]) > 64) return 0;
    bool has_constant = op_info[n.op].inputs == 2 && ir_is_const(f, n.in[1]);
    switch (n.op) {
    case OP_MUL:
        if (is_narrow(f, n) || (has_constant && __builtin_popcountll(ir_value(f, n.in[1])) <= SPARSE_FACTOR))
            return wanted;
        return MIN(wanted, EXACT_PRODUCT_BITS);
    case OP_UREM:
    case OP_SREM: return ir_signed(f, n.in[1]) > 0 ? wanted : 0;
    case OP_SHL:
    case OP_SHR:
    case OP_SAR:
    case OP_ROL: return has_constant ? wanted : 0;
    default: return op_info[n.op].inputs ? wanted : 0;
    }
}

static Bdd moved_bit(const Func *f, Node n, const Bdd *x, const Bdd *y, unsigned i) {
    unsigned width = ir_bits(f, n.in[0]);
    unsigned count = op_info[n.op].inputs == 2 ? (unsigned)(ir_value(f, n.in[1]) % n.bits) : 0;
    switch (n.op) {
    case OP_SHL: return i < count ? BDD_FALSE : x[i - count];
    case OP_SHR:
    case OP_ZEXT: return i + count < width ? x[i + count] : BDD_FALSE;
    case OP_SAR:
    case OP_SEXT: return x[MIN(i + count, width - 1)];
    case OP_ROL: return x[(i + width - count) % width];
    case OP_TRUNC:
    case OP_EXTRACT: return x[i + n.in[2]];
    case OP_INSERT: return i >= n.in[2] && i - n.in[2] < ir_bits(f, n.in[1]) ? y[i - n.in[2]] : x[i];
    case OP_CONCAT: return i < width ? y[i] : x[i - width];
    default: return BDD_UNKNOWN;
    }
}

static void apply(Circuit *c, Node n, const Bdd *const *in, Bdd *out, unsigned count) {
    Bdds *b = &c->bdds;
    const Bdd *x = in[0], *y = in[1];
    unsigned width = ir_bits(c->f, n.in[0]);
    switch (n.op) {
    case OP_ADD:
    case OP_SUB: add(b, out, x, y, n.op == OP_SUB, count); return;
    case OP_NEG: negate_if(b, out, BDD_TRUE, x, count); return;
    case OP_MUL: multiply(b, out, x, y, count); return;
    case OP_UREM:
    case OP_SREM: {
        Bdd is_negative = n.op == OP_SREM ? x[width - 1] : BDD_FALSE;
        negate_if(b, out, is_negative, x, width);
        reduce(b, out, y, ir_value(c->f, n.in[1]), width);
        negate_if(b, out, is_negative, out, width);
        return;
    }
    case OP_EQ: out[0] = is_equal(b, x, y, width); return;
    case OP_NE: out[0] = bdd_not(b, is_equal(b, x, y, width)); return;
    case OP_ULT:
    case OP_ULE: out[0] = is_below(b, x, y, width, false, n.op == OP_ULE); return;
    case OP_SLT:
    case OP_SLE: out[0] = is_below(b, x, y, width, true, n.op == OP_SLE); return;
    default: break;
    }
    for (unsigned i = 0; i < count; i++) {
        if (n.op == OP_AND)
            out[i] = bdd_and(b, x[i], y[i]);
        else if (n.op == OP_OR)
            out[i] = bdd_or(b, x[i], y[i]);
        else if (n.op == OP_XOR)
            out[i] = bdd_xor(b, x[i], y[i]);
        else if (n.op == OP_NOT)
            out[i] = bdd_not(b, x[i]);
        else if (n.op == OP_SELECT)
            out[i] = bdd_choose(b, x[0], y[i], in[2][i]);
        else
            out[i] = moved_bit(c->f, n, x, y, i);
    }
}

static const Bdd *bits_at_depth(Circuit *c, Ref r, unsigned count, unsigned depth);

static void describe(Circuit *c, Ref r, Bdd *out, unsigned count, unsigned depth) {
    Node n = ir_node(c->f, r);
    const Bdd *in[3];
    for (unsigned i = 0; i < COUNT_OF(in); i++)
        in[i] =
            i < op_info[n.op].inputs ? bits_at_depth(c, n.in[i], demand_on_operand(c->f, r, i, count), depth + 1) : out;
    uint32_t allowed = c->bdds.steps = c->work > c->allowance ? 0
                                       : is_narrow(c->f, n)   ? STEPS_PER_NARROW_NODE
                                                              : STEPS_PER_NODE;
    apply(c, n, in, out, count);
    c->work += count + allowed - c->bdds.steps;
}

/* Above `count`, a word holds what is known without looking, or BDD_UNKNOWN. */
static const Bdd *bits_at_depth(Circuit *c, Ref r, unsigned count, unsigned depth) {
    const Func *f = c->f;
    uint32_t index = map_get(&c->word_of, r);
    if (index && c->words.at[index - 1].count >= count) return c->words.at[index - 1].bits;
    unsigned width = ir_bits(f, r),
             described = depth < (count <= EXACT_PRODUCT_BITS ? MOST_DEPTH_OF_LOW_BITS : MOST_DEPTH)
                             ? affordable(f, r, count)
                             : 0;
    Bdd *bits = arena_reserve(f->arena, width, sizeof *bits);
    if (described) describe(c, r, bits, described, depth);
    KnownBits known = ir_op(f, r) == OP_UNDEF ? (KnownBits){UINT64_MAX, 0} : f->known[r];
    for (unsigned i = 0; i < width; i++) {
        if ((known.zeros | known.ones) >> i & 1)
            bits[i] = known.ones >> i & 1;
        else if (i >= described || bits[i] == BDD_UNKNOWN)
            bits[i] = i < count ? bdd_variable(&c->bdds, i << CIRCUIT_NODE_BITS | r) : BDD_UNKNOWN;
    }
    VEC_PUSH(f->arena, &c->words, (Word){count, bits});
    map_put(f->arena, &c->word_of, r, c->words.count);
    return bits;
}

/* A word is described from its lowest bit each time, so it grows in few steps. */
Bdd circuit_bit(Circuit *c, Ref r, unsigned position) {
    unsigned count = position < 4 ? position + 1 : position < 8 ? 8 : 64;
    return bits_at_depth(c, r, MIN(count, ir_bits(c->f, r)), 0)[position];
}

void circuit_forget(Circuit *c) {
    bdd_forget(&c->bdds);
    c->word_of = (Map){0};
    c->words.count = 0;
}

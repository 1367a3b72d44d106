/* What a node's inputs say about its bits. It is computed once, when the node is made. */
#include "ir/fold.h"

static const KnownBits nothing_known = {0, 0};

static KnownBits at_most(uint64_t limit) { return (KnownBits){~bits_mask(bit_length(limit)), 0}; }
static KnownBits inverted(KnownBits x) { return (KnownBits){x.ones, x.zeros}; }
static KnownBits common(KnownBits x, KnownBits y) { return (KnownBits){x.zeros & y.zeros, x.ones & y.ones}; }
static KnownBits shifted_left(KnownBits x, unsigned n) { return (KnownBits){x.zeros << n | bits_mask(n), x.ones << n}; }
static KnownBits shifted_right(KnownBits x, unsigned n) { return (KnownBits){~(~x.zeros >> n), x.ones >> n}; }

static KnownBits sign_extended(KnownBits x, unsigned bits, unsigned shift) {
    return (KnownBits){(uint64_t)(sign_extend(x.zeros, bits) >> shift), (uint64_t)(sign_extend(x.ones, bits) >> shift)};
}

/* A bit of the sum is known where both inputs are, and the largest and smallest sums carry alike into it. */
static KnownBits sum(KnownBits x, KnownBits y, unsigned carry) {
    uint64_t largest = ~x.zeros + ~y.zeros + carry, smallest = x.ones + y.ones + carry;
    uint64_t carry_known = ~(largest ^ x.zeros ^ y.zeros) | (smallest ^ x.ones ^ y.ones);
    uint64_t known = (x.zeros | x.ones) & (y.zeros | y.ones) & carry_known;
    return (KnownBits){~largest & known, smallest & known};
}

static KnownBits product(KnownBits x, KnownBits y) {
    uint64_t largest;
    KnownBits known = __builtin_mul_overflow(~x.zeros, ~y.zeros, &largest) ? nothing_known : at_most(largest);
    known.zeros |= bits_mask(trailing_zeros(~x.zeros) + trailing_zeros(~y.zeros));
    return known;
}

static KnownBits decided(bool is_true, bool is_false) { return (KnownBits){is_false, is_true}; }

static KnownBits comparison(Op op, unsigned bits, KnownBits x, KnownBits y) {
    if (op == OP_EQ || op == OP_NE) {
        bool differ = (x.ones & y.zeros) || (x.zeros & y.ones);
        return decided(op == OP_NE && differ, op == OP_EQ && differ);
    }
    /* Flipping the sign bit turns the signed order into the unsigned one. */
    uint64_t flip = op == OP_SLT || op == OP_SLE ? bit_at(bits - 1) : 0;
    uint64_t x_least = (x.ones & ~flip) | (x.zeros & flip), x_most = ~((x.zeros & ~flip) | (x.ones & flip));
    uint64_t y_least = (y.ones & ~flip) | (y.zeros & flip), y_most = ~((y.zeros & ~flip) | (y.ones & flip));
    return op == OP_ULT || op == OP_SLT ? decided(x_most < y_least, x_least >= y_most)
                                        : decided(x_most <= y_least, x_least > y_most);
}

static KnownBits of_shift(const Func *f, Node n, KnownBits x) {
    if (!ir_is_const(f, n.in[1])) {
        if (n.op == OP_SHL) return (KnownBits){bits_mask(trailing_zeros(~x.zeros)), 0};
        return n.op == OP_SHR || x.zeros & bit_at(n.bits - 1) ? at_most(~x.zeros) : nothing_known;
    }
    unsigned count = (unsigned)(ir_value(f, n.in[1]) % n.bits);
    if (n.op == OP_SAR) return sign_extended(x, n.bits, count);
    return n.op == OP_SHL ? shifted_left(x, count) : shifted_right(x, count);
}

static KnownBits with_part(KnownBits x, KnownBits part, unsigned position, unsigned bits) {
    if (position >= 64) return x;
    uint64_t mask = bits_mask(bits) << position;
    return (KnownBits){(x.zeros & ~mask) | (part.zeros << position & mask), (x.ones & ~mask) | part.ones << position};
}

static KnownBits unmasked(const Func *f, Node n) {
    if (n.op == OP_CONST) {
        uint64_t value = n.in[0] | (uint64_t)n.in[1] << 32;
        return (KnownBits){~value, value};
    }
    unsigned inputs = op_info[n.op].inputs;
    if (!inputs || n.lane || n.bits > 64 || ir_bits(f, n.in[0]) > 64) return nothing_known;
    KnownBits x = f->known[n.in[0]], y = f->known[n.in[inputs > 1]];
    unsigned input_bits = ir_bits(f, n.in[0]);
    switch (n.op) {
    case OP_ADD: return sum(x, y, 0);
    case OP_SUB: return sum(x, inverted(y), 1);
    case OP_NEG: return sum((KnownBits){UINT64_MAX, 0}, inverted(x), 1);
    case OP_MUL: return product(x, y);
    case OP_UDIV: return y.ones ? at_most(~x.zeros / y.ones) : nothing_known;
    case OP_UREM: return y.ones ? at_most(MIN(~x.zeros, ~y.zeros - 1)) : nothing_known;
    case OP_AND: return (KnownBits){x.zeros | y.zeros, x.ones & y.ones};
    case OP_OR: return (KnownBits){x.zeros & y.zeros, x.ones | y.ones};
    case OP_XOR: return (KnownBits){(x.zeros & y.zeros) | (x.ones & y.ones), (x.zeros & y.ones) | (x.ones & y.zeros)};
    case OP_NOT: return inverted(x);
    case OP_SHL:
    case OP_SHR:
    case OP_SAR: return of_shift(f, n, x);
    case OP_POPCOUNT:
    case OP_CLZ:
    case OP_CTZ: return at_most(n.bits);
    case OP_UMIN: return at_most(MIN(~x.zeros, ~y.zeros));
    case OP_UMAX:
    case OP_SMIN:
    case OP_SMAX: return common(x, y);
    case OP_EQ:
    case OP_NE:
    case OP_ULT:
    case OP_ULE:
    case OP_SLT:
    case OP_SLE: return comparison(n.op, input_bits, x, y);
    case OP_SELECT: return common(y, f->known[n.in[2]]);
    case OP_ZEXT:
    case OP_TRUNC: return x;
    case OP_SEXT: return sign_extended(x, input_bits, 0);
    case OP_EXTRACT: return shifted_right(x, n.in[2]);
    case OP_INSERT: return with_part(x, y, n.in[2], ir_bits(f, n.in[1]));
    case OP_CONCAT: return with_part(y, x, input_bits, input_bits);
    default: return nothing_known;
    }
}

KnownBits fold_known_bits(const Func *f, Node n) {
    KnownBits known = unmasked(f, n);
    uint64_t mask = bits_mask(n.bits);
    return (KnownBits){known.zeros | ~mask, known.ones & mask};
}

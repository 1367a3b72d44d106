#include "cgen/structure/untangle/assumptions.h"

enum { LESS = 1, SAME = 2, GREATER = 4 };

/* `value` is one of the `extent` + 1 numbers from `low` up, which may wrap. */
typedef struct {
    Ref value;
    uint64_t low, extent, mask;
} Interval;

static bool compares_integers(Node n) { return n.op >= OP_EQ && n.op <= OP_SLE && !n.lane; }

static Interval complement(Interval i) {
    return (Interval){i.value, (i.low + i.extent + 1) & i.mask, i.mask - i.extent - 1, i.mask};
}

static bool read_interval(const Func *f, Ref condition, Interval *i) {
    Node n = ir_node(f, condition);
    if (!compares_integers(n) || ir_is_const(f, n.in[0]) == ir_is_const(f, n.in[1])) return false;
    bool is_below = ir_is_const(f, n.in[1]), is_signed = n.op == OP_SLT || n.op == OP_SLE;
    int64_t offset;
    uint64_t limit = ir_value(f, n.in[is_below]), mask = bits_mask(ir_bits(f, n.in[0]));
    uint64_t least = is_signed ? mask / 2 + 1 : 0;
    *i = (Interval){ir_base(f, n.in[!is_below], &offset), limit, 0, mask};
    if (n.op == OP_NE) {
        *i = complement(*i);
    } else if (n.op != OP_EQ) {
        /* The values up to and including the limit, or else up to it. */
        bool includes = (n.op == OP_ULE || n.op == OP_SLE) == is_below;
        uint64_t rank = (limit - least) & mask;
        if (includes ? rank == mask : !rank) return false;
        i->low = least;
        i->extent = rank - !includes;
        if (!is_below) *i = complement(*i);
    }
    i->low = (i->low - (uint64_t)offset) & mask;
    return true;
}

static bool is_within(Interval inner, Interval outer) {
    uint64_t start = (inner.low - outer.low) & inner.mask;
    return start <= outer.extent && inner.extent <= outer.extent - start;
}

/* An interval that holds all that lies in both. */
static Interval narrowed(Interval x, Interval y) {
    uint64_t y_from_x = (y.low - x.low) & x.mask, x_from_y = (x.low - y.low) & x.mask;
    if ((y_from_x <= x.extent) == (x_from_y <= y.extent)) return x.extent <= y.extent ? x : y;
    if (y_from_x <= x.extent) return (Interval){x.value, y.low, MIN(y.extent, x.extent - y_from_x), x.mask};
    return (Interval){x.value, x.low, MIN(x.extent, y.extent - x_from_y), x.mask};
}

static Truth decide_interval(const Func *f, const Assumption *known, Interval claim) {
    Interval possible = {0}, other;
    for (; known; known = known->older) {
        if (!read_interval(f, known->condition, &other) || other.value != claim.value) continue;
        possible = possible.value ? narrowed(possible, other) : other;
        if (is_within(other, claim) || is_within(possible, claim)) return IS_TRUE;
        if (is_within(other, complement(claim)) || is_within(possible, complement(claim))) return IS_FALSE;
    }
    return IS_UNKNOWN;
}

/* The orders in which a comparison lets `left` be with its other operand. */
static unsigned orders_of(Node n, Ref left) {
    unsigned strict = n.in[0] == left ? LESS : GREATER;
    return n.op == OP_EQ ? SAME : n.op == OP_NE ? LESS | GREATER : strict | (n.op == OP_ULE || n.op == OP_SLE) * SAME;
}

static Truth decide_order(const Func *f, const Assumption *known, Node claim) {
    unsigned possible[2] = {LESS | SAME | GREATER, LESS | SAME | GREATER}, wanted = orders_of(claim, claim.in[0]);
    for (; known; known = known->older) {
        Node n = ir_node(f, known->condition);
        if (!compares_integers(n) || MIN(n.in[0], n.in[1]) != MIN(claim.in[0], claim.in[1]) ||
            MAX(n.in[0], n.in[1]) != MAX(claim.in[0], claim.in[1]))
            continue;
        if (n.op <= OP_ULE) possible[0] &= orders_of(n, claim.in[0]);
        if (n.op <= OP_NE || n.op >= OP_SLT) possible[1] &= orders_of(n, claim.in[0]);
    }
    for (unsigned is_signed = 0; is_signed < 2; is_signed++) {
        if (claim.op > OP_NE && (claim.op >= OP_SLT) != is_signed) continue;
        if (!(possible[is_signed] & ~wanted)) return IS_TRUE;
        if (!(possible[is_signed] & wanted)) return IS_FALSE;
    }
    return IS_UNKNOWN;
}

Truth assumptions_decide(Func *f, const Assumption *known, Ref condition) {
    if (ir_is_const(f, condition)) return ir_value(f, condition) ? IS_TRUE : IS_FALSE;
    Node n = ir_node(f, condition);
    Interval claim;
    if (read_interval(f, condition, &claim)) return decide_interval(f, known, claim);
    if (compares_integers(n)) return decide_order(f, known, n);
    for (Ref opposite = ir_unary(f, OP_NOT, condition); known; known = known->older)
        if (known->condition == condition || known->condition == opposite)
            return known->condition == condition ? IS_TRUE : IS_FALSE;
    return IS_UNKNOWN;
}

const Assumption *assumptions_add(Func *f, const Assumption *older, Ref condition, bool truth) {
    Assumption added = {truth ? condition : ir_unary(f, OP_NOT, condition), older};
    return COPY(f->arena, &added, 1);
}

Ref assumptions_pin(const Func *f, const Assumption *known, Ref value) {
    for (; known; known = known->older) {
        Node n = ir_node(f, known->condition);
        if (n.op == OP_EQ && n.in[0] == value && ir_is_const(f, n.in[1])) return n.in[1];
    }
    return value;
}

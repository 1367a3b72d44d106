#include "undo/reroll/ranges.h"

#define LARGEST_FACTOR (INT64_C(1) << 12)
#define LARGEST_CONSTANT (INT64_C(1) << 40)

typedef struct {
    __int128 low, high;
} Span;

bool count_divide(Count *x, int64_t divisor) {
    if (!divisor || x->bases || x->quotients % divisor || x->rounds % divisor || x->constant % divisor) return false;
    *x = (Count){x->quotients / divisor, x->rounds / divisor, x->constant / divisor};
    return true;
}

static bool read_with_base(const Ranges *r, const Linear *sum, Count *count) {
    *count = count_of(sum->constant);
    for (unsigned i = 0; i < sum->count; i++) {
        LinearTerm term = sum->terms[i];
        bool is_round = is_symbol(r->terms->f, term.node, SYMBOL_ROUND);
        bool is_base = term.node == r->base[0] || term.node == r->base[1];
        if (!is_round && !is_base && !is_symbol(r->terms->f, term.node, SYMBOL_QUOTIENT)) return false;
        if (term.scale < -LARGEST_FACTOR || term.scale > LARGEST_FACTOR) return false;
        *(is_round ? &count->rounds : is_base ? &count->bases : &count->quotients) = term.scale;
    }
    return !sum->is_lost && sum->constant > -LARGEST_CONSTANT && sum->constant < LARGEST_CONSTANT;
}

bool ranges_read(const Ranges *r, const Linear *sum, Count *count) {
    return read_with_base(r, sum, count) && !count->bases;
}

Ref ranges_write(const Ranges *r, Count count, unsigned bits) {
    Func *f = r->terms->f;
    if (count_is_constant(count)) return ir_const(f, bits, (uint64_t)count.constant);
    bool is_small = !count.bases && count.quotients == (int16_t)count.quotients &&
                    count.rounds == (int16_t)count.rounds && count.constant == (int16_t)count.constant;
    uint64_t key = (uint64_t)(uint16_t)count.quotients << 48 | (uint64_t)(uint16_t)count.rounds << 32 |
                   (uint64_t)(uint16_t)count.constant << 16 | bits;
    Ref known = is_small ? map_get(&r->terms->counts, key) : 0;
    if (known) return known;
    Linear sum = {bits, .constant = count.constant};
    linear_add_term(&sum, terms_symbol(r->terms, SYMBOL_QUOTIENT, bits), count.quotients);
    linear_add_term(&sum, terms_symbol(r->terms, SYMBOL_ROUND, bits), count.rounds);
    if (count.bases) linear_add_term(&sum, ir_resize(f, bits, r->base[bits == 64]), count.bases);
    known = linear_build(f, &sum);
    if (is_small) map_put(f->arena, &r->terms->counts, key, known);
    return known;
}

static Span span_of(const Ranges *r, Count x) {
    Span span = {0};
    for (unsigned corner = 0; corner < (x.bases ? 8 : 4); corner++) {
        __int128 quotient = corner & 1 ? r->most : r->least;
        __int128 round = corner & 2 ? quotient * r->last_round.quotients + r->last_round.constant : 0;
        __int128 base = corner & 4 ? r->most_base - quotient * r->extent.quotients - r->extent.constant : r->least_base;
        __int128 value = quotient * x.quotients + round * x.rounds + x.constant + base * x.bases;
        span = corner ? (Span){MIN(span.low, value), MAX(span.high, value)} : (Span){value, value};
    }
    return span;
}

int ranges_compare(const Ranges *r, Op op, Count difference) {
    Span span = span_of(r, difference);
    if (op == OP_ULT || op == OP_SLT) return span.high < 0 ? 1 : span.low >= 0 ? 0 : -1;
    if (op == OP_ULE || op == OP_SLE) return span.high <= 0 ? 1 : span.low > 0 ? 0 : -1;
    return span.low > 0 || span.high < 0 ? op == OP_NE : span.low == span.high ? op == OP_EQ : -1;
}

/* The count that the node's bits always spell, read with or without a sign. */
static bool exact(const Ranges *r, Ref node, bool is_signed, Count *count) {
    Linear sum = linear_of(r->terms->f, node);
    if (!read_with_base(r, &sum, count)) return false;
    __int128 size = (__int128)1 << sum.bits, low = is_signed ? -size / 2 : 0;
    Span span = span_of(r, *count);
    if (span.high < low && sum.bits < 64) {
        count->constant += (int64_t)size;
        span = span_of(r, *count);
    }
    return span.low >= low && span.high < low + size;
}

static int comparison(const Ranges *r, Node n) {
    Count x, y;
    if (n.op > OP_NE) {
        bool is_known = exact(r, n.in[0], n.op >= OP_SLT, &x) && exact(r, n.in[1], n.op >= OP_SLT, &y);
        return is_known ? ranges_compare(r, n.op, count_plus(x, y, -1)) : -1;
    }
    Linear difference = linear_difference(r->terms->f, n.in[0], n.in[1]);
    if (!ranges_read(r, &difference, &x)) return -1;
    Span span = span_of(r, x);
    return MAX(span.high, -span.low) >> difference.bits ? -1 : ranges_compare(r, n.op, x);
}

/* The symbols' multiples have zeros in their low bits. A mask must be all ones or all zeros above those. */
static bool masked(const Ranges *r, Node n, Count *x) {
    const Func *f = r->terms->f;
    uint64_t mask = ir_value(f, n.in[1]), low = bits_mask(trailing_zeros((uint64_t)(x->quotients | x->rounds)));
    Count whole;
    uint64_t used = bits_mask(exact(r, n.in[0], false, &whole) ? bit_length((uint64_t)span_of(r, whole).high) : n.bits);
    bool clears = !(mask & ~low);
    if (n.op == OP_OR) *x = (Count){x->quotients, x->rounds, (int64_t)((uint64_t)x->constant | mask)};
    if (n.op == OP_OR) return clears;
    *x = clears ? count_of((int64_t)((uint64_t)x->constant & mask))
                : count_plus(*x, count_of((int64_t)((uint64_t)x->constant & ~mask & low)), -1);
    return clears || !(~mask & ~low & used);
}

static bool divided(const Ranges *r, Node n, Count *x) {
    uint64_t operand = ir_value(r->terms->f, n.in[1]);
    bool is_shift = n.op == OP_SHR || n.op == OP_SAR;
    if (!exact(r, n.in[0], n.op != OP_SHR && n.op != OP_UDIV && n.op != OP_UREM, x)) return false;
    if (is_shift && operand < n.bits && span_of(r, *x).low >= 0 && !(span_of(r, *x).high >> operand)) {
        *x = count_of(0);
        return true;
    }
    if (operand > (is_shift ? 12 : LARGEST_FACTOR)) return false;
    int64_t divisor = is_shift ? 1 << operand : (int64_t)operand,
            remainder = (x->constant % divisor + divisor) % divisor;
    x->constant -= remainder;
    if (span_of(r, *x).low < 0 || !count_divide(x, divisor)) return false;
    if (n.op == OP_UREM || n.op == OP_SREM) *x = count_of(remainder);
    return true;
}

static bool evaluate(const Ranges *r, Node n, Count *x) {
    Func *f = r->terms->f;
    if (n.op == OP_ZEXT || n.op == OP_SEXT) return exact(r, n.in[0], n.op == OP_SEXT, x);
    if (n.op == OP_NOT) {
        Linear sum = linear_of(f, n.in[0]);
        if (!ranges_read(r, &sum, x)) return false;
        *x = count_plus(count_of(-1), *x, -1);
        return true;
    }
    if (n.op != OP_TRUNC && !ir_is_const(f, n.in[1])) return false;
    if (n.op == OP_SHR || n.op == OP_SAR || (n.op >= OP_UDIV && n.op <= OP_SREM)) return divided(r, n, x);
    if (n.op != OP_TRUNC && n.op != OP_AND && n.op != OP_OR) return false;
    Linear sum = linear_of(f, n.in[0]);
    return read_with_base(r, &sum, x) && (n.op == OP_TRUNC || (!x->bases && masked(r, n, x)));
}

Ref ranges_fold(const Ranges *r, Node n) {
    Func *f = r->terms->f;
    unsigned input_bits = ir_bits(f, n.in[0]);
    if (n.lane || n.bits > 64 || input_bits > 64 || input_bits == 1) return terms_fold(r->terms, n);
    int outcome = n.op >= OP_EQ && n.op <= OP_SLE ? comparison(r, n) : -1;
    if (outcome >= 0) return ir_const(f, 1, (uint64_t)outcome);
    if (n.op >= OP_SMIN && n.op <= OP_UMAX) {
        int is_less = comparison(r, (Node){n.op <= OP_SMAX ? OP_SLT : OP_ULT, 0, 1, {n.in[0], n.in[1]}});
        if (is_less >= 0) return n.in[is_less == (n.op == OP_SMAX || n.op == OP_UMAX)];
    }
    Count x;
    return !ir_is_const(f, n.in[0]) && evaluate(r, n, &x) ? ranges_write(r, x, n.bits) : terms_fold(r->terms, n);
}

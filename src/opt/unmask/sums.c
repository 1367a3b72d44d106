#include "opt/unmask/sums.h"

enum { MOST_EXPANSIONS = 48, ROOM_TO_SPARE = 8, FEW_TERMS = 10 };

Ref sum_core(Func *f, Ref r, unsigned bits) {
    for (;;) {
        Node n = ir_node(f, r);
        bool converts = n.op == OP_ZEXT || n.op == OP_SEXT || n.op == OP_TRUNC;
        if (!converts || n.lane || ir_bits(f, n.in[0]) > 64) return r;
        if (n.op == OP_ZEXT || MIN(n.bits, ir_bits(f, n.in[0])) >= bits)
            r = n.in[0];
        else
            return n.op == OP_SEXT && n.bits > bits ? ir_convert(f, OP_SEXT, bits, n.in[0]) : r;
    }
}

uint64_t sum_take(Sum *sum, Ref node) {
    for (unsigned i = 0; i < sum->count; i++) {
        if (sum->terms[i].node != node) continue;
        uint64_t factor = sum->terms[i].factor;
        memmove(&sum->terms[i], &sum->terms[i + 1], (--sum->count - i) * sizeof(Term));
        return factor;
    }
    return 0;
}

void sum_add(Sum *sum, Ref node, uint64_t factor) {
    uint64_t earlier = sum_take(sum, node);
    sum->has_merged |= earlier != 0;
    factor = (factor + earlier) & bits_mask(sum->bits);
    sum->overflowed |= sum->count == MOST_TERMS;
    if (!factor || sum->overflowed) return;
    unsigned i = sum->count++;
    for (; i && sum->terms[i - 1].node < node; i--) sum->terms[i] = sum->terms[i - 1];
    sum->terms[i] = (Term){node, factor};
}

static void add_value(Func *f, Sum *sum, Ref r, uint64_t factor) {
    r = sum_core(f, r, sum->bits);
    if (ir_is_const(f, r))
        sum->constant += factor * ir_value(f, r);
    else
        sum_add(sum, r, factor);
}

static bool shifts_left(const Func *f, Node n) { return n.op == OP_SHL && !n.lane && ir_is_const(f, n.in[1]); }

static bool is_linear(const Func *f, Node n, unsigned bits) {
    if (n.lane || n.bits < bits) return false;

    return n.op == OP_ADD || n.op == OP_SUB || n.op == OP_NEG || n.op == OP_NOT || shifts_left(f, n) ||
           (n.op == OP_MUL && ir_is_const(f, n.in[1]));
}

static void expand(Func *f, Sum *sum, Node n, uint64_t factor) {
    uint64_t constant = op_info[n.op].inputs == 2 ? ir_value(f, n.in[1]) : 0;
    switch (n.op) {
    case OP_ADD:
    case OP_SUB:
        add_value(f, sum, n.in[0], factor);
        add_value(f, sum, n.in[1], n.op == OP_ADD ? factor : -factor);
        break;
    case OP_NOT:
    case OP_NEG:
        add_value(f, sum, n.in[0], -factor);
        sum->constant -= n.op == OP_NOT ? factor : 0;
        break;
    case OP_MUL: add_value(f, sum, n.in[0], factor * constant); break;
    default: add_value(f, sum, n.in[0], factor << constant % n.bits);
    }
}

bool sum_unshift(Func *f, Sum *sum) {
    Sum before = *sum;
    bool found = false;
    for (const Term *t = before.terms; t < before.terms + before.count; t++) {
        Node n = ir_node(f, t->node);
        bool is_masked = (n.op == OP_AND || n.op == OP_OR || n.op == OP_XOR) && ir_is_const(f, n.in[1]);
        if (!is_masked || n.bits < sum->bits || n.bits > 64 || !shifts_left(f, ir_node(f, n.in[0]))) continue;
        unsigned count = (unsigned)(ir_value(f, ir_input(f, n.in[0], 1)) % n.bits);
        Ref unshifted = ir_with(f, n.op, ir_input(f, n.in[0], 0), (uint64_t)(ir_signed(f, n.in[1]) >> count));
        sum_add(sum, t->node, -t->factor);
        add_value(f, sum, unshifted, t->factor << count);
        if (n.op != OP_AND) sum->constant += t->factor * (ir_value(f, n.in[1]) & bits_mask(count));
        found = true;
    }
    return found;
}

static bool feeds_bitwise(const Func *f, Ref user, Ref node, unsigned depth) {
    Node n = ir_node(f, user);
    if (user <= node || !depth || n.op < OP_AND || n.op > OP_NOT) return user == node;
    return feeds_bitwise(f, n.in[0], node, depth - 1) || (n.op != OP_NOT && feeds_bitwise(f, n.in[1], node, depth - 1));
}

/* What a bitwise term is made of stays whole, so that the two can cancel. */
static bool feeds_earlier_term(const Func *f, const Sum *sum, unsigned index) {
    for (unsigned i = 0; i < index; i++)
        if (feeds_bitwise(f, sum->terms[i].node, sum->terms[index].node, 2)) return true;
    return false;
}

Sum sum_of(Func *f, Ref r, unsigned bits) {
    Sum sum;
    sum.bits = bits;
    sum.count = sum.constant = sum.has_merged = sum.overflowed = 0;
    add_value(f, &sum, r, 1);
    for (unsigned i = 0, expansions = 0; i < sum.count && expansions < MOST_EXPANSIONS;) {
        Ref node = sum.terms[i++].node;
        if (sum.count + ROOM_TO_SPARE >= MOST_TERMS || !is_linear(f, ir_node(f, node), bits)) continue;
        if (sum.count + expansions > FEW_TERMS && feeds_earlier_term(f, &sum, i - 1)) continue;
        expand(f, &sum, ir_node(f, node), sum_take(&sum, node));
        expansions++;
        i = 0;
    }
    return sum;
}

uint64_t sum_ratio(uint64_t whole, uint64_t part, unsigned bits) {
    unsigned twos = trailing_zeros(part) % 64;
    uint64_t odd = part >> twos, inverse = odd;
    for (unsigned i = 0; i < 5; i++) inverse *= 2 - odd * inverse;
    return (uint64_t)sign_extend((whole >> twos) * inverse, bits - twos);
}

void sum_gather(Func *f, Sum *sum, Ref r) {
    if (!sum->count || !is_linear(f, ir_node(f, r), sum->bits)) return;
    Sum parts = sum_of(f, r, sum->bits), rest = *sum;
    uint64_t times = 0;
    for (unsigned i = 0; i < parts.count; i++) {
        uint64_t factor = sum_take(&rest, parts.terms[i].node);
        if (!i) times = sum_ratio(factor, parts.terms[i].factor, sum->bits);
        if (!factor || (factor - times * parts.terms[i].factor) & bits_mask(sum->bits)) return;
    }
    rest.constant -= times * parts.constant;
    sum_add(&rest, r, times);
    *sum = rest;
}

typedef struct {
    Ref added, subtracted;
} Balance;

static void include(Func *f, Balance *b, Ref value, bool is_subtracted) {
    Ref *side = is_subtracted ? &b->subtracted : &b->added;
    if (is_subtracted && b->added)
        b->added = ir_binary(f, OP_SUB, b->added, value);
    else
        *side = *side ? ir_binary(f, OP_ADD, *side, value) : value;
    if (b->added && b->subtracted) *b = (Balance){ir_binary(f, OP_SUB, b->added, b->subtracted)};
}

Ref sum_build(Func *f, const Sum *sum) {
    if (sum->overflowed) return 0;
    Balance total = {0};
    uint64_t mask = bits_mask(sum->bits), done = 0;
    for (unsigned i = sum->count; i--;) {
        if (done >> i & 1) continue;
        uint64_t size = MIN(sum->terms[i].factor, -sum->terms[i].factor & mask);
        Balance group = {0};
        for (unsigned k = i + 1; k--;) {
            if (sum->terms[k].factor != size && sum->terms[k].factor != (-size & mask)) continue;
            include(f, size == 1 ? &total : &group, ir_resize(f, sum->bits, sum->terms[k].node),
                    sum->terms[k].factor != size);
            done |= bit_at(k);
        }
        if (size != 1) include(f, &total, ir_with(f, OP_MUL, group.added | group.subtracted, size), !group.added);
    }
    Ref constant = ir_const(f, sum->bits, sum->constant);
    if (total.subtracted) return ir_binary(f, OP_SUB, constant, total.subtracted);
    return total.added ? ir_binary(f, OP_ADD, total.added, constant) : constant;
}

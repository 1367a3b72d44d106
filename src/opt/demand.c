#include "opt/demand.h"

static unsigned through_shift(const Func *f, Node n, uint32_t index, unsigned wanted) {
    if (index) return 8;
    if (n.op == OP_SHL) return wanted;
    return ir_is_const(f, n.in[1]) ? wanted + (unsigned)(ir_value(f, n.in[1]) % n.bits) : n.bits;
}

/* What an operation needs of its operands to give its own low bits. */
typedef enum { ALL_BITS, LOW_BITS, BY_RULE } Transfer;

static const uint8_t transfers[OP_COUNT] = {
    [OP_ADD] = LOW_BITS,   [OP_SUB] = LOW_BITS,   [OP_MUL] = LOW_BITS,    [OP_NEG] = LOW_BITS,   [OP_OR] = LOW_BITS,
    [OP_XOR] = LOW_BITS,   [OP_NOT] = LOW_BITS,   [OP_PHI] = LOW_BITS,    [OP_ZEXT] = LOW_BITS,  [OP_SEXT] = LOW_BITS,
    [OP_TRUNC] = LOW_BITS, [OP_SPLAT] = LOW_BITS, [OP_SELECT] = BY_RULE,  [OP_AND] = BY_RULE,    [OP_SHL] = BY_RULE,
    [OP_SHR] = BY_RULE,    [OP_SAR] = BY_RULE,    [OP_EXTRACT] = BY_RULE, [OP_CONCAT] = BY_RULE, [OP_INSERT] = BY_RULE,
};

static unsigned unclamped(const Func *f, Node n, uint32_t index, unsigned wanted) {
    if (n.lane) return (unsigned)align_up(wanted, n.lane);
    switch (n.op) {
    case OP_AND: return n.bits <= 64 ? MIN(wanted, MAX(1, bit_length(~f->known[n.in[!index]].zeros))) : wanted;
    case OP_SELECT: return wanted;
    case OP_SHL:
    case OP_SHR:
    case OP_SAR: return through_shift(f, n, index, wanted);
    case OP_EXTRACT: return wanted + n.in[2];
    case OP_CONCAT: return index ? wanted : wanted > n.bits / 2U ? wanted - n.bits / 2 : 0;
    case OP_INSERT:
        if (index) return wanted > n.in[2] ? wanted - n.in[2] : 0;
        return wanted > n.in[2] + ir_bits(f, n.in[1]) ? wanted : MIN(wanted, n.in[2]);
    default: return transfers[n.op] == LOW_BITS ? wanted : DEMAND_ALL;
    }
}

/* A call has no width, but is live or dead like any value. */
static unsigned width_of(const Func *f, Ref r) { return MAX(ir_bits(f, r), 1); }

unsigned demand_on_operand(const Func *f, Ref node, uint32_t index, unsigned wanted) {
    uint32_t count;
    Ref operand = ir_operands(f, node, &count)[index];
    unsigned bits = unclamped(f, ir_node(f, node), index, MIN(wanted, width_of(f, node)));
    return MIN(bits, width_of(f, operand));
}

Demand demand_start(const Func *f) {
    return (Demand){f, NEW(f->arena, uint16_t, f->nodes.count), .swept = f->nodes.count};
}

/* Rounding up bounds how often a node is visited. */
static inline void raise_demand(Demand *d, Ref r, unsigned bits) {
    unsigned old = d->bits[r];
    bits = bits ? MIN(demand_width(bits), width_of(d->f, r)) : 0;
    d->bits[r] = (uint16_t)MAX(old, bits);
    if (__builtin_expect(((r >= d->swept) | (ir_op(d->f, r) == OP_CALL)) & (bits > old), 0))
        VEC_PUSH(d->f->arena, &d->work, r);
}

void demand_add(Demand *d, Ref r, unsigned bits) { raise_demand(d, r, bits); }

static inline void demand_operands(Demand *d, Ref r) {
    const Func *f = d->f;
    const Node *n = &f->nodes.at[r];
    unsigned wanted = d->bits[r];
    if (op_info[n->op].traits & POOLED) {
        const Ref *operands = f->pool.at + n->in[0];
        for (uint32_t i = 0; i < n->in[1]; i++) raise_demand(d, operands[i], n->op == OP_PHI ? wanted : DEMAND_ALL);
    } else if (n->lane | (transfers[n->op] == BY_RULE)) {
        for (uint32_t i = 0; i < op_info[n->op].inputs; i++) raise_demand(d, n->in[i], unclamped(f, *n, i, wanted));
    } else {
        wanted = transfers[n->op] == LOW_BITS ? wanted : DEMAND_ALL;
        raise_demand(d, ir_input_or_none(n, 0), wanted);
        raise_demand(d, ir_input_or_none(n, 1), wanted);
    }
}

/* Operands are nearly always older than their users, so one sweep from the newest node down leaves little work.
 * Calls go by the list alone: one that a client has marked in `bits` is live without its operands. */
void demand_spread(Demand *d) {
    for (uint32_t i = 0; i < d->work.count; i++) demand_operands(d, d->work.at[i]);
    d->work.count = 0;
    while (--d->swept)
        if ((d->bits[d->swept] != 0) & (ir_op(d->f, d->swept) != OP_CALL)) demand_operands(d, d->swept);
    d->swept = 1;
    while (d->work.count) demand_operands(d, VEC_POP(&d->work));
    d->bits[0] = 0;
}

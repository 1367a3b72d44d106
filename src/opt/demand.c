#include "opt/demand.h"

static unsigned through_shift(const Func *f, Node n, uint32_t index, unsigned wanted) {
    if (index) return 8;
    if (n.op == OP_SHL) return wanted;
    return ir_is_const(f, n.in[1]) ? wanted + (unsigned)(ir_value(f, n.in[1]) % n.bits) : n.bits;
}

static unsigned unclamped(const Func *f, Node n, uint32_t index, unsigned wanted) {
    if (n.lane) return (unsigned)align_up(wanted, n.lane);
    switch (n.op) {
    case OP_AND: return n.bits <= 64 ? MIN(wanted, MAX(1, bit_length(~f->known[n.in[!index]].zeros))) : wanted;
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_NEG:
    case OP_OR:
    case OP_XOR:
    case OP_NOT:
    case OP_SELECT:
    case OP_PHI:
    case OP_ZEXT:
    case OP_SEXT:
    case OP_TRUNC:
    case OP_SPLAT: return wanted;
    case OP_SHL:
    case OP_SHR:
    case OP_SAR: return through_shift(f, n, index, wanted);
    case OP_EXTRACT: return wanted + n.in[2];
    case OP_CONCAT: return index ? wanted : wanted > n.bits / 2U ? wanted - n.bits / 2 : 0;
    case OP_INSERT:
        if (index) return wanted > n.in[2] ? wanted - n.in[2] : 0;
        return wanted > n.in[2] + ir_bits(f, n.in[1]) ? wanted : MIN(wanted, n.in[2]);
    default: return DEMAND_ALL;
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

Demand demand_start(const Func *f) { return (Demand){f, NEW(f->arena, uint16_t, f->nodes.count)}; }

void demand_add(Demand *d, Ref r, unsigned bits) {
    /* Rounding up bounds how often a node is visited. */
    bits = bits ? MIN(demand_width(bits), width_of(d->f, r)) : 0;
    if (bits <= d->bits[r]) return;
    d->bits[r] = (uint16_t)bits;
    VEC_PUSH(d->f->arena, &d->work, r);
}

void demand_spread(Demand *d) {
    while (d->work.count) {
        Ref r = VEC_POP(&d->work);
        uint32_t count;
        const Ref *operands = ir_operands(d->f, r, &count);
        for (uint32_t i = 0; i < count; i++) demand_add(d, operands[i], demand_on_operand(d->f, r, i, d->bits[r]));
    }
}

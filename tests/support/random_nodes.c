#include "support/random_nodes.h"

#include "ir/eval.h"
#include "ir/verify.h"

unsigned random_width(Random *r) {
    static const uint16_t widths[] = {1, 1, 8, 8, 16, 32, 32, 32, 64, 64, 64, 80, 128, 128, 256};
    return widths[random_below(r, COUNT_OF(widths))];
}

Value random_value(Random *r, unsigned bits) {
    union {
        Value value;
        float f32[8];
        double f64[4];
        long double f80;
    } made;
    for (unsigned i = 0; i < 4; i++) made.value.u64[i] = random_edgy(r);
    long double real = (long double)(int64_t)random_edgy(r) / 4;
    unsigned form = random_below(r, 8);
    if (bits == 80) made.f80 = real;
    for (unsigned i = 0; i < 8 && bits != 80; i++) {
        if (form == 0) made.f32[i] = (float)(real + i);
        if (form == 1) made.f64[i / 2] = (double)(real + i);
        if (form == 2) made.value.u64[i / 2] = made.value.u64[0];
    }
    return value_extract(&made.value, 0, bits);
}

/* `bits` is 0 for any width. */
static Ref random_operand(Random *r, Func *f, const RefVec *pool, unsigned bits) {
    for (unsigned tries = !bits || random_below(r, 3) ? 12 : 0, window = 2; tries; tries--, window += 2) {
        Ref candidate = pool->at[pool->count - 1 - random_below(r, MIN(window, pool->count))];
        if (!bits || ir_bits(f, candidate) == bits) return candidate;
    }
    Value value = random_below(r, 6) ? random_value(r, bits) : value_of(bits - 1);
    return ir_wide_const(f, bits, &value);
}

static Op random_op(Random *r) {
    static const Op common[] = {OP_ADD,  OP_SUB,  OP_AND,   OP_OR,      OP_XOR,    OP_SHL,    OP_SHR,    OP_SAR,
                                OP_ZEXT, OP_SEXT, OP_TRUNC, OP_EXTRACT, OP_INSERT, OP_CONCAT, OP_SELECT, OP_EQ};
    return random_below(r, 2) ? common[random_below(r, COUNT_OF(common))]
                              : OP_ADD + random_below(r, OP_RESULT - OP_ADD);
}

/* Mostly where a register has a part. */
static unsigned random_position(Random *r, unsigned whole, unsigned part) {
    if (part >= whole) return 0;
    unsigned step = random_below(r, 4) ? part : random_below(r, 3) ? 8 : 1;
    return step * random_below(r, (whole - part) / step + 1);
}

static Node attempt(Random *r, Func *f, const RefVec *pool, Op op) {
    Ref x = random_operand(r, f, pool, 0);
    unsigned bits = ir_bits(f, x);
    Node n = {op, 0, bits, {x}};
    if (op_info[op].inputs > 1) n.in[1] = random_operand(r, f, pool, op == OP_INSERT ? random_width(r) : bits);
    if (op == OP_SELECT) return (Node){op, 0, bits, {random_operand(r, f, pool, 1), x, n.in[1]}};
    if (op == OP_INSERT) {
        n.in[2] = random_position(r, bits, ir_bits(f, n.in[1]));
    } else if (op == OP_CONCAT) {
        n.bits = 2 * bits;
    } else if ((op >= OP_ZEXT && op <= OP_SPLAT) || (op >= OP_FCONV && op <= OP_ITOF)) {
        n.bits = random_width(r);
        if (op == OP_EXTRACT) n.in[2] = random_position(r, bits, n.bits);
    } else {
        if (bits >= 128 && random_below(r, 4) && !(op_info[op].traits & MAY_TRAP)) n.lane = 8 << random_below(r, 4);
        if (op_info[op].traits & COMPARES && !n.lane) n.bits = 1;
        if (op_info[op].inputs == 2 && !random_below(r, 4)) n = (Node){op, n.lane, n.bits, {n.in[1], x}};
    }
    return n;
}

Node random_node(Random *r, Func *f, const RefVec *pool) {
    for (;;) {
        Op op = random_op(r);
        for (unsigned tries = 0; tries < 4; tries++) {
            Node n = attempt(r, f, pool, op);
            if (!ir_node_fault(f, n) && (!(op_info[op].traits & MAY_TRAP) || ir_safe_divisor(f, n.in[1]))) return n;
        }
    }
}

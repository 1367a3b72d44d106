#include "undo/weights.h"

enum { HALF = 32, DEEPEST_PIECE = 6, DEEPEST_SUM = 5 };

/* Where each bit of a value comes from: a bit of a node of at most 32 bits, or with no node, the constant `index`. */
typedef struct {
    Ref node;
    uint8_t index;
} Bit;

static void trace_bits(Func *f, Ref r, Bit *bits, unsigned depth);

static bool is_zero(Bit bit) { return !bit.node && !bit.index; }

static bool trace_bitwise(Func *f, Node n, Bit *bits, unsigned depth) {
    Bit other[2 * HALF] = {0};
    trace_bits(f, n.in[1], other, depth);
    for (unsigned i = 0; i < n.bits; i++) {
        if (n.op == OP_AND ? other[i].node : !is_zero(bits[i]) && !is_zero(other[i])) return false;
        if (n.op == OP_AND ? is_zero(other[i]) : is_zero(bits[i])) bits[i] = other[i];
    }
    return true;
}

static void shift_down(Bit *bits, unsigned width, unsigned count, Bit fill) {
    for (unsigned i = 0; i < width; i++) bits[i] = i + count < width ? bits[i + count] : fill;
}

static bool trace_operation(Func *f, Node n, Bit *bits, unsigned depth) {
    bool shifts = n.op >= OP_SHL && n.op <= OP_SAR && ir_is_const(f, n.in[1]);
    bool resizes = (n.op >= OP_ZEXT && n.op <= OP_EXTRACT) || n.op == OP_CONCAT;
    if (n.lane || !(shifts || resizes || n.op == OP_AND || n.op == OP_OR)) return false;
    unsigned width = ir_bits(f, n.in[0]), count = shifts ? (unsigned)(ir_value(f, n.in[1]) % n.bits) : n.in[2];
    if (width > 2 * HALF) return false;
    trace_bits(f, n.in[n.op == OP_CONCAT], bits, depth);
    Bit fill = n.op == OP_SAR || n.op == OP_SEXT ? bits[width - 1] : (Bit){0};
    switch (n.op) {
    case OP_AND:
    case OP_OR: return trace_bitwise(f, n, bits, depth);
    case OP_CONCAT: trace_bits(f, n.in[0], bits + width, depth); break;
    case OP_SHL:
        for (unsigned i = width; i-- > 0;) bits[i] = i >= count ? bits[i - count] : fill;
        break;
    case OP_ZEXT:
    case OP_SEXT:
        for (unsigned i = width; i < n.bits; i++) bits[i] = fill;
        break;
    default: shift_down(bits, width, count, fill);
    }
    return true;
}

/* Writes only as many bits as r has. */
static void trace_bits(Func *f, Ref r, Bit *bits, unsigned depth) {
    Node n = ir_node(f, r);
    Bit traced[2 * HALF] = {0};
    if (depth && op_info[n.op].inputs && trace_operation(f, n, traced, depth - 1)) {
        memcpy(bits, traced, n.bits * sizeof *bits);
        return;
    }
    Ref halves[2] = {r, r};
    if (n.bits > HALF && n.op != OP_CONST) halves[0] = ir_resize(f, HALF, r), halves[1] = ir_extract(f, HALF, r, HALF);
    for (unsigned i = 0; i < n.bits; i++)
        bits[i] = n.op == OP_CONST ? (Bit){0, ir_value(f, r) >> i & 1} : (Bit){halves[i / HALF], (uint8_t)(i % HALF)};
}

static bool add_weights(Func *f, Ref r, Weights *w, uint64_t *total, unsigned depth) {
    Node n = ir_node(f, r);
    if (n.op == OP_ADD && depth)
        return add_weights(f, n.in[0], w, total, depth - 1) && add_weights(f, n.in[1], w, total, depth - 1);
    Bit bits[2 * HALF] = {0};
    trace_bits(f, r, bits, DEEPEST_PIECE);
    for (unsigned i = 0; i < n.bits; i++) {
        if (is_zero(bits[i])) continue;
        unsigned side = w->halves[0] && w->halves[0] != bits[i].node;
        if (ir_bits(f, bits[i].node) != HALF || (w->halves[side] && w->halves[side] != bits[i].node)) return false;
        w->halves[side] = bits[i].node;
        w->of_bits[side][bits[i].index] += bit_at(i);
        *total += bit_at(i);
    }
    return true;
}

bool weights_of(Func *f, Ref r, Weights *weights) {
    unsigned bits = ir_bits(f, r);
    uint64_t total = 0;
    *weights = (Weights){0};
    return bits <= 2 * HALF && !ir_node(f, r).lane && add_weights(f, r, weights, &total, DEEPEST_SUM) &&
           total <= bits_mask(bits);
}

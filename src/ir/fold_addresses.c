/* Keeps an address and its constant offset in one node, so that a cell has one name however it was reached. */
#include "ir/fold.h"

enum { MOST_FRAME_ALIGNMENT = 4096, LARGEST_OFFSET = 1 << 30 };

static bool is_address(const Func *f, Ref r) {
    Op op = ir_op(f, r);
    return op == OP_ADDR || op == OP_FRAME || op == OP_TLS;
}

static Ref moved(Func *f, Ref address, int64_t distance) {
    if (distance <= -LARGEST_OFFSET || distance >= LARGEST_OFFSET) return 0;
    int64_t offset = ir_offset(f, address) + distance;
    if (offset <= -LARGEST_OFFSET || offset >= LARGEST_OFFSET) return 0;
    Node n = ir_node(f, address);
    if (n.op == OP_FRAME && offset >= f->rest_from)
        return ir_with(f, OP_ADD, ir_leaf(f, OP_REST, n.bits, 0), (uint64_t)(offset - f->rest_offset));
    n.in[n.op == OP_ADDR] = (uint32_t)offset;
    return ir_intern(f, n);
}

static bool same_object(const Func *f, Ref x, Ref y) {
    return is_address(f, x) && ir_op(f, x) == ir_op(f, y) &&
           (ir_op(f, x) != OP_ADDR || ir_anchor(f, x) == ir_anchor(f, y));
}

static Ref fold_sum(Func *f, Ref x, Ref y) {
    if (is_address(f, x) && ir_is_const(f, y)) return moved(f, x, ir_signed(f, y));
    /* The address goes outermost, where a constant can join it. */
    for (unsigned side = 0; side < 2; side++) {
        Ref other = side ? x : y;
        Node sum = ir_node(f, side ? y : x);
        if (sum.op != OP_ADD || sum.lane) continue;
        Ref joined = 0;
        if (is_address(f, sum.in[1]) && ir_is_const(f, other)) joined = moved(f, sum.in[1], ir_signed(f, other));
        if (is_address(f, other) && ir_is_const(f, sum.in[1])) joined = moved(f, other, ir_signed(f, sum.in[1]));
        if (joined) return ir_binary(f, OP_ADD, sum.in[0], joined);
        if (is_address(f, sum.in[1]) && !is_address(f, other) && !ir_is_const(f, other))
            return ir_binary(f, OP_ADD, ir_binary(f, OP_ADD, sum.in[0], other), sum.in[1]);
    }
    return 0;
}

/* Masking a frame address depends on where the frame is. We choose the frame's alignment, and record the choice. */
static Ref fold_frame_mask(Func *f, Op op, Ref frame, int64_t mask) {
    int64_t offset = ir_offset(f, frame);
    uint64_t alignment = bit_at(bit_length((uint64_t)(mask < 0 ? ~mask : mask)));
    if (alignment > MOST_FRAME_ALIGNMENT || (mask < 0 && op == OP_OR)) return 0;
    f->frame_alignment = MAX(f->frame_alignment, (uint32_t)alignment);
    if (op == OP_AND && mask >= 0) return ir_const(f, ir_bits(f, frame), (uint64_t)(offset & mask));
    return moved(f, frame, (op == OP_AND ? offset & mask : offset | mask) - offset);
}

Ref fold_addresses(Func *f, Node n) {
    Ref x = n.in[0], y = n.in[1];
    switch (n.op) {
    case OP_ADD: return n.bits == 8 * f->word ? fold_sum(f, x, y) : 0;
    case OP_SUB:
        return same_object(f, x, y) ? ir_const(f, n.bits, (uint64_t)((int64_t)ir_offset(f, x) - ir_offset(f, y))) : 0;
    case OP_AND:
    case OP_OR: return ir_op(f, x) == OP_FRAME && ir_is_const(f, y) ? fold_frame_mask(f, n.op, x, ir_signed(f, y)) : 0;
    case OP_EQ:
    case OP_NE:
        if (ir_op(f, x) == OP_FRAME && ir_is(f, y, 0)) return ir_const(f, 1, n.op == OP_NE);
        return same_object(f, x, y) ? ir_const(f, 1, (x == y) == (n.op == OP_EQ)) : 0;
    case OP_ULT: return same_object(f, x, y) ? ir_const(f, 1, ir_offset(f, x) < ir_offset(f, y)) : 0;
    case OP_ULE: return same_object(f, x, y) ? ir_const(f, 1, ir_offset(f, x) <= ir_offset(f, y)) : 0;
    default: return 0;
    }
}

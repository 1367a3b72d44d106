/* Nodes are folded as they are made, as in LuaJIT, so most of what a pass would delete never exists. */
#include "ir/fold.h"

#include "ir/eval.h"

/* Rewrites make nodes, which are rewritten in turn. Stopping early is always right, only less tidy. */
enum { MOST_FOLD_STEPS = 160 };

Ref ir_const(Func *f, unsigned bits, uint64_t value) {
    value &= bits_mask(bits);
    Node n = {OP_CONST, 0, bits, {(uint32_t)value, (uint32_t)(value >> 32)}};
    return ir_intern_known(f, n, (KnownBits){~value, value});
}

Ref ir_wide_const(Func *f, unsigned bits, const Value *value) {
    if (bits <= 64 || !(value->u64[1] | value->u64[2] | value->u64[3])) return ir_const(f, bits, value->u64[0]);
    if (bits == 80)
        return ir_intern(
            f, (Node){OP_INSERT, 0, 80, {ir_const(f, 80, value->u64[0]), ir_const(f, 16, value->u16[4]), 64}});
    Value high = value_extract(value, bits / 2, bits / 2), low = value_extract(value, 0, bits / 2);
    Ref upper = ir_wide_const(f, bits / 2, &high), lower = ir_wide_const(f, bits / 2, &low);
    return ir_intern(f, (Node){OP_CONCAT, 0, bits, {upper, lower}});
}

Ref ir_leaf(Func *f, Op op, unsigned bits, uint32_t number) {
    return ir_intern_known(f, (Node){op, 0, bits, {number}}, (KnownBits){~bits_mask(bits), 0});
}

Ref ir_addr(Func *f, uint64_t anchor, int32_t offset) {
    Node n = {OP_ADDR, 0, 8 * f->word, {(uint32_t)(anchor - f->base), (uint32_t)offset}};
    return ir_intern_known(f, n, (KnownBits){~bits_mask(n.bits), 0});
}

Ref ir_unary(Func *f, Op op, Ref x) { return ir_fold(f, (Node){op, 0, ir_bits(f, x), {x}}); }

Ref ir_binary(Func *f, Op op, Ref x, Ref y) {
    REQUIRE(ir_bits(f, x) == ir_bits(f, y));
    return ir_fold(f, (Node){op, 0, op_info[op].traits & COMPARES ? 1 : ir_bits(f, x), {x, y}});
}

Ref ir_with(Func *f, Op op, Ref x, uint64_t constant) {
    return ir_binary(f, op, x, ir_const(f, ir_bits(f, x), constant));
}
Ref ir_lanes(Func *f, Op op, unsigned lane, Ref x, Ref y) {
    return ir_fold(f, (Node){op, lane, ir_bits(f, x), {x, y}});
}
Ref ir_convert(Func *f, Op op, unsigned bits, Ref x) { return ir_fold(f, (Node){op, 0, bits, {x}}); }
Ref ir_resize(Func *f, unsigned bits, Ref x) {
    return ir_convert(f, bits < ir_bits(f, x) ? OP_TRUNC : OP_ZEXT, bits, x);
}

Ref ir_extract(Func *f, unsigned bits, Ref x, unsigned position) {
    REQUIRE(position + bits <= ir_bits(f, x));
    return ir_fold(f, (Node){position ? OP_EXTRACT : OP_TRUNC, 0, bits, {x, 0, position}});
}

Ref ir_insert(Func *f, Ref x, Ref part, unsigned position) {
    REQUIRE(position + ir_bits(f, part) <= ir_bits(f, x));
    return ir_fold(f, (Node){OP_INSERT, 0, ir_bits(f, x), {x, part, position}});
}

Ref ir_concat(Func *f, Ref high, Ref low) {
    REQUIRE(ir_bits(f, high) == ir_bits(f, low));
    return ir_fold(f, (Node){OP_CONCAT, 0, 2 * ir_bits(f, low), {high, low}});
}

Ref ir_select(Func *f, Ref condition, Ref if_true, Ref if_false) {
    REQUIRE(ir_bits(f, condition) == 1 && ir_bits(f, if_true) == ir_bits(f, if_false));
    return ir_fold(f, (Node){OP_SELECT, 0, ir_bits(f, if_true), {condition, if_true, if_false}});
}

Ref ir_result(Func *f, unsigned bits, Ref call, uint32_t index) {
    return ir_intern_known(f, (Node){OP_RESULT, 0, bits, {call, 0, index}}, (KnownBits){~bits_mask(bits), 0});
}

/* Constants go to the right, then addresses; otherwise the older node comes first. */
static uint64_t operand_rank(const Func *f, Ref r) {
    Op op = ir_op(f, r);
    unsigned class = op == OP_CONST ? 2 : op == OP_ADDR || op == OP_FRAME || op == OP_TLS;
    return (uint64_t) class << 32 | r;
}

static Ref fold_constants(Func *f, Node n) {
    unsigned inputs = op_info[n.op].inputs, input_bits = ir_bits(f, n.in[0]);
    bool is_plain = n.op <= OP_SLE || n.op == OP_ZEXT || n.op == OP_SEXT || n.op == OP_TRUNC;
    if (is_plain && input_bits <= 64 && n.bits <= 64 && !n.lane) {
        if (!ir_is_const(f, n.in[0]) || !ir_is_const(f, n.in[inputs - 1])) return 0;
        uint64_t x = ir_value(f, n.in[0]), y = ir_value(f, n.in[inputs - 1]);
        return ir_const(f, n.bits, eval_integer(n.op, n.bits, input_bits, x, y));
    }
    Value values[3];
    for (unsigned i = 0; i < inputs; i++)
        if (!ir_constant(f, n.in[i], &values[i])) return 0;
    Value result = eval_node(f, n, values);
    return ir_wide_const(f, n.bits, &result);
}

static bool is_conversion(Op op) { return op == OP_ZEXT || op == OP_SEXT || op == OP_TRUNC || op == OP_FCONV; }

static Ref simplify(Func *f, Node n) {
    Ref r = fold_division(f, n);
    if (!r) r = fold_pieces(f, n);
    if (r || n.lane) return r;
    r = fold_addresses(f, n);
    return r ? r : fold_rules(f, n);
}

/* Its operands are defined, in order, and not all constant. */
static __attribute__((noinline)) Ref fold_ordered(Func *f, Node n) {
    /* Half of all that is folded is the address of a field or of a stack slot. */
    Op base = n.op == OP_ADD && !n.lane && n.bits <= 64 && ir_is_const(f, n.in[1]) ? ir_op(f, n.in[0]) : OP_NONE;
    if ((base == OP_PARAM || base >= OP_RESULT) && ir_value(f, n.in[1]) &&
        f->known[n.in[0]].zeros == ~bits_mask(n.bits) && !f->known[n.in[0]].ones)
        return ir_intern_known(f, n, f->known[n.in[0]]);
    Ref r = base == OP_FRAME ? fold_addresses(f, n) : 0;
    if (!r) r = ir_find(f, n);
    if (r) return r;
    KnownBits known = fold_known_bits(f, n);
    if (n.bits <= 64 && (known.zeros | known.ones) == UINT64_MAX) return ir_const(f, n.bits, known.ones);
    if (!f->fold_depth) f->fold_steps = 0;
    if (f->fold_steps++ < MOST_FOLD_STEPS) {
        f->fold_depth++;
        r = simplify(f, n);
        f->fold_depth--;
    }
    return r ? r : ir_intern_known(f, n, known);
}

static void put_in_order(const Func *f, Node *n) {
    Ref x = n->in[0], y = n->in[1];
    bool swaps = op_info[n->op].traits & COMMUTES && operand_rank(f, x) > operand_rank(f, y);
    uint64_t halves[2]; /* whole words, since reading one back after a narrower store would stall */
    memcpy(halves, n, sizeof *n);
    uint64_t change = swaps ? x ^ y : 0;
    halves[0] ^= change << 32;
    halves[1] ^= change;
    memcpy(n, halves, sizeof *n);
}

/* An undefined input reads as zero everywhere, so that two uses of it agree. */
static __attribute__((noinline)) Ref fold_known_inputs(Func *f, Node n) {
    if (ir_op(f, n.in[0]) == OP_UNDEF && (n.op == OP_TRUNC || n.op == OP_EXTRACT)) return ir_undef(f, n.bits);
    for (unsigned i = 0; i < op_info[n.op].inputs; i++)
        if (ir_op(f, n.in[i]) == OP_UNDEF) n.in[i] = ir_const(f, ir_bits(f, n.in[i]), 0);
    put_in_order(f, &n);
    Ref r = fold_constants(f, n);
    return r ? r : fold_ordered(f, n);
}

Ref ir_fold(Func *f, Node n) {
    unsigned inputs = op_info[n.op].inputs;
    if (!inputs || n.op == OP_RESULT) return ir_intern(f, n);
    const Node *first = &f->nodes.at[n.in[0]];
    if (is_conversion(n.op) && first->bits == n.bits && !n.lane) return n.in[0];
    /* Reading back a 32-bit register is by far the commonest fold. */
    if (n.op == OP_TRUNC && first->op == OP_ZEXT && ir_bits(f, first->in[0]) == n.bits) return first->in[0];
    bool may_be_known =
        (first->op <= OP_UNDEF) | (first->bits > 64) | (inputs > 2) | (ir_op(f, inputs > 1 ? n.in[1] : 0) == OP_UNDEF);
    if (may_be_known) return fold_known_inputs(f, n);
    if (op_info[n.op].traits & COMMUTES) put_in_order(f, &n);
    return fold_ordered(f, n);
}

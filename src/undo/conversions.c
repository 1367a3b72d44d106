/* The processor converts only signed integers to and from floating point, so compilers branch on the top bit, and often
 * copy what follows into both ways. This makes each such conversion one choice again, which is printed as a cast. */
#include "undo/conversions.h"

#include "ir/eval.h"
#include "undo/editor.h"

enum { DEEPEST = 4 };

static bool is_number(const Func *f, Ref r, long double number) {
    Value value;
    return ir_constant(f, r, &value) && value_to_real(&value, ir_bits(f, r)) == number;
}

static bool is_node(const Func *f, Ref r, Op op, Ref first) {
    return ir_op(f, r) == op && !ir_node(f, r).lane && ir_input(f, r, 0) == first;
}

/* Whether r is x, whose top bit is set, as a number: twice its half rounded to odd, or on the x87 2^64 more. */
static bool converts_large_integer(const Func *f, Ref r, Ref x) {
    Node sum = ir_node(f, r), half = ir_node(f, sum.in[0]);
    if (sum.op != OP_FADD || sum.lane || half.op != OP_ITOF) return false;
    if (sum.bits == 80) return half.in[0] == x && is_number(f, sum.in[1], 0x1p64L);
    Node odd = ir_node(f, half.in[0]);
    if (sum.in[0] != sum.in[1] || odd.op != OP_OR) return false;
    Ref shift = odd.in[ir_op(f, odd.in[1]) == OP_SHR], bit = odd.in[ir_op(f, odd.in[1]) != OP_SHR];
    if (ir_op(f, bit) == OP_ZEXT) bit = ir_input(f, bit, 0);
    if (ir_op(f, bit) != OP_AND || !ir_is(f, ir_input(f, bit, 1), 1)) return false;
    return is_node(f, shift, OP_SHR, x) && ir_is(f, ir_input(f, shift, 1), 1) &&
           ir_without_resizing(f, ir_input(f, bit, 0)) == ir_without_resizing(f, x);
}

static bool converts_large_number(const Func *f, Ref r, Ref x) {
    Node flipped = ir_node(f, r);
    if (flipped.op != OP_XOR || flipped.bits != 64 || !ir_is(f, flipped.in[1], bit_at(63))) return false;
    Ref less = ir_op(f, flipped.in[0]) == OP_FTOI ? ir_input(f, flipped.in[0], 0) : 0;
    return is_node(f, less, OP_FSUB, x) && is_number(f, ir_input(f, less, 1), 0x1p63L);
}

/* The operand that the condition shows to be too large for a signed conversion; or 0. */
static Ref large_operand(const Func *f, Ref condition) {
    Node n = ir_node(f, condition);
    if (n.op == OP_SLT && ir_bits(f, n.in[0]) == 64 && ir_is(f, n.in[1], 0)) return n.in[0];
    return n.op == OP_FLE && is_number(f, n.in[0], 0x1p63L) ? n.in[1] : 0;
}

static bool are_both_ways(const Func *f, Ref condition, Ref large, Ref small) {
    Ref x = large_operand(f, condition);
    if (!x || ir_bits(f, large) != ir_bits(f, small)) return false;
    return ir_op(f, condition) == OP_SLT ? is_node(f, small, OP_ITOF, x) && converts_large_integer(f, large, x)
                                         : is_node(f, small, OP_FTOI, x) && converts_large_number(f, large, x);
}

Ref conversions_unsigned_operand(const Func *f, Ref r) {
    Node n = ir_node(f, r);
    return n.op == OP_SELECT && are_both_ways(f, n.in[0], n.in[1], n.in[2]) ? large_operand(f, n.in[0]) : 0;
}

/* The one value that is `large` if the condition holds and `small` if not; 0 if they differ in more than that. */
static Ref joined(Func *f, Ref condition, Ref large, Ref small, unsigned depth) {
    Node x = ir_node(f, large), y = ir_node(f, small);
    if (large == small) return large;
    if (are_both_ways(f, condition, large, small)) return ir_select(f, condition, large, small);
    unsigned inputs = op_info[x.op].inputs;
    if (!depth || !inputs || !ir_is_pure(f, large) || x.op == OP_RESULT) return 0;
    if (x.op != y.op || x.bits != y.bits || x.lane != y.lane || (inputs < 3 && x.in[2] != y.in[2])) return 0;
    for (unsigned i = 0; i < inputs; i++)
        if (!(x.in[i] = joined(f, condition, x.in[i], y.in[i], depth - 1))) return 0;
    return ir_fold(f, x);
}

/* The block that branches to make this way into `join`, and in *condition what holds on it; else NO_VERTEX. */
static uint32_t fork_of(Editor *e, uint32_t join, unsigned edge, Ref *condition) {
    uint32_t way = editor_block(e, join)->preds.at[edge], fork = way;
    if (editor_block(e, way)->exit == EXIT_JUMP && editor_block(e, way)->preds.count == 1)
        fork = editor_block(e, way)->preds.at[0];
    const Block *block = editor_block(e, fork);
    if (block->exit != EXIT_BRANCH) return NO_VERTEX;
    *condition = block->values.at[0];
    if (block->succs.at[0] != (way == fork ? join : way)) *condition = ir_unary(e->f, OP_NOT, *condition);
    return fork;
}

static bool may_be_fork(const Func *f, const Block *block) {
    Ref test = block->exit == EXIT_BRANCH ? block->values.at[0] : 0;
    Op op = ir_op(f, test);
    return op == OP_FLE || op == OP_NOT || ((op == OP_SLT || op == OP_SLE) && ir_bits(f, ir_input(f, test, 0)) == 64);
}

void undo_conversions(Editor *e) {
    Func *f = e->f;
    for (uint32_t b = 1; b < f->blocks.count; b++) {
        const Block *block = editor_block(e, b);
        if (!block->phis.count || block->preds.count != 2) continue;
        uint32_t fork = e->dominators.parent[b];
        Ref conditions[2] = {0};
        if (!may_be_fork(f, editor_block(e, fork)) || fork_of(e, b, 0, &conditions[0]) != fork ||
            fork_of(e, b, 1, &conditions[1]) != fork)
            continue;
        unsigned large = large_operand(f, conditions[1]) != 0;
        VEC_EACH (phi, &block->phis) {
            const Ref *operands = ir_phi_operands(f, *phi);
            Ref value =
                *phi < e->original ? joined(f, conditions[large], operands[large], operands[!large], DEEPEST) : 0;
            if (value) editor_replace(e, *phi, value);
        }
    }
}

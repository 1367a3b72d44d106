/* x86 tests floating equality with two branches, the first for NaN. C's comparisons already fail for one. */
#include "opt/plan.h"

enum { DEEPEST_CONDITION = 3 };

static Ref if_ordered(Func *f, Ref r, Ref unordered, unsigned depth) {
    Node n = ir_node(f, r);
    if (r == unordered) return ir_const(f, 1, 0);
    if (!depth || (n.op != OP_AND && n.op != OP_OR && n.op != OP_NOT)) return r;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) n.in[i] = if_ordered(f, n.in[i], unordered, depth - 1);
    return ir_fold(f, n);
}

/* Follows an edge through a block that does nothing. */
static void pass_empty_block(const Func *f, uint32_t *from, uint32_t *to) {
    const Block *block = &f->blocks.at[*to];
    if (block->exit != EXIT_JUMP || block->statements.count || block->phis.count) return;
    *from = *to;
    *to = block->succs.at[0];
}

static bool arrive_alike(const Func *f, uint32_t x, uint32_t from_x, uint32_t y, uint32_t from_y) {
    pass_empty_block(f, &from_x, &x);
    pass_empty_block(f, &from_y, &y);
    const Block *join = &f->blocks.at[x];
    if (x != y) return false;
    VEC_EACH (phi, &join->phis)
        if (ir_phi_operands(f, *phi)[ir_edge_from(join, from_x)] !=
            ir_phi_operands(f, *phi)[ir_edge_from(join, from_y)])
            return false;
    return true;
}

static bool drop_test_for_nan(Func *f, uint32_t b) {
    Block *first = &f->blocks.at[b];
    if (first->exit != EXIT_BRANCH) return false;
    bool is_negated = ir_op(f, first->values.at[0]) == OP_NOT;
    Ref unordered = is_negated ? ir_input(f, first->values.at[0], 0) : first->values.at[0];
    uint32_t ordered = first->succs.at[!is_negated];
    Block *second = &f->blocks.at[ordered];
    if (ir_op(f, unordered) != OP_FUNORD || second->exit != EXIT_BRANCH || second->preds.count != 1) return false;
    Ref old = second->values.at[0], test = second->values.at[0] = if_ordered(f, old, unordered, DEEPEST_CONDITION);
    bool nan_passes = ir_op(f, test) == OP_NOT;
    Node comparison = ir_node(f, nan_passes ? ir_input(f, test, 0) : test);
    bool is_same_pair = comparison.op >= OP_FEQ && comparison.op <= OP_FLE &&
                        ir_binary(f, OP_FUNORD, comparison.in[0], comparison.in[1]) == unordered;
    if (!is_same_pair || second->statements.count ||
        !arrive_alike(f, first->succs.at[is_negated], b, second->succs.at[!nan_passes], ordered))
        return test != old;
    first->values.at[0] = ir_const(f, 1, is_negated);
    return true;
}

bool plan_unordered(Func *f) {
    bool changed = false;
    for (uint32_t b = 0; b < f->blocks.count; b++) changed |= drop_test_for_nan(f, b);
    return changed;
}

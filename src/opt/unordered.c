/* x86 tests floating equality with two branches, one for NaN. C's comparisons already fail for one. */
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

/* The NaN test that ends a block, or 0; and the edge that it takes for one. */
static Ref nan_test(const Func *f, const Block *block, uint32_t *edge) {
    if (block->exit != EXIT_BRANCH) return 0;
    *edge = ir_op(f, block->values.at[0]) == OP_NOT;
    Ref test = *edge ? ir_input(f, block->values.at[0], 0) : block->values.at[0];
    return ir_op(f, test) == OP_FUNORD ? test : 0;
}

/* Whether the test compares what `unordered` does, and if so the edge that it takes for a NaN. */
static bool compares_same_pair(Func *f, Ref test, Ref unordered, uint32_t *edge) {
    *edge = ir_op(f, test) != OP_NOT;
    Node n = ir_node(f, *edge ? test : ir_input(f, test, 0));
    return n.op >= OP_FEQ && n.op <= OP_FLE && ir_binary(f, OP_FUNORD, n.in[0], n.in[1]) == unordered;
}

static bool drop_test_for_nan(Func *f, uint32_t b) {
    Block *block = &f->blocks.at[b];
    uint32_t nan_edge, edge;
    Ref unordered = nan_test(f, block, &nan_edge);
    if (!unordered) return false;
    uint32_t next = block->succs.at[!nan_edge], before = block->preds.count == 1 ? block->preds.at[0] : b;
    bool changed = false;
    for (unsigned is_second = 0; is_second < 2; is_second++) {
        uint32_t other = is_second ? before : next;
        Block *partner = &f->blocks.at[other], *second = is_second ? block : partner;
        if (other == b || partner->exit != EXIT_BRANCH || second->preds.count != 1) continue;
        Ref test = if_ordered(f, partner->values.at[0], unordered, DEEPEST_CONDITION);
        bool is_needless = !second->statements.count && compares_same_pair(f, test, unordered, &edge) &&
                           arrive_alike(f, block->succs.at[nan_edge], b, partner->succs.at[edge], other);
        changed |= is_needless || (!is_second && test != partner->values.at[0]);
        if (is_needless || !is_second) partner->values.at[0] = test;
        if (!is_needless) continue;
        block->values.at[0] = ir_const(f, 1, nan_edge);
        break;
    }
    return changed;
}

bool plan_unordered(Func *f) {
    bool changed = false;
    for (uint32_t b = 0; b < f->blocks.count; b++) changed |= drop_test_for_nan(f, b);
    return changed;
}

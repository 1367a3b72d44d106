/* `if (!error) return 0;` is compiled to return the register that was tested. */
#include "undo/editor.h"

enum { MOST_GUARDS = 4, MOST_EDGES = 4 };

static Ref constant_given(Func *f, Ref value, Ref guard) {
    Node test = ir_node(f, guard), n = ir_node(f, value);
    Ref truth = n.op == OP_ZEXT ? n.in[0] : value;
    if (ir_bits(f, truth) == 1 && (truth == guard || truth == ir_unary(f, OP_NOT, guard)))
        return ir_const(f, n.bits, truth == guard);
    if (test.op != OP_EQ || !ir_is_const(f, test.in[1])) return 0;
    if (test.in[0] == value) return test.in[1];
    return (n.op == OP_ZEXT || n.op == OP_SEXT) && test.in[0] == n.in[0] ? ir_convert(f, n.op, n.bits, test.in[1]) : 0;
}

/* `next` is where the block leads with that value, or NO_VERTEX. */
static Ref known_value(Editor *e, Ref value, uint32_t b, uint32_t next) {
    Func *f = e->f;
    if (ir_is_const(f, value) || ir_bits(f, value) > 64) return value;
    const Block *block = editor_block(e, b);
    Ref guards[MOST_GUARDS + 1];
    uint32_t count = editor_guards(e, b, guards, MOST_GUARDS);
    if (block->exit == EXIT_BRANCH)
        guards[count++] = block->succs.at[0] == next ? block->values.at[0] : ir_unary(f, OP_NOT, block->values.at[0]);
    for (uint32_t i = 0; i < count; i++) {
        Ref constant = constant_given(f, value, guards[i]);
        if (constant) return constant;
    }
    return value;
}

/* An inlined strcmp joins its ways before it tests the difference, though each but the last knows the answer. */
static Ref truth_by_edge(Editor *e, Ref value, uint32_t b) {
    Func *f = e->f;
    Ref test = ir_op(f, value) == OP_ZEXT ? ir_input(f, value, 0) : 0, truths[MOST_EDGES];
    uint32_t count = editor_block(e, b)->preds.count, known = 0;
    if (ir_bits(f, test) != 1 || !ir_is_pure(f, test) || editor_home(e, test) != b || count > MOST_EDGES) return value;
    for (uint32_t edge = 0; edge < count; edge++) {
        Ref truth = editor_along_edge(e, value, b, edge);
        if (!truth) return value;
        truths[edge] = known_value(e, truth, editor_block(e, b)->preds.at[edge], b);
        known += truths[edge] != truth;
    }
    return known ? editor_add_phi(e, b, ir_bits(f, value), truths) : value;
}

/* This leaves nothing that needs tidying, so it does not count as a change. */
void undo_known_results(Editor *e) {
    Func *f = e->f;
    for (uint32_t b = 1; b < f->blocks.count; b++) {
        Block *block = editor_block(e, b);
        if (block->exit != EXIT_RETURN || block->values.count != 1) continue;
        Ref value = block->values.at[0] = known_value(e, block->values.at[0], b, NO_VERTEX);
        if (block->phis.count && !block->statements.count) block->values.at[0] = truth_by_edge(e, value, b);
        Ref phi = ir_op(f, value) == OP_ZEXT ? ir_input(f, value, 0) : value;
        if (ir_op(f, phi) != OP_PHI || ir_input(f, phi, 2) != b || block->statements.count) continue;
        for (uint32_t edge = 0; edge < block->preds.count; edge++) {
            Ref known = known_value(e, ir_phi_operands(f, phi)[edge], block->preds.at[edge], b);
            ir_phi_operands(f, phi)[edge] = known;
        }
    }
}

#include "verify/needs.h"

#include "facts/signature.h"

static void add_uses(Arena *a, const Func *f, Ref statement, RefVec *pending) {
    Node n = ir_node(f, statement);
    uint32_t count;
    const Ref *operands = ir_operands(f, statement, &count);
    if (n.op == OP_CALL) {
        const Signature *signature = ir_call_of(f, statement)->signature;
        count = 1 + (signature && signature->prototype ? MIN(signature->named_count, count - 1) : 0);
    }
    if (n.op == OP_STORE && ir_op(f, n.in[0]) == OP_FRAME) return;
    for (uint32_t i = 0; i < count; i++) VEC_PUSH(a, pending, operands[i]);
}

Need needs_parameter(Arena *a, const Func *f, uint32_t index) {
    RefVec pending = {0};
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (statement, &block->statements) add_uses(a, f, statement->node, &pending);
        if (block->exit == EXIT_BRANCH || block->exit == EXIT_SWITCH) VEC_PUSH(a, &pending, block->values.at[0]);
    }
    VEC_EACH (n, &f->nodes)
        if (n->op == OP_SELECT) VEC_PUSH(a, &pending, n->in[0]);
    bool *is_met = NEW(a, bool, f->nodes.count);
    RefVec behind_phis = {0};
    while (pending.count || behind_phis.count) {
        bool is_plain = pending.count > 0;
        Ref r = is_plain ? VEC_POP(&pending) : VEC_POP(&behind_phis);
        if (is_met[r] || ir_op(f, r) == OP_CALL) continue;
        is_met[r] = true;
        if (ir_op(f, r) == OP_PARAM && ir_input(f, r, 0) == index) return is_plain ? NEED_PLAIN : NEED_BY_PHI;
        uint32_t count;
        const Ref *operands = ir_operands(f, r, &count);
        RefVec *list = is_plain && ir_op(f, r) != OP_PHI ? &pending : &behind_phis;
        for (uint32_t i = 0; i < count; i++) VEC_PUSH(a, list, operands[i]);
    }
    return NEED_NONE;
}

#include "ir/uses.h"

enum { BACKWARD_LOOKAHEAD = 4, MOST_OPERANDS_INSPECTED = 8 };

static void classify(const Func *f, PointerUseSite *use) {
    Node user = ir_node(f, use->user);
    use->kind = USE_OTHER;
    if (user.op == OP_LOAD || (user.op == OP_STORE && use->index == 0)) {
        use->kind = user.op == OP_LOAD ? USE_LOAD : USE_STORE;
        use->size = (user.op == OP_LOAD ? user.bits : ir_bits(f, user.in[1])) / 8;
    } else if (user.op == OP_CALL) {
        use->kind = use->index ? USE_ARGUMENT : USE_CALLED;
        use->index -= use->index > 0;
    } else if (op_info[user.op].traits & COMPARES) {
        use->kind = USE_COMPARED;
    } else if (user.op == OP_ADD) {
        use->kind = USE_INDEXED;
    }
}

static void note(const Func *f, Arena *a, PointerUseVec *found, Ref user, uint32_t index, Ref operand) {
    int64_t offset;
    Ref base = ir_base(f, operand, &offset);
    Op op = ir_op(f, base);
    if (op != OP_ADDR && op != OP_FRAME && op != OP_TLS && op != OP_PARAM) return;
    PointerUseSite use = {.base = base, .offset = offset, .user = user, .index = index};
    classify(f, &use);
    VEC_PUSH(a, found, use);
}

static void note_operands(const Func *f, Arena *a, PointerUseVec *found, Ref user) {
    int64_t offset;
    /* A constant added to a parameter shows in the uses of the sum. */
    if (ir_base(f, user, &offset) != user && ir_op(f, ir_input(f, user, 0)) == OP_PARAM) return;
    uint32_t count;
    const Ref *operands = ir_operands(f, user, &count);
    for (uint32_t i = 0; i < count; i++) note(f, a, found, user, i, operands[i]);
}

PointerUseVec ir_pointer_uses(const Func *f, const uint32_t *uses, Arena *a) {
    PointerUseVec found = {0};
    for (Ref r = 1; r < f->nodes.count; r++)
        if (uses[r]) note_operands(f, a, &found, r);
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (statement, &block->statements)
            if (!uses[statement->node] && ir_has_effect(f, statement->node))
                note_operands(f, a, &found, statement->node);
        for (uint32_t i = 0; i < block->values.count; i++) note(f, a, &found, 0, i, block->values.at[i]);
    }
    return found;
}

static bool involves_negation(const Func *f, Ref r, unsigned lookahead) {
    Op op = ir_op(f, r);
    if (op == OP_CONST) return ir_signed(f, r) < 0;
    if (op == OP_SUB || op == OP_NEG || op == OP_NOT) return true;
    bool passes_on = op == OP_ADD || op == OP_MUL || op == OP_SHL || op == OP_SEXT || op == OP_PHI || op == OP_SELECT;
    if (!lookahead || !passes_on) return false;
    uint32_t count;
    const Ref *operands = ir_operands(f, r, &count);
    for (uint32_t i = 0; i < MIN(count, MOST_OPERANDS_INSPECTED); i++)
        if (involves_negation(f, operands[i], lookahead - 1)) return true;
    return false;
}

bool ir_may_go_backward(const Func *f, const PointerUseSite *use) {
    if (ir_op(f, use->user) == OP_SUB) return use->index == 0;
    return involves_negation(f, use->user, BACKWARD_LOOKAHEAD);
}

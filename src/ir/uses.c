#include "ir/uses.h"

enum { BACKWARD_LOOKAHEAD = 4, FARTHEST_BEHIND = 1 << 20, MOST_OPERANDS_INSPECTED = 8 };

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

typedef struct {
    const Func *f;
    Arena *arena;
    bool *is_pointer; /* for each node: it is a base, or one with a constant added */
    PointerUseVec found;
} Search;

static bool *mark_pointers(const Func *f, Op first_base, Op last_base, Arena *a) {
    bool *is_pointer = NEW(a, bool, f->nodes.count);
    for (Ref r = 1; r < f->nodes.count; r++) {
        const Node *n = &f->nodes.at[r];
        bool is_sum = (n->op == OP_ADD) & !n->lane & (ir_op(f, ir_input_or_none(n, 1)) == OP_CONST);
        Op base = ir_op(f, is_sum ? n->in[0] : r);
        is_pointer[r] = (base >= first_base) & (base <= last_base);
    }
    return is_pointer;
}

static inline void note(Search *s, Ref user, uint32_t index, Ref operand) {
    if (!s->is_pointer[operand]) return;
    VEC_RESERVE(s->arena, &s->found, 1);
    PointerUseSite *use = &s->found.at[s->found.count++];
    *use = (PointerUseSite){.user = user, .index = index};
    use->base = ir_base(s->f, operand, &use->offset);
    classify(s->f, use);
}

static void note_operands(Search *s, Ref user) {
    const Func *f = s->f;
    int64_t offset;
    /* A constant added to a parameter shows in the uses of the sum. */
    if (ir_base(f, user, &offset) != user && ir_op(f, ir_input(f, user, 0)) == OP_PARAM) return;
    uint32_t count;
    const Ref *operands = ir_operands(f, user, &count);
    for (uint32_t i = 0; i < count; i++) note(s, user, i, operands[i]);
}

/* Whether some way round a loop subtracts from the phi. */
static bool steps_down(const Func *f, Ref phi) {
    uint32_t count;
    const Ref *operands = ir_operands(f, phi, &count);
    for (uint32_t i = 0; i < MIN(count, MOST_OPERANDS_INSPECTED); i++) {
        int64_t step;
        Ref base = ir_base(f, operands[i], &step);
        if (step < 0 || (ir_op(f, base) == OP_SUB && ir_input(f, base, 0) == phi)) return true;
    }
    return false;
}

/* A counter that falls from a positive or unknown start is taken to stop at zero. */
static bool counts_below_zero(const Func *f, Ref phi) {
    uint32_t count;
    const Ref *operands = ir_operands(f, phi, &count);
    for (uint32_t i = 0; i < MIN(count, MOST_OPERANDS_INSPECTED); i++)
        if (ir_is_const(f, operands[i]) && ir_signed(f, operands[i]) < steps_down(f, phi)) return true;
    return false;
}

static bool seems_negative(const Func *f, Ref r, unsigned lookahead) {
    Node n = ir_node(f, r);
    switch (lookahead ? n.op : OP_NONE) {
    case OP_CONST: return ir_signed(f, r) < 0;
    case OP_NEG:
    case OP_NOT: return true;
    case OP_SUB: return ir_is_const(f, n.in[0]);
    case OP_PHI: return counts_below_zero(f, r);
    case OP_SEXT: return seems_negative(f, n.in[0], lookahead - 1);
    case OP_SELECT: return seems_negative(f, n.in[1], lookahead - 1) || seems_negative(f, n.in[2], lookahead - 1);
    case OP_ADD:
        return seems_negative(f, n.in[0], lookahead - 1) ||
               (!ir_is_const(f, n.in[1]) && seems_negative(f, n.in[1], lookahead - 1));
    case OP_MUL:
    case OP_SHL: return seems_negative(f, n.in[0], lookahead - 1) || seems_negative(f, n.in[1], lookahead - 1);
    default: return false;
    }
}

/* The phis that step down, and those that feed them: a loop with several paths has a web of phis. */
static const bool *find_falling_phis(const Func *f, const uint32_t *uses, Arena *a) {
    bool *falls = NEW(a, bool, f->nodes.count);
    RefVec work = {0};
    VEC_EACH (block, &f->blocks)
        VEC_EACH (phi, &block->phis) {
            falls[*phi] = uses[*phi] && steps_down(f, *phi);
            if (falls[*phi]) VEC_PUSH(a, &work, *phi);
        }
    while (work.count) {
        uint32_t count;
        const Ref *operands = ir_operands(f, VEC_POP(&work), &count);
        for (uint32_t i = 0; i < count; i++) {
            int64_t step;
            Ref base = ir_base(f, operands[i], &step);
            if (ir_op(f, base) != OP_PHI || falls[base]) continue;
            falls[base] = true;
            VEC_PUSH(a, &work, base);
        }
    }
    return falls;
}

static const int32_t *find_least_offsets(const Func *f, Arena *a) {
    int32_t *least = NEW(a, int32_t, f->nodes.count);
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements) {
            Node n = ir_node(f, statement->node);
            int64_t offset = 0;
            Ref base = n.op == OP_LOAD || n.op == OP_STORE ? ir_base(f, n.in[0], &offset) : 0;
            if (ir_op(f, base) == OP_PHI && offset > -FARTHEST_BEHIND) least[base] = (int32_t)MIN(least[base], offset);
        }
    return least;
}

static bool may_go_backward(const Func *f, const PointerUseSite *use) {
    switch (ir_op(f, use->user)) {
    case OP_SUB: return use->index == 0;

    case OP_ADD: return seems_negative(f, ir_input(f, use->user, !use->index), BACKWARD_LOOKAHEAD);
    default: return false;
    }
}

static PointerUseVec uses_of(const Func *f, const uint32_t *uses, Op first_base, Op last_base, Arena *a) {
    Search s = {f, a, mark_pointers(f, first_base, last_base, a)};
    for (Ref r = 1; r < f->nodes.count; r++) {
        const Node *n = &f->nodes.at[r];
        Ref x = ir_input_or_none(n, 0), y = ir_input_or_none(n, 1);
        bool may_use =
            s.is_pointer[x] | s.is_pointer[y] | (n->op == OP_SELECT) | (n->op == OP_PHI) | (n->op == OP_CALL);
        if (may_use & (uses[r] != 0)) note_operands(&s, r);
    }
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (statement, &block->statements)
            if (!uses[statement->node] && ir_has_effect(f, statement->node)) note_operands(&s, statement->node);
        for (uint32_t i = 0; i < block->values.count; i++) note(&s, 0, i, block->values.at[i]);
    }
    PointerUseVec found = s.found;
    bool feeds_phi = false;
    VEC_EACH (use, &found) feeds_phi |= ir_op(f, use->user) == OP_PHI;
    const bool *falls = feeds_phi ? find_falling_phis(f, uses, a) : NULL;
    const int32_t *least = feeds_phi ? find_least_offsets(f, a) : NULL;
    VEC_EACH (use, &found) {
        bool is_phi = feeds_phi && ir_op(f, use->user) == OP_PHI;
        use->backward = is_phi ? falls[use->user] : may_go_backward(f, use);
        use->behind = is_phi ? least[use->user] : 0;
    }
    return found;
}

PointerUseVec ir_pointer_uses(const Func *f, const uint32_t *uses, Arena *a) {
    return uses_of(f, uses, OP_ADDR, OP_PARAM, a);
}
PointerUseVec ir_frame_uses(const Func *f, const uint32_t *uses, Arena *a) {
    return uses_of(f, uses, OP_FRAME, OP_FRAME, a);
}

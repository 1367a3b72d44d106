/* Jump threading copies a test into the blocks before it, and lets jumps skip into the middle of loops. */
#include "cgen/structure/flow.h"

enum { LARGEST_PEELED = 30, RIVALS_CONSIDERED = 8 };

static bool is_same_test(Flow *f, const FlowBlock *x, const FlowBlock *y) {
    if (x->leave != LEAVE_BRANCH || y->leave != LEAVE_BRANCH) return false;
    for (uint32_t crossed = 0; crossed < 2; crossed++) {
        if (!same_block(f, x->succs.at[0], y->succs.at[crossed]) ||
            !same_block(f, x->succs.at[1], y->succs.at[!crossed]))
            continue;
        return same_expression(x->value, crossed ? negated(f->arena, copy_expression(f->arena, y->value)) : y->value);
    }
    return false;
}

/* Both blocks jump to one copy of their test and of the statements that lead up to it. Gives that block. */
static uint32_t share_test(Flow *f, uint32_t kept, FlowBlock *other) {
    FlowBlock *b = block_at(f, kept);
    uint32_t common = common_tail_length(&b->statements, &other->statements);
    other->statements.count -= common;
    if (common < b->statements.count) {
        kept = flow_add_branch(f, b->value, b->succs.at[0], b->succs.at[1], b->origin);
        b->statements.count -= common;
        for (uint32_t i = 0; i < common; i++)
            VEC_PUSH(f->arena, &block_at(f, kept)->statements, b->statements.at[b->statements.count + i]);
        flow_jump(f, b, kept);
    }
    block_at(f, kept)->troubled = true;
    flow_jump(f, other, kept);
    return kept;
}

/* The first block with several ways in that an edge leads to. */
static uint32_t join_after(const Flow *f, uint32_t v) {
    return block_at(f, v)->preds == 1 && block_at(f, v)->leave == LEAVE_JUMP ? block_at(f, v)->succs.at[0] : v;
}

static void merge_with_rival(Flow *f, uint32_t v, U32Vec *rivals) {
    for (uint32_t n = 1; n <= MIN(rivals->count, RIVALS_CONSIDERED) && flow_has_room(f, 1); n++) {
        uint32_t *rival = &rivals->at[rivals->count - n];
        if (*rival == v || !is_same_test(f, block_at(f, *rival), block_at(f, v))) continue;
        *rival = share_test(f, *rival, block_at(f, v));
        return;
    }
    VEC_PUSH(f->arena, rivals, v);
}

void merge_threaded_tests(Flow *f) {
    U32Vec *tests_before = NEW(f->arena, U32Vec, f->blocks.cap);
    for (uint32_t i = f->loops.count; i-- > 0;) {
        uint32_t v = f->loops.order[i];
        const FlowBlock *b = block_at(f, v);
        for (uint32_t edge = 0; edge < 2 && b->leave == LEAVE_BRANCH; edge++) {
            uint32_t target = join_after(f, b->succs.at[edge]);
            if (block_at(f, target)->preds > 1) merge_with_rival(f, v, &tests_before[target]);
        }
    }
}

static uint32_t clone_block(Flow *f, const FlowBlock *b) {
    FlowBlock clone = {{0}, b->leave, copy_expression(f->arena, b->value), .origin = b->origin, .troubled = true};
    VEC_EACH (s, &b->statements) VEC_PUSH(f->arena, &clone.statements, copy_statement(f->arena, *s));
    VEC_EACH (next, &b->succs) {
        VEC_PUSH(f->arena, &clone.succs, *next);
        block_at(f, *next)->preds++;
    }
    *block_at(f, f->blocks.count) = clone;
    return f->blocks.count++;
}

void peel_side_entries(Flow *f) {
    const Loops *loops = &f->loops;
    uint32_t known = f->blocks.count;
    for (uint32_t i = 0; i < loops->count; i++) {
        uint32_t v = loops->order[i];
        FlowBlock *b = block_at(f, v);
        for (uint32_t edge = 0; edge < b->succs.count && flow_has_room(f, 1); edge++) {
            const FlowBlock *target = successor(f, b, edge);
            if (!enters_sideways(loops, v, b->succs.at[edge]) || target->leave == LEAVE_SWITCH) continue;
            bool helps = statements_size(&target->statements) + expression_size(target->value) <= LARGEST_PEELED;
            VEC_EACH (next, &target->succs) helps &= *next < known && !enters_sideways(loops, v, *next);
            if (helps) flow_redirect(f, b, edge, clone_block(f, target));
        }
    }
}

/* Collapses the small graphs that compilers make of &&, || and ?:. */
#include "cgen/structure/flow.h"

enum { LONGEST_CONDITION = 160, LONGEST_CHOICE = 36, LONGEST_EMBEDDED = 40, MOST_MOVED = 3 };

static bool is_private_test(const FlowBlock *b) { return b->leave == LEAVE_BRANCH && b->preds == 1; }

static bool has_only_short_expressions(const FlowBlock *b, uint32_t most) {
    if (b->statements.count > most) return false;
    VEC_EACH (s, &b->statements)
        if ((*s)->kind != STMT_EXPRESSION) return false;
    return statements_size(&b->statements) <= LONGEST_EMBEDDED;
}

/* Moves the block's statements into its test. */
static void embed_statements(Flow *f, FlowBlock *b) {
    while (b->statements.count) {
        CExpr *e = VEC_POP(&b->statements)->value;
        if (!embed_update(f->arena, e, &b->value, true)) b->value = joined(f->arena, C_COMMA, e, b->value);
    }
}

/* Moves harmless assignments from the start of `next` to before the test of `b`, where the other way ignores them. */
static void hoist_statements(Flow *f, FlowBlock *b, FlowBlock *next, uint32_t other) {
    while (next->statements.count) {
        CStmt *s = next->statements.at[0];
        const CVariable *v = s->kind == STMT_EXPRESSION ? assigned_variable(s->value) : NULL;
        if (!v || effects_of(s->value) & (MAY_FAULT | WRITES_MEMORY) || effects_of(s->value->b) & WRITES ||
            interferes(s->value, b->value) || !flow_is_dead(f, other, v))
            return;
        VEC_PUSH(f->arena, &b->statements, s);
        next->statements = (CStmtVec){next->statements.at + 1, next->statements.count - 1};
    }
}

static bool merge_short_circuit(Flow *f, FlowBlock *b, uint32_t edge) {
    FlowBlock *next = successor(f, b, edge);
    uint32_t shared = b->succs.at[!edge];
    if (!is_private_test(next) || next == b || is_throw_test(b->value) || is_throw_test(next->value)) return false;
    uint32_t shared_edge = same_block(f, next->succs.at[0], shared) ? 0 : 1;
    if (shared_edge && !same_block(f, next->succs.at[1], shared)) return false;
    if (expression_size(b->value) + expression_size(next->value) > LONGEST_CONDITION) return false;
    if (next->statements.count) {
        if (!block_at(f, shared)->troubled && !next->troubled) return false;
        if (!has_only_short_expressions(next, next->troubled ? MOST_MOVED : 1)) return false;
        hoist_statements(f, b, next, shared);
        embed_statements(f, next);
    }
    CExpr *second = shared_edge == edge ? negated(f->arena, next->value) : next->value;
    b->value = joined(f->arena, edge ? C_LOGICAL_OR : C_LOGICAL_AND, b->value, second);
    flow_redirect(f, b, edge, next->succs.at[!shared_edge]);
    return true;
}

static CExpr *only_assignment(const FlowBlock *b) {
    if (b->preds != 1 || b->leave != LEAVE_JUMP || b->statements.count != 1) return NULL;
    const CStmt *s = b->statements.at[0];
    return s->kind == STMT_EXPRESSION && s->value->kind == EXPR_ASSIGN && !s->value->op ? s->value : NULL;
}

bool inline_tested_value(Flow *f, FlowBlock *b) {
    if (!b->statements.count || VEC_LAST(&b->statements)->kind != STMT_EXPRESSION) return false;
    CExpr *last = VEC_LAST(&b->statements)->value;
    const CVariable *v = assigned_variable(last);
    if (!v || count_mentions(b->value, v) != 1) return false;
    VEC_EACH (next, &b->succs)
        if (!flow_is_dead(f, *next, v)) return false;
    if (!embed_update(f->arena, last, &b->value, false)) return false;
    b->statements.count--;
    return true;
}

static bool merge_choice(Flow *f, uint32_t index) {
    FlowBlock *b = block_at(f, index);
    const FlowBlock *yes = successor(f, b, 0), *no = successor(f, b, 1);
    CExpr *x = only_assignment(yes), *y = only_assignment(no);
    if (!x || !y || yes->succs.at[0] != no->succs.at[0] || !same_expression(x->a, y->a)) return false;
    if (expression_size(x->b) + expression_size(y->b) > LONGEST_CHOICE) return false;
    if (x->a->kind == EXPR_VARIABLE ? may_write(b->value, x->a->variable)
                                    : interferes(x->a, b->value) || effects_of(x->a) & WRITES)
        return false;
    CExpr *choice = choice_between(f->arena, b->value, x->b, y->b, x->a->type);
    if (!choice) return false;
    x->b = choice;
    VEC_PUSH(f->arena, &b->statements, yes->statements.at[0]);
    flow_jump(f, b, yes->succs.at[0]);
    if (choice->kind != EXPR_CHOICE && flow_tidy(f, index) && b->leave == LEAVE_BRANCH) inline_tested_value(f, b);
    return true;
}

/* Two tests with the same targets, chosen by a third: `a ? b : c`. */
static bool merge_chosen_tests(Flow *f, FlowBlock *b) {
    FlowBlock *yes = successor(f, b, 0), *no = successor(f, b, 1);
    if (yes == b || no == b) return false;
    if (!is_private_test(yes) || !is_private_test(no) || yes->statements.count || no->statements.count) return false;
    uint32_t first = yes->succs.at[0], second = yes->succs.at[1];
    bool crossed = no->succs.at[0] != first;
    if (no->succs.at[crossed] != first || no->succs.at[!crossed] != second) return false;
    if (expression_size(b->value) + expression_size(yes->value) + expression_size(no->value) > LONGEST_CONDITION)
        return false;
    b->value = choice_of_conditions(f->arena, b->value, yes->value, crossed ? negated(f->arena, no->value) : no->value);
    flow_redirect(f, b, 0, first);
    flow_redirect(f, b, 1, second);
    return true;
}

/* What both ways end with can follow them instead. */
static bool merge_common_tail(Flow *f, const FlowBlock *b) {
    FlowBlock *yes = successor(f, b, 0), *no = successor(f, b, 1);
    if (yes->preds != 1 || no->preds != 1 || yes->leave != LEAVE_JUMP || no->leave != LEAVE_JUMP) return false;
    FlowBlock *join = successor(f, yes, 0);
    if (join != successor(f, no, 0) || join->preds != 2) return false;
    uint32_t common = common_tail_length(&yes->statements, &no->statements);
    if (!common) return false;
    yes->statements.count -= common;
    no->statements.count -= common;
    CStmtVec tail = {COPY(f->arena, yes->statements.at + yes->statements.count, common), common, common};
    VEC_EACH (s, &join->statements) VEC_PUSH(f->arena, &tail, *s);
    join->statements = tail;
    return true;
}

/* `continue` can reach the bottom of a loop only if all of it is in the loop's test. */
static bool embed_in_latch(Flow *f, uint32_t index) {
    FlowBlock *b = block_at(f, index);
    uint32_t header = f->loops.parent[index];
    if (!b->troubled || !b->statements.count || !has_only_short_expressions(b, MOST_MOVED) || f->loops.end[index])
        return false;
    bool repeats_if_true = b->succs.at[0] == header;
    if (b->succs.at[!repeats_if_true] != header || block_at(f, header)->preds > 2 ||
        loop_holds(&f->loops, header, b->succs.at[repeats_if_true]))
        return false;
    embed_statements(f, b);
    return true;
}

static bool merge_once(Flow *f, uint32_t index) {
    if (flow_tidy(f, index)) return true;
    FlowBlock *b = block_at(f, index);
    return b->leave == LEAVE_BRANCH &&
           (merge_short_circuit(f, b, 0) || merge_short_circuit(f, b, 1) || merge_common_tail(f, b) ||
            merge_choice(f, index) || merge_chosen_tests(f, b) || embed_in_latch(f, index));
}

bool merge_conditions(Flow *f) {
    bool changed = false;
    for (uint32_t i = f->loops.count; i-- > 0;)
        while (merge_once(f, f->loops.order[i])) changed = true;
    return changed;
}

void sink_returns(Flow *f) {
    VEC_EACH (b, &f->blocks) {
        if (!b->preds || b->leave != LEAVE_JUMP || !b->statements.count) continue;
        const FlowBlock *next = successor(f, b, 0);
        CExpr *value = next->value;
        if (next->leave != LEAVE_RETURN || next->statements.count ||
            !embed_in_return(f->arena, VEC_LAST(&b->statements), &value))
            continue;
        b->origin = VEC_POP(&b->statements)->origin;
        b->leave = LEAVE_RETURN;
        b->value = value;
        flow_release(f, VEC_POP(&b->succs));
    }
}

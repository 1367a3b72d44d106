/* Compilers move a loop's test to its bottom and guard the loop with a copy. Where the test surely holds on entry it
 * can go back to the top; where the guard says no more than the test, the guard can go. */
#include "cgen/structure/flow.h"
#include "cgen/structure/implication.h"

enum { STATEMENTS_CONSIDERED = 12, MOST_LATCHES = 16 };

typedef struct {
    uint32_t header;
    FlowBlock *latch, *entry, *guard; /* the guard may be the entry, or NULL */
    uint32_t repeat_edge, guard_edge;
    CExpr *test;    /* a copy, true to repeat */
    bool is_simple; /* it is entered only at its header, and its range holds all its blocks */
} Rotated;

static bool leads_to(const FlowBlock *b, uint32_t target) {
    return (b->leave == LEAVE_JUMP || b->leave == LEAVE_BRANCH) &&
           (b->succs.at[0] == target) != (b->succs.count > 1 && b->succs.at[1] == target);
}

static Relation relation_at_entry(Flow *f, const Rotated *r) {
    Arena *a = f->arena;
    bool is_adjacent = r->guard == r->entry;
    CExpr *claim = copy_expression(a, r->test),
          *known = r->guard ? condition_of_edge(a, r->guard, r->guard_edge) : NULL;
    if ((effects_of(claim) | effects_of(known)) & WRITES)
        return is_adjacent && same_expression(known, claim) ? EQUIVALENT : UNRELATED;
    uint64_t truth = 0;
    for (uint32_t i = is_adjacent ? 0 : r->entry->statements.count; i-- > 0;) {
        if (!move_condition_before(a, r->entry->statements.at[i], &claim)) return UNRELATED;
        if (evaluate(claim, NULL, 0, &truth)) return truth ? IMPLIED : UNRELATED;
    }
    if (!known) return UNRELATED;
    const CStmtVec *earlier = &r->guard->statements;
    for (uint32_t n = 1;; n++) {
        Relation relation = relation_between(known, claim);
        if (relation || n > MIN(earlier->count, STATEMENTS_CONSIDERED)) return relation;
        const CStmt *s = earlier->at[earlier->count - n];
        if (!move_condition_before(a, s, &claim)) return UNRELATED;
        if (evaluate(claim, NULL, 0, &truth)) return truth ? IMPLIED : UNRELATED;
        if (!move_condition_before(a, s, &known)) return UNRELATED;
    }
}

/* Whether the loop changes nothing that the test reads, but for one such step of the counter in its latch. */
static bool only_counts(Flow *f, const Rotated *r, const CVariable *counter, COperator step) {
    if (!r->is_simple) return false;
    uint32_t steps = 0;
    for (uint32_t i = f->loops.position[r->header]; i < f->loops.end[r->header]; i++) {
        const FlowBlock *b = block_at(f, f->loops.order[i]);
        if ((f->search_budget -= 1 + b->statements.count / 4) <= 0 || interferes(b->value, r->test)) return false;
        VEC_EACH (s, &b->statements) {
            const CExpr *e = (*s)->value;
            if (b == r->latch && updated_variable(e) == counter && e->op == step)
                steps++;
            else if ((*s)->kind == STMT_ASSEMBLY || interferes(e, r->test))
                return false;
        }
    }
    return steps == 1;
}

/* Makes `counter < limit` or `counter > limit` the test, if it holds on entry and the counter steps toward the limit.
 */
static Relation bound_by(Flow *f, Rotated *r, CExpr order) {
    Rotated bounded = *r;
    bounded.test = copy_expression(f->arena, &order);
    Relation relation = effects_of(r->test) & WRITES ? UNRELATED : relation_at_entry(f, &bounded);
    COperator step = order.op == C_LT ? C_POST_INCREMENT : C_POST_DECREMENT;
    if (!relation || !only_counts(f, r, order.a->variable, step)) return UNRELATED;
    r->test = bounded.test;
    return relation;
}

/* `i != n` is `i < n` if i starts below n and goes up by one. */
static Relation bound_counter(Flow *f, Rotated *r, bool is_left) {
    const CExpr *test = r->test, *counter = is_left ? test->a : test->b, *limit = is_left ? test->b : test->a;
    if (counter->kind != EXPR_VARIABLE || !is_integer(counter->type) || !is_integer(limit->type) ||
        counter->type->size < MAX(limit->type->size, 4) || count_mentions(limit, counter->variable))
        return UNRELATED;
    return bound_by(f, r,
                    (CExpr){EXPR_BINARY, C_LT, test->type, is_left ? test->a : test->b, is_left ? test->b : test->a});
}

/* A signed `n` is `n > 0` if it starts above and goes down by one. */
static Relation bound_countdown(Flow *f, Rotated *r) {
    const CType *type = r->test->type, *plain = ctype_integer(32, true, 8);
    if (!is_integer(type) || !type->is_signed || type->size < 4) return UNRELATED;
    return bound_by(f, r, (CExpr){EXPR_BINARY, C_GT, plain, r->test, &(CExpr){EXPR_INTEGER, .type = plain}});
}

static bool is_repeated(const CStmt *s, const FlowBlock *skipped) {
    VEC_EACH (other, &skipped->statements)
        if (same_statement(s, *other)) return true;
    return false;
}

/* As in `if (n <= 0) return 0; sum = 0; for (...) ...; return sum;`. */
static bool return_alike(Flow *f, const CStmtVec *preparation, const FlowBlock *exit, const FlowBlock *bypass) {
    if (exit->leave != LEAVE_RETURN || bypass->leave != LEAVE_RETURN || exit->statements.count ||
        bypass->statements.count || !exit->value || effects_of(exit->value) ||
        preparation->count > STATEMENTS_CONSIDERED)
        return false;
    CExpr *value = copy_expression(f->arena, exit->value);
    for (uint32_t i = preparation->count; i-- > 0;) {
        const CVariable *v = assigned_variable(preparation->at[i]->value);
        if (!v || v->in_memory || effects_of(preparation->at[i]->value->b) & (WRITES | MAY_FAULT) ||
            !move_condition_before(f->arena, preparation->at[i], &value))
            return false;
    }
    uint64_t x, y;
    return same_expression(value, bypass->value) ||
           (evaluate(value, NULL, 0, &x) && evaluate(bypass->value, NULL, 0, &y) && x == y);
}

/* Whether preparing for the loop and then not entering it is as good as the guard's way round it. */
static bool can_drop_guard(Flow *f, const Rotated *r) {
    static const FlowBlock nothing;
    uint32_t exit = r->latch->succs.at[!r->repeat_edge], bypass = r->guard->succs.at[!r->guard_edge];
    const FlowBlock *skipped = same_block(f, exit, bypass) ? &nothing : block_at(f, bypass);
    const CStmtVec *preparation = r->guard == r->entry ? &nothing.statements : &r->entry->statements;
    if (return_alike(f, preparation, block_at(f, exit), block_at(f, bypass))) return true;
    if (skipped != &nothing && (skipped->leave != LEAVE_JUMP || skipped->succs.at[0] != exit)) return false;
    if (MAX(preparation->count, skipped->statements.count) > STATEMENTS_CONSIDERED) return false;
    uint32_t repeated = 0;
    for (uint32_t i = 0; i < preparation->count; i++) {
        const CStmt *s = preparation->at[i];
        const CVariable *v = assigned_variable(s->value);
        if (!v || v->in_memory || effects_of(s->value->b) & (WRITES | MAY_FAULT)) return false;
        if (!is_repeated(s, skipped)) {
            if (!flow_is_dead(f, exit, v)) return false;
            continue;
        }
        for (uint32_t j = 0; j < preparation->count; j++)
            if (j != i &&
                (may_write(preparation->at[j]->value, v) || interferes(preparation->at[j]->value, s->value->b)))
                return false;
        repeated++;
    }
    return repeated == skipped->statements.count;
}

static void unrotate(Flow *f, Rotated *r) {
    Relation relation = UNRELATED;
    if (r->test->op == C_NE) relation = bound_counter(f, r, true);
    if (r->test->op == C_NE) relation = bound_counter(f, r, false);
    if (r->test->kind == EXPR_VARIABLE) relation = bound_countdown(f, r);
    if (!relation) relation = relation_at_entry(f, r);
    bool drops_guard = relation == EQUIVALENT && can_drop_guard(f, r);
    if (!relation || (!drops_guard && effects_of(r->test) & WRITES)) return;
    uint32_t top = flow_add_branch(f, r->test, r->header, r->latch->succs.at[!r->repeat_edge], r->latch->origin);
    flow_jump(f, r->latch, top);
    flow_redirect(f, r->entry, r->entry->succs.at[0] != r->header, top);
    if (drops_guard) flow_jump(f, r->guard, r->guard->succs.at[r->guard_edge]);
}

/* Jump threading gives each way round a loop its own copy of the bottom. */
static uint32_t merge_latches(Flow *f, uint32_t header, const U32Vec *latches) {
    FlowBlock *first = block_at(f, latches->at[0]);
    if (latches->count == 1 || first->leave != LEAVE_BRANCH || !leads_to(first, header)) return latches->at[0];
    uint32_t edge = first->succs.at[0] != header, common = first->statements.count;
    CExpr *test = condition_of_edge(f->arena, first, edge);
    VEC_EACH (latch, latches) {
        const FlowBlock *b = block_at(f, *latch);
        if (b->leave != LEAVE_BRANCH || !leads_to(b, header)) return latches->at[0];
        uint32_t own_edge = b->succs.at[0] != header;
        if (!same_block(f, b->succs.at[!own_edge], first->succs.at[!edge]) ||
            !same_expression(condition_of_edge(f->arena, b, own_edge), test))
            return latches->at[0];
        common = MIN(common, common_tail_length(&first->statements, &b->statements));
    }
    while (common && !is_loop_step(first->statements.at + first->statements.count - common, common)) common--;
    uint32_t merged = flow_add_branch(f, test, header, first->succs.at[!edge], first->origin);
    for (uint32_t i = first->statements.count - common; i < first->statements.count; i++)
        VEC_PUSH(f->arena, &block_at(f, merged)->statements, first->statements.at[i]);
    VEC_EACH (latch, latches) {
        block_at(f, *latch)->statements.count -= common;
        flow_jump(f, block_at(f, *latch), merged);
    }
    return merged;
}

void unrotate_loops(Flow *f) {
    const Loops *loops = &f->loops;
    uint32_t count = f->blocks.count, *before = NEW(f->arena, uint32_t, count);
    bool is_reducible = true;
    U32Vec *latches = NEW(f->arena, U32Vec, count);
    for (uint32_t i = 0; i < loops->count; i++) {
        uint32_t v = loops->order[i];
        VEC_EACH (next, &block_at(f, v)->succs) {
            is_reducible &= !enters_sideways(loops, v, *next);
            if (loops->position[*next] > i)
                before[*next] = v;
            else
                VEC_PUSH(f->arena, &latches[*next], v);
        }
    }
    /* Outer loops come first, so that a loop's blocks are still those in its range when they are searched. */
    for (uint32_t i = 1; i < loops->count; i++) {
        uint32_t header = loops->order[i], entry = before[header];
        if (!latches[header].count || latches[header].count > MOST_LATCHES || !flow_has_room(f, 2)) continue;
        Rotated r = {header, block_at(f, merge_latches(f, header, &latches[header])), block_at(f, entry)};
        if (block_at(f, header)->preds != 2 || r.latch->leave != LEAVE_BRANCH || !leads_to(r.latch, header) ||
            !leads_to(r.entry, header))
            continue;
        r.repeat_edge = r.latch->succs.at[0] != header;
        uint32_t exit = r.latch->succs.at[!r.repeat_edge];
        if (exit < count && loop_holds(loops, header, exit)) continue;
        r.test = condition_of_edge(f->arena, r.latch, r.repeat_edge);
        r.is_simple = latches[header].count == 1 && is_reducible;
        FlowBlock *earlier = block_at(f, before[entry]);
        if (r.entry->leave == LEAVE_BRANCH)
            r.guard = r.entry;
        else if (entry && r.entry->preds == 1 && earlier->leave == LEAVE_BRANCH && leads_to(earlier, entry))
            r.guard = earlier;
        if (r.guard) r.guard_edge = r.guard->succs.at[0] != (r.guard == r.entry ? header : entry);
        unrotate(f, &r);
    }
}

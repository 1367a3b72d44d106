#include "opt/opt.h"

#include "opt/plan.h"

enum { MOST_ROUNDS = 8 };

static uint16_t *find_demand(const Func *f) {
    Demand d = demand_start(f);
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (statement, &block->statements)
            if (ir_has_effect(f, statement->node)) demand_add(&d, statement->node, DEMAND_ALL);
        VEC_EACH (value, &block->values) demand_add(&d, *value, DEMAND_ALL);
    }
    demand_spread(&d);
    return d.bits;
}

static void drop_dead_code(Func *f, const uint32_t *uses) {
    VEC_EACH (block, &f->blocks) {
        uint32_t kept = 0;
        VEC_EACH (phi, &block->phis)
            if (uses[*phi]) block->phis.at[kept++] = *phi;
        block->phis.count = kept;
        kept = 0;
        VEC_EACH (statement, &block->statements)
            if (uses[statement->node] || ir_has_effect(f, statement->node)) block->statements.at[kept++] = *statement;
        block->statements.count = kept;
    }
}

/* A node that is used, though none of its bits matter, needs a rebuild to go. */
static bool uses_needless_value(const Plan *plan, const uint32_t *uses) {
    for (Ref r = 1; r < plan->f->nodes.count; r++)
        if (uses[r] && !plan->demand[r] && !ir_is_const(plan->f, r)) return true;
    return false;
}

/* It takes the place of the last plan that the loan held. */
static Plan make_plan(Func *f, const ArenaLoan *loan) {
    arena_repay(loan);
    plan_stores(f);
    Plan plan = {f, loan->arena, find_demand(f)};
    for (Ref r = 1; r < f->nodes.count; r++) plan.live_count += plan.demand[r] != 0;
    plan_flow(&plan);
    plan_phis(&plan);
    return plan;
}

static Func *rebuild_until_settled(Func *f, const ArenaLoan *loan) {
    Plan plan = make_plan(f, loan);
    for (unsigned round = 1;; round++) {
        Func *old = f;
        f = opt_rebuild(&plan);
        ir_discard(old);
        plan = make_plan(f, loan);
        if (plan.worthwhile && round < MOST_ROUNDS) continue;
        const uint32_t *uses = ir_count_uses(f, loan->arena);
        drop_dead_code(f, uses);
        if (round == MOST_ROUNDS) return f;
        if (uses_needless_value(&plan, uses)) continue;
        bool changed = plan_branches(f, uses);
        if (!plan_unordered(f) && !changed) return f;
        plan = make_plan(f, loan);
    }
}

Func *opt_function(Func *f) {
    ArenaLoan loan = arena_borrow(f->arena);
    f = rebuild_until_settled(f, &loan);
    arena_repay(&loan);
    return f;
}

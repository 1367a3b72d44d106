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

/* A node that is used, though none of its bits matter, needs a rebuild to go; one that nothing uses goes in place. */
static bool drop_dead_code(Func *f, const uint16_t *demand) {
    const uint32_t *uses = ir_count_uses(f, f->arena);
    bool all_dropped = true;
    for (Ref r = 1; r < f->nodes.count; r++) all_dropped &= !uses[r] || demand[r] || ir_is_const(f, r);
    VEC_EACH (block, &f->blocks) {
        uint32_t kept = 0;
        VEC_EACH (phi, &block->phis)
            if (uses[*phi]) block->phis.at[kept++] = *phi;
        block->phis.count = kept;
        kept = 0;
        VEC_EACH (statement, &block->statements)
            if (uses[statement->node] || demand[statement->node]) block->statements.at[kept++] = *statement;
        block->statements.count = kept;
    }
    return all_dropped;
}

Func *opt_function(Func *f) {
    for (unsigned round = 0;; round++) {
        plan_stores(f);
        Plan plan = {f, find_demand(f)};
        plan_flow(&plan);
        plan_phis(&plan);
        if (round && (!plan.worthwhile || round == MOST_ROUNDS))
            if (drop_dead_code(f, plan.demand) || round == MOST_ROUNDS) return f;
        f = opt_rebuild(&plan);
    }
}

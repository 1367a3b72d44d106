/* plan.h: what one round of re-optimisation has decided about a function. Private to src/opt.
 * Analyses fill the plan and change nothing; opt_rebuild then copies the function through the folding constructors
 * with those decisions applied, which propagates constants and copies and numbers values again. */
#pragma once
#include "base/loops.h"
#include "opt/demand.h"

typedef struct {
    Func *f;
    Arena *arena;     /* of the plan */
    uint16_t *demand; /* for each node; 0 if it is dead */
    uint32_t live_count;
    Ref *same_as;    /* for a phi, the value that it always equals, or 0 */
    uint16_t *width; /* for a phi, the bits that it keeps; the rest become zeros */

    U32Vec *successors;   /* of each block, once constant branches and empty blocks are passed over */
    uint32_t *forward;    /* block -> the block where a jump to it really arrives */
    uint32_t *pred_count; /* among blocks that are reached */
    Loops loops;

    bool worthwhile; /* rebuilding would do more than drop dead code */
} Plan;

void plan_stores(Func *f); /* removes dead stores in place */
/* Turns branches into choices and threads jumps, in place; false if there were none. Needs no dead code. */
bool plan_branches(Func *f, const uint32_t *uses);
bool plan_unordered(Func *f); /* the same for tests for NaN that the next test makes needless */
void plan_flow(Plan *p);      /* needs `demand` */
void plan_phis(Plan *p);      /* needs the flow */

/* Whether the edge from predecessor number `index` of `block` is still there. `block` must have live phis. */
bool plan_keeps_edge(const Plan *p, const Block *block, uint32_t index);

Func *opt_rebuild(const Plan *p);

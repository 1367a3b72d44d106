/* Simplifies the graph: branches that always go one way, blocks that only jump, and what is left unreachable. */
#include "opt/plan.h"

static bool has_live_phis(const Plan *p, const Block *block) {
    VEC_EACH (phi, &block->phis)
        if (p->demand[*phi]) return true;
    return false;
}

/* A jump into phis carries their operands, so the block that makes it stays. */
static bool only_jumps(const Plan *p, const Block *block) {
    if (block->exit != EXIT_JUMP || has_live_phis(p, block)) return false;
    VEC_EACH (statement, &block->statements)
        if (p->demand[statement->node]) return false;
    return !has_live_phis(p, &p->f->blocks.at[block->succs.at[0]]);
}

/* Successors come later in the order, except round a loop, where one block has to stay. */
static void find_forwards(Plan *p) {
    const Func *f = p->f;
    for (uint32_t b = 0; b < f->blocks.count; b++) p->forward[b] = b;
    for (uint32_t b = f->blocks.count; --b;) {
        const Block *block = &f->blocks.at[b];
        if (only_jumps(p, block)) p->forward[b] = p->forward[block->succs.at[0]];
    }
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        p->forward[b] = p->forward[p->forward[b]];
        p->worthwhile |= p->forward[b] != b;
    }
}

static U32Vec feasible_successors(Plan *p, const Block *block, uint32_t *listed, uint32_t mark) {
    const Func *f = p->f;
    U32Vec found = {arena_reserve(p->arena, block->succs.count, sizeof(uint32_t))};
    bool decided = (block->exit == EXIT_BRANCH || block->exit == EXIT_SWITCH) && ir_is_const(f, block->values.at[0]);
    if (!decided) {
        VEC_EACH (next, &block->succs) {
            uint32_t target = p->forward[*next];
            if (listed[target] != mark) found.at[found.count++] = target;
            listed[target] = mark;
        }
    } else if (block->exit == EXIT_BRANCH) {
        found.at[found.count++] = p->forward[block->succs.at[ir_is(f, block->values.at[0], 0)]];
    } else {
        VEC_EACH (c, &block->cases)
            if (!found.count && ir_is(f, block->values.at[0], c->value))
                found.at[found.count++] = p->forward[c->target];
    }
    p->worthwhile |= found.count != block->succs.count;
    return found;
}

void plan_flow(Plan *p) {
    Arena *a = p->arena;
    uint32_t count = p->f->blocks.count, *listed = NEW(a, uint32_t, count);
    p->forward = NEW(a, uint32_t, count);
    p->successors = NEW(a, U32Vec, count);
    p->pred_count = NEW(a, uint32_t, count);
    find_forwards(p);
    for (uint32_t b = 0; b < count; b++) p->successors[b] = feasible_successors(p, &p->f->blocks.at[b], listed, b + 1);
    p->loops = loops_find(a, p->successors, count);
    for (uint32_t i = 0; i < p->loops.count; i++)
        VEC_EACH (next, &p->successors[p->loops.order[i]]) p->pred_count[*next]++;
}

bool plan_keeps_edge(const Plan *p, const Block *block, uint32_t index) {
    uint32_t pred = block->preds.at[index];
    if (p->loops.position[pred] == NO_VERTEX) return false;
    const U32Vec *left = &p->successors[pred];
    return left->count > 1 || (left->count && &p->f->blocks.at[left->at[0]] == block);
}

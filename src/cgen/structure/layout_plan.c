/* Where `break` and `continue` should lead. A poor choice here costs gotos, never meaning. */
#include "base/dominators.h"
#include "base/map.h"
#include "cgen/structure/layout.h"

enum { LEVELS_CONSIDERED = 4, SMALL_TAIL = 6 };

static void survey_edge(Layout *l, uint32_t from, uint32_t to) {
    const Loops *loops = l->loops;
    if (enters_sideways(loops, from, to)) return;
    Site *target = &l->sites[to];
    target->first_source = MIN(target->first_source, loops->position[from]);
    if (loops->position[to] > loops->position[from])
        target->references++;
    else
        target->latch = target->latch == NO_VERTEX ? from : to;
    uint32_t header = loop_of(loops, from);
    for (int n = 0; n < LEVELS_CONSIDERED && !loop_holds(loops, header, to); n++, header = loops->parent[header])
        VEC_PUSH(l->arena, &l->sites[header].exits, to);
}

typedef struct {
    Arena *arena;
    Dominators dominators;
    uint32_t *arm; /* the nearest dominator, itself included, that a switch immediately dominates */
    Map voted, votes;
    uint32_t (*scores)[SWITCH_FOLLOWS];
} Ballot;

static void rank_follow(uint32_t *scores, uint32_t *follows, uint32_t target, uint32_t score) {
    unsigned i = 0;
    while (i + 1 < SWITCH_FOLLOWS && follows[i] != target) i++;
    if (score <= scores[i]) return;
    for (; i && scores[i - 1] < score; i--) {
        scores[i] = scores[i - 1];
        follows[i] = follows[i - 1];
    }
    scores[i] = score;
    follows[i] = target;
}

static void vote(Layout *l, Ballot *ballot, uint32_t choice, uint32_t arm, uint32_t target) {
    const Loops *loops = l->loops;
    uint32_t loop = loop_of(loops, choice);
    if (loops->position[target] <= loops->position[choice] || enters_sideways(loops, choice, target)) return;
    bool leaves_loop = loops->parent[target] != loop;
    uint64_t voter = (uint64_t)arm << 32 | target, key = (uint64_t)choice << 32 | target;
    if (map_get(&ballot->voted, voter)) return;
    map_put(ballot->arena, &ballot->voted, voter, 1);
    uint32_t votes = map_get(&ballot->votes, key) + 1;
    map_put(ballot->arena, &ballot->votes, key, votes);
    /* One way to a block that only the switch reaches needs no jump, and some blocks are cheap to reach anyway. */
    bool is_own = ballot->dominators.parent[target] == choice;
    bool can_fall = is_own && votes > 1 && map_get(&ballot->voted, key); /* from one case into another */
    uint32_t saved = votes - is_own - can_fall;
    const FlowBlock *b = block_at(l->flow, target);
    bool is_cheap = (!b->succs.count && l->sites[target].size <= SMALL_TAIL) ||
                    (loop != NO_VERTEX && l->sites[loop].latch == target && b->leave == LEAVE_JUMP &&
                     is_loop_step(b->statements.at, b->statements.count));
    uint32_t score = (is_cheap ? 2 : leaves_loop ? 8 : 32) * saved + can_fall;
    rank_follow(ballot->scores[choice], l->sites[choice].follows, target, score);
}

/* A switch is followed by the block to which most of its arms lead. */
static void plan_switches(Layout *l) {
    const Flow *f = l->flow;
    ArenaLoan loan = arena_borrow(l->arena);
    Ballot ballot = {loan.arena, dominators_find(loan.arena, f->successors, f->blocks.count, l->loops),
                     NEW(loan.arena, uint32_t, f->blocks.count),
                     .scores = arena_alloc(loan.arena, f->blocks.count, sizeof *ballot.scores)};
    const Dominators *d = &ballot.dominators;
    for (uint32_t i = 0; i < l->loops->count; i++) {
        uint32_t v = l->loops->order[i];
        if (v) ballot.arm[v] = block_at(f, d->parent[v])->leave == LEAVE_SWITCH ? v : ballot.arm[d->parent[v]];
        VEC_EACH (target, &block_at(f, v)->succs) {
            if (block_at(f, v)->leave == LEAVE_SWITCH) vote(l, &ballot, v, v, *target);
            uint32_t arm = ballot.arm[v];
            for (int n = 0; n < LEVELS_CONSIDERED && arm && d->depth[*target] <= d->depth[arm] && *target != arm; n++) {
                vote(l, &ballot, d->parent[arm], arm, *target);
                arm = ballot.arm[d->parent[arm]];
            }
        }
    }
    for (uint32_t i = 0; i < l->loops->count; i++) {
        uint32_t v = l->loops->order[i], parent = d->parent[v];
        uint32_t follow = l->sites[v].follows[block_at(f, v)->choices[SWITCH_FOLLOW]];
        if (follow) l->sites[v].after_switch = follow;
        bool is_arm = ballot.arm[v] == v && l->sites[parent].after_switch != v;
        if (v) l->sites[v].in_switch = is_arm ? parent : l->sites[parent].in_switch;
        if (l->sites[v].after_switch != NO_VERTEX) l->sites[l->sites[v].after_switch].references++;
    }
    arena_repay(&loan);
}

void layout_plan_again(Layout *l) {
    const Flow *f = l->flow;
    bool has_switch = false;
    for (uint32_t i = 0; i < f->loops.count; i++) {
        const FlowBlock *b = block_at(f, f->loops.order[i]);
        Site *site = &l->sites[f->loops.order[i]];
        *site = (Site){b->size,
                       0,
                       NO_VERTEX,
                       NO_VERTEX,
                       .after_switch = NO_VERTEX,
                       .latch = NO_VERTEX,
                       .exits = {site->exits.at, 0, site->exits.cap}};
        has_switch |= b->leave == LEAVE_SWITCH;
    }
    for (uint32_t i = 0; i < f->loops.count; i++)
        VEC_EACH (target, &block_at(f, f->loops.order[i])->succs) survey_edge(l, f->loops.order[i], *target);
    if (has_switch) plan_switches(l);
}

Layout layout_plan(Flow *f) {
    Arena *a = f->arena;
    uint32_t count = f->blocks.count;
    Layout l = {a,
                f,
                &f->loops,
                NEW(a, Site, count),
                arena_reserve(a, count, sizeof(Progress)),
                arena_reserve(a, count, sizeof(Region)),
                .planned = count,
                .labels = count};
    layout_plan_again(&l);
    return l;
}

void layout_discard(const Layout *l) {
    DISCARD(l->sites, l->planned);
    DISCARD(l->progress, l->planned);
    DISCARD(l->regions, l->planned);
}

Layout layout_of(Flow *f) {
    flow_reorder(f);
    for (uint32_t i = 0; i < f->loops.count; i++) flow_measure(block_at(f, f->loops.order[i]));
    Layout l = layout_plan(f);
    layout_pass(&l);
    return l;
}

/* Whether only the loop leads to the block, so that it could be written inside. */
static bool is_enclosed(const Layout *l, uint32_t v) {
    return is_finished(l, v) && l->progress[v].arrivals == l->progress[v].references;
}

/* Lists the blocks that the loop leads to, directly or through enclosed ones. */
static void collect_candidates(Layout *l, uint32_t header) {
    l->scratch.count = 0;
    VEC_EACH (exit, &l->sites[header].exits) {
        uint32_t v = *exit;
        for (int n = 0; n < LEVELS_CONSIDERED && v != NO_VERTEX; n++) {
            if (!l->progress[v].arrivals++) VEC_PUSH(l->arena, &l->scratch, v);
            v = is_enclosed(l, v) ? l->regions[v].out : NO_VERTEX;
        }
    }
}

static uint32_t jump_cost(const Layout *l, uint32_t v) {
    bool ends = is_finished(l, v) && l->regions[v].out == NO_VERTEX && !l->regions[v].is_unique;
    return ends && l->regions[v].size <= LARGEST_COPY ? l->regions[v].size : GOTO_COST;
}

/* What the jumps to a block, and onward from it, would cost if it did not follow the loop. */
static uint64_t benefit_of_follow(const Layout *l, uint32_t v) {
    uint64_t benefit = (uint64_t)jump_cost(l, v) * (l->progress[v].arrivals - is_enclosed(l, v));
    for (int n = 0; n < LEVELS_CONSIDERED && is_enclosed(l, v); n++) {
        benefit += (uint64_t)GOTO_COST * l->regions[v].cuts;
        v = l->regions[v].out;
        if (v != NO_VERTEX && !is_enclosed(l, v)) benefit += jump_cost(l, v);
    }
    return benefit;
}

static bool branches_to(const Layout *l, uint32_t from, uint32_t to) {
    const FlowBlock *b = block_at(l->flow, from);
    return b->leave == LEAVE_BRANCH && (b->succs.at[0] == to || b->succs.at[1] == to);
}

uint32_t choose_follow(Layout *l, uint32_t header) {
    enum { TEST_AT_TOP = 9, TEST_AT_BOTTOM = 8, TEST_NEAR_TOP = 2 };
    collect_candidates(l, header);
    uint32_t best = NO_VERTEX, second = NO_VERTEX, latch = l->sites[header].latch;
    uint64_t best_score = 0, second_score = 0;
    VEC_EACH (v, &l->scratch) {
        uint64_t score = 1 + benefit_of_follow(l, *v);
        if (branches_to(l, header, *v))
            score += block_at(l->flow, header)->statements.count ? TEST_NEAR_TOP : TEST_AT_TOP;
        if (branches_to(l, latch, *v)) score += TEST_AT_BOTTOM;
        if (is_enclosed(l, *v)) score += MIN(l->regions[*v].size / 8, GOTO_COST / 2); /* much code reads badly inside */
        score = score << 16 | (is_finished(l, *v) ? MIN(l->regions[*v].size, UINT16_MAX) : 0);
        if (score > best_score) {
            second = best;
            second_score = best_score;
            best = *v;
            best_score = score;
        } else if (score > second_score) {
            second = *v;
            second_score = score;
        }
    }
    VEC_EACH (v, &l->scratch) l->progress[*v].arrivals = 0;
    l->progress[header].has_runner_up = second != NO_VERTEX;
    return block_at(l->flow, header)->choices[LOOP_FOLLOW] && second != NO_VERTEX ? second : best;
}

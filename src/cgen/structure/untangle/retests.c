/* Where jump threading has left no copy of a test, the conditions that it was decided by may still tell the ways
 * apart. `for (; i < n; i++) if (a[i]) goto found; x; found:` was `for (...) if (a[i]) break; if (i >= n) x;`. */
#include "cgen/structure/untangle/untangle.h"

enum { MOST_WAYS = 6, MOST_CANDIDATES = 16, LONGEST_TEST = 14 };

typedef struct {
    Edge at[MOST_WAYS];
    uint32_t count;
} Ways;

typedef struct {
    CExpr *at[MOST_CANDIDATES];
    uint32_t count;
} Candidates;

static Truth truth_on(Untangler *u, const Edge *way, const CExpr *condition) {
    if (subjects_of(condition) & ~history_of(u, way->from)->subjects) return IS_UNKNOWN;
    Machine *m = &u->machine;
    State start = history_along(u, *way), s = start;
    bool truth = machine_test(m, &s, condition), is_known = !m->failed && machine_is_safe(&start, &s, &start);
    m->failed = false;
    m->undecided = 0;
    return !is_known ? IS_UNKNOWN : truth ? IS_TRUE : IS_FALSE;
}

static void add_candidate(Candidates *candidates, CExpr *e) {
    if (is_logical(e)) {
        add_candidate(candidates, e->b);
        add_candidate(candidates, e->a);
    }
    if (candidates->count == MOST_CANDIDATES || effects_of(e) & WRITES || expression_size(e) > LONGEST_TEST) return;
    for (uint32_t i = 0; i < candidates->count; i++)
        if (same_expression(candidates->at[i], e)) return;
    candidates->at[candidates->count++] = e;
}

/* The conditions that were tested on the way, latest first. */
static void add_candidates(Untangler *u, Candidates *candidates, Edge way) {
    const FlowBlock *b = block_at(u->flow, way.from);
    if (b->leave == LEAVE_BRANCH) add_candidate(candidates, b->value);
    VEC_EACH (stretch, &history_of(u, way.from)->stretches) {
        b = block_at(u->flow, stretch->way.from);
        if (b->leave == LEAVE_BRANCH && stretch->way.edge != WHOLE_EXIT) add_candidate(candidates, b->value);
    }
}

static uint32_t count_with(Untangler *u, const Ways *ways, const CExpr *condition, Truth truth, bool stops) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < ways->count && (!stops || count == i); i++)
        count += truth_on(u, &ways->at[i], condition) == truth;
    return count;
}

typedef struct {
    Untangler *u;
    Ways near, far;
    CExpr *best; /* true for `near` */
    uint32_t saved;
    Subjects subjects; /* that every near way and some far way may know of */
} Search;

static void consider(Search *s, CExpr *condition) {
    if (subjects_of(condition) & ~s->subjects) return;
    Truth truth = truth_on(s->u, &s->near.at[0], condition);
    if (truth == IS_UNKNOWN || count_with(s->u, &s->near, condition, truth, true) < s->near.count) return;
    uint32_t saved = count_with(s->u, &s->far, condition, truth ? IS_FALSE : IS_TRUE, false);
    if (saved < s->saved + (!s->best || expression_size(condition) >= expression_size(s->best))) return;
    Arena *a = s->u->flow->arena;
    CExpr *copy = copy_expression(a, condition);
    s->best = truth ? copy : negated(a, copy);
    s->saved = saved;
}

/* Two conditions together, as they were on a way to one of the blocks. Each must fail on some way to the other. */
static void consider_pairs(Search *s, const Ways *own, const Ways *other, const Candidates *candidates) {
    Arena *a = s->u->arena;
    CExpr *held[MOST_CANDIDATES];
    uint32_t count = 0;
    for (uint32_t i = 0; i < candidates->count; i++) {
        Truth truth = truth_on(s->u, &own->at[0], candidates->at[i]);
        if (truth == IS_UNKNOWN) continue;
        bool fails_elsewhere = count_with(s->u, other, candidates->at[i], truth ? IS_FALSE : IS_TRUE, false);
        if (!fails_elsewhere) continue;
        CExpr *copy = copy_expression(a, candidates->at[i]);
        held[count++] = truth ? copy : negated(a, copy);
    }
    for (uint32_t second = 0; second < count; second++)
        for (uint32_t first = second + 1; first < count; first++)
            if (expression_size(held[first]) + expression_size(held[second]) <= LONGEST_TEST)
                consider(s, joined(a, C_LOGICAL_AND, held[first], held[second]));
}

static void search(Untangler *u, Conflict conflict) {
    const Loops *loops = &u->flow->loops;
    Search s = {u};
    Candidates candidates = {0};

    VEC_EACH (way, &u->into[conflict.near])
        if (loops->position[way->from] < loops->position[conflict.near]) s.near.at[s.near.count++] = *way;
    for (uint32_t i = u->into[conflict.far].count; i-- > 0 && s.far.count < MOST_WAYS;) {
        Edge way = u->into[conflict.far].at[i];
        if (loops->position[way.from] < loops->position[conflict.near]) s.far.at[s.far.count++] = way;
    }
    if (!s.near.count || !s.far.count) return;
    for (uint32_t i = 0; i < s.far.count; i++) s.subjects |= history_of(u, s.far.at[i].from)->subjects;
    for (uint32_t i = 0; i < s.near.count; i++) s.subjects &= history_of(u, s.near.at[i].from)->subjects;
    if (!s.subjects) return;
    add_candidates(u, &candidates, s.far.at[0]);
    add_candidates(u, &candidates, s.near.at[0]);
    for (uint32_t i = 0; i < candidates.count; i++) consider(&s, candidates.at[i]);
    if (!s.best && s.near.count > 1) consider_pairs(&s, &s.far, &s.near, &candidates);
    if (!s.best && s.far.count > 1) consider_pairs(&s, &s.near, &s.far, &candidates);
    if (!s.best) return;
    Move move = {.test = s.best, conflict.near, conflict.far, s.saved};
    for (uint32_t i = 0; i < s.near.count; i++) VEC_PUSH(u->arena, &move.diversions, diversion_of(u, s.near.at[i]));
    for (uint32_t i = 0; i < s.far.count; i++)
        if (truth_on(u, &s.far.at[i], s.best) == IS_FALSE)
            VEC_PUSH(u->arena, &move.diversions, diversion_of(u, s.far.at[i]));
    VEC_PUSH(u->arena, &u->moves, move);
}

void propose_retests(Untangler *u) {
    Map seen = {0};
    VEC_EACH (conflict, &u->conflicts) {
        uint64_t key = (uint64_t)conflict->near << 32 | conflict->far;
        if ((!u->progress[conflict->near].gotos && !u->progress[conflict->far].gotos) || map_get(&seen, key) ||
            u->machine.steps_left < 0)
            continue;
        map_put(u->arena, &seen, key, 1);
        uint64_t signature = key;
        uint32_t moves = u->moves.count;
        if (u->into[conflict->near].count > MOST_WAYS || u->into[conflict->far].count > 2 * MOST_WAYS) continue;
        VEC_EACH (way, &u->into[conflict->near]) signature = untangle_sign(u, signature, way->from);
        VEC_EACH (way, &u->into[conflict->far]) signature = untangle_sign(u, signature, way->from);
        if (map_get(&u->barren, signature)) continue;
        search(u, *conflict);
        if (u->moves.count == moves) map_put(u->flow->arena, &u->barren, signature, 1);
    }
}

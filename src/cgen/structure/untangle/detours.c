/* Looks, before each block that needed a goto or a copy, for edges that may go back to a test and for copies of one
 * test. */
#include "cgen/structure/untangle/untangle.h"

enum { DEEPEST = 2, MOST_ANCESTORS = 24, MOST_WAYS = 32, MOST_WAYS_TO_COPY = 4 };

typedef struct {
    uint32_t block, depth;
} Ancestor;

typedef struct {
    Untangler *u;
    Map tried, move_to;
    Ancestor ancestors[MOST_ANCESTORS];
    uint32_t count, proved;
} Finder;

static bool is_test(const FlowBlock *b) { return b->leave == LEAVE_BRANCH || b->leave == LEAVE_SWITCH; }

static void list_ancestors(Finder *finder, uint32_t join) {
    Untangler *u = finder->u;
    Flow *f = u->flow;
    finder->count = 0;
    f->visit++;
    Ancestor from = {join, 0};
    for (uint32_t next = 0;; from = finder->ancestors[next++]) {
        for (uint32_t i = 0; from.depth < DEEPEST && i < MIN(u->into[from.block].count, MOST_WAYS); i++) {
            uint32_t v = u->into[from.block].at[i].from;
            if (f->visited[v] == f->visit || finder->count == MOST_ANCESTORS) continue;
            f->visited[v] = f->visit;
            finder->ancestors[finder->count++] = (Ancestor){v, from.depth + is_test(block_at(f, v))};
        }
        if (next == finder->count) return;
    }
}

static bool try_diversion(Finder *finder, Diversion d, Point target) {
    Untangler *u = finder->u;
    uint64_t place = (uint64_t)target.block << 32 | target.index;
    uint64_t key = hash_mix(hash_mix(hash_mix(place) + ((uint64_t)d.point.block << 32 | d.point.index)) + d.edge);
    if (map_get(&finder->tried, key)) return map_get(&finder->tried, key) == 2;
    bool is_proved = diversion_is_equivalent(u, &d, target);
    map_put(u->arena, &finder->tried, key, 1 + is_proved);
    if (!is_proved) return false;
    if (!map_get(&finder->move_to, place)) {
        VEC_PUSH(u->arena, &u->moves, (Move){.target = target});
        map_put(u->arena, &finder->move_to, place, u->moves.count);
    }
    Move *move = &u->moves.at[map_get(&finder->move_to, place) - 1];
    VEC_PUSH(u->arena, &move->diversions, d);
    move->promise++;
    finder->proved++;
    return true;
}

/* A case's test may happen to lead the right way, but a fall into it would mislead unless the switch agrees. */
static void try_detour(Finder *finder, Diversion d, uint32_t test) {
    const Edges *ways = &finder->u->into[test];
    for (uint32_t i = 0; i < MIN(ways->count, MOST_WAYS); i++) {
        uint32_t from = ways->at[i].from;
        if (block_at(finder->u->flow, from)->leave == LEAVE_SWITCH && !try_diversion(finder, d, (Point){from, 0}))
            return;
    }
    try_diversion(finder, d, (Point){test, 0});
}

/* What two copies of a test have in common, whatever variables they use and whichever way they branch. */
static uint64_t outline_of(const FlowBlock *b) {
    const CExpr *e = b->value;
    while (is_logical(e) || is_operator(e, C_NOT)) e = e->a;
    if (!is_comparison(e->op) && !is_operator(e, C_AND)) return 0;
    uint64_t kind = e->op == C_AND ? 1 : e->op >= C_EQ ? 2 : 3;
    return hash_mix(kind + (kind < 3 && e->b->kind == EXPR_INTEGER ? 4 * (uint8_t)e->b->value : 0));
}

static uint32_t arrival(const Flow *f, uint32_t v) {
    const FlowBlock *b = block_at(f, v);
    return b->preds == 1 && b->leave == LEAVE_JUMP ? b->succs.at[0] : v;
}

static bool share_a_target(const Flow *f, const FlowBlock *x, const FlowBlock *y) {
    for (unsigned i = 0; i < 4; i++)
        if (arrival(f, x->succs.at[i / 2]) == arrival(f, y->succs.at[i % 2])) return true;
    return false;
}

/* Of the block that only this edge leads to, on its way to a join. */
static uint64_t effects_on_way(Untangler *u, uint32_t v) {
    return arrival(u->flow, v) == v ? 0 : summary_of(u, v)->effects;
}

static bool leads_to(Untangler *u, uint32_t from, uint32_t to) {
    const FlowBlock *b = block_at(u->flow, from);
    return b->leave == LEAVE_BRANCH && !summary_of(u, from)->effects &&
           (arrival(u->flow, b->succs.at[0]) == to || arrival(u->flow, b->succs.at[1]) == to);
}

/* Whether the blocks look like copies, or one is where a threaded jump would go instead of the other. */
static bool go_on_alike(Untangler *u, uint32_t x, uint32_t y) {
    const FlowBlock *p = block_at(u->flow, x), *q = block_at(u->flow, y);
    if (x == y || leads_to(u, x, y) || leads_to(u, y, x)) return true;
    if (p->leave != q->leave || summary_of(u, x)->effects != summary_of(u, y)->effects) return false;
    if (p->leave == LEAVE_JUMP) return p->succs.at[0] == q->succs.at[0];
    return p->leave != LEAVE_BRANCH || (outline_of(p) == outline_of(q) && share_a_target(u->flow, p, q));
}

static bool look_alike(Untangler *u, const FlowBlock *x, const FlowBlock *y) {
    for (unsigned i = 0; i < 4 && x->leave == LEAVE_BRANCH && y->leave == LEAVE_BRANCH; i++) {
        uint32_t own[] = {x->succs.at[i / 2], x->succs.at[!(i / 2)]},
                 other[] = {y->succs.at[i % 2], y->succs.at[!(i % 2)]};
        if (arrival(u->flow, own[0]) != arrival(u->flow, other[0]) ||
            effects_on_way(u, own[0]) != effects_on_way(u, other[0]) ||
            effects_on_way(u, own[1]) != effects_on_way(u, other[1]))
            continue;
        uint32_t next = arrival(u->flow, own[1]), other_next = arrival(u->flow, other[1]);
        if (next == other_next || (outline_of(x) == outline_of(y) && go_on_alike(u, next, other_next))) return true;
    }
    return false;
}

/* Either may be the one that is specialised. */
static void try_twins(Finder *finder, uint32_t x, uint32_t y) {
    const CStmtVec *own = &block_at(finder->u->flow, x)->statements, *other = &block_at(finder->u->flow, y)->statements;
    uint32_t common = common_tail_length(own, other);
    Point first = {x, own->count - common}, second = {y, other->count - common};
    if (!try_diversion(finder, (Diversion){first, WHOLE_EXIT}, second))
        try_diversion(finder, (Diversion){second, WHOLE_EXIT}, first);
}

/* A test, or the end of a loop that starts with one. */
static bool can_take_detours(Untangler *u, uint32_t v, uint32_t join) {
    const FlowBlock *b = block_at(u->flow, v);
    return (is_test(b) || (b->succs.at[0] != join && goes_back(&u->flow->loops, v, b->succs.at[0]))) &&
           !summary_of(u, v)->changes.calls;
}

/* Going back to a test that was just passed would only repeat it, unless it starts a loop. */
static bool is_just_before(Untangler *u, uint32_t test, uint32_t v) {
    VEC_EACH (stretch, &history_of(u, v)->stretches)
        if (stretch->way.from == test) return !u->flow->loops.end[test];
    return false;
}

static void try_detours(Finder *finder, uint32_t join, uint32_t test) {
    Untangler *u = finder->u;
    VEC_EACH (way, &u->into[join])
        if (way->from != test && !is_just_before(u, test, way->from) &&
            !(summary_of(u, test)->asks & ~history_of(u, way->from)->subjects))
            try_detour(finder, diversion_of(u, *way), test);
}

static void search_before(Finder *finder, uint32_t join) {
    Untangler *u = finder->u;
    list_ancestors(finder, join);
    uint64_t signature = join;
    for (uint32_t i = 0; i < finder->count; i++) signature = untangle_sign(u, signature, finder->ancestors[i].block);
    if (map_get(&u->barren, signature)) return;
    uint32_t proved = finder->proved;
    for (const Ancestor *test = finder->ancestors; test < finder->ancestors + finder->count; test++) {
        if (can_take_detours(u, test->block, join)) try_detours(finder, join, test->block);
        for (const Ancestor *other = finder->ancestors;
             other < test && block_at(u->flow, test->block)->leave == LEAVE_BRANCH; other++)
            if (look_alike(u, block_at(u->flow, other->block), block_at(u->flow, test->block)))
                try_twins(finder, other->block, test->block);
    }
    if (finder->proved == proved) map_put(u->flow->arena, &u->barren, signature, 1);
}

void propose_detours(Untangler *u) {
    Finder finder = {u};
    const Loops *loops = &u->flow->loops;
    for (uint32_t i = 0; i < loops->count && u->machine.steps_left > 0; i++) {
        uint32_t v = loops->order[i];
        if (u->progress[v].is_troubled && u->into[v].count <= (u->progress[v].gotos ? MOST_WAYS : MOST_WAYS_TO_COPY))
            search_before(&finder, v);
    }
}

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
    if (b->leave == LEAVE_SWITCH) return b->cases.count;
    while (is_logical(e) || is_operator(e, C_NOT)) e = e->a;
    if (!is_comparison(e->op) && !is_operator(e, C_AND)) return 0;
    uint64_t kind = e->op == C_AND ? 1 : e->op >= C_EQ ? 2 : 3;
    return hash_mix(kind + (kind < 3 && e->b->kind == EXPR_INTEGER ? 4 * (uint8_t)e->b->value : 0));
}

static uint32_t arrival(const Flow *f, uint32_t v) {
    const FlowBlock *b = block_at(f, v);
    return b->preds == 1 && b->leave == LEAVE_JUMP ? b->succs.at[0] : v;
}

static unsigned shared_targets(const Flow *f, const FlowBlock *x, const FlowBlock *y) {
    unsigned count = 0;
    for (unsigned i = 0; i < 4 && x->succs.count > 1 && y->succs.count > 1; i++)
        count += arrival(f, x->succs.at[i / 2]) == arrival(f, y->succs.at[i % 2]);
    return count;
}

static bool look_alike(const Flow *f, const FlowBlock *x, const FlowBlock *y) {
    unsigned shared = shared_targets(f, x, y);
    if (shared != 1) return shared;
    bool has_rare_constant = is_comparison(x->value->op) && x->value->b->kind == EXPR_INTEGER && x->value->b->value;
    return outline_of(x) == outline_of(y) && (has_rare_constant || subjects_of(x->value) == subjects_of(y->value));
}

static void try_twin(Finder *finder, uint32_t copy, uint32_t test) {
    const FlowBlock *own = block_at(finder->u->flow, copy), *other = block_at(finder->u->flow, test);
    if (copy == test || !look_alike(finder->u->flow, own, other)) return;
    uint32_t common = common_tail_length(&own->statements, &other->statements);
    try_diversion(finder, (Diversion){{copy, own->statements.count - common}, WHOLE_EXIT},
                  (Point){test, other->statements.count - common});
}

/* A test, or the end of a loop that starts with one. */
static bool can_take_detours(Untangler *u, uint32_t v, uint32_t join) {
    const FlowBlock *b = block_at(u->flow, v);
    return (is_test(b) || (b->succs.at[0] != join && goes_back(&u->flow->loops, v, b->succs.at[0]))) &&
           !summary_of(u, v)->changes.calls;
}

static void try_detours(Finder *finder, uint32_t join, uint32_t test) {
    Untangler *u = finder->u;
    VEC_EACH (way, &u->into[join])
        if (way->from != test && !(summary_of(u, test)->asks & ~history_of(u, way->from)->subjects))
            try_detour(finder, diversion_of(u, *way), test);
}

static void search_before(Finder *finder, uint32_t join) {
    Untangler *u = finder->u;
    list_ancestors(finder, join);
    uint64_t signature = join;
    for (uint32_t i = 0; i < finder->count; i++) signature = untangle_sign(u, signature, finder->ancestors[i].block);
    if (map_get(u->barren, signature)) return;
    uint32_t proved = finder->proved;
    for (const Ancestor *test = finder->ancestors; test < finder->ancestors + finder->count; test++) {
        if (can_take_detours(u, test->block, join)) try_detours(finder, join, test->block);
        for (uint32_t i = 0; i < finder->count && is_test(block_at(u->flow, test->block)); i++)
            try_twin(finder, finder->ancestors[i].block, test->block);
    }
    if (finder->proved == proved) map_put(u->arena, u->barren, signature, 1);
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

/* Makes each move in turn, and keeps it if the layout is then cheaper. */
#include "cgen/structure/batches.h"
#include "cgen/structure/untangle/untangle.h"

enum {
    STEPS_PER_BLOCK = 400,
    FEWEST_STEPS = 20000,
    SEARCHES_PER_BLOCK = 64,
    RETEST_COST = 16,
    MOST_ROUNDS = 3,
    FEWEST_PASSES = 3,
    MOST_PASSES = 8
};

/* What the moves so far have done to a block, or need of it. */
typedef enum {
    IS_CUT = 1,
    IS_PASSED = 2,
    IS_ENTERED = 4,
    IS_RELIED_ON = 8,
    IS_SPLIT = 16,
    STARTS_HISTORY = 32,
    EDGE_IS_CUT = 64
} Mark;

typedef struct {
    uint32_t index;
    FlowBlock block;
    uint8_t marks;
} Saved;

typedef struct {
    Untangler *u;
    uint8_t *marks;
    U32Vec *successors; /* at the round's start */
    uint32_t *position; /* likewise; a new block has that of an old one */
    uint32_t kept_blocks;
    VEC(Saved) saved;
} Trials;

static void mark(Trials *t, uint32_t v, unsigned marks) {
    VEC_PUSH(t->u->arena, &t->saved, (Saved){v, *block_at(t->u->flow, v), t->marks[v]});
    t->marks[v] |= marks;
}

static void restore(Trials *t, uint32_t saved_count, uint32_t block_count) {
    while (t->saved.count > saved_count) {
        Saved saved = VEC_POP(&t->saved);
        *block_at(t->u->flow, saved.index) = saved.block;
        t->marks[saved.index] = saved.marks;
    }
    t->u->flow->blocks.count = block_count;
}

static bool is_compatible(const Trials *t, const Diversion *d) {
    uint32_t v = d->point.block;
    const History *history = t->u->histories[v];
    if (t->marks[v] & (IS_CUT | IS_PASSED | IS_SPLIT | IS_ENTERED) || t->marks[history->first] & IS_SPLIT) return false;
    if (t->marks[v] & EDGE_IS_CUT &&
        (d->edge == WHOLE_EXIT || block_at(t->u->flow, v)->succs.at[d->edge] != t->successors[v].at[d->edge]))
        return false;
    VEC_EACH (passed, &d->passed)
        if (t->marks[*passed] & (IS_CUT | EDGE_IS_CUT)) return false;
    VEC_EACH (relied, &history->blocks)
        if (t->marks[*relied] & IS_ENTERED) return false;
    return true;
}

static U32Vec only_successor(Arena *a, uint32_t v) { return (U32Vec){COPY(a, &v, 1), 1, 1}; }

static void divert(Trials *t, const Diversion *d, uint32_t target) {
    Untangler *u = t->u;
    const History *history = u->histories[d->point.block];
    FlowBlock *b = block_at(u->flow, d->point.block);
    mark(t, d->point.block, d->edge == WHOLE_EXIT ? IS_CUT : EDGE_IS_CUT);
    mark(t, history->first, STARTS_HISTORY);
    VEC_EACH (passed, &d->passed) mark(t, *passed, IS_PASSED);
    VEC_EACH (relied, &history->blocks) mark(t, *relied, IS_RELIED_ON);
    if (d->edge == WHOLE_EXIT) {
        *b = (FlowBlock){{b->statements.at, d->point.index},
                         LEAVE_JUMP,
                         NULL,
                         only_successor(u->flow->arena, target),
                         .origin = b->origin};
        flow_measure(b);
    } else {
        VEC_MOVE(u->flow->arena, &b->succs);
        b->succs.at[d->edge] = target;
    }
}

/* The block at which the move's diversions arrive; NO_VERTEX if an earlier move stands in the way. */
static uint32_t make_target(Trials *t, const Move *move) {
    Flow *f = t->u->flow;
    uint32_t v = move->target.block, index = move->target.index;
    if (!flow_has_room(f, 1)) return NO_VERTEX;
    if (move->test) {
        VEC_EACH (d, &move->diversions)
            if (!is_compatible(t, d)) return NO_VERTEX;
        return flow_add_branch(f, move->test, move->yes, move->no,
                               block_at(f, move->diversions.at[0].point.block)->origin);
    }
    if (t->marks[v] & (IS_CUT | EDGE_IS_CUT | IS_RELIED_ON | IS_SPLIT | (index ? STARTS_HISTORY : 0))) return NO_VERTEX;
    mark(t, v, index ? IS_ENTERED | IS_SPLIT : IS_ENTERED);
    if (!index) return v;
    FlowBlock *b = block_at(f, v), *rest = block_at(f, f->blocks.count);
    *rest = *b;
    rest->statements = (CStmtVec){b->statements.at + index, b->statements.count - index};
    *b = (FlowBlock){
        {b->statements.at, index}, LEAVE_JUMP, NULL, only_successor(f->arena, f->blocks.count), .origin = b->origin};
    flow_measure(b);
    return f->blocks.count++;
}

static bool make(void *context, uint32_t change) {
    Trials *t = context;
    const Move *move = &t->u->moves.at[change];
    Flow *f = t->u->flow;
    uint32_t count = f->blocks.count, saved = t->saved.count, target = make_target(t, move), made = 0;
    VEC_EACH (d, &move->diversions) {
        if (target == NO_VERTEX || !is_compatible(t, d)) continue;
        divert(t, d, target);
        made++;
    }
    if (!made) restore(t, saved, count);
    if (f->blocks.count == count) return made;
    flow_measure(block_at(f, target));
    t->position[target] = t->position[move->test ? move->diversions.at[0].point.block : move->target.block];
    return true;
}

static void add_costs(const Trials *t, const Layout *l, uint32_t *costs) {
    enum { TEST_COST = 4 };
    for (uint32_t i = 0; i < l->loops->count; i++) {
        uint32_t v = l->loops->order[i];
        costs[t->position[v]] +=
            l->progress[v].cost + l->sites[v].size + TEST_COST * (block_at(l->flow, v)->succs.count > 1);
    }
}

static void measure(void *context, uint32_t *costs) {
    Trials *t = context;
    Flow f = *t->u->flow;
    ArenaLoan loan = arena_borrow(f.arena);
    f.arena = loan.arena;
    flow_reorder(&f);
    Layout l = layout_plan(&f);
    layout_pass(&l);
    add_costs(t, &l, costs);
    arena_repay(&loan);
}

static void undo(void *context) { restore(context, 0, ((Trials *)context)->kept_blocks); }

static void keep(void *context) {
    Trials *t = context;
    t->saved.count = 0;
    t->kept_blocks = t->u->flow->blocks.count;
}

static Span span_of(const Trials *t, const Move *move) {
    uint32_t position = t->position[move->test ? move->diversions.at[0].point.block : move->target.block];
    Span span = {position, position, move->test ? RETEST_COST : 0};
    VEC_EACH (d, &move->diversions) {
        span.first = MIN(span.first, t->position[d->point.block]);
        span.last = MAX(span.last, t->position[d->point.block]);
    }
    return span;
}

static int by_promise(const void *left, const void *right) {
    const Move *x = left, *y = right;
    if (!x->test != !y->test) return COMPARE(!y->test, !x->test);
    return x->promise != y->promise ? COMPARE(y->promise, x->promise) : COMPARE(x->number, y->number);
}

static void propose(Untangler *u, const Layout *l) {
    Arena *a = u->arena;
    Flow *f = u->flow;
    uint32_t count = f->blocks.count;
    u->progress = l->progress;
    u->conflicts = l->conflicts;
    u->into = NEW(a, Edges, count);
    u->histories = NEW(a, History *, count);
    u->summaries = NEW(a, Summary, count);
    u->moves = (Moves){0};
    for (uint32_t i = 0; i < f->loops.count; i++) {
        uint32_t v = f->loops.order[i];
        for (uint32_t edge = 0; edge < block_at(f, v)->succs.count; edge++)
            VEC_PUSH(a, &u->into[block_at(f, v)->succs.at[edge]], (Edge){v, edge});
    }
    f->absent = NEW(a, uint64_t, count);
    propose_detours(u);
    propose_retests(u);
    f->absent = NULL;
    for (uint32_t i = 0; i < u->moves.count; i++) u->moves.at[i].number = i;
    VEC_SORT(&u->moves, by_promise);
}

/* Tells whether any move was kept. */
static bool try_moves(Untangler *u, const Layout *l) {
    Arena *a = u->arena;
    Flow *f = u->flow;
    uint32_t count = f->blocks.count;
    Trials t = {u, NEW(a, uint8_t, count), COPY(a, f->successors, count), NEW(a, uint32_t, f->blocks.cap), count};
    memcpy(t.position, f->loops.position, count * sizeof *t.position);
    Span *spans = NEW(a, Span, u->moves.count);
    for (uint32_t i = 0; i < u->moves.count; i++) spans[i] = span_of(&t, &u->moves.at[i]);
    uint32_t *costs = NEW(a, uint32_t, f->loops.count);
    add_costs(&t, l, costs);
    return try_in_batches(
        a, &(Experiment){&t, f->loops.count, MIN(FEWEST_PASSES + l->gotos, MOST_PASSES), make, measure, undo, keep},
        spans, u->moves.count, costs);
}

void untangle(Layout *l, unsigned word) {
    if (!l->gotos) return;
    Flow *f = l->flow;
    Untangler u = {f->arena, f, .machine = machine_start(f->arena, word)};
    u.machine.steps_left = FEWEST_STEPS + STEPS_PER_BLOCK * (int64_t)f->blocks.count;
    f->search_budget = MAX(f->search_budget, 0) + SEARCHES_PER_BLOCK * ((int64_t)f->blocks.count + 64);
    for (unsigned round = 0; round < MOST_ROUNDS && l->gotos; round++) {
        ArenaLoan loan = arena_borrow(f->arena);
        u.arena = loan.arena;
        propose(&u, l);
        bool has_moves = u.moves.count, has_changed = has_moves && try_moves(&u, l);
        arena_repay(&loan);
        if (has_moves) flow_reorder(f);
        if (!has_changed) return;
        merge_conditions(f);
        *l = layout_of(f);
    }
}

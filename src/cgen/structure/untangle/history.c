/* Runs the last few dominators of a block, and forgets at each join what the ways to it may have changed. */
#include "cgen/structure/untangle/untangle.h"

enum { MOST_STRETCHES = 4, MOST_STATEMENTS = 16, MOST_SKIPPED = 24, MOST_EXCLUDED_CASES = 8 };

static uint64_t hash_of_place(const CExpr *e) {
    uint64_t hash = 0;
    for (; e; e = e->a)
        if (e->kind != EXPR_CAST)
            hash = hash * 31 + (e->variable ? e->variable->index : e->text ? hash_text(e->text) : e->kind);
    return hash_mix(hash);
}

static Subjects subject_of(const CExpr *e) {
    while (e->kind == EXPR_CAST || e->kind == EXPR_ASSIGN || is_step(e->op) ||
           (e->kind == EXPR_BINARY && e->b->kind == EXPR_INTEGER))
        e = e->a;
    if (e->kind == EXPR_INTEGER) return 0;
    if (e->kind == EXPR_VARIABLE && !e->variable->in_memory) return bit_at(e->variable->index);
    if (e->kind == EXPR_BINARY) return subject_of(e->a) | subject_of(e->b);
    uint64_t hash = hash_of_place(e);
    return (Subjects)(bit_at((unsigned)hash) | bit_at((unsigned)hash >> 6)) << 64;
}

Subjects subjects_of(const CExpr *e) {
    while (is_logical(e) || is_operator(e, C_NOT)) e = e->a;
    return subject_of(e);
}

static Subjects all_subjects_of(const CExpr *e) {
    Subjects subjects = 0;
    for (; is_logical(e) || is_operator(e, C_NOT); e = e->a) subjects |= e->b ? all_subjects_of(e->b) : 0;
    return subjects | subject_of(e);
}

static uint64_t hash_of_effect(const CExpr *e) {
    const CExpr *source = e->kind == EXPR_ASSIGN ? e->b : e;
    while (source->kind == EXPR_CAST) source = source->a;
    uint64_t called = source->kind == EXPR_CALL && !source->is_pure ? 2 + hash_of_place(source->a) : 0;
    return called + ((e->kind == EXPR_ASSIGN || is_step(e->op)) && !updated_variable(e));
}

const Summary *summary_of(Untangler *u, uint32_t v) {
    const FlowBlock *b = block_at(u->flow, v);
    Summary *summary = &u->summaries[v];
    if (summary->is_made) return summary;
    summary->is_made = true;
    changes_add(&summary->changes, b->value);
    if (b->succs.count > 1) summary->asks = subjects_of(b->value), summary->tells = all_subjects_of(b->value);
    if (b->leave == LEAVE_JUMP && successor(u->flow, b, 0)->succs.count > 1)
        summary->asks = summary_of(u, b->succs.at[0])->asks;
    for (uint32_t i = b->statements.count; i-- > 0;) {
        const CExpr *e = b->statements.at[i]->value;
        changes_add(&summary->changes, e);
        if (b->statements.at[i]->kind == STMT_ASSEMBLY) summary->changes = (Changes){UINT64_MAX, true};
        if (e) summary->effects += hash_of_effect(e);
        if (!e || e->kind != EXPR_ASSIGN || e->op) continue;
        Subjects target = subject_of(e->a), source = subject_of(e->b);
        if (!(target & ~summary->asks)) summary->asks = (summary->asks & ~target) | source;
        if (!(target & ~summary->tells)) summary->tells |= source;
        if (!source || e->b->kind == EXPR_VARIABLE) summary->tells |= target;
    }
    return summary;
}

static uint32_t take_latest(const Loops *loops, uint32_t *pending, uint32_t *count) {
    uint32_t *latest = pending;
    for (uint32_t i = 1; i < *count; i++)
        if (loops->position[pending[i]] > loops->position[*latest]) latest = &pending[i];
    uint32_t v = *latest;
    *latest = pending[--*count];
    return v;
}

/* Walks back from a join until one block is left, which all ways to it pass. */
static bool cross_join(Untangler *u, History *history, uint32_t join, Stretch *stretch) {
    Flow *f = u->flow;
    uint32_t pending[MOST_SKIPPED], count = 0, seen = 0;
    f->visit++;
    for (uint32_t v = join;;) {
        VEC_EACH (way, &u->into[v]) {
            if (f->visited[way->from] == f->visit) continue;
            if (f->loops.position[way->from] >= f->loops.position[join] || seen++ == MOST_SKIPPED) return false;
            f->visited[pending[count++] = way->from] = f->visit;
        }
        if (!count) return false;
        v = take_latest(&f->loops, pending, &count);
        stretch->way = (Edge){v, WHOLE_EXIT};
        if (!count) return true;
        if (!v) return false;
        Changes changes = summary_of(u, v)->changes;
        stretch->between =
            (Changes){stretch->between.variables | changes.variables, stretch->between.memory || changes.memory,
                      stretch->between.calls || changes.calls};
        VEC_PUSH(u->arena, &history->blocks, v);
    }
}

static void pass_statements(Untangler *u, State *s, Point end) {
    const FlowBlock *b = block_at(u->flow, end.block);
    uint32_t start = end.index - MIN(end.index, MOST_STATEMENTS);
    if (start) machine_forget(&u->machine, s, summary_of(u, end.block)->changes);
    for (uint32_t i = start; i < end.index; i++) {
        const CStmt *statement = b->statements.at[i];
        if (statement->kind == STMT_EXPRESSION) machine_pass(&u->machine, s, statement->value);
        if (statement->kind == STMT_ASSEMBLY) machine_forget(&u->machine, s, (Changes){UINT64_MAX, true});
    }
}

static void assume_case(Machine *m, State *s, const FlowBlock *b, uint32_t edge) {
    State before = *s;
    Ref value = machine_value(m, s, b->value);
    if (m->failed) {
        *s = before;
        m->failed = false;
        machine_pass(m, s, b->value);
        return;
    }
    const CaseRange *first = NULL, *last = NULL;
    m->steps_left -= b->cases.count / 8;
    VEC_EACH (c, &b->cases) {
        if (edge == b->fallback && b->cases.count <= MOST_EXCLUDED_CASES)
            s->assumptions = assumptions_add(m->f, s->assumptions, machine_in_range(m, value, c->low, c->high), false);
        if (c->target != edge) continue;
        if (!first) first = c;
        last = c;
    }
    if (first)
        s->assumptions =
            assumptions_add(m->f, s->assumptions, machine_in_range(m, value, first->low, last->high), true);
}

static void pass_exit(Untangler *u, State *s, Edge way) {
    const FlowBlock *b = block_at(u->flow, way.from);
    if (b->leave == LEAVE_JUMP) return;
    if (way.edge == WHOLE_EXIT)
        machine_pass(&u->machine, s, b->value);
    else if (b->leave == LEAVE_BRANCH)
        machine_assume(&u->machine, s, b->value, !way.edge);
    else
        assume_case(&u->machine, s, b, way.edge);
}

static Point end_of(const Untangler *u, uint32_t v) { return (Point){v, block_at(u->flow, v)->statements.count}; }

static Subjects lost_by(Changes changes) {
    return changes.variables | (changes.calls ? (Subjects)UINT64_MAX << 64 : 0);
}

const History *history_of(Untangler *u, uint32_t block) {
    if (u->histories[block]) return u->histories[block];
    History *history = u->histories[block] = NEW(u->arena, History, 1);
    uint32_t v = block, statements = block_at(u->flow, v)->statements.count;
    history->subjects = summary_of(u, v)->tells;
    Subjects lost = lost_by(summary_of(u, v)->changes);
    while (v && history->stretches.count < MOST_STRETCHES && statements < MOST_STATEMENTS) {
        uint32_t relied = history->blocks.count;
        Stretch stretch = {u->into[v].at[0]};
        VEC_PUSH(u->arena, &history->blocks, v);
        if (u->into[v].count > 1 && !cross_join(u, history, v, &stretch)) {
            history->blocks.count = relied;
            break;
        }
        VEC_PUSH(u->arena, &history->stretches, stretch);
        v = stretch.way.from;
        lost |= lost_by(stretch.between);
        history->subjects |= summary_of(u, v)->tells & ~lost;
        lost |= lost_by(summary_of(u, v)->changes);
        statements += block_at(u->flow, v)->statements.count;
    }
    history->first = v;
    return history;
}

static State state_on_entry(Untangler *u, uint32_t block) {
    history_of(u, block);
    History *history = u->histories[block];
    State *s = &history->states[0];
    for (uint32_t i = history->stretches.count; !history->has_state[0] && i-- > 0;) {
        const Stretch *stretch = &history->stretches.at[i];
        pass_statements(u, s, end_of(u, stretch->way.from));
        pass_exit(u, s, stretch->way);
        machine_forget(&u->machine, s, stretch->between);
    }
    history->has_state[0] = true;
    return *s;
}

State history_at(Untangler *u, Point point) {
    State s = state_on_entry(u, point.block);
    History *history = u->histories[point.block];
    bool is_end = point.index == end_of(u, point.block).index;
    if (is_end && history->has_state[1]) return history->states[1];
    pass_statements(u, &s, point);
    if (is_end) history->states[1] = s;
    history->has_state[1] |= is_end;
    return s;
}

State history_along(Untangler *u, Edge edge) {
    State s = history_at(u, end_of(u, edge.from));
    History *history = u->histories[edge.from];
    uint32_t slot = 2 + edge.edge;
    if (slot < COUNT_OF(history->states) && history->has_state[slot]) return history->states[slot];
    pass_exit(u, &s, edge);
    if (slot >= COUNT_OF(history->states)) return s;
    history->has_state[slot] = true;
    return history->states[slot] = s;
}

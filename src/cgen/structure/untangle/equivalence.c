/* Runs the old way and the new from one state until they are at one block, with the same memory and the same values
 * in the variables that are still needed. Where a condition is open, each outcome gets a run of its own. */
#include "cgen/structure/untangle/untangle.h"

enum {
    MOST_BLOCKS = 4,
    MOST_STATEMENTS = 12,
    MOST_FORKS = 5,
    MOST_RUNS = 24,
    MOST_TESTED_CASES = 12,
    MOST_ASSIGNED = 64
};

typedef struct {
    uint32_t block; /* NO_VERTEX once it has left the function */
    State state;
} Arrival;

typedef struct {
    Arrival arrivals[MOST_BLOCKS + 1];
    uint32_t count, statements;
    uint32_t index; /* of the statement at which it is to go on */
    uint64_t rank;  /* the way with the lower one goes on */
    Ref result;
} Walk;

typedef struct {
    Untangler *u;
    Diversion *diversion;
    Point target;
    State start;
    uint32_t runs;
    bool new_way_asks, is_first_block; /* for the undecided condition */
} Proof;

static Arrival *latest(Walk *walk) { return &walk->arrivals[walk->count - 1]; }

static uint32_t edge_of_switch(Machine *m, State *s, const FlowBlock *b) {
    Ref value = machine_value(m, s, b->value);
    uint64_t mask = bits_mask(ir_bits(m->f, value));
    m->steps_left -= b->cases.count / 8;
    if (ir_is_const(m->f, value)) {
        VEC_EACH (c, &b->cases)
            if (((ir_value(m->f, value) - c->low) & mask) <= c->high - c->low) return c->target;
        return b->fallback;
    }
    m->failed |= b->cases.count > MOST_TESTED_CASES;
    VEC_EACH (c, &b->cases)
        if (!m->failed && machine_decide(m, s, machine_in_range(m, value, c->low, c->high))) return c->target;
    return b->fallback;
}

/* A way that comes to a loop's header waits there until the other has left the loop. */
static uint64_t rank_of(const Loops *loops, uint32_t v, bool waits) {
    if (v == NO_VERTEX) return UINT64_MAX;
    if (!waits || !loops->end[v]) return (uint64_t)loops->position[v] << 32;
    return ((uint64_t)loops->end[v] << 32) - 1 - loops->position[v];
}

static void step(Untangler *u, Walk *walk) {
    Machine *m = &u->machine;
    Arrival next = *latest(walk);
    const FlowBlock *b = block_at(u->flow, next.block);
    walk->statements += b->statements.count - walk->index;
    m->failed |= walk->count > MOST_BLOCKS || walk->statements > MOST_STATEMENTS;
    for (uint32_t i = walk->index; i < b->statements.count && !m->failed; i++) {
        m->failed = b->statements.at[i]->kind != STMT_EXPRESSION;
        if (!m->failed) machine_value(m, &next.state, b->statements.at[i]->value);
    }
    if (m->failed) return;
    switch (b->leave) {
    case LEAVE_JUMP: next.block = b->succs.at[0]; break;
    case LEAVE_BRANCH: next.block = b->succs.at[!machine_test(m, &next.state, b->value)]; break;
    case LEAVE_SWITCH: next.block = b->succs.at[edge_of_switch(m, &next.state, b)]; break;
    case LEAVE_RETURN:
    case LEAVE_STOP:
        next.block = NO_VERTEX;
        walk->result = b->leave == LEAVE_STOP ? UINT32_MAX : b->value ? machine_result(m, &next.state, b->value) : 0;
    }
    walk->index = 0;
    walk->rank = rank_of(&u->flow->loops, next.block, true);
    walk->arrivals[walk->count++] = next;
}

static bool same_variables(Proof *p, const Arrival *x, const Arrival *y) {
    Machine *m = &p->u->machine;
    const CVariable *differing[MOST_ASSIGNED];
    uint32_t count = 0;
    for (const Arrival *side = x; side; side = side == x ? y : NULL)
        for (const Binding *b = side->state.bindings; b != p->start.bindings; b = b->older) {
            uint32_t i = 0;
            while (i < count && differing[i] != b->variable) i++;
            if (i < count || machine_variable(m, &x->state, b->variable) == machine_variable(m, &y->state, b->variable))
                continue;
            if (count == MOST_ASSIGNED || !flow_is_dead(p->u->flow, x->block, b->variable)) return false;
            differing[count++] = b->variable;
        }
    return true;
}

static bool agree(Proof *p, const Arrival *old, const Arrival *new) {
    return machine_is_safe(&p->start, &new->state, &old->state) &&
           (old->block == NO_VERTEX || same_variables(p, old, new));
}

static void note_passed(Proof *p, const Walk *new, uint32_t count) {
    U32Vec *passed = &p->diversion->passed;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t k = 0;
        while (k < passed->count && passed->at[k] != new->arrivals[i].block) k++;
        if (k == passed->count) VEC_PUSH(p->u->arena, passed, new->arrivals[i].block);
    }
}

static bool ways_meet(Proof *p, const State *start) {
    Untangler *u = p->u;
    const Diversion *d = p->diversion;
    bool is_edge = d->edge != WHOLE_EXIT;
    uint32_t first = is_edge ? block_at(u->flow, d->point.block)->succs.at[d->edge] : d->point.block;
    Walk old, new;
    old.arrivals[0] = (Arrival){first, *start};
    new.arrivals[0] = (Arrival){p->target.block, *start};
    old.count = new.count = 1;
    old.statements = new.statements = 0;
    old.index = is_edge ? 0 : d->point.index;
    new.index = p->target.index;
    old.rank = is_edge ? rank_of(&u->flow->loops, first, true) : 0;
    new.rank = rank_of(&u->flow->loops, p->target.block, false);
    for (unsigned meetings = 0; meetings < 3;) {
        Walk *moved = old.rank < new.rank || (!is_edge && old.count == 1) ? &old : &new;
        if (latest(moved)->block == NO_VERTEX || (moved == &new &&latest(moved)->block == d->point.block)) return false;
        if (is_edge && (moved == &old || summary_of(u, latest(moved)->block)->changes.calls)) return false;
        p->new_way_asks = moved == &new;
        p->is_first_block = moved->count == 1;
        step(u, moved);
        if (meetings) u->machine.undecided = 0; /* ways that have met and differ seldom agree after a further fork */
        if (u->machine.failed) return false;
        const Walk *other = moved == &old ? &new : &old;
        for (uint32_t i = other == &old ? !is_edge : p->target.index != 0; i < other->count; i++) {
            uint32_t at_old = moved == &old ? old.count - 1 : i, at_new = moved == &new ? new.count - 1 : i;
            if (old.arrivals[at_old].block != new.arrivals[at_new].block) continue;
            meetings++;
            if (!machine_same_memory(&u->machine, &old.arrivals[at_old].state, &new.arrivals[at_new].state))
                return false;
            if ((latest(moved)->block == NO_VERTEX && old.result != new.result) ||
                !agree(p, &old.arrivals[at_old], &new.arrivals[at_new]))
                continue;
            note_passed(p, &new, at_new);
            return true;
        }
    }
    return false;
}

static bool holds(Proof *p, const State *start, unsigned forks) {
    Machine *m = &p->u->machine;
    m->undecided = 0;
    bool is_proved = ways_meet(p, start);
    Ref open = m->undecided;
    m->failed = false;
    m->undecided = 0;
    if (is_proved) return true;
    /* A way that is sent back to a test must know its outcome; only copies of a test may share an open one. */
    if (!open || forks == MOST_FORKS || ++p->runs > MOST_RUNS || (p->new_way_asks && (!forks || p->is_first_block)))
        return false;
    for (unsigned truth = 0; truth < 2; truth++) {
        State assumed = *start;
        assumed.assumptions = assumptions_add(m->f, start->assumptions, open, truth);
        if (!holds(p, &assumed, forks + 1)) return false;
    }
    return true;
}

bool diversion_is_equivalent(Untangler *u, Diversion *diversion, Point target) {
    if (u->machine.steps_left < 0) return false;
    const History *history = history_of(u, diversion->point.block);
    VEC_EACH (b, &history->blocks)
        if (*b == target.block) return false;
    if (history->first == target.block && target.index) return false;
    Proof p = {u, diversion, target,
               diversion->edge == WHOLE_EXIT ? history_at(u, diversion->point)
                                             : history_along(u, (Edge){diversion->point.block, diversion->edge})};
    return holds(&p, &p.start, 0);
}

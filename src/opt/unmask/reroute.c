/* Runs the function on its states alone. A step is a block with the values of the states that are live there. A state
 * is dead once it has been dispatched, so the blocks of the original program get one step each. */
#include "opt/unmask/reroute.h"

#include "base/loops.h"

enum { MANY_VALUES = 6, MOST_PINNED = 4, STEPS_PER_BLOCK = 48, WORK_PER_BLOCK = 1024, WORK_AT_LEAST = 4096 };

typedef struct {
    uint32_t block, count;
    const Binding *states; /* in the order in which they were set */
} Situation;

/* A block that tests one value for equality, in a run of such blocks with nothing between. */
typedef struct {
    Ref value;
    uint32_t first, last; /* of the run */
} Link;

typedef struct {
    Chooser *c;
    const Func *f;
    Waymarks *marks;
    const States *states;
    uint32_t web_count;
    Route *route;
    VEC(Situation) situations; /* for each step */
    Map step_of, live, edge_index, link_for, is_value;
    Link *links;
    uint64_t work;
    uint32_t known_edges; /* into a state's phi */
    bool has_failed;
} Explorer;

static uint64_t pair_key(uint32_t x, uint32_t y) { return (uint64_t)x << 32 | y; }

static const BlockStates *states_at(const Explorer *e, uint32_t block) {
    const BlockStates *at = e->web_count ? &e->states->at[block] : NULL;
    return at && at->states.count && at->web <= e->web_count ? at : NULL;
}

static bool is_state(const Explorer *e, Ref r) {
    const BlockStates *at = ir_op(e->f, r) == OP_PHI ? states_at(e, ir_input(e->f, r, 2)) : NULL;
    for (uint32_t i = 0; at && i < at->states.count; i++)
        if (at->states.at[i].phi == r) return true;
    return false;
}

static bool spend(Explorer *e) {
    e->has_failed |= ++e->work > WORK_AT_LEAST + (uint64_t)WORK_PER_BLOCK * e->f->blocks.count;
    return !e->has_failed;
}

static void mark_live(Explorer *e, Ref used, uint32_t user) {
    const Func *f = e->f;
    Sources sources = states_sources(e->c, used);
    for (unsigned i = 0; i < sources.count; i++) {
        Ref phi = sources.at[i];
        if (!is_state(e, phi)) continue;
        U32Vec work = {0};
        for (VEC_RESERVE(f->arena, &work, 1), work.at[work.count++] = user; work.count && spend(e);) {
            uint32_t b = VEC_POP(&work);
            if (map_get(&e->live, pair_key(phi, b))) continue;
            map_put(f->arena, &e->live, pair_key(phi, b), 1);
            if (b == ir_input(f, phi, 2)) continue;
            VEC_EACH (pred, &f->blocks.at[b].preds) VEC_PUSH(f->arena, &work, *pred);
        }
    }
}

static void find_live_states(Explorer *e) {
    const Func *f = e->f;
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        const Block *block = &f->blocks.at[b];
        if (block->succs.count > 1) mark_live(e, block->values.at[0], b);
        Ref index = e->states->indexes_labels && block->statements.count
                        ? choice_frame_index(f, VEC_LAST(&block->statements).node)
                        : 0;
        if (index) mark_live(e, index, b);
        const BlockStates *at = states_at(e, b);
        for (uint32_t i = 0; at && i < block->preds.count; i++) {
            map_put(f->arena, &e->edge_index, pair_key(block->preds.at[i], b), i + 1);
            VEC_EACH (state, &at->states) mark_live(e, states_operand(e->c->f, state, i), block->preds.at[i]);
        }
    }
}

static bool can_pass(Explorer *e, uint32_t block, uint32_t next) {
    return block && next > block && !states_at(e, next) && waymarks_is_idle(e->marks, block, next);
}

/* Unoptimised code compares the state with each value in turn. Walking that for each value would be quadratic. */
static void find_runs(Explorer *e) {
    const Func *f = e->f;
    e->links = NEW(f->arena, Link, f->blocks.count);
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        const Block *block = &f->blocks.at[b];
        Node test = ir_node(f, block->exit == EXIT_BRANCH ? block->values.at[0] : 0);
        if ((test.op != OP_EQ && test.op != OP_NE) || !ir_is_const(f, test.in[1])) continue;
        Link *link = &e->links[b];
        Ref alias = map_get(&e->c->aliases, test.in[0]), value = alias ? alias : test.in[0];
        if (link->value != value) *link = (Link){value, b};
        e->links[link->first].last = b;
        if (!map_get(&e->link_for, pair_key(link->first, test.in[1])))
            map_put(f->arena, &e->link_for, pair_key(link->first, test.in[1]), b);
        for (uint32_t from = b, to = block->succs.at[test.op == OP_EQ];
             f->blocks.at[to].preds.count == 1 && can_pass(e, from, to); from = to, to = f->blocks.at[to].succs.at[0]) {
            if (f->blocks.at[to].exit == EXIT_JUMP) continue;
            e->links[to] = *link;
            break;
        }
    }
}

static void assume(Explorer *e, const Situation *s) {
    e->c->bindings.count = 0;
    for (uint32_t i = 0; i < s->count; i++) VEC_PUSH(e->f->arena, &e->c->bindings, s->states[i]);
}

/* The one successor that the block can go to under what is assumed, or NO_VERTEX. */
static uint32_t sole_successor(Explorer *e, const Block *block) {
    uint64_t value;
    if (block->exit == EXIT_JUMP) return block->succs.at[0];
    if (!block->succs.count || !choices_value(e->c, block->values.at[0], &value)) return NO_VERTEX;
    if (block->exit == EXIT_BRANCH) return block->succs.at[!value];
    const Case *found = ir_find_case(block->cases.at, block->cases.count, value);
    return found ? found->target : NO_VERTEX;
}

static uint32_t pass_idle_blocks(Explorer *e, uint32_t b) {
    while (e->web_count && spend(e)) {
        const Link *link = &e->links[b];
        uint64_t value;
        if (link->first == b && link->last > b && choices_value(e->c, link->value, &value)) {
            Ref constant = ir_const(e->c->f, ir_bits(e->f, link->value), value);
            uint32_t matching = map_get(&e->link_for, pair_key(b, constant));
            b = matching ? matching : link->last;
        }
        uint32_t next = sole_successor(e, &e->f->blocks.at[b]);
        if (next == NO_VERTEX || !can_pass(e, b, next)) break;
        b = next;
    }
    return b;
}

static uint32_t add_step(Explorer *e, RouteKind kind, const Situation *s, StatePlace place) {
    RouteStep step = {kind, waymarks_source(e->marks, s->block), 0, e->f->blocks.at[s->block].origin, place};
    VEC_PUSH(e->f->arena, &e->route->steps, step);
    VEC_PUSH(e->f->arena, &e->situations, *s);
    e->has_failed |= e->route->steps.count > STEPS_PER_BLOCK * (uint64_t)e->f->blocks.count;
    return e->route->steps.count - 1;
}

static void add_way(Explorer *e, uint32_t step, uint64_t value, uint32_t target) {
    VEC_PUSH(e->f->arena, &e->route->steps.at[step].ways, (Case){value, target});
}

/* Keeps the states that are live in the block, but for those that it is about to set, if `enters`. Gives the array,
 * which has room for `more`. */
static Binding *keep_live_states(Explorer *e, Situation *s, bool enters, uint32_t more) {
    Binding *kept = arena_reserve(e->f->arena, s->count + more, sizeof *kept);
    uint32_t count = 0;
    for (uint32_t i = 0; i < s->count; i++) {
        Ref phi = s->states[i].node;
        if (!(enters && ir_input(e->f, phi, 2) == s->block) && map_get(&e->live, pair_key(phi, s->block)))
            kept[count++] = s->states[i];
    }
    e->work += s->count / 4;
    *s = (Situation){s->block, count, kept};
    return kept;
}

static bool same_situation(const Situation *x, const Situation *y) {
    bool same = x->block == y->block && x->count == y->count;
    for (uint32_t i = 0; same && i < x->count; i++)
        same = x->states[i].node == y->states[i].node && x->states[i].value == y->states[i].value;
    return same;
}

static uint32_t step_for(Explorer *e, Situation s) {
    assume(e, &s);
    s.block = pass_idle_blocks(e, s.block);
    keep_live_states(e, &s, false, 0);
    uint64_t key = s.block;
    for (uint32_t i = 0; i < s.count; i++) key = hash_mix(hash_mix(key + s.states[i].node) + s.states[i].value);
    for (; map_get(&e->step_of, key); key++)
        if (same_situation(&s, &e->situations.at[map_get(&e->step_of, key) - 1])) return map_get(&e->step_of, key) - 1;
    uint32_t step = add_step(e, ROUTE_BLOCK, &s, (StatePlace){0});
    map_put(e->f->arena, &e->step_of, key, step + 1);
    return step;
}

/* Flags are many, and are not pinned: nothing is computed from them. */
static uint32_t step_with_values(Explorer *e, Situation s, const BlockStates *at, const uint64_t *row) {
    Binding *states = keep_live_states(e, &s, true, at->states.count);
    uint64_t digest = 0;
    for (uint32_t i = 0; i < at->states.count; i++) {
        states[s.count++] = (Binding){at->states.at[i].phi, row[i]};
        digest = hash_mix(digest) + row[i];
    }
    if (!map_get(&e->is_value, digest)) map_put(e->f->arena, &e->is_value, digest, 1);
    uint32_t next = step_for(e, s);
    for (uint32_t i = at->states.count > MOST_PINNED ? 1 : at->states.count; i--;) {
        const State *state = &at->states.at[i];
        bool is_whole = at->states.count <= MOST_PINNED && state->place.bits == ir_bits(e->f, state->phi);
        uint32_t pin = add_step(e, ROUTE_PIN, &s, is_whole ? state->place : (StatePlace){0});
        add_way(e, pin, row[i], next);
        next = pin;
    }
    return next;
}

/* Tells the rows apart by the first state, from `column` on, in which they differ. */
static uint32_t fork_among(Explorer *e, Situation s, const BlockStates *at, U64Vec rows, uint32_t column) {
    uint32_t width = at->states.count;
    VEC(Case) values = {0};
    for (; column < width; column++) {
        values.count = 0;
        Map is_listed = {0};
        for (uint32_t i = column; i < rows.count; i += width) {
            if (!map_get(&is_listed, rows.at[i])) VEC_PUSH(e->f->arena, &values, (Case){rows.at[i]});
            if (rows.count > width) map_put(e->f->arena, &is_listed, rows.at[i], 1);
        }
        if (values.count > 1) break;
    }
    if (column == width) return step_with_values(e, s, at, rows.at);
    uint32_t fork = add_step(e, ROUTE_FORK, &s, at->states.at[column].place);
    VEC_SORT(&values, ir_case_order);
    VEC_EACH (way, &values) {
        U64Vec matching = {0};
        for (uint32_t i = 0; i < rows.count; i++)
            if (rows.at[i - i % width + column] == way->value) VEC_PUSH(e->f->arena, &matching, rows.at[i]);
        uint32_t next = fork_among(e, s, at, matching, column + 1);
        add_way(e, fork, way->value, next);
    }
    return fork;
}

static uint32_t follow_edge(Explorer *e, Situation s, uint32_t to) {
    const BlockStates *at = states_at(e, to);
    uint32_t from = s.block, edge = map_get(&e->edge_index, pair_key(from, to));
    s.block = to;
    if (!at) return step_for(e, s);
    Ref *operands = arena_reserve(e->f->arena, at->states.count, sizeof *operands);
    for (uint32_t i = 0; i < at->states.count; i++) operands[i] = states_operand(e->c->f, &at->states.at[i], edge - 1);
    U64Vec rows = {0};
    assume(e, &s);
    choices_assume_guards(e->c, from, to);
    if (!choices_rows(e->c, operands, at->states.count, &rows)) {
        e->has_failed |= !e->states->has_unknown;
        keep_live_states(e, &s, true, 0);
        return step_for(e, s);
    }
    e->known_edges++;
    return fork_among(e, s, at, rows, 0);
}

static void expand(Explorer *e, uint32_t step) {
    Situation s = e->situations.at[step];
    const Block *block = &e->f->blocks.at[s.block];
    assume(e, &s);
    uint32_t only = sole_successor(e, block);
    for (uint32_t i = 0; i < (only == NO_VERTEX ? block->succs.count : 1) && spend(e); i++) {
        uint32_t to = only == NO_VERTEX ? block->succs.at[i] : only, next = follow_edge(e, s, to);
        add_way(e, step, waymarks_source(e->marks, to), next);
    }
    VEC_SORT(&e->route->steps.at[step].ways, ir_case_order);
}

/* An optimiser merges the tails of cases, and those are worth repeating. A loop that a programmer wrote is not. */
static bool repeats_little(const Explorer *e) {
    const Func *f = e->f;
    uint32_t *copies = NEW(f->arena, uint32_t, f->blocks.count), repeats = 0, values = e->is_value.count;
    for (uint32_t i = 0; i < e->route->steps.count; i++) {
        const RouteStep *step = &e->route->steps.at[i];
        const Block *block = &f->blocks.at[e->situations.at[i].block];

        if (step->kind != ROUTE_BLOCK) continue;
        bool is_work = step->ways.count > 1;
        VEC_EACH (statement, &block->statements) {
            Node n = ir_node(f, statement->node);
            is_work |= n.op == OP_STORE ? ir_op(f, n.in[0]) != OP_FRAME : n.op == OP_CALL;
        }
        repeats += is_work && copies[e->situations.at[i].block]++;
    }
    return repeats <=
           (e->states->is_random || (e->states->is_scattered && values > MANY_VALUES) ? 2 * values : values / 3);
}

bool reroute(Chooser *c, Waymarks *marks, const States *states, uint32_t web_count, Route *route) {
    Explorer e = {c, c->f, marks, states, web_count, route};
    route->steps.count = 0;
    e.situations.at = NEW(c->f->arena, Situation, e.situations.cap = c->f->blocks.count);
    if (web_count) {
        find_live_states(&e);
        find_runs(&e);
    }
    step_for(&e, (Situation){0});
    for (uint32_t step = 0; step < route->steps.count && !e.has_failed; step++)
        if (route->steps.at[step].kind == ROUTE_BLOCK) expand(&e, step);
    c->bindings.count = 0;
    return !e.has_failed && (e.known_edges || !web_count) && repeats_little(&e);
}

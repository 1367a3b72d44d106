#include "opt/unmask/states.h"

#include "opt/demand.h"
#include "opt/unmask/memory.h"

enum {
    SEARCHED_NODES = 32,
    MOST_IDLE_BLOCKS = 64,
    MANY_TESTS = 4,
    MANY_CASES = 8,
    RANDOM_LENGTH = 18,
    MOST_WEBS = 64,
    FEWEST_FLAGS = 3,
    MOST_FLAGS = 256,
    MOST_REPEATED = 48,
    MOST_COUNTER_CONSTANTS = 3
};

/* A phi, or a cell of memory, that some branches depend on alone. */
typedef struct {
    Ref node;
    uint32_t tests, random_tests, first_block;
} Tested;

typedef VEC(Tested) TestedVec;

typedef struct {
    Chooser *c;
    const Func *f;
    const Waymarks *marks;
    StateSearch search;
    States states;
    Ref cell_starts[MOST_CELLS], cell_ends[MOST_CELLS]; /* the range of each cell's phis */

    /* The web at hand. */
    const uint16_t *demand; /* by the function's tests, if the web is of flags */
    uint32_t demanded;      /* how many nodes that covers */
    Map pieces;             /* phis that are tested together, as the bytes of one state are */
    VEC(State) members;
    Map visited;
    uint32_t constants, random_values, random_tests, steps;
    bool counts; /* a constant is added to a value */
    bool reads_by_pointer;
    bool is_mostly_known; /* it has a constant for most of its many cases, and some unknown values */
    bool has_failed;
} Finder;

static bool is_table_entry(const Chooser *c, Node n) {
    Node address = ir_node(c->f, n.op == OP_LOAD ? n.in[0] : 0);
    return address.op == OP_ADD && ir_op(c->f, address.in[1]) == OP_ADDR &&
           image_is_constant(c->image, ir_address(c->f, address.in[1]));
}

static void add_sources(const Chooser *c, Ref r, Sources *found, unsigned *steps) {
    Node n = ir_node(c->f, r);
    if (n.op == OP_CONST || n.op == OP_ADDR || !*steps) return;
    --*steps;
    Ref alias = n.op == OP_LOAD ? map_get(&c->aliases, r) : 0;
    if (alias) {
        add_sources(c, alias, found, steps);
    } else if (is_table_entry(c, n) || (ir_is_pure(c->f, r) && op_info[n.op].inputs)) {
        for (unsigned i = 0; i < op_info[n.op].inputs; i++) add_sources(c, n.in[i], found, steps);
    } else {
        for (unsigned i = 0; i < found->count; i++)
            if (found->at[i] == r) return;
        found->at[found->count++] = r;
        if (found->count == MOST_SOURCES) *steps = 0;
    }
}

Sources states_sources(const Chooser *c, Ref r) {
    Sources found = {0};
    add_sources(c, r, &found, &(unsigned){SEARCHED_NODES});
    return found;
}

/* Far from zero, and no mask or flag. */
static bool looks_random(uint64_t value) {
    uint32_t low = (uint32_t)value;
    return bit_length(MIN(low, -low)) >= RANDOM_LENGTH && __builtin_popcount(low ^ low >> 1) > 6;
}

static bool is_fixed_load(const Func *f, Ref r) {
    Op address = ir_op(f, r) == OP_LOAD ? ir_op(f, ir_input(f, r, 0)) : OP_NONE;
    return (address == OP_FRAME || address == OP_ADDR) && ir_bits(f, r) <= 64;
}

static TestedVec find_tested(const Finder *d) {
    const Func *f = d->f;
    TestedVec tested = {arena_reserve(f->arena, f->blocks.count, sizeof(Tested))};
    Map index_of = {0};
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        const Block *block = &f->blocks.at[b];
        if (block->succs.count < 2) continue;
        Sources sources = states_sources(d->c, block->values.at[0]);
        Ref r = sources.at[0];
        if (sources.count != 1 || (ir_op(f, r) != OP_PHI && !is_fixed_load(f, r))) continue;
        Ref key = ir_op(f, r) == OP_PHI ? r : ir_input(f, r, 0);
        if (!map_get(&index_of, key)) {
            tested.at[tested.count++] = (Tested){r, .first_block = b};
            map_put(f->arena, &index_of, key, tested.count);
        }
        Tested *t = &tested.at[map_get(&index_of, key) - 1];
        Node test = ir_node(f, block->values.at[0]);
        t->tests += block->succs.count - 1;
        for (unsigned i = 0; op_info[test.op].traits & COMPARES && i < 2; i++)
            t->random_tests += ir_is_const(f, test.in[i]) && looks_random(ir_value(f, test.in[i]));
    }
    return tested;
}

static bool is_loop_header(const Func *f, uint32_t b) {
    VEC_EACH (pred, &f->blocks.at[b].preds)
        if (*pred >= b) return true;
    return false;
}

/* Whether a loop starts with the block, but for a few others that at most spill registers. */
static bool starts_loop(const Func *f, uint32_t b, bool past_test) {
    for (unsigned i = 0; i < MOST_IDLE_BLOCKS; i++) {
        const Block *block = &f->blocks.at[b];
        VEC_EACH (statement, &block->statements) {
            Node n = ir_node(f, statement->node);
            if (n.op == OP_STORE ? ir_op(f, n.in[0]) != OP_FRAME : ir_has_effect(f, statement->node)) return false;
        }
        if (is_loop_header(f, b)) return true;
        if (block->preds.count != 1 || (f->blocks.at[block->preds.at[0]].exit != EXIT_JUMP && !past_test)) return false;
        b = block->preds.at[0];
    }
    return false;
}

static bool place_of(const Finder *d, Ref phi, StatePlace *place) {
    for (unsigned i = 0; i < d->states.cell_count; i++) {
        if (phi < d->cell_starts[i] || phi >= d->cell_ends[i]) continue;
        *place = d->states.cells[i];
        return true;
    }
    return waymarks_place(d->marks, phi, place);
}

/* False if the load reads no fixed cell, or one that was followed before. */
static bool follow_cell(Finder *d, Ref load) {
    Func *f = d->c->f;
    States *states = &d->states;
    if (!is_fixed_load(f, load) || states->cell_count == MOST_CELLS) return false;
    Ref address = ir_input(f, load, 0);
    for (unsigned i = 0; i < states->cell_count; i++)
        if (ir_input(f, d->cell_starts[i], 0) == address) return false;
    bool is_global = ir_op(f, address) == OP_ADDR;
    states->cells[states->cell_count] = (StatePlace){is_global ? PLACE_GLOBAL : PLACE_FRAME_MEMORY, ir_bits(f, load),
                                                     ir_offset(f, address), is_global ? ir_anchor(f, address) : 0};
    Ref pointer = d->search.assumes_private && !is_global ? memory_follow_pointer(f, address, &d->c->aliases) : 0;
    if (pointer)
        states->pointers[states->pointer_count++] =
            (StatePlace){PLACE_FRAME_MEMORY, 8 * f->word, ir_offset(f, ir_input(f, pointer, 0))};
    d->cell_starts[states->cell_count] = f->nodes.count;
    memory_follow_cell(f, load, d->search.assumes_private && !is_global, &d->c->aliases);
    d->cell_ends[states->cell_count++] = f->nodes.count;
    return true;
}

Ref states_operand(Func *f, const State *state, uint32_t edge) {
    return ir_resize(f, state->place.bits, choice_phi_operand(f, state->phi, edge));
}

/* A variable of the program passes through most cases of a dispatcher unchanged. */
static bool is_carried(const Func *f, Ref phi) {
    uint32_t count, unchanged = 0;
    const Ref *operands = ir_operands(f, phi, &count);
    for (uint32_t i = 0; i < count; i++) unchanged += operands[i] == phi;
    return 2 * unchanged >= count;
}

static bool is_costly_to_repeat(const Func *f, uint32_t b) {
    const Block *block = &f->blocks.at[b];
    return block->exit == EXIT_JUMP && block->statements.count * (block->preds.count - 1) > MOST_REPEATED &&
           !is_loop_header(f, b);
}

static void add_member(Finder *d, Ref read) {
    Ref phi = choice_phi_under(d->f, read);
    BlockStates *block = &d->states.at[ir_input(d->f, phi, 2)];
    VEC_EACH (state, &block->states)
        if (state->phi == phi) return;
    State state = {phi};
    /* Where the tails of cases were merged, several phis may make up the next state. */
    bool is_merge = block->web == d->states.web_count + 1 && !is_loop_header(d->f, ir_input(d->f, phi, 2));
    bool has_room = d->demand ? map_get(&d->pieces, phi) || !is_carried(d->f, phi) : !block->states.count || is_merge;
    has_room &= block->states.count < MOST_FLAGS;
    /* A block is lifted once for each value of its state. */
    if (has_room && is_costly_to_repeat(d->f, ir_input(d->f, phi, 2)) && choices_rows(d->c, &read, 1, &(U64Vec){0}))
        return;
    if (!has_room || !place_of(d, phi, &state.place)) {
        /* It is carried along beside the state, so all its values count wherever it is read. */
        d->has_failed |= !choices_rows(d->c, &read, 1, &(U64Vec){0});
        return;
    }
    if (d->demand && phi < d->demanded) state.place.bits = MAX(d->demand[phi], 8);
    block->web = d->states.web_count + 1;
    VEC_PUSH(d->f->arena, &block->states, state);
    VEC_PUSH(d->f->arena, &d->members, state);
}

static void add_value(Finder *d, Ref r) {
    const Func *f = d->f;
    Node n = ir_node(f, r);
    if (d->has_failed || n.op == OP_UNDEF || map_get(&d->visited, r) || choice_is_binary(f, r)) return;
    d->has_failed = !d->steps--;
    map_put(f->arena, &d->visited, r, 1);
    if (n.op == OP_CONST) {
        d->constants++;
        d->random_values += looks_random(ir_value(f, r));
    } else if (n.op == OP_ADDR && choice_is_label(d->c, ir_address(f, r))) {
        d->constants++;
        d->random_values++;
    } else if (choice_phi_under(f, r)) {
        add_member(d, r);
    } else if (n.op == OP_LOAD) {
        follow_cell(d, r);
        d->reads_by_pointer |= !is_fixed_load(f, r);
        if (map_get(&d->c->aliases, r))
            add_value(d, map_get(&d->c->aliases, r));
        else
            d->has_failed |= !choices_rows(d->c, &r, 1, &(U64Vec){0});
    } else if (n.op == OP_SELECT) {
        add_value(d, choice_arm(f, n, true));
        add_value(d, choice_arm(f, n, false));
    } else {
        d->counts |= n.op == OP_ADD && ir_is_const(f, n.in[1]) && !choice_is_binary(f, n.in[0]);
        d->has_failed |= !ir_is_pure(f, r) || !op_info[n.op].inputs;
        for (unsigned i = 0; i < op_info[n.op].inputs; i++) add_value(d, n.in[i]);
    }
}

/* The phi that the load reads, perhaps by way of other cells; or 0. */
static Ref phi_in_memory(Finder *d, Ref load) {
    while (follow_cell(d, load)) {
        Sources sources = states_sources(d->c, load);
        if (sources.count != 1) return 0;
        if (ir_op(d->f, sources.at[0]) == OP_PHI) return sources.at[0];
        load = sources.at[0];
    }
    return 0;
}

/* Adds what the members so far are set from. Gives how many of those values are unknown, or stops at the first. */
static uint32_t close_web(Finder *d, bool counts_unknown) {
    uint32_t unknown = 0;
    for (uint32_t i = 0; i < d->members.count; i++)
        for (uint32_t k = 0; (!unknown || counts_unknown) && k < ir_input(d->f, d->members.at[i].phi, 1); k++) {
            d->steps = 4 * SEARCHED_NODES;
            d->has_failed = false;
            add_value(d, states_operand(d->c->f, &d->members.at[i], k));
            unknown += d->has_failed;
        }
    return unknown;
}

/* A start and a step, where a dispatcher has a constant for each of its cases. */
static bool is_counter(const Finder *d) {
    return d->counts && d->constants <= MOST_COUNTER_CONSTANTS && MIN(d->random_values, d->random_tests) < 2;
}

static void start_web(Finder *d) {
    if (!d->states.at) d->states.at = NEW(d->f->arena, BlockStates, d->f->blocks.count);
    d->members.count = d->constants = d->random_values = d->counts = d->reads_by_pointer = d->is_mostly_known = 0;
    d->visited = (Map){0};
}

static void discard_web(Finder *d) {
    VEC_EACH (state, &d->members) d->states.at[ir_input(d->f, state->phi, 2)].states.count = 0;
}

static bool grow_web(Finder *d, const Tested *t, bool must_be_random) {
    States *states = &d->states;

    start_web(d);
    d->random_tests = t->random_tests;
    Ref seed = ir_op(d->f, t->node) == OP_PHI ? t->node : phi_in_memory(d, t->node);
    if (!seed || states->at[ir_input(d->f, seed, 2)].states.count) return false;
    add_member(d, seed);
    uint32_t unknown = close_web(d, t->random_tests >= MANY_TESTS || t->tests >= MANY_CASES);
    bool is_random = d->random_values >= 2,
         is_web = d->members.count && !is_counter(d) && (is_random || !must_be_random);
    if (unknown)
        is_web &= d->search.allows_unknown && MIN(t->random_tests, d->random_values) >= MANY_TESTS &&
                  d->random_values > unknown;
    d->is_mostly_known = unknown && !d->reads_by_pointer && t->tests >= MANY_CASES &&
                         d->constants >= MAX(MANY_CASES, t->tests / 2) && !is_counter(d);
    if (!is_web || d->search.skipped) {
        d->search.skipped -= is_web;
        discard_web(d);
        return false;
    }
    states->web_count++;
    states->has_unknown |= unknown > 0;
    states->is_random |= is_random;

    return true;
}

static bool is_followed(const Finder *d, Ref phi) {
    const BlockStates *block = d->states.at ? &d->states.at[ir_input(d->f, phi, 2)] : NULL;
    return block && block->states.count && block->states.at[0].phi == phi;
}

States states_find(Chooser *c, const Waymarks *marks, StateSearch search) {
    const Func *f = c->f;
    Finder d = {c, f, marks, search};
    c->aliases = c->domain_of = (Map){0};
    TestedVec tested = find_tested(&d);
    for (uint32_t i = 0, tries = 0; i < tested.count && tries < MOST_WEBS; i++) {
        const Tested *t = &tested.at[i];
        bool is_phi = ir_op(f, t->node) == OP_PHI, is_masked = search.is_masked || d.states.web_count;
        /* A programmer's flag has one test. What an optimiser has threaded is tested elsewhere than atop a loop. */
        if (!t->random_tests && t->tests < 2 && (!is_masked || !is_phi)) continue;
        bool dispatches = starts_loop(f, t->first_block, !is_phi && is_masked);
        if (!dispatches && !is_masked && t->random_tests < (is_phi ? 1 : MANY_TESTS)) continue;
        if (is_phi && is_followed(&d, t->node)) continue;
        tries++;
        /* Where a frame is memory, the dispatcher within another comes after the stores of the outer state. */
        bool is_inner = search.is_nested && !is_phi;
        bool grew = grow_web(&d, t, (!dispatches && !is_inner) || t->tests < 2);
        d.states.has_stubborn |= !grew && dispatches && d.is_mostly_known;
        d.states.has_stubborn |=
            !grew && (dispatches || d.random_values >= MANY_TESTS) && t->random_tests >= MANY_TESTS;
    }
    if (!d.states.web_count) d.states.at = NULL;
    return d.states;
}

static const uint16_t *demand_of_tests(const Func *f) {
    Demand demand = demand_start(f);
    VEC_EACH (block, &f->blocks)
        if (block->succs.count > 1) demand_add(&demand, block->values.at[0], DEMAND_ALL);
    demand_spread(&demand);
    return demand.bits;
}

/* The tested phis of a loop header with many ways round, if there are enough to be a dispatcher's flags. */
static RefVec flags_of(Finder *d, uint32_t b, const Map *is_tested) {
    const Func *f = d->f;
    const Block *block = &f->blocks.at[b];
    for (unsigned i = 0; i < MOST_IDLE_BLOCKS && block->exit == EXIT_JUMP; i++)
        block = &f->blocks.at[block->succs.at[0]];
    Sources first = block->succs.count > 1 ? states_sources(d->c, block->values.at[0]) : (Sources){0};
    bool is_in_pieces = first.count > 1;
    for (unsigned i = 0; i < first.count; i++)
        is_in_pieces &= ir_op(f, first.at[i]) == OP_PHI && ir_input(f, first.at[i], 2) == b;
    d->pieces = (Map){0};
    for (unsigned i = 0; is_in_pieces && i < first.count; i++) map_put(f->arena, &d->pieces, first.at[i], 1);
    RefVec flags = {0};
    VEC_EACH (phi, &f->blocks.at[b].phis)
        if (is_in_pieces ? map_get(&d->pieces, *phi) : map_get(is_tested, *phi) && !is_carried(f, *phi))
            VEC_PUSH(f->arena, &flags, *phi);
    return is_in_pieces || flags.count >= FEWEST_FLAGS ? flags : (RefVec){0};
}

States states_find_flags(Chooser *c, const Waymarks *marks) {
    const Func *f = c->f;
    Finder d = {c, f, marks};
    c->aliases = c->domain_of = (Map){0};
    Map is_tested = {0};
    for (uint32_t b = 0, tries = 0; b < f->blocks.count && tries < MOST_WEBS; b++) {
        const Block *block = &f->blocks.at[b];
        if (block->preds.count <= FEWEST_FLAGS || block->phis.count < 2 || !is_loop_header(f, b)) continue;
        if (!tries++) {
            TestedVec tested = find_tested(&d);
            VEC_EACH (t, &tested) map_put(f->arena, &is_tested, t->node, 1);
        }
        RefVec flags = flags_of(&d, b, &is_tested);
        if (!flags.count) continue;
        if (!d.demand) {
            d.demanded = f->nodes.count;
            d.demand = demand_of_tests(f);
        }
        start_web(&d);
        VEC_EACH (phi, &flags) add_member(&d, *phi);
        if (d.members.count && !close_web(&d, false) && !is_counter(&d))
            return (States){d.states.at, 1, .is_scattered = true};
        discard_web(&d);
    }
    return (States){0};
}

States states_find_indices(Chooser *c, const Waymarks *marks) {
    const Func *f = c->f;
    if (!f->frame.count || !choice_has_labels(c)) return (States){0};
    Finder d = {c, f, marks};
    c->aliases = c->domain_of = (Map){0};
    start_web(&d);
    VEC_EACH (block, &f->blocks) {
        Ref index = block->statements.count ? choice_frame_index(f, VEC_LAST(&block->statements).node) : 0;
        d.steps = 4 * SEARCHED_NODES;
        if (index) add_value(&d, index);
    }
    if (d.has_failed || !d.members.count || close_web(&d, false) || is_counter(&d)) return (States){0};
    return (States){d.states.at, 1, .is_random = true, .indexes_labels = true};
}

/* schedule.c: decides which values get a name, and where each is computed.
 * A pure node goes as late as its uses allow (after Click, "Global code motion", PLDI 1995), and is repeated where
 * that is shorter than naming it. */
#include "cgen/schedule.h"

/* Sizes are in tokens, roughly. */
enum { NAMING_SIZE = 5, LARGEST_SIZE = 40, RANKS = 3 };

static bool is_statement(const Func *f, Ref r) { return !ir_is_pure(f, r) && ir_op(f, r) != OP_PHI; }

static bool is_literal(const Func *f, Ref r) {
    Op op = ir_op(f, r);
    Value value;
    if (op == OP_PARAM || op == OP_REST || !ir_is_pure(f, r)) return false;
    return !op_info[op].inputs || (ir_bits(f, r) > 64 && ir_constant(f, r, &value));
}

static bool is_step_of(const Func *f, Ref r, Ref phi) {
    Node n = ir_node(f, r);
    return n.op == OP_ADD && !n.lane && n.bits <= 64 && n.in[0] == phi && ir_is_const(f, n.in[1]);
}

/* Spreading returns may have left some. */
static void drop_unused(Func *f, const uint32_t *uses) {
    VEC_EACH (block, &f->blocks) {
        uint32_t phis = 0, statements = 0;
        VEC_EACH (phi, &block->phis)
            if (uses[*phi]) block->phis.at[phis++] = *phi;
        VEC_EACH (statement, &block->statements)
            if (uses[statement->node] || ir_has_effect(f, statement->node))
                block->statements.at[statements++] = *statement;
        block->phis.count = phis;
        block->statements.count = statements;
    }
}

static void number_slots(Scheduler *s) {
    Generator *g = s->g;
    for (uint32_t i = 0; i < g->loops.count; i++) {
        s->start[g->loops.order[i]] = s->slot_count;
        s->slot_count += s->f->blocks.at[g->loops.order[i]].statements.count + 1;
    }
    s->statements = NEW(arena_aside(g->arena), Ref, s->slot_count);
    for (uint32_t i = 0; i < g->loops.count; i++) {
        uint32_t b = g->loops.order[i], slot = s->start[b];
        VEC_EACH (phi, &s->f->blocks.at[b].phis) {
            s->plans[*phi].ready = (Place){b, slot};
            g->values[*phi].form = FORM_NAMED;
        }
        VEC_EACH (statement, &s->f->blocks.at[b].statements) {
            s->statements[slot] = statement->node;
            s->plans[statement->node].latest = slot++;
            s->plans[statement->node].ready = (Place){b, slot};
            g->values[statement->node].form = FORM_NAMED;
        }
        VEC_EACH (value, &s->f->blocks.at[b].values) s->plans[*value].latest = slot;
    }
}

static void measure_node(Scheduler *s, Ref r) {
    Node n = ir_node(s->f, r);
    Plan *plan = &s->plans[r];
    bool is_free = (n.op == OP_ZEXT || n.op == OP_SEXT || n.op == OP_TRUNC) && ir_bits(s->f, n.in[0]) <= 64;
    unsigned size = is_free ? 0 : 1;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) {
        const Plan *input = &s->plans[n.in[i]];
        bool is_own = s->uses[n.in[i]] == 1 && !input->must_name, absorbs = is_own && is_statement(s->f, n.in[i]);
        size += absorbs ? 4 : is_own ? MAX(input->size, 1) : 1;
        if (is_own) plan->absorbed += absorbs ? 1 : input->absorbed;
        bool follows = absorbs || (is_own && input->follows_absorbed);
        if (input->ready.slot > plan->ready.slot || (follows && input->ready.slot == plan->ready.slot)) {
            plan->ready = input->ready;
            plan->follows_absorbed = follows;
        }
    }
    plan->size = (uint16_t)size;
    plan->must_name = size > LARGEST_SIZE;
}

static void find_latest_uses(Scheduler *s) {
    const Func *f = s->f;
    VEC_EACH (block, &f->blocks)
        VEC_EACH (phi, &block->phis)
            for (uint32_t i = 0; i < block->preds.count; i++) {
                Plan *plan = &s->plans[f->pool.at[ir_input(f, *phi, 0) + i]];
                plan->latest = MAX(plan->latest, exit_of(s, block->preds.at[i]).slot);
            }
    for (Ref r = f->nodes.count; r-- > 1;) {
        if (ir_op(f, r) == OP_PHI || (!s->uses[r] && !s->g->values[r].form)) continue;
        uint32_t count, latest = ir_is_pure(f, r) ? s->plans[r].latest : own_place(s, r).slot;
        const Ref *operands = ir_operands(f, r, &count);
        for (uint32_t i = 0; i < count; i++) s->plans[operands[i]].latest = MAX(s->plans[operands[i]].latest, latest);
    }
}

static inline void add_use(Scheduler *s, Ref r, Use use) {
    Use *all = &s->plans[r].use;
    if (!all->count) {
        *all = use;
        return;
    }
    for (uint32_t i = 0; i < use.count && all->count + i < MOST_SITES; i++) all->sites[all->count + i] = use.sites[i];
    all->count = MIN(all->count + use.count, UINT32_MAX / 2);
    all->in_copy |= use.in_copy;
    all->as_address += use.as_address;
    all->depth = MAX(all->depth, use.depth);
    if (!ir_is_pure(s->f, r) || !op_info[ir_op(s->f, r)].inputs) return;
    uint32_t b = dominators_common(&s->g->dominators, all->place.block, use.place.block);
    Place place = exit_of(s, b);
    if (all->place.block == b) place.slot = all->place.slot;
    if (use.place.block == b) place.slot = MIN(place.slot, use.place.slot);
    all->in_own_block = (all->place.block == b && all->in_own_block) || (use.place.block == b && use.in_own_block);
    all->place = place;
}

static Use use_at(Place place, Ref owner) { return (Use){place, {{place, owner}}, 1, .in_own_block = true}; }

/* Whether r reads `value` other than through `skipped`. It errs toward no, which only costs a temporary. */
static bool reads(const Func *f, Ref r, Ref value, Ref skipped, unsigned depth) {
    if (r == value) return true;
    if (r == skipped || !depth) return false;
    for (unsigned i = 0; i < op_info[ir_op(f, r)].inputs; i++)
        if (reads(f, ir_input(f, r, i), value, skipped, depth - 1)) return true;
    return false;
}

/* Whether a loop's next value for `phi` can be assigned before the test that ends `latch`, as in a do loop. */
static bool updates_before_test(const Scheduler *s, Ref phi, Ref next, uint32_t latch) {
    const Func *f = s->f;
    const Generator *g = s->g;
    const Block *block = &f->blocks.at[latch];
    if (block->exit != EXIT_BRANCH || !ir_is_pure(f, next) || is_literal(f, next)) return false;
    uint32_t end = g->loops.end[ir_input(f, phi, 2)];
    if (g->loops.position[block->succs.at[0]] < end && g->loops.position[block->succs.at[1]] < end) return false;
    if (end < g->loops.count && s->plans[phi].latest >= s->start[g->loops.order[end]]) return false;
    Node test = ir_node(f, block->values.at[0]);
    bool counts_to_constant = (test.op == OP_EQ || test.op == OP_NE) && test.in[0] == phi && ir_is_const(f, test.in[1]);
    return (counts_to_constant && is_step_of(f, next, phi)) || !reads(f, block->values.at[0], phi, next, 5);
}

static void add_phi_uses(Scheduler *s, uint32_t b) {
    const Func *f = s->f;
    const Block *block = &f->blocks.at[b];
    for (uint32_t i = 0; block->phis.count && i < block->preds.count; i++) {
        const Block *pred = &f->blocks.at[block->preds.at[i]];
        bool is_back = is_back_edge(s->g, block->preds.at[i], b);
        bool is_bare = is_back && !pred->statements.count && !pred->phis.count && pred->preds.count == 1;
        VEC_EACH (phi, &block->phis) {
            Ref operand = f->pool.at[ir_input(f, *phi, 0) + i];
            Plan *plan = &s->plans[operand];
            Use use = use_at(exit_of(s, block->preds.at[i]), 0);
            use.in_copy = plan->feeds_phi = true;
            if (is_bare && updates_before_test(s, *phi, operand, pred->preds.at[0])) {
                use.place = exit_of(s, pred->preds.at[0]);
                plan->must_name = true;
            }
            if (is_back) s->plans[*phi].successor = operand;
            if (is_back) plan->rank = MAX(plan->rank, is_step_of(f, operand, *phi) ? 2 : 1);
            add_use(s, operand, use);
        }
    }
}

static bool is_worth_naming(const Scheduler *s, Ref r) {
    const Plan *plan = &s->plans[r];
    const Use *use = &plan->use;
    Node n = ir_node(s->f, r);
    if (n.op == OP_PARAM || n.op == OP_REST || plan->must_name || use->depth > DEEPEST) return true;
    if (n.op == OP_SELECT && use->as_address) return true; /* a choice of pointers forgets that they are unaligned */
    if (use->count == 1) /* one name is better than one for each statement that cannot come along */
        return plan->absorbed > 1 && plan->follows_absorbed && plan->ready.block != use->place.block && n.bits > 1 &&
               !use->as_address;
    if (use->as_address == use->count && n.op == OP_ADD && (ir_is_const(s->f, n.in[1]) || use->count == 2))
        return plan->size > 12 && !ir_is_const(s->f, n.in[1]);
    if (use->as_address && n.op == OP_ADD && ir_is_const(s->f, n.in[1]) && !plan->feeds_phi) return false;
    bool is_scaled_index = (n.op == OP_SHL || n.op == OP_MUL) && ir_is_const(s->f, n.in[1]) && use->as_address;
    if (is_scaled_index && !plan->feeds_phi) return false;
    bool is_conversion = (n.op == OP_ZEXT || n.op == OP_SEXT) && ir_op(s->f, n.in[0]) == OP_LOAD;
    if (is_conversion && use->count <= MOST_SITES && !use->in_copy) return false;
    if (plan->absorbed || (plan->feeds_phi && use->in_own_block && plan->size > 1)) return true;
    if (n.op == OP_SELECT) return true;
    uint64_t allowance = use->in_own_block ? 0 : NAMING_SIZE; /* a name far from any use is harder to follow */
    return (uint64_t)use->count * plan->size > (uint64_t)plan->size + use->count + NAMING_SIZE - 2 + allowance;
}

static bool is_short_circuit(Node n, unsigned operand) {
    return n.op == OP_SELECT ? operand > 0 : n.bits == 1 && (n.op == OP_AND || n.op == OP_OR);
}

/* Users come after their operands, so by now every use of r is known. */
static void place_node(Scheduler *s, Ref r) {
    const Func *f = s->f;
    Plan *plan = &s->plans[r];
    ValueInfo *value = &s->g->values[r];
    Node n = ir_node(f, r);
    Use use = plan->use;
    value->uses = use.count;
    if (n.op == OP_PHI || (!use.count && !value->form)) return;
    if (value->form) {
        use = use_at(own_place(s, r), r);
    } else if (is_literal(f, r)) {
        value->form = FORM_INLINE;
        return;
    } else if (is_worth_naming(s, r)) {
        value->form = FORM_NAMED;
        bool goes_early = plan->follows_absorbed && (!plan->rank || plan->ready.block != use.place.block);
        if (goes_early) plan->use.place = plan->ready;
        use = use_at(plan->use.place, r);
    } else {
        value->form = FORM_INLINE;
        use.depth++;
    }
    uint32_t count;
    const Ref *operands = ir_operands(f, r, &count);
    for (uint32_t i = 0; i < count; i++) {
        Use inner = use;
        inner.is_conditional |= is_short_circuit(n, i);
        if (n.op == OP_LOAD || n.op == OP_STORE) inner.as_address = i == 0;
        if (n.op != OP_LOAD && n.op != OP_STORE && n.op != OP_ADD) inner.as_address = 0;
        if (operands[i]) add_use(s, operands[i], inner);
    }
}

static void add_step(Generator *g, uint32_t b, Statement statement) {
    g->values[statement.node].block = b;
    g->values[statement.node].step = g->steps.count;
    VEC_PUSH(g->arena, &g->steps, statement);
}

/* Updates of a loop's variables come last in their slot, so that what reads the old values needs no copy of them. */
static Ref *list_named_by_slot(Scheduler *s) {
    const Func *f = s->f;
    Arena *a = arena_aside(s->g->arena);
    Ref *first = NEW(a, Ref, s->slot_count);
    RefVec named = {0};
    for (Ref r = 1; r < f->nodes.count; r++) {
        const Node *n = &f->nodes.at[r];
        bool is_pure = ir_is_pure(f, r);
        uint8_t rank = s->plans[r].rank;
        for (unsigned i = 0; i < COUNT_OF(n->in); i++) rank = MAX(rank, s->plans[ir_input_or_none(n, i)].rank);
        s->plans[r].rank = is_pure ? rank : 0;
        if (is_pure & (s->g->values[r].form == FORM_NAMED) & (op_info[n->op].inputs > 0)) VEC_PUSH(a, &named, r);
    }
    for (unsigned rank = RANKS; rank-- > 0;)
        for (uint32_t i = named.count; i--;) {
            Plan *plan = &s->plans[named.at[i]];
            if (plan->rank != rank) continue;
            plan->next = first[plan->use.place.slot];
            first[plan->use.place.slot] = named.at[i];
        }
    return first;
}

static void list_steps(Scheduler *s) {
    Generator *g = s->g;
    const Ref *named = list_named_by_slot(s);
    g->ranges = NEW(g->arena, StepRange, s->f->blocks.count);
    for (uint32_t i = 0; i < g->loops.count; i++) {
        uint32_t b = g->loops.order[i];
        const Block *block = &s->f->blocks.at[b];
        g->ranges[b].first = g->steps.count;
        VEC_EACH (phi, &block->phis) {
            g->values[*phi].block = b;
            g->values[*phi].step = g->steps.count;
        }
        add_step(g, b, (Statement){0, block->origin});
        for (uint32_t k = 0; k <= block->statements.count; k++) {
            Statement next = k < block->statements.count ? block->statements.at[k] : (Statement){0, block->exit_origin};
            for (Ref r = named[s->start[b] + k]; r; r = s->plans[r].next) add_step(g, b, (Statement){r, next.origin});
            if (is_inlined(s, next.node))
                g->values[next.node].origin = next.origin;
            else
                add_step(g, b, next);
        }
        g->ranges[b].last = g->steps.count - 1;
    }
}

static void find_steps_of_counters(Generator *g) {
    const Func *f = g->f;
    VEC_EACH (block, &f->blocks)
        VEC_EACH (phi, &block->phis)
            for (uint32_t i = 0; i < block->preds.count; i++) {
                Ref next = f->pool.at[ir_input(f, *phi, 0) + i];
                if (g->values[next].form == FORM_NAMED && is_step_of(f, next, *phi)) g->values[*phi].stepped = next;
            }
}

Ref schedule_holder(const Generator *g, Ref r, int64_t *addend) {
    Ref next = g->values[r].stepped;
    *addend = 0;
    if (!next || g->values[next].step >= g->step || !dominates(&g->dominators, g->values[next].block, g->block))
        return r;
    *addend = (int64_t) - (uint64_t)ir_signed(g->f, ir_input(g->f, next, 1));
    return next;
}

void schedule_function(Generator *g) {
    const Func *f = g->f;
    g->values = NEW(g->arena, ValueInfo, f->nodes.count);
    ArenaLoan loan = arena_borrow(g->arena);
    Scheduler s = {g, f, ir_count_uses(f, loan.arena), NEW(loan.arena, Plan, f->nodes.count),
                   NEW(loan.arena, uint32_t, f->blocks.count)};
    drop_unused(g->f, s.uses);
    number_slots(&s);
    for (Ref r = 1; r < f->nodes.count; r++)
        if (s.uses[r] && ir_is_pure(f, r) && !is_literal(f, r)) measure_node(&s, r);
    find_latest_uses(&s);
    for (uint32_t i = 0; i < g->loops.count; i++) {
        uint32_t b = g->loops.order[i];
        add_phi_uses(&s, b);
        VEC_EACH (value, &f->blocks.at[b].values) add_use(&s, *value, use_at(exit_of(&s, b), 0));
    }
    for (Ref r = f->nodes.count; r-- > 1;) place_node(&s, r);
    move_statements(&s);
    list_steps(&s);
    find_steps_of_counters(g);
    arena_repay(&loan);
}

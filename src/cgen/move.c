/* move.c: moves a load or call into its user where it passes nothing that it conflicts with. A short load may go to a
 * few users: like a C compiler, we take plain memory not to change between two reads with no store or call between. */
#include "cgen/schedule.h"
#include "ir/alias.h"

enum { FARTHEST_MOVE = 48 };

static bool conflict(const Scheduler *s, Ref earlier, Ref later) {
    Effect x = s->plans[earlier].effect, y = s->plans[later].effect;
    if (x <= EFFECT_NONE || y <= EFFECT_NONE) return false;
    if (ir_op(s->f, earlier) == OP_LOAD && y == EFFECT_WRITES)
        return alias_may_change(s->f, later, alias_access(s->f, earlier));
    if (ir_op(s->f, later) == OP_LOAD && x == EFFECT_WRITES)
        return alias_may_change(s->f, earlier, alias_access(s->f, later));
    return x == EFFECT_WRITES || y == EFFECT_WRITES || s->g->is_concurrent;
}

static bool encloses(const Scheduler *s, Ref outer, Ref owner) {
    while (owner != outer && is_inlined(s, owner)) owner = s->plans[owner].use.sites[0].owner;
    return owner == outer;
}

/* The outermost loop around `inner` that does not hold b, which dominates it; or NO_VERTEX. */
static uint32_t loop_after(const Generator *g, uint32_t inner, uint32_t b) {
    uint32_t header = g->loops.end[inner] ? inner : g->loops.parent[inner], found = NO_VERTEX;
    for (unsigned n = 0; header != NO_VERTEX && g->loops.position[header] > g->loops.position[b]; n++) {
        found = header;
        if (n == FARTHEST_MOVE) break; /* it is too long to pass anyway */
        header = g->loops.parent[header];
    }
    return found;
}

static uint32_t last_slot_of_loop(const Scheduler *s, uint32_t header) {
    return exit_of(s, s->g->loops.order[s->g->loops.end[header] - 1]).slot;
}

/* The address of a load as the value that C needs for it, or 0 if it is a variable's. */
static Ref base_of(const Scheduler *s, Ref load) {
    int64_t offset;
    Ref base = ir_base(s->f, ir_input(s->f, load, 0), &offset);
    return is_object_address(ir_op(s->f, base)) ? 0 : base;
}

/* Whether r is a short load that a compiler may have hoisted out of the loop, and that can go back in or past it. */
static bool can_enter_loop(const Scheduler *s, Ref r, uint32_t header) {
    uint32_t first = s->start[header], last = last_slot_of_loop(s, header);
    if (ir_op(s->f, r) != OP_LOAD || last - first > FARTHEST_MOVE || s->g->values[r].polls) return false;
    Ref base = base_of(s, r);
    if (ir_op(s->f, base) == OP_CALL && s->plans[base].effect == EFFECT_CONSTANT) base = 0;
    if (base && (s->plans[base].latest < first || is_inlined(s, base))) return false;
    for (uint32_t slot = first; slot < last; slot++) {
        Ref other = s->statements[slot];
        if (other && (conflict(s, r, other) || s->g->values[other].polls)) return false;
    }
    return true;
}

/* Moves `at` to the start of the loops around it that r is not in. False if r must stay out of them. */
static bool leave_loops(const Scheduler *s, Ref r, Place *at) {
    uint32_t header = loop_after(s->g, at->block, own_place(s, r).block);
    if (header == NO_VERTEX) return true;
    *at = (Place){header, s->start[header]};
    return can_enter_loop(s, r, header);
}

static bool has_moved_beyond(const Scheduler *s, Ref r, Place place) {
    const Use *use = &s->plans[r].use;
    for (uint32_t i = 0; is_inlined(s, r) && i < MIN(use->count, MOST_SITES); i++)
        if (use->sites[i].place.slot <= place.slot) return false;
    return is_inlined(s, r);
}

/* Looks at every statement that may run between r and the site. */
static bool is_way_clear(const Scheduler *s, Ref r, Site site) {
    Place at = site.place;
    if (!leave_loops(s, r, &at)) return false;
    uint32_t floor = s->start[at.block];
    for (unsigned distance = 0; distance < FARTHEST_MOVE; distance++) {
        if (at.slot == floor) {
            bool has_one_way_in = s->f->blocks.at[at.block].preds.count == 1;
            at.block = s->g->dominators.parent[at.block];
            if (has_one_way_in) at = exit_of(s, at.block);
            uint32_t loop = loop_after(s->g, at.block, own_place(s, r).block);
            if (loop != NO_VERTEX && at.slot > last_slot_of_loop(s, loop) + 1) return false;
            if (!leave_loops(s, r, &at)) return false;
            floor = s->start[at.block];
            if (at.slot == floor) continue;
        }
        Ref other = s->statements[--at.slot];
        if (other == r) return true;
        if (other && conflict(s, r, other) && !encloses(s, other, site.owner) &&
            !has_moved_beyond(s, other, site.place))
            return false;
    }
    return false;
}

/* Follows the users that have themselves moved. Gives false if the sites become too many. */
static bool resolve_sites(const Scheduler *s, Use *use) {
    Use direct = *use;
    use->count = 0;
    for (uint32_t i = 0; i < direct.count; i++) {
        Ref owner = direct.sites[i].owner;
        const Use *outer = is_inlined(s, owner) ? &s->plans[owner].use : &(Use){.sites = {direct.sites[i]}, .count = 1};
        bool is_load = ir_op(s->f, owner) == OP_LOAD;
        if (use->count + outer->count > MOST_SITES) return false;
        for (uint32_t k = 0; k < outer->count; k++)
            use->sites[use->count++] = (Site){outer->sites[k].place, is_load ? outer->sites[k].owner : owner};
        if (!is_inlined(s, owner)) continue;
        use->depth = MAX(use->depth, direct.depth + outer->depth + (is_load ? 1 : 3));
        use->is_conditional |= outer->is_conditional;
        use->in_copy |= outer->in_copy;
    }
    return true;
}

/* Whether writing the load at each site is shorter than naming it, and needs no old value of a loop's variable. */
static bool is_worth_repeating(const Scheduler *s, Ref load, const Use *use) {
    Ref base = base_of(s, load), next = s->plans[base].successor;
    if (s->g->is_concurrent || use->in_copy || s->g->values[load].polls || ir_bits(s->f, load) > 64) return false;
    if (base && ir_is_pure(s->f, base) && is_inlined(s, base)) return false;
    if (ir_op(s->f, base) == OP_LOAD && s->uses[base] == 1 && use->count > 2) return false;
    if (!next || is_inlined(s, next)) return true;
    uint32_t updated = ir_is_pure(s->f, next) ? s->plans[next].use.place.slot : s->plans[next].ready.slot;
    uint32_t needed_until = ir_op(s->f, next) == OP_LOAD ? s->plans[base].latest + 1 : 0;
    for (uint32_t i = 0; i < use->count; i++)
        if (use->sites[i].place.slot >= updated && use->sites[i].place.slot >= needed_until) return false;
    return true;
}

static void move_statement(Scheduler *s, Ref r) {
    const Func *f = s->f;
    Use *use = &s->plans[r].use;
    Op op = ir_op(f, r);
    if (!use->count || use->count > MOST_SITES || op == OP_ALLOCA || is_inlined(s, r)) return;
    if (op == OP_CALL) {
        const Call *call = ir_call_of(f, r);
        if (call->intrinsic ? call->intrinsic->assembly != NULL : call->signature->returns_twice) return;
    }
    if (!resolve_sites(s, use) || use->depth > DEEPEST) return;
    if (use->count > 1 && (op != OP_LOAD || !is_worth_repeating(s, r, use))) return;
    bool stays_in_block = use->sites[0].place.block == own_place(s, r).block;
    bool may_be_skipped = s->plans[r].effect <= EFFECT_READS;
    if (may_be_skipped ? use->in_copy && !stays_in_block : use->is_conditional || !stays_in_block) return;
    for (uint32_t i = 0; i < use->count; i++)
        if (!is_way_clear(s, r, use->sites[i])) return;
    s->g->values[r].form = FORM_INLINE;
}

/* A loop that changes nothing can only be waiting for another thread or a signal handler. */
static void find_polling(Scheduler *s, uint32_t header) {
    const Generator *g = s->g;
    if (!g->loops.end[header] || s->f->blocks.at[header].phis.count) return;
    uint32_t first = s->start[header], last = last_slot_of_loop(s, header);
    if (last - first > FARTHEST_MOVE) return;
    for (uint32_t slot = first; slot < last; slot++) {
        Ref r = s->statements[slot];
        if (ir_op(s->f, r) == OP_STORE || (ir_op(s->f, r) == OP_CALL && !ir_call_of(s->f, r)->intrinsic)) return;
    }
    for (uint32_t slot = first; slot < last; slot++) g->values[s->statements[slot]].polls = true;
}

void move_statements(Scheduler *s) {
    for (uint32_t slot = 0; slot < s->slot_count; slot++) {
        Ref r = s->statements[slot];
        if (!r) continue;
        s->plans[r].effect = alias_effect(s->f, r);
        if (s->plans[r].effect == EFFECT_CONSTANT && ir_input(s->f, r, 1) == 1) s->g->values[r].form = FORM_INLINE;
    }
    for (uint32_t i = 0; i < s->g->loops.count; i++) find_polling(s, s->g->loops.order[i]);
    for (uint32_t slot = s->slot_count; slot-- > 0;)
        if (s->statements[slot]) move_statement(s, s->statements[slot]);
}

/* Finds loops that do several iterations in a round, and the regions around them that are worth a replay. */
#include "undo/reroll/reroll.h"

enum {
    LONGEST_LOOP = 3,
    MOST_BLOCKS = 96,
    MOST_STATEMENTS = 600,
    WIDEST_ROUND = 256,
    ENTRY_DISTANCE = 12,
    MOST_EXITS = 3,
    WIDEST_ELEMENT = 8,
    MOST_GUARDS = 8,
    STEPS_PER_REGION = 1500000,
    STEPS_PER_NODE = 500,
};

typedef struct {
    Editor *e;
    Region region;
    Ref *values;
    uint32_t *stamps, stamp;
    bool *is_taken; /* for each block: a region that held it has been replaced */
    int64_t steps_left;
} Search;

static bool can_replay(const Func *f, const Block *block) {
    VEC_EACH (statement, &block->statements) {
        Op op = ir_op(f, statement->node);
        if (op == OP_CALL ? alias_effect(f, statement->node) != EFFECT_NONE : op != OP_LOAD && op != OP_STORE)
            return false;
    }
    return block->exit != EXIT_STOP && block->values.count <= 1;
}

/* The narrowest scalar that the blocks store, or else load; if there is none, the lane of a vector. */
static unsigned element_size(const Editor *e, const uint32_t *blocks, uint32_t count, bool stores) {
    const Func *f = e->f;
    unsigned scalar = UINT32_MAX, lane = 0;
    for (uint32_t i = 0; i < count; i++) {
        const Block *block = editor_block(e, blocks[i]);
        VEC_EACH (phi, &block->phis)
            if (!stores && ir_bits(f, *phi) > 80) lane = carrier_lane(f, block, *phi) / 8;
        VEC_EACH (statement, &block->statements) {
            Node n = ir_node(f, statement->node);
            if (n.op != (stores ? OP_STORE : OP_LOAD)) continue;
            unsigned bytes = alias_access(f, statement->node).bytes;
            if (bytes <= 8) scalar = MIN(scalar, bytes);
            if (stores && bytes > 10)
                lane = ir_op(f, n.in[1]) == OP_SPLAT ? ir_bits(f, ir_input(f, n.in[1], 0)) / 8
                                                     : ir_node(f, n.in[1]).lane / 8U;
            if (stores && bytes > 10 && !lane) lane = ir_op(f, n.in[1]) == OP_PHI ? 4 : f->word;
        }
    }
    return scalar <= 8 ? scalar : MIN(lane, 8);
}

/* Whether an innermost loop uses vectors, or makes several accesses of one kind side by side. */
static bool is_candidate(Editor *e, Region *region, bool *has_vectors) {
    uint32_t first = e->loops.position[region->main], count = e->loops.end[region->main] - first;
    unsigned loads = 0, stores = 0;
    for (uint32_t i = 0; i < count; i++) {
        const Block *block = editor_block(e, e->loops.order[first + i]);
        if (count > LONGEST_LOOP || (i && block->preds.count != 1) || !can_replay(e->f, block)) return false;
        VEC_EACH (statement, &block->statements) {
            Op op = ir_op(e->f, statement->node);
            loads += op == OP_LOAD;
            stores += op == OP_STORE;
            *has_vectors |= op == OP_CALL || alias_access(e->f, statement->node).bytes > 10;
        }
    }
    region->stores = stores;
    if (*has_vectors || (stores ? stores : loads) < 2) return *has_vectors;
    unsigned size = element_size(e, e->loops.order + first, count, stores);
    return size && replay_width(e, region->main, size, stores) > 1;
}

static bool is_bare_return(const Block *block) {
    return block->exit == EXIT_RETURN && !block->statements.count && block->values.count <= 1;
}

static bool is_entered_only_from(const Editor *e, const Region *region, uint32_t b) {
    VEC_EACH (pred, &editor_block(e, b)->preds)
        if (*pred != region->entry && !region_holds(region, *pred) && !(e->loops.end[b] && editor_in_loop(e, b, *pred)))
            return false;
    return true;
}

/* Marks what is used outside the region, and lists the largest such values that it computes. `opened` ones are not
 * understood as a whole, so their operands are listed. */
static bool find_outputs(Search *s, const Map *opened) {
    Editor *e = s->e;
    const Func *f = e->f;
    Region *region = &s->region;
    region->outputs.count = 0;
    if (region->exit == NO_VERTEX && region->result_bits) VEC_PUSH(e->arena, &region->outputs, 0);
    if (region->exit == NO_VERTEX) return true;
    VEC_EACH (phi, &editor_block(e, region->exit)->phis) VEC_PUSH(e->arena, &region->outputs, *phi);
    bool *is_needed = NEW(e->arena, bool, f->nodes.count);
    s->steps_left -= f->nodes.count;
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        const Block *block = editor_block(e, b);
        if (region_holds(region, b)) continue;
        VEC_EACH (value, &block->values) is_needed[*value] = true;
        VEC_EACH (statement, &block->statements) is_needed[statement->node] = true;
        VEC_EACH (phi, &block->phis)
            for (uint32_t edge = 0; edge < block->preds.count; edge++)
                is_needed[ir_phi_operands(f, *phi)[edge]] |= !region_holds(region, block->preds.at[edge]);
    }
    for (Ref r = f->nodes.count; r-- > 1;) {
        if (!is_needed[r] || editor_is_replaced(e, r)) continue;
        uint32_t count;
        const Ref *operands = ir_operands(f, r, &count);
        if (region_holds(region, editor_home(e, r)) && (!map_get(opened, r) || !ir_is_pure(f, r)))
            VEC_PUSH(e->arena, &region->outputs, r);
        else
            for (uint32_t i = 0; ir_op(f, r) != OP_PHI && i < count; i++) is_needed[operands[i]] = true;
    }
    return region->outputs.count <= MOST_OUTPUTS;
}

static bool prove_with_outputs(Search *s, Replay *p) {
    Map opened = {0};
    for (unsigned tries = 0; tries < MOST_OUTPUTS && find_outputs(s, &opened); tries++) {
        if (replay_prove(p)) return true;
        Ref r = p->bad_output ? s->region.outputs.at[p->bad_output - 1] : 0;
        if (!r || !ir_is_pure(s->e->f, r)) break;
        map_put(s->e->arena, &opened, r, 1);
    }
    return false;
}

static bool try_region(Search *s) {
    Editor *e = s->e;
    Region *region = &s->region;
    region->element_size = element_size(e, region->blocks.at, region->blocks.count, region->stores);
    region->width = region->element_size ? replay_width(e, region->main, region->element_size, region->stores) : 0;
    if (region->width < 2 || region->width > WIDEST_ROUND || s->steps_left < 0) return false;
    Replay p = {e, region, {ir_new(e->arena, e->f->word, e->f->base, 0)}, .values = s->values, s->stamps, s->stamp};
    p.steps_left = STEPS_PER_REGION;
    bool is_proved = replay_learn(&p) && prove_with_outputs(s, &p);
    s->stamp = p.stamp;
    s->steps_left -= STEPS_PER_REGION - p.steps_left;
    if (!is_proved) return false;
    VEC_EACH (b, &region->blocks) s->is_taken[*b] = true;
    template_emit(&p);
    return true;
}

static void add_successors(Editor *e, const Region *region, uint32_t b, U32Vec *pending) {
    VEC_EACH (next, &editor_block(e, b)->succs) {
        uint32_t i = 0;
        while (i < pending->count && pending->at[i] != *next) i++;
        if (i == pending->count && !region_holds(region, *next)) VEC_PUSH(e->arena, pending, *next);
    }
}

/* Takes the first in the order of the blocks; those before the entry, to which an outer loop goes back, come last. */
static uint32_t take_first(const Region *region, U32Vec *pending) {
    uint32_t *first = pending->at;
    VEC_EACH (b, pending)
        if (*b - region->entry - 1 < *first - region->entry - 1) first = b;
    uint32_t b = *first;
    *first = VEC_POP(pending);
    return b;
}

/* Grows the region from its entry, and tries it each time that all its ways have met. */
static bool grow_region(Search *s) {
    Editor *e = s->e;
    Region *region = &s->region;
    region->blocks.count = region->result_bits = 0;
    region->holds = (Map){0};
    U32Vec pending = {0};
    uint32_t statements = 0, exits = 0;
    bool returns = false;
    add_successors(e, region, region->entry, &pending);
    while (pending.count) {
        uint32_t b = region->exit = take_first(region, &pending);
        if (b >= e->loops.count || s->is_taken[b]) return false;
        const Block *block = editor_block(e, b);
        if (!pending.count && !returns && region_holds(region, region->main) && !editor_in_loop(e, region->main, b)) {
            if (try_region(s)) return true;
            if (++exits == MOST_EXITS) return false;
        }
        statements += block->statements.count;
        if (b <= region->entry || region->blocks.count == MOST_BLOCKS || statements > MOST_STATEMENTS ||
            !can_replay(e->f, block) || !(is_entered_only_from(e, region, b) || is_bare_return(block)))
            return false;
        VEC_PUSH(e->arena, &region->blocks, b);
        map_put(e->arena, &region->holds, b + 1, 1);
        add_successors(e, region, b, &pending);
        returns |= block->exit == EXIT_RETURN;
        if (block->exit == EXIT_RETURN && block->values.count) region->result_bits = ir_bits(e->f, block->values.at[0]);
    }
    region->exit = NO_VERTEX;
    return region_holds(region, region->main) && try_region(s);
}

static bool try_bounds(Search *s, Op order, Ref low, Ref high, unsigned step) {
    const Func *f = s->e->f;
    int64_t start, end;
    bool has_base = !ir_is_const(f, low), is_signed = order == OP_SLT || order == OP_SLE;
    if (ir_bits(f, low) < 32 || ir_bits(f, low) > 64 || ir_is_const(f, high) ||
        ir_base(f, low, &start) == ir_base(f, high, &end))
        return false;
    if (has_base ? (start && !is_signed) || start < -1 || start > 1 || order == OP_ULE
                 : ir_signed(f, low) > 1 || ir_signed(f, low) < -(int64_t)is_signed)
        return false;
    if (end < -WIDEST_ROUND || end > WIDEST_ROUND) return false;
    s->region.order = order;
    s->region.low = low;
    s->region.high = high;
    s->region.step = step;
    return grow_region(s);
}

/* A guard on two pointers counts in elements. */
static bool try_guard(Search *s, Ref guard) {
    Editor *e = s->e;
    Node n = ir_node(e->f, guard);
    Bound bound = editor_bound(e, guard);
    if (bound.order && try_bounds(s, bound.order, bound.low, bound.high, 1)) return true;
    if (n.op == OP_SLE) return try_bounds(s, n.op, n.in[0], n.in[1], 1);
    if ((n.op != OP_ULT && n.op != OP_NE) || ir_is_const(e->f, n.in[0]) || ir_is_const(e->f, n.in[1]) ||
        ir_bits(e->f, n.in[0]) != 8 * e->f->word)
        return false;
    for (unsigned step = 1; step <= WIDEST_ELEMENT; step *= 2)
        if ((n.op == OP_NE && try_bounds(s, n.op, n.in[1], n.in[0], step)) ||
            ((step > 1 || n.op == OP_NE) && try_bounds(s, n.op, n.in[0], n.in[1], step)))
            return true;
    return false;
}

/* A loop that is tested at its bottom starts by comparing its count with the width of a round. A guard further up may
 * say that the count is not 0. */
static bool try_count(Search *s) {
    Editor *e = s->e;
    Func *f = e->f;
    const Block *entry = editor_block(e, s->region.entry);
    Node test = entry->exit == EXIT_BRANCH ? ir_node(f, entry->values.at[0]) : (Node){0};
    if ((test.op != OP_ULT && test.op != OP_ULE) || ir_is_const(f, test.in[0]) == ir_is_const(f, test.in[1]))
        return false;
    int64_t offset;
    Ref count = ir_base(f, test.in[ir_is_const(f, test.in[0])], &offset), guards[MOST_GUARDS];
    s->region.is_unguarded = false;
    for (uint32_t i = editor_guards(e, s->region.entry, guards, MOST_GUARDS); i-- > 0;) {
        Bound bound = editor_bound(e, guards[i]);
        if (bound.order && ir_binary(f, OP_SUB, bound.high, bound.low) == count &&
            try_bounds(s, bound.order, bound.low, bound.high, 1))
            return true;
    }
    s->region.is_unguarded = true;
    return f->word == 8 && ir_bits(f, count) == 32 && try_bounds(s, OP_NE, ir_const(f, 32, 0), count, 1);
}

/* The entry is a block above the loop whose guard says that it runs at all; the outermost is tried first. */
static bool reroll_counted(Search *s) {
    Editor *e = s->e;
    Region *region = &s->region;
    uint32_t above[ENTRY_DISTANCE], count = 0;
    for (uint32_t b = e->dominators.parent[region->main]; b && count < ENTRY_DISTANCE && !s->is_taken[b];
         b = e->dominators.parent[b]) {
        above[count++] = b;
        if (!can_replay(e->f, editor_block(e, b)) || e->loops.parent[b] != e->loops.parent[region->main]) break;
    }
    for (uint32_t i = count; i-- > 0;) {
        Ref guard = editor_guard(e, region->entry = above[i]);
        if (guard && try_guard(s, guard)) return true;
    }
    if (count < ENTRY_DISTANCE && (!count || !e->dominators.parent[above[count - 1]]) && !s->is_taken[0])
        above[count++] = 0;
    while (count--) {
        region->entry = above[count];
        if (try_count(s)) return true;
    }
    return false;
}

bool undo_unrolling(Editor *e) {
    bool leaves_vectors = false;
    Search s = {e, .steps_left = STEPS_PER_REGION + STEPS_PER_NODE * (int64_t)e->original};
    for (uint32_t header = 0; header < e->loops.count; header++) {
        bool has_vectors = false;
        s.region = (Region){.main = header};
        if (!e->loops.end[header] || (s.is_taken && s.is_taken[header]) || !is_candidate(e, &s.region, &has_vectors))
            continue;
        if (!s.is_taken) {
            s.values = NEW(e->arena, Ref, e->original);
            s.stamps = NEW(e->arena, uint32_t, e->original);
            s.is_taken = NEW(e->arena, bool, e->loops.count);
        }
        if (reroll_counted(&s) || !has_vectors || s.is_taken[e->dominators.parent[header]]) continue;
        s.region = (Region){e->dominators.parent[header], .main = header, .stores = s.region.stores};
        leaves_vectors |= editor_block(e, s.region.entry)->exit != EXIT_JUMP || !grow_region(&s);
    }
    return leaves_vectors;
}

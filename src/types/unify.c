/* Follows the flows, the best attested first, so that classes are large by the time that weak evidence is tried
 * against them. */
#include "types/solver.h"

enum {
    STRONG = 4, /* agreements that join two classes even through a generic cell */
    MOST_SWEEPS = 4,
    SPREADING_SWEEPS = 2,
};

/* What became of a flow. Any number in between is its Flow.needs_less. */
typedef enum { STUCK, JOINED = STRONG + 2 } Outcome;

void solver_join(Solver *s, Class *kept, Class *other) {
    if (kept == other) return;
    if (kept->fields.count < other->fields.count) {
        Class *larger = other;
        other = kept;
        kept = larger;
    }
    other->parent = (uint32_t)(kept - s->classes);
    kept->seen |= other->seen;
    kept->sign += other->sign;
    kept->is_polymorphic |= other->is_polymorphic;
    if (!kept->known || (other->known && other->known->kind == CTYPE_POINTER)) kept->known = other->known;
    fields_move(s, kept, other);
    class_restate(s, kept);
    class_restate(s, other);
}

static bool has_shape(const Class *c) { return is_pointer_class(c) && !is_bare(c); }

/* A pointer with nothing known behind it takes on the type at the other end, unless many objects meet in it. */
static Outcome join_bare(Solver *s, const Flow *flow, Class *from, Class *to, uint32_t least) {
    const Class *other = is_bare(from) ? to : from;
    bool is_hub_bare = is_bare(flow->kind == FLOW_RESULT ? from : to);
    if (is_hub_bare && (flow->kind == FLOW_ARGUMENT || flow->kind == FLOW_RESULT)) return STUCK;
    if (flow->cell && cell_of(s, flow->cell)->is_generic) return STUCK;
    if (flow->cell && !other->known && other->fields.count < least) return other->fields.count + 1;
    solver_join(s, from, to);
    return JOINED;
}

/* Whether a pointer that is moved as the flow says still points to the same type. */
static bool moves_within_array(Solver *s, const Flow *flow, Class *from, const Class *to, bool is_late) {
    uint32_t distance = (uint32_t)constraints_common_divisor((uint32_t)abs(flow->from.offset), flow->from.scale);
    if (from->period && (distance % from->period == 0 || (flow->from.scale == 1 && !flow->from.offset))) return true;
    if (!is_late) return false;
    if (from == to) return fields_repeat(s, from, distance);
    return to->period && distance % to->period == 0 && !from->period && !fields_compare(s, from, to, false).conflicts;
}

static Outcome follow(Solver *s, const Flow *flow, Class *from, Class *to, uint32_t least) {
    if (is_moved(flow) && (is_number_class(from) || !moves_within_array(s, flow, from, to, least == 0))) return 1;
    if (from == to) return JOINED;
    if (is_number_class(from) || is_number_class(to)) {
        if (has_shape(from) || has_shape(to)) return STUCK;
        if (flow->kind != FLOW_FIELD || cell_of(s, flow->cell)->is_generic) return STUCK;
        solver_join(s, from, to);
        return JOINED;
    }
    if (is_bare(from) || is_bare(to)) return join_bare(s, flow, from, to, least);
    Likeness likeness = fields_compare(s, from, to, true);
    if (!fields_are_alike(likeness)) return STUCK;
    uint32_t against = likeness.conflicts + likeness.doubts;
    if (cell_of(s, flow->cell)->is_generic) {
        if (against || likeness.agreements < STRONG * (1 + likeness.unmatched)) return STUCK;
    } else {
        if (likeness.agreements < 2 * against) return STUCK;
        uint32_t spare = likeness.agreements - MIN(likeness.agreements, 2 * against + likeness.unmatched);
        if (least > spare) return spare + 1;
    }
    solver_join(s, from, to);
    return JOINED;
}

/* Numbers are joined only where they share a field, which is done at the first look. */
static bool has_number(const Class *from, const Class *to) { return is_number_class(from) || is_number_class(to); }

static inline bool is_due(const Solver *s, const Flow *flow, uint32_t least) {
    unsigned changed = MAX(s->sketches[flow->from.variable].changed + 0U, s->sketches[flow->to].changed + 0U);
    return (MAX(changed, s->cell_changes[flow->cell]) >= flow->tried) | (least < flow->needs_less);
}

/* Gives whether it is still pending. */
static bool try_flow(Solver *s, Flow *flow, uint32_t least) {
    Class *from = &s->classes[flow->from.variable = class_index(s, flow->from.variable)],
          *to = &s->classes[flow->to = class_index(s, flow->to)];
    if (flow->cell) flow->cell = (uint32_t)(cell_of(s, flow->cell) - s->cells);
    Outcome outcome = follow(s, flow, from, to, least);
    if (outcome == JOINED) cell_of(s, flow->cell)->joined++;
    flow->needs_less = (uint8_t)outcome;
    flow->tried = is_moved(flow) && !least ? 0 : s->sweeps; /* what its fields hold may come to allow an array */
    return outcome != JOINED && !has_number(from, to);
}

static void sweep(Solver *s, uint32_t least) {
    bool changed = true;
    for (unsigned round = 0; changed && round < MOST_SWEEPS; round++) {
        uint32_t kept = 0, before = s->pending.count;
        s->sweeps++;
        for (uint32_t i = 0; i < s->pending.count; i++) {
            fetch_ends(s, &s->pending, i + 3 * FETCHED_AHEAD);
            const Flow *soon = &s->pending.at[MIN(i + FETCHED_AHEAD, s->pending.count - 1)];
            if (is_due(s, soon, least)) {
                __builtin_prefetch(&s->classes[soon->from.variable]);
                __builtin_prefetch(&s->classes[soon->to]);
                fields_expect(s, &s->classes[soon->from.variable], &s->classes[soon->to]);
            }
            Flow flow = s->pending.at[i];
            if (!is_due(s, &flow, least) || try_flow(s, &flow, least)) s->pending.at[kept++] = flow;
        }
        changed = s->pending.count - kept > before / 16;
        s->pending.count = kept;
    }
}

static void restate_all(const Solver *s) {
    for (uint32_t v = 0; v < s->variables.count; v++) class_restate(s, &s->classes[v]);
}

/* An index that starts in the first element shows an array, where one that starts later shows a struct's member. */
static uint32_t with_index(uint32_t step, int32_t offset, uint32_t scale) {
    return scale && offset < (int32_t)scale ? (uint32_t)constraints_common_divisor(step, scale) : step;
}

static void start_classes(Solver *s) {
    for (uint32_t v = 0; v < s->variables.count; v++)
        s->classes[v] = (Class){0,
                                s->variables.at[v].seen,
                                false,
                                s->variables.at[v].sign,
                                .fields = {s->classes[v].fields.at, 0, s->classes[v].fields.cap},
                                .known = s->known.at[v]};
    restate_all(s);
    s->pending.count = 0;
    memset(s->comparisons->entries, 0, s->comparisons->cap * sizeof(MapEntry));
    s->comparisons->count = 0;
    VEC_EACH (owned, &s->fields) fields_add(s, &s->classes[owned->owner], owned->field);
    for (uint32_t v = 0; v < s->variables.count; v++) {
        Class *c = &s->classes[v];
        if (s->variables.at[v].step && (c->fields.count || s->variables.at[v].step > 1))
            fields_repeat(s, c, s->variables.at[v].step);
        c->is_polymorphic = !c->known && fields_contradict(s, c);
    }
    VEC_EACH (flow, &s->flows)
        if (flow->kind == FLOW_SAME)
            solver_join(s, class_of(s, flow->from.variable), class_of(s, flow->to));
        else if (!s->sketches[root_of(s, flow->from.variable)].is_number &&
                 !s->sketches[root_of(s, flow->to)].is_number)
            VEC_PUSH(s->scratch, &s->pending, *flow);
}

static void find_arrays(Solver *s) {
    VEC_EACH (owned, &s->fields) {
        uint32_t *step = &s->variables.at[owned->owner].step;
        if (!s->known.at[owned->owner]) *step = with_index(*step, owned->field.offset, owned->field.scale);
    }
    VEC_EACH (flow, &s->flows) {
        uint32_t *step = &s->variables.at[flow->from.variable].step;
        if (flow->from.scale > 1) *step = with_index(*step, flow->from.offset, flow->from.scale);
    }
}

static void spread_role(const Class *from, Class *to, bool is_moved) {
    if (!to->seen) to->seen = from->seen & (is_pointer_class(from) ? SEEN_POINTER : is_moved ? SEEN_NUMBER : 0xff);
    if (!to->sign && is_number_class(from)) to->sign = COMPARE(from->sign, 0);
}

/* A typedef such as size_t passes from a parameter to its arguments, and otherwise the way that values go. */
static void spread_typedef(const Flow *flow, Class *from, Class *to) {
    if (is_moved(flow) || !is_number_class(from) || !is_number_class(to)) return;
    if (flow->kind == FLOW_ARGUMENT && !from->known) from->known = to->known;
    if (flow->kind != FLOW_ARGUMENT && !to->known) to->known = from->known;
}

/* Pointers have nothing to tell each other here. */
static void spread_roles(Solver *s) {
    ArenaLoan loan = arena_borrow(s->scratch);
    FlowVec *open = &(FlowVec){0};
    VEC_RESERVE(loan.arena, open, s->flows.count);
    VEC_EACH (flow, &s->flows) {
        fetch_ends(s, &s->flows, (uint32_t)(flow - s->flows.at) + 2 * FETCHED_AHEAD);
        uint32_t from = root_of(s, flow->from.variable), to = root_of(s, flow->to);
        if (from != to && !(s->sketches[from].has_shape && s->sketches[to].has_shape))
            VEC_PUSH(loan.arena, open, (Flow){{from, flow->from.offset, flow->from.scale}, to, flow->cell, flow->kind});
    }
    for (unsigned round = 0; round < SPREADING_SWEEPS; round++)
        for (uint32_t i = 0; i < open->count; i++) {
            uint32_t soon = MIN(i + FETCHED_AHEAD, open->count - 1);
            const Flow *flow = &open->at[round % 2 ? open->count - 1 - i : i],
                       *next = &open->at[round % 2 ? open->count - 1 - soon : soon];
            __builtin_prefetch(&s->classes[next->from.variable]);
            __builtin_prefetch(&s->classes[next->to]);
            __builtin_prefetch(&s->cells[next->cell]);
            Class *from = &s->classes[flow->from.variable], *to = &s->classes[flow->to];
            bool is_generic = cell_of(s, flow->cell)->is_generic;
            if (!is_generic || flow->kind == FLOW_ARGUMENT) spread_role(from, to, is_moved(flow));
            if (!is_generic || flow->kind == FLOW_RESULT) spread_role(to, from, is_moved(flow));
            spread_typedef(flow, from, to);
        }
    arena_repay(&loan);
}

static void resolve_sums(Solver *s) {
    VEC_EACH (sum, &s->sums) {
        Class *whole = class_of(s, sum->sum), *x = class_of(s, sum->x), *y = class_of(s, sum->y);
        if (is_number_class(x) && is_number_class(y) && !whole->seen) whole->seen = SEEN_NUMBER;
        bool x_is_base = is_pointer_class(x) || (is_pointer_class(whole) && is_number_class(y));
        bool y_is_base = is_pointer_class(y) || (is_pointer_class(whole) && is_number_class(x));
        if (x_is_base == y_is_base || is_number_class(x_is_base ? x : y)) continue;
        (x_is_base ? x : y)->seen |= SEEN_POINTER;
        if (!(x_is_base ? y : x)->seen) (x_is_base ? y : x)->seen = SEEN_NUMBER;
        if (!whole->seen) whole->seen = SEEN_POINTER;
        if (whole->fields.count == 1 && whole->fields.at[0].size == 1) fields_repeat(s, whole, 1);
        VEC_PUSH(s->scratch, &s->pending, (Flow){{x_is_base ? sum->x : sum->y, 0, 1}, sum->sum, 0, FLOW_COPY});
    }
}

static void join_all(Solver *s, uint32_t step) {
    start_classes(s);
    for (uint32_t least = STRONG; least <= STRONG; least -= step) {
        generic_find_cells(s);
        sweep(s, least);
    }
}

/* What was joined through a cell before it proved generic is wrong, so the work is done again. */
static void remember_generic_cells(Solver *s) {
    generic_find_cells(s);
    bool *is_generic = NEW(s->scratch, bool, s->cell_count);
    for (uint32_t i = 1; i < s->cell_count; i++)
        is_generic[i] = cell_of(s, i)->is_generic && cell_of(s, i)->refused > 1;
    for (uint32_t i = 0; i < s->cell_count; i++)
        s->cells[i] = (Cell){.is_generic = is_generic[i], .was_generic = is_generic[i]};
}

/* A parameter or result that is never followed has the type of all that passes through it, if that is one type.
 * Unless `of_hubs`, it is an argument that takes the type of all that it is passed to. */
static void adopt_lone_neighbours(Solver *s, bool of_hubs) {
    enum { MANY = UINT32_MAX };
    uint32_t *neighbour = NEW(s->scratch, uint32_t, s->variables.count);
    for (unsigned is_joining = 0; is_joining < 2; is_joining++)
        for (uint32_t i = 0; i < s->pending.count; i++) {
            Flow flow = s->pending.at[i];
            uint32_t from = root_of(s, flow.from.variable), to = root_of(s, flow.to);
            uint32_t hub = (flow.kind == FLOW_RESULT) == of_hubs ? from : to, other = from ^ to ^ hub;
            Class *bare = &s->classes[hub];
            if ((!of_hubs && (flow.kind != FLOW_ARGUMENT || s->sketches[other].field_count < 2)) ||
                !s->sketches[hub].is_bare || !s->sketches[other].has_shape || is_number_class(bare) ||
                bare->seen & SEEN_UNTYPED)
                continue;
            bool differs = is_moved(&flow) || (neighbour[hub] && neighbour[hub] != other);
            if (!is_joining)
                neighbour[hub] = differs ? MANY : other;
            else if (!differs)
                solver_join(s, bare, &s->classes[other]);
        }
}

static void mark_taken_addresses(Solver *s) {
    for (uint32_t i = 0, count = s->pending.count; i < count; i++) {
        Flow flow = s->pending.at[i];
        Class *owner = class_of(s, flow.from.variable);
        if (flow.from.offset > 0 && owner->fields.count && is_pointer_class(class_of(s, flow.to)))
            fields_add(s, owner, (Field){flow.from.offset, flow.from.scale, flow.to, 0, 1});
    }
}

static void settle(Solver *s) {
    sweep(s, 0);
    adopt_lone_neighbours(s, true);
    adopt_lone_neighbours(s, false);
}

void solver_unify(Solver *s) {
    s->classes = NEW(s->scratch, Class, s->variables.count + MOST_BASES);
    VEC_RESERVE(s->scratch, &s->pending, s->flows.count);
    s->sketches = NEW(s->scratch, Sketch, s->variables.count + MOST_BASES);
    s->cells = NEW(s->scratch, Cell, s->cell_count);
    s->cell_changes = NEW(s->scratch, uint8_t, s->cell_count);

    s->comparisons = NEW(s->scratch, Map, 1);
    map_reserve(s->scratch, s->comparisons, s->flows.count * 3 / 4 + 1);

    find_arrays(s);
    join_all(s, 2);
    remember_generic_cells(s);
    join_all(s, 1);
    spread_roles(s);
    resolve_sums(s);
    restate_all(s);

    resemble_join(s, settle);
    members_share_fields(s);
    generic_find_cells(s);
    spread_roles(s);
    mark_taken_addresses(s);
    bases_split(s);
    DISCARD(s->comparisons->entries, s->comparisons->cap);
    DISCARD(s->pending.at, s->pending.cap);
}

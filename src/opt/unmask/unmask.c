#include "opt/unmask/unmask.h"

#include "base/text.h"
#include "opt/demand.h"
#include "opt/opt.h"
#include "opt/unmask/anchors.h"
#include "opt/unmask/exposure.h"
#include "opt/unmask/forks.h"
#include "opt/unmask/reroute.h"
#include "opt/unmask/rewrite.h"

#include "opt/unmask/suspect.h"

enum { MOST_ROUTES = 8, MOST_REWRITES = 3, MOST_SKIPPED_WEBS = 3 };

static bool has_constant_branch(const Func *f) {
    VEC_EACH (block, &f->blocks)
        if (block->succs.count > 1 && ir_is_const(f, block->values.at[0])) return true;
    return false;
}

typedef struct {
    Arena *keep;
    Unmasking *u;
    Chooser chooser;
    Waymarks *marks;
    Route route;
    bool has_stubborn, has_cells;
} Search;

static void note_assumptions(Search *s, const States *states) {
    for (unsigned i = 0; i < states->cell_count + states->pointer_count; i++) {
        StatePlace cell = i < states->cell_count ? states->cells[i] : states->pointers[i - states->cell_count];
        if (cell.kind != PLACE_FRAME_MEMORY) continue;
        Privacy privacy = privacy_assume(s->keep, s->chooser.f, s->marks, s->u->route, &s->chooser.aliases, cell);
        VEC_PUSH(s->keep, &s->u->assumed_private, privacy);
    }
}

/* Follows all the dispatchers together, or failing that one of the first few. */
static bool follow_dispatchers(Search *s, bool assumes_private, bool allows_unknown) {
    for (unsigned skipped = 0; skipped < MOST_SKIPPED_WEBS; skipped++) {
        States states = states_find(
            &s->chooser, s->marks,
            (StateSearch){s->u->is_masked, s->u->dispatchers > 0, assumes_private, allows_unknown, skipped});
        s->has_stubborn |= states.has_stubborn;
        s->has_cells |= states.cell_count > 0;
        for (uint32_t webs = states.web_count; webs; webs = webs > 1) {
            if (!reroute(&s->chooser, s->marks, &states, webs, &s->route)) continue;
            if (assumes_private) note_assumptions(s, &states);
            s->u->dispatchers += webs;
            return true;
        }
        s->has_stubborn |= states.is_random;
        if (!states.web_count) break;
    }
    return false;
}

static bool follow_flags(Search *s) {
    States states = states_find_flags(&s->chooser, s->marks);
    bool found = states.web_count && reroute(&s->chooser, s->marks, &states, 1, &s->route);
    s->u->dispatchers += found;
    return found;
}

static bool follow_indices(Search *s) {
    States states = states_find_indices(&s->chooser, s->marks);
    return states.web_count && reroute(&s->chooser, s->marks, &states, 1, &s->route);
}

static uint32_t bytes_of_memory(const Func *f) {
    uint32_t bytes = 0;
    VEC_EACH (object, &f->frame) bytes += object->size;
    return bytes;
}

static const Route *find_route(Arena *keep, Func *f, const SsaReport *report, const Image *image, const Shape *shape,
                               Unmasking *u) {
    Search s = {keep, u, {f, image, shape}, waymarks_start(f, report), {u->route}};
    /* Dead code goes first, since it can make an ordinary variable look like a state. */
    bool found = has_constant_branch(f) && reroute(&s.chooser, s.marks, &(States){0}, 0, &s.route);
    if (!found) found = follow_dispatchers(&s, false, false) || follow_flags(&s) || follow_indices(&s);
    /* Flattening itself can make a frame escape: pointers into it pass through the dispatcher's phis. */
    if (!found && s.has_cells && !u->is_wary && (u->is_masked || s.has_stubborn))
        found = follow_dispatchers(&s, true, false);
    /* With most edges restored, a value that passed through the dispatcher may be known the next time. */
    if (!found && s.has_stubborn && !u->went_part_way) found = u->went_part_way = follow_dispatchers(&s, false, true);
    u->suspicions = !found && s.has_stubborn ? SUSPECT_FLATTENING : 0;
    bool may_hide = s.has_stubborn || u->is_wary || (u->dispatchers && s.has_cells);
    u->doubtful_bytes = !found && may_hide ? bytes_of_memory(f) : 0;
    return found ? route_finish(keep, f->arena, &s.route, f->signature != NULL) : NULL;
}

static bool assumptions_hold(const Func *f, const SsaReport *report, const Unmasking *u) {
    VEC_EACH (privacy, &u->assumed_private)
        if (!privacy_holds(privacy, f, waymarks_start(f, report), u->route)) return false;
    return true;
}

/* Phase 3 reads a parameter that the link has dropped as zero, which is right even if it simplifies less. But a load
 * that it keeps must keep its address. */
static void drop_idle_parameters(Func *f, const Func *simple) {
    const uint32_t *uses = ir_count_uses(f, f->arena);
    Demand demand = demand_start(simple);
    VEC_EACH (block, &simple->blocks) {
        VEC_EACH (statement, &block->statements)
            if (uses[statement->node] || ir_has_effect(f, statement->node))
                demand_add(&demand, statement->node, DEMAND_ALL);
        VEC_EACH (value, &block->values) demand_add(&demand, *value, DEMAND_ALL);
    }
    demand_spread(&demand);
    for (Ref r = 1; r < MIN(f->nodes.count, simple->nodes.count); r++)
        if (ir_op(f, r) == OP_PARAM && uses[r] && !demand.bits[r]) f->nodes.at[r] = (Node){OP_CONST, 0, ir_bits(f, r)};
}

static Func *simplified(Func *f, const Image *image, Unmasking *u) {
    u->is_masked = u->is_masked || rewrite_is_worthwhile(f, image);
    if (!u->is_masked) return f;
    anchors_repair(f, image);
    Rewrites found = {0};
    Func *simple = rewrite_expressions(f, image, REWRITE_TO_ANALYSE, &found);
    u->has_substitutions |= found.has_substitutions;
    u->predicates += found.predicates;
    return simple;
}

bool unmask_examine(Arena *keep, Func *f, const SsaReport *report, const Image *image, const Shape *shape,
                    Unmasking *u) {
    Func *simple = simplified(f, image, u);
    const Route *route = u->rounds < MOST_ROUTES ? find_route(keep, simple, report, image, shape, u) : NULL;
    if (route) {
        u->route = route;
        u->rounds++;
        return u->is_masked = true;
    }
    if (!assumptions_hold(f, report, u)) {
        *u = (Unmasking){.is_wary = true};
        return true;
    }
    if (suspect_virtualiser(simple, image)) u->suspicions |= SUSPECT_VIRTUALISER;
    if (suspect_packer(simple, image)) u->suspicions |= SUSPECT_PACKER;
    if (simple == f) return false;
    drop_idle_parameters(f, simple);
    ir_discard(simple);
    return false;
}

bool unmask_examine_linked(Func *f, const SsaReport *report, const Image *image, const Shape *shape, Unmasking *u) {
    bool has_room = !f->arena->budget || f->arena->used < f->arena->budget / 16;
    if (bytes_of_memory(f) >= u->doubtful_bytes || u->rounds >= 2 * MOST_ROUTES || !has_room) return false;
    Unmasking later = *u;
    later.is_wary = later.went_part_way = true;
    later.route = find_route(f->arena, simplified(f, image, &later), report, image, shape, &later);
    u->suspicions = (u->suspicions & ~SUSPECT_FLATTENING) | later.suspicions;
    if (!later.route) return false;
    *u = (Unmasking){later.route,       true,          u->has_substitutions,        u->rounds + 1, u->suspicions,
                     later.dispatchers, u->predicates, .doubtful_bytes = UINT32_MAX};
    return true;
}

static void add_removed(Text *t, const char *what) {
    text_add(t, t->count ? ", " : "/* Removed: ");
    text_add(t, what);
}

static const char *comment_on(Arena *a, const Unmasking *u) {
    static const char *const suspicions[] = {
        "its control flow is flattened, with a state that could not be followed",
        "it is a virtual machine that interprets bytecode held in the file",
        "it unpacks or changes code as it runs, and that code is not shown",
    };
    Text t = {a};
    if (u->dispatchers) add_removed(&t, "control-flow flattening");
    if (u->predicates)
        add_removed(&t, arena_format(a, "%u opaque predicate%s", u->predicates, u->predicates > 1 ? "s" : ""));
    if (u->has_substitutions) add_removed(&t, "substituted arithmetic");
    if (t.count) text_add(&t, ". */\n");
    for (unsigned i = 0; i < COUNT_OF(suspicions); i++)
        if (u->suspicions >> i & 1) text_format(&t, "/* Suspected: %s. */\n", suspicions[i]);
    return t.count ? text_string(&t) : NULL;
}

static Func *rewritten_to_read(Func *f, const Image *image) {
    Func *simple = rewrite_expressions(f, image, REWRITE_TO_READ, &(Rewrites){0});
    if (simple != f) ir_discard(f);
    return simple;
}

static Func *optimised(Func *f, const Image *image, const Shape *shape, const Unmasking *u) {
    if (!u->is_masked) return opt_function(f);
    anchors_repair(f, image);
    f = rewritten_to_read(f, image);
    if (u->dispatchers) forks_resolve(f, image, shape);
    for (unsigned round = 0;; round++) {
        f = opt_function(f);
        if (round == MOST_REWRITES) return f;
        bool dropped = exposure_drop_stores(f);
        Func *simple = rewritten_to_read(f, image);
        if (simple == f && !dropped) return f;
        f = simple;
    }
}

Func *unmask_optimise(Func *f, const Image *image, const Shape *shape, const Unmasking *u) {
    f = optimised(f, image, shape, u);
    f->obfuscation = comment_on(f->arena, u);
    return f;
}

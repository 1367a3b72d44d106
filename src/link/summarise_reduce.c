/* Most vertices are phis of registers that no call may turn out to take. The link looks only at the parameters, the
 * results and what calls are given, so the rest is simplified here, in parallel: a cycle of copies becomes one vertex,
 * a copy of copies leads straight to their sources, and vertices that are made from the same sources become one. */
#include "base/loops.h"
#include "link/summariser.h"
#include "shape/lists.h"

enum { MOST_INHERITED = 12 }; /* edges that a vertex takes over from one source */

typedef uint64_t Arc; /* an edge without its user: the source, then the transfer */

typedef struct {
    U64Vec arcs;
    uint32_t same;   /* the vertex that stands for it, once that is known */
    uint32_t number; /* in the reduced graph */
    bool is_watched; /* the link reads its demand, or gives it edges */
} Reduced;

typedef struct {
    Arena *arena;
    FlowSummary *flow;
    Vertex *vertices;
    Reduced *of;
    U64Vec gathered;
    Map alike; /* hash of a vertex and its arcs -> the first such */
    U32Vec kept;
} Reducer;

static uint32_t source_of(Arc arc) { return (uint32_t)(arc >> 32); }
static Arc arc_to(uint32_t source, uint32_t transfer) { return (Arc)source << 32 | transfer; }

static void watch(Reducer *r, uint32_t vertex) {
    r->of[vertex].is_watched = true;
    r->of[vertex].same = vertex;
}

/* All calls of a function that is in view get the same from it, so they share their results. */
static void watch_results(Reducer *r, const Facts *facts) {
    Map first = {0};
    VEC_EACH (site, &r->flow->sites)
        for (uint32_t place = 0; place < RESULT_PLACES; place++) {
            uint32_t vertex = site->results[place];
            if (!vertex) continue;
            watch(r, vertex);
            if (!site->callee || !facts->functions.at[site->callee - 1].shape) continue;
            uint64_t key = (uint64_t)site->callee * RESULT_PLACES + place;
            uint32_t earlier = map_get(&first, key);
            if (!earlier) map_put(r->arena, &first, key, earlier = vertex);
            r->of[vertex].same = earlier;
            r->vertices[earlier].demand = MAX(r->vertices[earlier].demand, r->vertices[vertex].demand);
            r->vertices[earlier].conviction |= r->vertices[vertex].conviction;
        }
}

/* Fills in the arcs, and orders the vertices so that those of a cycle are together, and users come before sources. */
static Loops read_edges(Reducer *r) {
    uint32_t count = r->flow->vertices.count;
    U32Vec *sources = NEW(r->arena, U32Vec, count);
    VEC_EACH (edge, &r->flow->edges) sources[edge->user].cap++;
    uint32_t *source_room = arena_reserve(r->arena, r->flow->edges.count, sizeof *source_room);
    Arc *arc_room = arena_reserve(r->arena, r->flow->edges.count, sizeof *arc_room);
    for (uint32_t v = 1, used = 0; v < count; used += sources[v++].cap) {
        sources[v].at = source_room + used;
        r->of[v].arcs.at = arc_room + used;
        if (!r->of[v].is_watched) VEC_PUSH(r->arena, &sources[0], v);
    }
    VEC_EACH (edge, &r->flow->edges) {
        U64Vec *arcs = &r->of[edge->user].arcs;
        arcs->at[arcs->count++] = arc_to(edge->source, edge->transfer);
        if (!r->of[edge->source].is_watched) sources[edge->user].at[sources[edge->user].count++] = edge->source;
    }
    return loops_find(r->arena, sources, count);
}

/* Whether it has all that its sources have, and they get all the demand on it and no more. */
static bool only_copies(const Reducer *r, uint32_t vertex) {
    if (r->vertices[vertex].demand || r->vertices[vertex].refused) return false;
    VEC_EACH (arc, &r->of[vertex].arcs)
        if ((uint32_t)*arc != EDGE_IDENTITY) return false;
    return true;
}

/* Adds the arcs of `user` to those gathered for `into`, which is the same vertex or stands for it. */
static void gather(Reducer *r, Vertex *into, uint32_t user) {
    VEC_EACH (arc, &r->of[user].arcs) {
        uint32_t source = r->of[source_of(*arc)].same, transfer = (uint32_t)*arc;
        if (!source) continue; /* it is in the same cycle */
        const Reduced *reduced = &r->of[source];
        bool is_copied = transfer == EDGE_IDENTITY && !into->refused;
        bool is_needless = !reduced->arcs.count && !(transfer & EDGE_COPY);
        if (!reduced->is_watched && is_needless) continue;
        if (reduced->is_watched || !is_copied || reduced->arcs.count > MOST_INHERITED || !only_copies(r, source)) {
            VEC_PUSH(r->arena, &r->gathered, arc_to(source, transfer));
            continue;
        }
        into->flags |= r->vertices[source].flags;
        into->natural = MAX(into->natural, r->vertices[source].natural);
        VEC_EACH (inherited, &reduced->arcs) VEC_PUSH(r->arena, &r->gathered, *inherited);
    }
}

static void keep_gathered(Reducer *r, uint32_t vertex) {
    list_sort_unique(&r->gathered);
    r->of[vertex].arcs = r->gathered;
    VEC_MOVE(r->arena, &r->of[vertex].arcs);
    r->gathered.count = 0;
}

/* The first vertex that is made as this one is. */
static uint32_t first_alike(Reducer *r, uint32_t vertex) {
    Vertex *v = &r->vertices[vertex];
    const U64Vec *arcs = &r->of[vertex].arcs;
    if (!arcs->count) *v = (Vertex){.natural = v->natural, .flags = v->flags, .ignored = EVERY_CONVICTION};
    uint64_t hash = hash_mix(v->demand | v->natural << 8 | v->flags << 16 | (uint64_t)v->refused << 24);
    VEC_EACH (arc, arcs) hash = hash_mix(hash_mix(hash) + *arc);
    uint32_t first = map_get(&r->alike, hash);
    if (!first) map_put(r->arena, &r->alike, hash, vertex);
    const U64Vec *other = &r->of[first].arcs;
    bool is_same = first && !memcmp(v, &r->vertices[first], sizeof *v) && other->count == arcs->count &&
                   !memcmp(other->at, arcs->at, arcs->count * sizeof(Arc));
    return is_same ? first : vertex;
}

/* Of a cycle, or of one vertex that is in none. Their sources are done. */
static void reduce_group(Reducer *r, const uint32_t *members, uint32_t count, bool is_cycle) {
    bool can_join = true;
    for (uint32_t i = 0; is_cycle && i < count; i++) can_join &= only_copies(r, members[i]);
    if (!can_join) {
        for (uint32_t i = 0; i < count; i++) watch(r, members[i]);
        return;
    }
    Vertex *joined = &r->vertices[members[0]];
    for (uint32_t i = 0; i < count; i++) {
        joined->flags |= r->vertices[members[i]].flags;
        joined->natural = MAX(joined->natural, r->vertices[members[i]].natural);
        gather(r, joined, members[i]);
    }
    keep_gathered(r, members[0]);
    uint32_t same = first_alike(r, members[0]);
    for (uint32_t i = 0; i < count; i++) r->of[members[i]].same = same;
}

static uint32_t number_of(Reducer *r, uint32_t vertex) {
    uint32_t same = r->of[vertex].same;
    if (same && !r->of[same].number) {
        r->of[same].number = r->kept.count;
        VEC_PUSH(r->arena, &r->kept, same);
    }
    return r->of[same].number;
}

static void renumber(Reducer *r, uint32_t fixed) {
    FlowSummary *flow = r->flow;
    VEC_PUSH(r->arena, &r->kept, 0);
    for (uint32_t v = 1; v < fixed; v++) number_of(r, v);
    VEC_EACH (site, &flow->sites) {
        for (uint32_t i = 0; i < site->argument_count; i++)
            site->arguments[i].vertex = number_of(r, site->arguments[i].vertex);
        for (uint32_t i = 0; i < site->word_count; i++) site->words[i] = number_of(r, site->words[i]);
        for (uint32_t i = 0; i < RESULT_PLACES; i++) site->results[i] = number_of(r, site->results[i]);
    }
    VEC_EACH (use, &flow->reach_uses) use->when.vertex = number_of(r, use->when.vertex);
    VEC_EACH (when, &flow->data_conditions) when->vertex = number_of(r, when->vertex);
    for (uint32_t v = fixed; v < flow->vertices.count; v++)
        if (r->vertices[v].demand && r->of[v].arcs.count) number_of(r, v);
    flow->edges.count = 0;
    for (uint32_t user = 0; user < r->kept.count; user++)
        VEC_EACH (arc, &r->of[r->kept.at[user]].arcs)
            VEC_PUSH(r->arena, &flow->edges, (Edge){user, number_of(r, source_of(*arc)), (uint32_t)*arc});
    flow->vertices.at = arena_reserve(r->arena, r->kept.count, sizeof(Vertex));
    flow->vertices.count = flow->vertices.cap = r->kept.count;
    for (uint32_t v = 0; v < r->kept.count; v++) flow->vertices.at[v] = r->vertices[r->kept.at[v]];
}

static void mark_repeats(Site *site, const Site *earlier) {
    const SiteArgument *old = earlier->arguments, *end = old + earlier->argument_count;
    for (SiteArgument *new = site->arguments; new < site->arguments + site->argument_count; new ++) {
        while (old < end && old->place < new->place) old++;
        new->is_repeated =
            old < end && old->place == new->place && old->vertex == new->vertex && old->deliberate == new->deliberate;
    }
    for (uint32_t place = 0; place < RESULT_PLACES; place++)
        site->repeated_results |= (site->results[place] == earlier->results[place]) << place;
}

static void find_repeats(const Reducer *r) {
    Map latest = {0};
    for (uint32_t i = 0; i < r->flow->sites.count; i++) {
        Site *site = &r->flow->sites.at[i];
        uint32_t earlier = map_get(&latest, site->callee);
        if (earlier) mark_repeats(site, &r->flow->sites.at[earlier - 1]);
        if (site->callee) map_put(r->arena, &latest, site->callee, i + 1);
    }
}

void summarise_reduce(Summariser *s) {
    FlowSummary *flow = &s->flow;
    uint32_t count = flow->vertices.count, fixed = FIRST_PARAM + s->abi->param_count + flow->stack_words;
    Reducer r = {s->f->arena, flow, flow->vertices.at, NEW(s->f->arena, Reduced, count)};
    for (uint32_t v = 0; v < fixed; v++) watch(&r, v);
    VEC_EACH (use, &flow->reach_uses) watch(&r, use->when.vertex);
    VEC_EACH (when, &flow->data_conditions) watch(&r, when->vertex);
    watch_results(&r, s->facts);
    Loops loops = read_edges(&r);
    for (uint32_t first = loops.count, end = first; --first;) {
        uint32_t vertex = loops.order[first];
        if (loops.parent[vertex] != NO_VERTEX) continue;
        reduce_group(&r, loops.order + first, end - first, loops.end[vertex]);
        end = first;
    }
    for (uint32_t v = 1; v < count; v++) {
        if (!r.of[v].is_watched || !r.of[v].arcs.count) continue;
        gather(&r, &r.vertices[v], v);
        keep_gathered(&r, v);
    }
    renumber(&r, fixed);
    find_repeats(&r);
}

/* The flow graphs of all functions as one. Demand travels from users to sources, and flags the other way. */
#include "link/linker.h"

static void connect(Linker *l, uint32_t user, uint32_t source) {
    VEC_PUSH(l->scratch, &l->edges, (Edge){user, source, EDGE_IDENTITY});
}

static void join_site(Linker *l, const Linked *caller, const Site *site) {
    const Linked *callee = link_callee(l, site);
    bool is_summarised = callee && callee->flow;
    for (uint32_t place = 0; place < RESULT_PLACES; place++) {
        if (!site->results[place]) continue;
        if (place == RESULT_INTEGER && !is_summarised)
            link_vertex(l, caller, site->results[place])->natural = level_of(8 * l->abi->word);
        if (callee && callee->facts->prototype)
            link_vertex(l, caller, site->results[place])->flags |= FLOW_MEANT;
        else
            connect(l, caller->first + site->results[place],
                    (is_summarised ? callee->first : 0) + FIRST_RESULT + place);
    }
    if (!link_is_closed(l, site)) return;
    uint32_t params = callee->first + FIRST_PARAM, passed = 0;
    for (uint32_t i = 0; i < site->argument_count; i++) {
        const SiteArgument *argument = &site->arguments[i];
        passed |= 1U << argument->place;
        /* What the caller set on purpose is no leftover, whatever it was made from. */
        VEC_PUSH(l->scratch, &l->edges,
                 (Edge){params + argument->place, caller->first + argument->vertex,
                        argument->deliberate ? EDGE_SAME_WIDTH : EDGE_IDENTITY | EDGE_FOUND});
    }
    for (uint32_t place = 0; place < l->abi->param_count; place++)
        if (!(passed >> place & 1)) l->vertices.at[params + place].flags |= FLOW_LEFTOVER;
    for (uint32_t i = 0; i < MIN(site->word_count, callee->flow->stack_words); i++)
        connect(l, params + l->abi->param_count + i, caller->first + site->words[i]);
    for (uint32_t i = callee->flow->stack_words; i < MIN(site->word_count, callee->stack_words); i++)
        link_vertex(l, caller, site->words[i])->demand = level_of(8 * l->abi->word);
}

/* A counting sort of the edges by one of their ends. */
static uint32_t *index_edges(Linker *l, bool by_user, uint32_t **starts_out) {
    uint32_t *starts = *starts_out = NEW(l->scratch, uint32_t, l->vertices.count + 2);
    uint32_t *sorted = arena_reserve(l->scratch, l->edges.count, sizeof(uint32_t));
    VEC_EACH (edge, &l->edges) starts[(by_user ? edge->user : edge->source) + 2]++;
    for (uint32_t v = 0; v < l->vertices.count; v++) starts[v + 2] += starts[v + 1];
    for (uint32_t i = 0; i < l->edges.count; i++)
        sorted[starts[(by_user ? l->edges.at[i].user : l->edges.at[i].source) + 1]++] = i;
    return sorted;
}

void graph_join(Linker *l) {
    size_t vertices = FIRST_PARAM, edges = 0;
    VEC_EACH (function, &l->functions) {
        if (!function->flow) continue;
        vertices += function->flow->vertices.count;
        edges += function->flow->edges.count;
        VEC_EACH (site, &function->flow->sites) edges += site->argument_count + site->word_count + RESULT_PLACES;
    }
    VEC_RESERVE(l->scratch, &l->vertices, vertices);
    VEC_RESERVE(l->scratch, &l->edges, edges);
    for (uint32_t v = 0; v < FIRST_PARAM; v++) VEC_PUSH(l->scratch, &l->vertices, (Vertex){0});
    VEC_EACH (function, &l->functions) {
        if (!function->flow) continue;
        uint32_t first = function->first = l->vertices.count;
        VEC_EACH (vertex, &function->flow->vertices) VEC_PUSH(l->scratch, &l->vertices, *vertex);
        VEC_EACH (edge, &function->flow->edges)
            VEC_PUSH(l->scratch, &l->edges, (Edge){first + edge->user, first + edge->source, edge->transfer});
    }
    VEC_EACH (function, &l->functions) {
        if (!function->flow) continue;
        VEC_EACH (site, &function->flow->sites) join_site(l, function, site);
    }
    l->by_user = index_edges(l, true, &l->user_starts);
    l->by_source = index_edges(l, false, &l->source_starts);
}

void graph_demand(Linker *l, uint32_t vertex, Level level, unsigned conviction) {
    Vertex *v = &l->vertices.at[vertex];
    conviction &= ~v->ignored;
    if (!level || !conviction || (level <= v->demand && !(conviction & ~v->conviction))) return;
    v->demand = MAX(v->demand, level);
    v->conviction |= conviction;
    VEC_PUSH(l->scratch, &l->work, vertex);
}

void graph_spread_demand(Linker *l) {
    while (l->work.count) {
        uint32_t user = VEC_POP(&l->work);
        Vertex v = l->vertices.at[user];
        for (uint32_t i = l->user_starts[user]; i < l->user_starts[user + 1]; i++) {
            const Edge *edge = &l->edges.at[l->by_user[i]];
            unsigned conviction = !(edge->transfer & EDGE_COPY) ? FIRM
                                  : v.ruled_out                 ? RELAYED
                                  : v.conviction                ? v.conviction
                                                                : FIRM;
            if (edge->transfer & EDGE_FOUND) conviction = FOUND;
            graph_demand(l, edge->source, edge->transfer >> 4 * v.demand & 15, conviction);
        }
    }
}

void graph_mark(Linker *l, uint32_t vertex, unsigned flags) {
    l->vertices.at[vertex].flags |= flags;
    VEC_PUSH(l->scratch, &l->work, vertex);
}

void graph_spread_flags(Linker *l) {
    while (l->work.count) {
        uint32_t source = VEC_POP(&l->work);
        Vertex from = l->vertices.at[source];
        for (uint32_t i = l->source_starts[source]; i < l->source_starts[source + 1]; i++) {
            const Edge *edge = &l->edges.at[l->by_source[i]];
            Vertex *to = &l->vertices.at[edge->user];
            unsigned gained = edge->transfer & EDGE_COPY ? from.flags & ~to->refused & ~to->flags : 0;
            bool widens = edge->transfer == EDGE_IDENTITY && from.natural > to->natural;
            if (widens) to->natural = from.natural;
            if (gained || widens) graph_mark(l, edge->user, gained);
        }
    }
}

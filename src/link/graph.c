/* The flow graphs of all functions as one. Demand travels from users to sources, and flags the other way. */
#include "link/linker.h"

enum { FETCHED_AHEAD = 16 };

/* Every edge comes twice: to be counted, and then, once there is room, to be put in its place. */
static inline void connect(Linker *l, uint32_t user, uint32_t source, uint32_t transfer) {
    if (l->vertices.at[source].ignored != EVERY_CONVICTION) {
        if (l->needs)
            l->needs[l->need_starts[user + 1]++] = (Need){source, transfer};
        else
            l->need_starts[user + 2]++;
    }
    if (!(transfer & EDGE_COPY)) return;
    if (l->copies)
        l->copies[l->copy_starts[source + 1]++] = (Copy){user, transfer == EDGE_IDENTITY};
    else
        l->copy_starts[source + 2]++;
}

static void join_site(Linker *l, const Linked *caller, const Site *site) {
    const Linked *callee = link_callee(l, site);
    bool is_summarised = callee && callee->flow;
    for (uint32_t place = 0; place < RESULT_PLACES; place++) {
        if (!site->results[place] || site->repeated_results >> place & 1) continue;
        if (place == RESULT_INTEGER && !is_summarised)
            link_vertex(l, caller, site->results[place])->natural = level_of(8 * l->abi->word);
        if (place == RESULT_STACKED_FLOAT && callee && callee->facts->prototype)
            link_vertex(l, caller, site->results[place])->natural = level_of(80);
        if (site->is_wild && place != RESULT_INTEGER)
            link_vertex(l, caller, site->results[place])->flags |= FLOW_GARBAGE;
        else if (callee && callee->facts->prototype)
            link_vertex(l, caller, site->results[place])->flags |= FLOW_MEANT;
        else
            connect(l, caller->first + site->results[place], (is_summarised ? callee->first : 0) + FIRST_RESULT + place,
                    EDGE_IDENTITY);
    }
    if (!link_is_closed(l, site)) return;
    uint32_t params = callee->first + FIRST_PARAM, passed = 0;
    for (uint32_t i = 0; i < site->argument_count; i++) {
        const SiteArgument *argument = &site->arguments[i];
        passed |= 1U << argument->place;
        if (argument->is_repeated) continue;
        /* What the caller set on purpose is no leftover, whatever it was made from. */
        connect(l, params + argument->place, caller->first + argument->vertex,
                argument->deliberate ? EDGE_SAME_WIDTH : EDGE_IDENTITY | EDGE_FOUND);
    }
    for (uint64_t unset = ~passed & bits_mask(l->abi->param_count); unset && !l->needs; unset &= unset - 1)
        l->vertices.at[params + trailing_zeros(unset)].flags |= FLOW_LEFTOVER;
    for (uint32_t i = 0; i < MIN(site->word_count, callee->flow->stack_words); i++)
        connect(l, params + l->abi->param_count + i, caller->first + site->words[i], EDGE_IDENTITY);
    for (uint32_t i = callee->flow->stack_words; i < MIN(site->word_count, callee->stack_words); i++)
        link_vertex(l, caller, site->words[i])->demand = level_of(8 * l->abi->word);
}

static void connect_all(Linker *l) {
    VEC_EACH (function, &l->functions) {
        if (!function->flow) continue;
        VEC_EACH (edge, &function->flow->edges)
            connect(l, function->first + edge->user, function->first + edge->source, edge->transfer);
        VEC_EACH (site, &function->flow->sites) join_site(l, function, site);
    }
}

/* Turns counts into starts, and gives the total. */
static uint32_t add_up(uint32_t *starts, uint32_t count) {
    for (uint32_t v = 0; v < count; v++) starts[v + 2] += starts[v + 1];
    return starts[count + 1];
}

void graph_join(Linker *l) {
    size_t count = FIRST_PARAM;
    VEC_EACH (function, &l->functions) count += function->flow ? function->flow->vertices.count : 0;
    VEC_RESERVE(l->scratch, &l->vertices, count);
    VEC_RESERVE(l->scratch, &l->work, count);
    VEC_RESERVE(l->scratch, &l->wave, count);
    for (uint32_t v = 0; v < FIRST_PARAM; v++) VEC_PUSH(l->scratch, &l->vertices, (Vertex){0});
    VEC_EACH (function, &l->functions) {
        if (!function->flow) continue;
        function->first = l->vertices.count;
        l->vertices.count += function->flow->vertices.count;
        memcpy(link_vertex(l, function, 0), function->flow->vertices.at,
               function->flow->vertices.count * sizeof(Vertex));
    }
    l->need_starts = NEW(l->scratch, uint32_t, count + 2);
    l->copy_starts = NEW(l->scratch, uint32_t, count + 2);
    connect_all(l);
    l->needs = arena_reserve(l->scratch, add_up(l->need_starts, l->vertices.count), sizeof(Need));
    l->copies = arena_reserve(l->scratch, add_up(l->copy_starts, l->vertices.count), sizeof(Copy));
    connect_all(l);
}

static void queue(Linker *l, uint32_t vertex) {
    if (!l->vertices.at[vertex].is_queued) l->work.at[l->work.count++] = vertex;
    l->vertices.at[vertex].is_queued = true;
}

void graph_queue_all(Linker *l, bool with_demand) {
    const uint32_t *starts = with_demand ? l->need_starts : l->copy_starts;
    for (uint32_t v = 0; v < l->vertices.count; v++) {
        const Vertex *vertex = &l->vertices.at[v];
        if (starts[v] < starts[v + 1] && (with_demand ? vertex->demand : vertex->flags || vertex->natural)) queue(l, v);
    }
}

/* The queue is emptied in waves, so that what the next visits need can be fetched ahead of them. */
static bool start_wave(Linker *l) {
    U32Vec spare = {l->wave.at, 0, l->wave.cap};
    l->wave = l->work;
    l->work = spare;
    return l->wave.count;
}

static inline uint32_t visit(Linker *l, uint32_t index, const uint32_t *starts, const void *edges, size_t edge_size) {
    uint32_t later = l->wave.at[MIN(index + 2 * FETCHED_AHEAD, l->wave.count - 1)],
             soon = l->wave.at[MIN(index + FETCHED_AHEAD, l->wave.count - 1)];
    __builtin_prefetch(&l->vertices.at[later]);
    __builtin_prefetch(&starts[later]);
    __builtin_prefetch((const char *)edges + starts[soon] * edge_size);
    l->vertices.at[l->wave.at[index]].is_queued = false;
    return l->wave.at[index];
}

void graph_demand(Linker *l, uint32_t vertex, Level level, unsigned conviction) {
    Vertex *v = &l->vertices.at[vertex];
    conviction &= ~v->ignored;
    if (!level || !conviction || (level <= v->demand && !(conviction & ~v->conviction))) return;
    v->demand = MAX(v->demand, level);
    v->conviction |= conviction;
    queue(l, vertex);
}

void graph_spread_demand(Linker *l) {
    while (start_wave(l))
        for (uint32_t next = 0; next < l->wave.count; next++) {
            uint32_t user = visit(l, next, l->need_starts, l->needs, sizeof(Need));
            Vertex v = l->vertices.at[user];
            for (uint32_t i = l->need_starts[user]; i < l->need_starts[user + 1]; i++) {
                const Need *edge = &l->needs[i];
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
    queue(l, vertex);
}

void graph_spread_flags(Linker *l) {
    uint32_t last = l->copy_starts[l->vertices.count] - 1;
    while (start_wave(l))
        for (uint32_t next = 0; next < l->wave.count; next++) {
            uint32_t source = visit(l, next, l->copy_starts, l->copies, sizeof(Copy));
            Vertex from = l->vertices.at[source];
            for (uint32_t i = l->copy_starts[source]; i < l->copy_starts[source + 1]; i++) {
                __builtin_prefetch(&l->vertices.at[l->copies[MIN(i + FETCHED_AHEAD, last)].user]);
                const Copy *edge = &l->copies[i];
                Vertex *to = &l->vertices.at[edge->user];
                unsigned gained = from.flags & ~to->refused & ~to->flags;
                bool widens = edge->is_identity && from.natural > to->natural;
                if (widens) to->natural = from.natural;
                if (gained || widens) graph_mark(l, edge->user, gained);
            }
        }
}

void graph_drop_edges(Linker *l) {
    uint32_t count = l->vertices.count;
    DISCARD(l->needs, l->need_starts[count]);
    DISCARD(l->copies, l->copy_starts[count]);
    DISCARD(l->need_starts, count);
    DISCARD(l->copy_starts, count);
    DISCARD(l->work.at, count);
    DISCARD(l->wave.at, count);
}

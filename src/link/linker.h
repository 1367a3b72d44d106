/* linker.h: the state of the thin link. Private to src/link. */
#pragma once
#include "link/flow.h"

/* How many integer registers, vector registers and stack words a call in the platform's convention fills. */
typedef struct {
    uint32_t integers, vectors, words;
    Level vector_levels[MOST_REGISTER_PARAMS];
    Level results[RESULT_PLACES];
    bool variadic;
    uint16_t pops;
} OpenCall;

typedef struct {
    FunctionFacts *facts;
    const FlowSummary *flow; /* NULL for an import, and for a function that failed */
    uint32_t first;          /* its vertex 0 among all */
    uint32_t stack_words;    /* with those that it hands on in tail calls */
    uint32_t supplied_words; /* the most that a caller gives it */
    uint32_t fewest_words;
    bool is_called, is_tail_called, is_variadic;
    Slot *params;           /* of its signature, while their reach is being found */
    OpenCall seen;          /* for an import with no prototype: all that its callers pass and use */
    uint32_t integer_limit; /* and the fewest integer registers that one of them could be passing */
} Linked;

typedef struct {
    Arena *arena, *scratch;
    const Abi *abi;
    VEC(Linked) functions;
    VEC(Vertex) vertices; /* first, the results of a call whose callee is unknown; then each function's */
    VEC(Edge) edges;
    uint32_t *by_user, *user_starts, *by_source, *source_starts; /* indices of edges */
    U32Vec work;
} Linker;

static inline Vertex *link_vertex(const Linker *l, const Linked *function, uint32_t vertex) {
    return &l->vertices.at[function->first + vertex];
}

static inline Linked *link_callee(const Linker *l, const Site *site) {
    return site->callee ? &l->functions.at[site->callee - 1] : NULL;
}

/* Whether the callee's own needs say what the call passes. Otherwise the call is open: what the caller set does. */
static inline bool link_is_closed(const Linker *l, const Site *site) {
    const Linked *callee = link_callee(l, site);
    return callee && callee->flow && !callee->is_variadic;
}

/* graph.c */
void graph_join(Linker *l); /* makes one graph of all, and indexes its edges */
void graph_demand(Linker *l, uint32_t vertex, Level level, unsigned conviction); /* takes effect at the next spread */
void graph_spread_demand(Linker *l);
void graph_mark(Linker *l, uint32_t vertex, unsigned flags);
void graph_spread_flags(Linker *l);

/* conventions.c: decides what open calls pass and what visible functions return, and demands it. */
void conventions_settle(Linker *l);
OpenCall conventions_open_call(const Linker *l, const Linked *caller, const Site *site);

/* signatures.c */
void signatures_make(Linker *l);
const Signature *signatures_of_site(const Linker *l, const Linked *caller, const Site *site);

/* reach.c: fills in how far each parameter reaches, and drops the data uses that turned out dead. */
void reach_settle(Linker *l, Summary *summaries);

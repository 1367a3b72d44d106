/* linker.h: the state of the thin link. Private to src/link. */
#pragma once
#include "base/pool.h"
#include "link/flow.h"
#include "types/placing.h"

/* How many integer registers, vector registers and stack words a call in the platform's convention fills. */
typedef struct {
    uint32_t integers, vectors, words;
    Level vector_levels[MOST_REGISTER_PARAMS];
    Level results[RESULT_PLACES];
    bool variadic;
    uint16_t pops;
    uint32_t places; /* on Windows, instead of the first two counts: a bit for each of Abi.params */
} OpenCall;

typedef VEC(Slot) SlotVec;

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
    uint32_t given;         /* a bit for each of Abi.params that some caller sets on purpose */
    uint32_t pairs;         /* a bit for each vector register that makes a struct with the next */
    Placing declared;
} Linked;

/* An edge as its user has it. */
typedef struct {
    uint32_t source, transfer;
} Need;

/* An edge that copies, as its source has it. */
typedef struct {
    uint32_t user : 31, is_identity : 1;
} Copy;

typedef struct {
    const Linked *caller;
    Site *site;
} OpenSite;

typedef struct {
    Arena *arena, *scratch;
    const Abi *abi;
    Pool *pool;
    Summary *summaries;
    VEC(Linked) functions;
    VEC(OpenSite) open_sites;
    VEC(Vertex) vertices; /* first, the results of a call whose callee is unknown; then each function's */
    Need *needs;
    Copy *copies;
    uint32_t *need_starts, *copy_starts; /* for each vertex, where its own are; they end where the next one's start */
    U32Vec work, wave;                   /* the vertices that are queued, and those that are being visited */
    bool is_partial;                     /* there are callers that the summaries do not show */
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

/* Whether it is indirect, or of an import that has no prototype. */
static inline bool link_is_unknown(const Linker *l, const Site *site) {
    const Linked *callee = link_callee(l, site);
    return !site->is_wild && !(callee && (callee->flow || callee->facts->prototype));
}

/* link.c: takes a step for each function that has a summary, in parallel. The step gets a linker with arenas of its
 * own, and may change only what is that function's. */
typedef void LinkStep(const Linker *l, Linked *function);
void link_each(const Linker *l, LinkStep *step);

/* graph.c */
void graph_join(Linker *l); /* makes one graph of all, and indexes its edges */
void graph_demand(Linker *l, uint32_t vertex, Level level, unsigned conviction); /* takes effect at the next spread */
void graph_queue_all(Linker *l, bool with_demand); /* or else with flags, for the next spread */
void graph_spread_demand(Linker *l);
void graph_mark(Linker *l, uint32_t vertex, unsigned flags);
void graph_spread_flags(Linker *l);
void graph_drop_edges(Linker *l); /* once all has spread */

/* limits.c: these set Site.limits. */
uint8_t limits_deliberate(const Linker *l, const Site *site, bool of_vectors); /* registers up to the last such one */
uint64_t limits_target(const Site *site); /* a key that calls of the same code share */
void limits_start(Linker *l);             /* lists the open sites, and reads their formats */
void limits_from_like_calls(Linker *l);   /* once leftovers are known */

/* conventions.c: decides what open calls pass and what visible functions return, and demands it. */
void conventions_settle(Linker *l);
OpenCall conventions_open_call(const Linker *l, const Linked *caller, const Site *site);

/* open_results.c: marks as garbage what calls of unknown code are unlikely to give, once firm demand has spread. */
void open_results_rule_out(Linker *l);

/* aggregates.c */
/* Whether the stack arguments of a call that fills so many registers and words are a struct. */
bool aggregates_fill_stack(const Linker *l, uint32_t integers, uint32_t vectors, uint32_t words);
void aggregates_find_pairs(Linker *l); /* sets Linked.pairs, once demand has spread */
void aggregates_join_pairs(const Linker *l, const Linked *function, SlotVec *params);

/* signatures.c */
void signatures_make(Linker *l);
Slot signatures_sized(Slot slot, Level level); /* for a value of which that much is needed */
const Signature *signatures_of_site(const Linker *l, const Linked *caller, const Site *site);

/* microsoft.c: where the conventions of Windows differ. */
void microsoft_open_call(const Linker *l, const Linked *caller, const Site *site, OpenCall *call);
void microsoft_add_open_params(const Linker *l, const OpenCall *call, SlotVec *params); /* after those in `params` */
void microsoft_keep_one_result(Level *levels, const Vertex *integer, const Vertex *number); /* either may be NULL */
/* Adds a function's own register parameters on x86-64: as many positions as it needs, within these bounds. */
void microsoft_add_positions(const Linker *l, const Linked *function, uint32_t least, uint32_t most, SlotVec *params);
/* The same on x86, unless it needs registers that no convention has; then it gives false. */
bool microsoft_add_x86_registers(const Linker *l, const Linked *function, SlotVec *params);
bool microsoft_may_take_register(const Linker *l, const Linked *function, uint32_t place); /* as thiscall or fastcall */
Convention microsoft_convention(const Signature *signature, uint32_t pops);

/* reach.c: fills in how far each parameter reaches, and drops the data uses that turned out dead. */
void reach_settle(Linker *l);

/* untangle.h: what the files of this folder share.
 *
 * Jump threading sends an edge past a test whose outcome is known, and copies whatever lay between. A move takes that
 * back: it sends the edge to the test again, or to a new test if none is left. All the moves of a round are proved on
 * the graph as it is at the round's start, by running both ways on symbolic values. Moves that do not disturb each
 * other's proofs can then be made in any combination, and those stay that make the layout cheaper. */
#pragma once
#include "cgen/structure/layout.h"
#include "cgen/structure/untangle/machine.h"

#define WHOLE_EXIT UINT32_MAX

typedef struct {
    uint32_t from, edge;
} Edge;
typedef VEC(Edge) Edges;

/* A place before one of a block's statements, or before its exit. */
typedef struct {
    uint32_t block, index;
} Point;

/* A subject is what a test compares or an assignment sets. A variable is a bit of the low half, as in Changes, and a
 * place in memory is two of the high half. They only save futile proofs. */
typedef unsigned __int128 Subjects;

/* A dominator, and the way from it to the next. */
typedef struct {
    Edge way; /* WHOLE_EXIT if other blocks lie between */
    Changes between;
} Stretch;

/* The blocks that must have come before one, and what holds in it because of them. */
typedef struct {
    VEC(Stretch) stretches; /* latest first */
    U32Vec blocks;          /* that it relies on being entered only as they are now */
    uint32_t first;
    Subjects subjects; /* that it may know something of, at the block's end */
    State states[4];   /* on entry, before the exit, and along the first two edges */
    bool has_state[4];

} History;

typedef struct {
    Changes changes;
    Subjects asks, tells; /* the subjects that its exit needs first, and those that it tests or sets */
    uint64_t effects;     /* a hash of which functions it calls and how often it stores */
    bool is_made;
} Summary;

/* From `point` on, or only along `edge` if that is not WHOLE_EXIT, control goes elsewhere. */
typedef struct {
    Point point;
    uint32_t edge;
    U32Vec passed; /* the blocks whose exits the new way takes */
} Diversion;

typedef struct {
    VEC(Diversion) diversions;
    Point target; /* where they go, unless there is a `test` */
    CExpr *test;  /* of a new block, which leads to `yes` or `no` */
    uint32_t yes, no;
    uint32_t promise; /* the gotos that it may save */
    uint32_t number;

} Move;
typedef VEC(Move) Moves;

typedef struct {
    Arena *arena; /* for one round */
    Flow *flow;
    const Progress *progress; /* of the layout at the round's start */
    Conflicts conflicts;
    Map barren; /* the signatures of places where an earlier round found no move */
    Machine machine;
    Edges *into;
    History **histories;
    Summary *summaries;
    Moves moves;
} Untangler;

static inline Diversion diversion_of(const Untangler *u, Edge way) {
    return (Diversion){{way.from, block_at(u->flow, way.from)->statements.count}, way.edge};
}

static inline uint64_t untangle_sign(const Untangler *u, uint64_t signature, uint32_t block) {
    const FlowBlock *b = block_at(u->flow, block);
    return hash_mix(hash_mix(signature + block) + ((uint64_t)b->size << 32 | b->preds));
}

/* history.c */
Subjects subjects_of(const CExpr *e); /* of its first comparison */
const Summary *summary_of(Untangler *u, uint32_t v);
const History *history_of(Untangler *u, uint32_t block);
State history_at(Untangler *u, Point point);
State history_along(Untangler *u, Edge edge);

/* equivalence.c: whether control may as well go to `target`. Fills in what the new way passes. */
bool diversion_is_equivalent(Untangler *u, Diversion *diversion, Point target);

/* These add moves. */
void propose_detours(Untangler *u);
void propose_retests(Untangler *u);

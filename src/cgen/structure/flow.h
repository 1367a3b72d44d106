/* flow.h: the graph while it is being structured, and the passes over it. Each pass keeps the meaning. */
#pragma once
#include "base/loops.h"
#include "cgen/structure.h"
#include "cgen/structure/rewrite.h"

/* Values from `low` to `high`, in the order of the switch's type. */
typedef struct {
    uint64_t low, high;
    uint32_t target;
} CaseRange;

typedef VEC(CaseRange) CaseRanges;

/* What the layout may do otherwise than it would. */
typedef enum {
    YIELDS,        /* in a conflict, the way to the block is cut even if it is the nearer */
    LOOP_FOLLOW,   /* for a header, the follow that looks second best is used */
    SWITCH_FOLLOW, /* which of the candidates is used */
    CHOICES
} Choice;

typedef struct {
    CStmtVec statements;
    CLeave leave;
    CExpr *value;
    U32Vec succs;      /* a switch may repeat one */
    CaseRanges cases;  /* their targets are indices in `succs` */
    uint32_t fallback; /* the index in `succs` of a switch's default, or NO_VERTEX */
    uint32_t origin;   /* of leaving */
    uint32_t preds;    /* edges that enter it; the entry has one more, and a block that is gone has none */
    uint32_t size;     /* in tokens, as of the last flow_measure */
    uint8_t choices[CHOICES];
    bool troubled; /* a goto or a copy was needed to reach it */
} FlowBlock;

typedef struct {
    Arena *arena;
    VEC(FlowBlock) blocks;
    Loops loops;        /* as of the last flow_reorder */
    U32Vec *successors; /* likewise */
    uint32_t *queue, *visited, visit;
    int64_t search_budget;
    uint64_t *absent; /* if set, no block changes: a cache of the variables that each does not mention */
} Flow;

static inline FlowBlock *block_at(const Flow *f, uint32_t index) { return &f->blocks.at[index]; }
static inline FlowBlock *successor(const Flow *f, const FlowBlock *b, uint32_t i) {
    return block_at(f, b->succs.at[i]);
}

/* The header of the innermost loop that holds the block, which may be the block itself; or NO_VERTEX. */
static inline uint32_t loop_of(const Loops *loops, uint32_t v) { return loops->end[v] ? v : loops->parent[v]; }

static inline bool loop_holds(const Loops *loops, uint32_t header, uint32_t v) {
    return header == NO_VERTEX ||
           (loops->position[v] >= loops->position[header] && loops->position[v] < loops->end[header]);
}

static inline bool goes_back(const Loops *loops, uint32_t from, uint32_t to) {
    return loops->position[to] <= loops->position[from];
}

/* An edge into the middle of a loop is always a goto. */
static inline bool enters_sideways(const Loops *loops, uint32_t from, uint32_t to) {
    return !loop_holds(loops, loops->parent[to], from);
}

static inline CExpr *condition_of_edge(Arena *a, const FlowBlock *b, uint32_t edge) {
    CExpr *copy = copy_expression(a, b->value);
    return edge ? negated(a, copy) : copy;
}

static inline void flow_measure(FlowBlock *b) {
    b->size = statements_size(&b->statements) + expression_size(b->value) + 2 * (b->leave == LEAVE_RETURN);
}

/* Whether the test asks if a call threw (x86/lift_exceptions.c), either way round. */
static inline bool is_throw_test(const CExpr *test) {
    if (is_operator(test, C_NOT)) test = test->a;
    return test->kind == EXPR_CALL && test->a->text && !strcmp(test->a->text, "call_threw");
}

static inline bool flow_has_room(const Flow *f, uint32_t blocks) { return f->blocks.count + blocks <= f->blocks.cap; }

Flow flow_from_graph(Arena *a, const CGraph *graph);
void flow_reorder(Flow *f); /* finds the loops and counts `preds` again */
void flow_redirect(Flow *f, FlowBlock *b, uint32_t edge, uint32_t target); /* what nothing enters any more is gone */
void flow_release(Flow *f, uint32_t target);                               /* an edge to it has been removed */
void flow_jump(Flow *f, FlowBlock *b, uint32_t target);                    /* replaces the way in which `b` leaves */
bool flow_tidy(Flow *f, uint32_t index); /* skips empty blocks, drops an idle branch, joins a chain */
uint32_t flow_add_branch(Flow *f, CExpr *test, uint32_t yes, uint32_t no, uint32_t origin); /* needs room */
bool same_block(const Flow *f, uint32_t x, uint32_t y);         /* running either does the same, from there on */
bool flow_is_dead(Flow *f, uint32_t start, const CVariable *v); /* certainly not read before it is assigned */

/* Builds &&, || and ?:. The bolder rewrites apply only beside troubled blocks. Tells whether anything changed. */
bool merge_conditions(Flow *f);
bool inline_tested_value(Flow *f, FlowBlock *b); /* one that was computed only to be tested */
void sink_returns(Flow *f);
void hoist_updates(Flow *f);
void drop_dead_copies(Flow *f); /* that a jump needed until it was led elsewhere */
void merge_threaded_tests(Flow *f);
void peel_side_entries(Flow *f); /* needs a fresh order */
void raise_switches(Flow *f);
void choose_defaults(Flow *f);
void unrotate_loops(Flow *f); /* needs a fresh order */

/* layout.h: decides which block nests where, and so which edges become jumps.
 *
 * Blocks are visited last to first, and each becomes a region: statements with one way in, and at most one block
 * (`out`) to which they fall through. A region absorbs its `out` as soon as nothing else refers to it. Where the two
 * ways of a branch fall to different blocks, one is cut off by a jump or ended by a small copy. A pass that builds no
 * statements is cheap, so the choices are improved by trial before the last pass builds the tree. */
#pragma once
#include "cgen/structure/flow.h"

typedef struct Link Link;

struct Link {
    CStmt *statement;
    Link *next;
};

typedef struct {
    Link *first, *last;
    uint32_t out; /* NO_VERTEX if it does not complete */
    uint32_t size, depth;
    uint32_t first_cut, last_cut, cuts; /* jumps in it that may yet turn out to be a break or a continue */
    bool is_unique;                     /* it must not be copied */
} Region;

typedef struct {
    uint32_t target, next, source;
    bool may_break; /* no switch lies between it and the region's top */
    bool is_copy;
    CStmt *statement; /* while the tree is built, unless it is a copy */
} Cut;

typedef struct {
    Region region;
    uint32_t target;
    uint32_t falls_to; /* one more than the place of the arm that comes next; 0 if none must */
    bool is_fallen_into, is_placed;
    CStmtVec labels;
} SwitchArm;

/* Two blocks to which ways from one place lead, so that one of them needs a jump or a copy. */
typedef struct {
    uint32_t near, far;
} Conflict;
typedef VEC(Conflict) Conflicts;

enum { SWITCH_FOLLOWS = 3 };

/* What is known of a block before any pass. */
typedef struct {
    uint32_t size, references;
    uint32_t first_source;            /* the position of the first block that leads to it */
    uint32_t in_switch;               /* the nearest switch whose body holds it */
    uint32_t after_switch;            /* for a switch, where `break` goes */
    uint32_t latch;                   /* for a loop's header, the only block that returns to it */
    U32Vec exits;                     /* for a loop's header, the targets of the edges that leave the loop */
    uint32_t follows[SWITCH_FOLLOWS]; /* for a switch, the candidates for that, best first; 0 is none */
    bool is_labelled;
} Site;

/* What a pass knows of a block. */
typedef struct {
    uint32_t references;     /* from regions and blocks that are not yet part of another */
    uint32_t follow, repeat; /* for a loop's header, where `break` and `continue` go */
    uint32_t arrivals;       /* while a follow is chosen */
    uint32_t arm;            /* while a switch is built, one more than its place there */
    uint32_t wins;           /* conflicts in which a goto to another block spared it */

    uint32_t gotos;                /* that lead to it */
    uint32_t cost;                 /* of the gotos and copies that its exit needs */
    bool has_runner_up, has_gotos; /* of a loop */
    bool has_cuts;                 /* of a switch */
    bool is_jumped_to, is_troubled;
} Progress;

typedef struct {
    Arena *arena;
    Flow *flow;
    const Loops *loops;
    Site *sites;
    Progress *progress;
    Region *regions;
    VEC(Cut) cuts; /* 0 is none */
    U32Vec scratch, entered;
    VEC(SwitchArm) arms;
    Conflicts conflicts;
    Region spilled;   /* what would have been nested too deeply */
    uint32_t planned; /* blocks */
    uint32_t current, labels, gotos;
    uint64_t cost; /* in tokens, of gotos and copies */
    bool builds;
} Layout;

enum { GOTO_COST = 64, LARGEST_COPY = 40 }; /* in tokens */

static inline bool is_finished(const Layout *l, uint32_t v) {
    return v != NO_VERTEX && l->loops->position[v] > l->loops->position[l->current];
}

/* How far away a target is: the start of a loop is beyond everything in it. */
static inline uint64_t distance_to(const Layout *l, uint32_t v) {
    return is_finished(l, v) ? l->loops->position[v] : 2 * (uint64_t)l->loops->count - l->loops->position[v];
}

Layout layout_of(Flow *f); /* reorders and measures the graph, plans, and makes a pass */
Layout layout_plan(Flow *f);
void layout_discard(const Layout *l);
void layout_plan_again(Layout *l); /* after a change to the choices only */
void layout_pass(Layout *l);       /* leaves the whole function in regions[0] */
void layout_improve(Layout *l);    /* needs a pass, and leaves the best one's `progress` */
CStmtVec layout_build(Layout *l);  /* every loop is `while (1)` and every jump a goto; l->labels bounds the labels */

void untangle(Layout *l, unsigned word); /* undoes jump threading where that pays, and lays the graph out again */

/* Between the files of the layout. */
uint32_t choose_follow(Layout *l, uint32_t header);
Region lay_out_switch(Layout *l);
Region region_of_edge(Layout *l, uint32_t target);
void region_link(Layout *l, Region *r, CStmt *statement);
void region_add(Layout *l, Region *r, CStmt statement);
void region_append(Layout *l, Region *r, const Region *tail);
void region_settle(Layout *l, Region *r);
void region_note_conflict(Layout *l, uint32_t x, uint32_t y);
void region_cut(Layout *l, Region *r);
bool region_copy_next(Layout *l, Region *r, uint32_t goal);
void region_close(Layout *l, Region *r, uint32_t goal); /* afterwards it does not complete */
void region_limit_depth(Layout *l, Region *r);
CStmtVec region_nest(Layout *l, Region *outer, const Region *inner); /* the statements, to go inside one of `outer` */
void region_claim_jumps(Layout *l, Region *r, uint32_t follow, uint32_t repeat, bool is_loop);
void region_hold(Layout *l, uint32_t target);
void region_release(Layout *l, uint32_t target);
uint32_t copy_size(const Layout *l, uint32_t start, uint32_t goal); /* UINT32_MAX if a copy would not do */
bool is_free_jump(const Layout *l, uint32_t target);

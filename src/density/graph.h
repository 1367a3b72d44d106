/* graph.h: a program reduced to runs of instructions that have only a length and an ending. */
#pragma once
#include "base/vec.h"

typedef enum {
    RUN_JUNCTION, /* no instructions: it stands for its successors, so that many runs can share one list */
    RUN_JUMP,     /* goes on to any successor; with none, the path ends */
    RUN_CALL,     /* the first successor is the callee; the second, if any, is where the callee comes back to */
    RUN_RETURN,   /* goes back to its call if the path holds that, and otherwise to any successor */
} RunEnd;

/* Only the last instruction of a run may transfer control. */
typedef struct {
    uint32_t length; /* in instructions */
    uint32_t first_edge, edge_count;
    uint8_t end;        /* a RunEnd */
    bool is_indirect;   /* true of every return */
    bool is_return;     /* as an instruction, even if it serves as a jump */
    bool forgets_calls; /* a jump or return that leaves its stack, as longjmp does: it goes to any successor */
} Run;

typedef struct {
    VEC(Run) runs;
    U32Vec edges;
} RunGraph;

static inline U32Vec run_successors(const RunGraph *g, uint32_t run) {
    const Run *r = &g->runs.at[run];
    return (U32Vec){r->edge_count ? g->edges.at + r->first_edge : NULL, r->edge_count};
}

/* Lists the runs with instructions that `runs` stand for, seeing through junctions. Start with a zeroed search;
 * the list lasts until its next use. */
typedef struct {
    uint32_t *seen_in, round;
    U32Vec pending, found;
} JunctionSearch;

const U32Vec *run_expand(Arena *a, const RunGraph *g, JunctionSearch *search, U32Vec runs);

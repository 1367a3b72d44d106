/* structure.h: turns a graph of straight-line C into nested statements that do the same.
 * Needs:  block 0 is the entry and reaches every block. No phis: copies along edges are already statements.
 * Memory: lives in `a`; the graph is used up. Takes near-linear time. */
#pragma once
#include "cgen/syntax.h"

typedef enum {
    LEAVE_STOP,   /* its last statement does not complete */
    LEAVE_JUMP,   /* to succs[0] */
    LEAVE_BRANCH, /* to succs[0] if `value` is true, else to succs[1] */
    LEAVE_SWITCH, /* on `value`, which is always one of the cases */
    LEAVE_RETURN, /* `value` may be NULL */
} CLeave;

typedef struct {
    uint64_t value; /* as the type of the switch reads it, extended to 64 bits */
    uint32_t target;
} CCase;

typedef struct {
    CStmtVec statements;
    CLeave leave;
    CExpr *value;
    U32Vec succs; /* without repeats */
    VEC(CCase) cases;
    uint32_t origin, leave_origin;
    bool closes_loop; /* it jumps back to the header */
} CBlock;

typedef VEC(CBlock) CGraph;

CStmtVec structure_graph(Arena *a, CGraph *graph, unsigned word);

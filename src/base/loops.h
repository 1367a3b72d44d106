/* loops.h: the loop nesting forest of any directed graph, irreducible ones included, and an order that follows it.
 * Gives:  an order of the vertices that vertex 0 reaches, in which each loop is one run that starts with its header,
 *         and every edge goes forward unless it returns to the header of a loop that holds its source.
 * Memory: lives in `a`. Takes near-linear time and does not recurse. */
#pragma once
#include "base/vec.h"

#define NO_VERTEX UINT32_MAX

typedef struct {
    uint32_t count;     /* vertices reached */
    uint32_t *order;    /* position -> vertex */
    uint32_t *position; /* vertex -> position, or NO_VERTEX if it is not reached */
    uint32_t *parent;   /* vertex -> header of the innermost loop around it (never itself), or NO_VERTEX */
    uint32_t *end;      /* header -> the position after its loop; 0 for other vertices */
} Loops;

/* successors[v] lists where vertex v leads. Among equals, earlier successors come first in the order. */
Loops loops_find(Arena *a, const U32Vec *successors, uint32_t count);

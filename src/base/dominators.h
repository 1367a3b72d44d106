/* dominators.h: the dominator tree of a directed graph rooted at vertex 0.
 * Needs:  `loops` found for the same graph.
 * Memory: lives in `a`; stale once an edge changes. Vertices that are not reached have parent NO_VERTEX. */
#pragma once
#include "base/loops.h"

typedef struct {
    uint32_t *parent; /* the immediate dominator; the root maps to itself */
    uint32_t *depth;
    uint32_t *skip; /* a farther ancestor, which makes walks up the tree logarithmic */
} Dominators;

Dominators dominators_find(Arena *a, const U32Vec *successors, uint32_t count, const Loops *loops);
uint32_t dominators_common(const Dominators *d, uint32_t x, uint32_t y); /* the nearest that dominates both */
static inline bool dominates(const Dominators *d, uint32_t x, uint32_t y) { return dominators_common(d, x, y) == x; }

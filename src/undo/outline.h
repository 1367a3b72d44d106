/* outline.h: the small functions of a program, as patterns for finding their inlined bodies in the others.
 * A pattern has no loop and no frame. Once indexed, patterns are only read, by any number of threads. */
#pragma once
#include "facts/facts.h"
#include "ir/ir.h"

typedef struct {
    Func body;       /* only its nodes, pool, blocks and signature */
    uint32_t weight; /* it replaces parts only of heavier functions, so no two come to call each other */
    bool has_events; /* stores, calls or branches; otherwise it is one expression */
    U64Vec features; /* what a function must mention to hold it */
} Pattern;

typedef struct {
    VEC(const Pattern *) all; /* the heaviest first */
    Map first_with;           /* the rarest feature of a pattern -> its index + 1 */
    uint32_t *next_with;
} Patterns;

bool pattern_is_likely(const Shape *shape); /* it is worth lifting for pattern_make */
const Pattern *
pattern_make(Arena *keep,
             Func *f); /* of an optimised function; NULL if it is too small, too large or of another kind */
Patterns patterns_index(Arena *a, const Pattern *const *patterns, uint32_t count); /* skips NULLs */

/* The indices of the patterns that may be in the function, in order; `uses` covers `count` nodes. */
U32Vec patterns_find(const Patterns *patterns, Func *f, const uint32_t *uses, uint32_t count, Journal *journal);
U32Vec patterns_within(const Patterns *patterns, Arena *a, const U64Vec *features); /* that need no others, in order */

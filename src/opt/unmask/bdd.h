/* bdd.h: reduced ordered binary decision diagrams (Bryant, 1986). Equal functions are the same Bdd.
 * Each operation uses up `steps`. With none left it gives BDD_UNKNOWN, as it does if an operand is that; so `steps`
 * also bounds the recursion. Start a set of diagrams as (Bdds){.arena = a}. */
#pragma once
#include "base/map.h"
#include "base/vec.h"

typedef uint32_t Bdd;
enum { BDD_FALSE, BDD_TRUE, BDD_UNKNOWN };

typedef struct {
    uint32_t variable; /* larger ones lie nearer the root */
    Bdd low, high;
} BddNode;

typedef struct {
    Bdd condition, if_true, if_false, result;
} BddResult;

typedef struct {
    Arena *arena;
    uint32_t steps;
    VEC(BddNode) nodes;
    Bdd *unique; /* a hash table of the nodes */
    uint32_t slots;
    BddResult *cache;
} Bdds;

static inline bool bdd_is_leaf(Bdd x) { return x <= BDD_UNKNOWN; }

void bdd_forget(Bdds *b);                     /* every diagram but the leaves; it must have made some */
Bdd bdd_variable(Bdds *b, uint32_t variable); /* above 0; takes no steps */
Bdd bdd_choose(Bdds *b, Bdd condition, Bdd if_true, Bdd if_false);
static inline Bdd bdd_not(Bdds *b, Bdd x) { return bdd_choose(b, x, BDD_FALSE, BDD_TRUE); }
static inline Bdd bdd_and(Bdds *b, Bdd x, Bdd y) { return bdd_choose(b, x, y, BDD_FALSE); }
static inline Bdd bdd_or(Bdds *b, Bdd x, Bdd y) { return bdd_choose(b, x, BDD_TRUE, y); }
static inline Bdd bdd_xor(Bdds *b, Bdd x, Bdd y) { return x ? bdd_choose(b, x, bdd_not(b, y), y) : y; }

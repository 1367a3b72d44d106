/* circuit.h: the bits of a function's values, as decision diagrams over the bits of other values.
 * A bit that is too costly to describe, such as a high bit of a product, is a variable of its own. That loses
 * relations and invents none, so a bit that comes out constant is constant. Start one as (Circuit){f, {f->arena}}, with
 * an allowance. */
#pragma once
#include "ir/ir.h"
#include "opt/unmask/bdd.h"

typedef struct {
    unsigned count;
    Bdd *bits;
} Word;

typedef struct {
    const Func *f;
    Bdds bdds;
    Map word_of; /* node -> index + 1 */
    VEC(Word) words;
    uint64_t work, allowance; /* steps so far, and after how many nothing more is described */
} Circuit;

/* One bit of r, which has at most 64. Never BDD_UNKNOWN. */
Bdd circuit_bit(Circuit *c, Ref r, unsigned position);

void circuit_forget(Circuit *c); /* every diagram, to use their memory again */

/* A variable stands for one bit of one node. High bits lie nearest the root, which keeps sums small. */
enum { CIRCUIT_NODE_BITS = 26 };
static inline Ref circuit_node(uint32_t variable) { return variable & ((1U << CIRCUIT_NODE_BITS) - 1); }
static inline unsigned circuit_position(uint32_t variable) { return variable >> CIRCUIT_NODE_BITS; }

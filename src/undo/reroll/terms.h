/* terms.h: the symbolic values of a replay, as nodes of a scratch function. A load is a pure function of its address
 * there; replay.c shows separately that no store comes between. Values that are equal may have different normal forms,
 * which only loses a proof. */
#pragma once
#include "base/map.h"
#include "ir/linear.h"

/* Leaves, as OP_PARAM of any width. An OP_GUARD stands for the node of the real function that has its number. */
typedef enum {
    SYMBOL_QUOTIENT, /* of the count by the main loop's iterations per round */
    SYMBOL_ROUND,    /* of the loop that is being skipped through */
    SYMBOL_INDEX,    /* in a template: the iteration */
    SYMBOL_COUNT,    /* in a template: how many iterations there are */
    SYMBOL_CARRIED,  /* in a template: what the iterations before have computed */
    SYMBOL_FRESH,
} Symbol;

typedef struct {
    Func *f;
    Map parts, normals, counts;
    unsigned depth, steps;
    bool gave_up; /* some result is not to be trusted */
} Terms;

/* The terms of a sum, or of another chain of one associative and commutative operation, sorted by node. */
typedef VEC(LinearTerm) Chain;

static inline Ref terms_symbol(Terms *t, uint32_t symbol, unsigned bits) {
    return ir_leaf(t->f, OP_PARAM, bits, symbol);
}
static inline bool is_symbol(const Func *f, Ref r, Symbol s) {
    return ir_op(f, r) == OP_PARAM && ir_input(f, r, 0) == s;
}
bool is_associative(Op op);

Ref terms_fold(Terms *t, Node n); /* like ir_fold; also takes a load */
Ref terms_part(Terms *t, Ref r, unsigned bits, unsigned position);
Ref terms_intrinsic(Terms *t, const Intrinsic *intrinsic, const Ref *arguments); /* 0 if it is not understood */
Ref terms_normal(Terms *t, Ref r);

/* Adds the normal terms of r, `scale` times if op is OP_ADD. A constant counts as a multiple of node 0 in a sum. */
void terms_gather(Terms *t, Chain *chain, Op op, Ref r, int64_t scale);
Ref terms_join(Terms *t, const Chain *chain, Op op, unsigned bits); /* in normal form */

/* The loads and symbols that r depends on, once each; not those that only addresses depend on. */
RefVec terms_leaves(Terms *t, Ref r);

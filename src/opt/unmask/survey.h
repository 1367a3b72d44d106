/* survey.h: what is cheap to know of every expression, so that proofs are tried only where they might succeed.
 * An expression that reads each value once has nothing to cancel, so what matters is where two paths meet.
 * It follows the function as nodes are added. */
#pragma once
#include "opt/unmask/samples.h"

/* Some bits of one value, which are all that an expression depends on. */
typedef struct {
    uint64_t bits;
    Ref source;
    enum { SPREAD_NONE, SPREAD_UPWARD, SPREAD_ANYWHERE } spread; /* of each, among the expression's bits */
} Funnel;

/* Whether all its values can be tried. */
static inline bool funnel_is_narrow(Funnel funnel) { return __builtin_popcountll(funnel.bits) <= 8; }

typedef struct {
    uint64_t leaves;  /* one bit for each value that it is computed from; distant values may share a bit */
    uint8_t tangle;   /* TANGLE_HERE where its operands share a leaf, and one less for each step above that */
    uint8_t masks;    /* complements and operations with constants, in the run of bitwise operations that ends here */
    uint8_t wrappers; /* operations in a row that have no other operand than a constant */
    bool adds_mask;   /* it is a sum, and some term has `masks` */
    bool has_phi, has_product;
    bool has_suspect; /* it is computed from a suspect phi, or from a product of phis */
    bool is_choice;   /* it is computed from constants and single bits */
    bool is_known;
    uint32_t uses;
    Funnel funnel;
} Traits;

enum { TANGLE_HERE = 8 };

typedef struct {
    Func *f;
    const uint32_t *uses; /* from ir_count_uses, for this many nodes: */
    uint32_t counted;
    const bool *is_suspect; /* for each phi, whether a part of an opaque predicate may flow into it; or NULL */
    Samples samples;
    VEC(Traits) traits;
    RefVec waiting;
    unsigned next_leaf;
} Survey;

Traits *survey_traits(Survey *s, Ref r); /* valid until the next call */

/* What is saved by using `simpler` in place of `old`; nothing, if other users keep much of `old`. Arithmetic costs a
 * little more than other operations, since it hides the bits of its operands from what is simplified next. */
enum { OPERATION_COST = 8 };
int survey_saving(Survey *s, Ref old, Ref simpler);

/* Whether that is more than a compiler leaves behind, which is one operation, or sums that cancel or are rounded. */
bool survey_is_telling(Survey *s, Ref old, Ref simpler);

/* mixed.c: the cheapest equal of r that mixed boolean-arithmetic identities give; r itself if there is none. */
Ref mixed_simplify(Survey *s, Ref r);

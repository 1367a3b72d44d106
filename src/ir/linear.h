/* linear.h: a scalar as a sum of scaled nodes and a constant, modulo 2 to its width. */
#pragma once
#include "ir/ir.h"

enum { LINEAR_TERMS = 6 };

typedef struct {
    Ref node;
    int64_t scale; /* never 0 */
} LinearTerm;

typedef struct {
    unsigned bits, count;
    bool is_lost; /* it came to have too many terms, and means nothing */
    int64_t constant;
    LinearTerm terms[LINEAR_TERMS];
} Linear;

/* Needs at most 64 bits. The offset of an address counts as a constant, which may add its object's start to `f`. */
Linear linear_of(Func *f, Ref r);
void linear_add_node(Func *f, Linear *sum, Ref r, int64_t scale);
void linear_add_term(Linear *sum, Ref r, int64_t scale); /* without looking inside r */
void linear_add(Linear *sum, const Linear *addend, int64_t scale);
Linear linear_difference(Func *f, Ref x, Ref y);
bool linear_divide(Linear *sum, int64_t divisor); /* false, and no change, unless every part divides */
Ref linear_build(Func *f, const Linear *sum);

static inline bool linear_is_constant(const Linear *sum) { return !sum->count && !sum->is_lost; }
static inline bool linear_is_zero(const Linear *sum) { return linear_is_constant(sum) && !sum->constant; }

/* sums.h: a value as a constant plus multiples of other values, modulo 2 to the power of `bits`.
 * A term's node may have any width up to 64, and counts as cut, or extended with zeros, to that of the sum. */
#pragma once
#include "ir/ir.h"

enum { MOST_TERMS = 24 };

typedef struct {
    Ref node;
    uint64_t factor;
} Term;

typedef struct {
    unsigned bits, count;
    uint64_t constant;
    bool has_merged;        /* some node was added twice */
    bool overflowed;        /* there were too many terms, and the sum is void */
    Term terms[MOST_TERMS]; /* newest node first; no factor is zero */
} Sum;

/* What r is at that width, without the conversions that make no difference there. */
Ref sum_core(Func *f, Ref r, unsigned bits);

Sum sum_of(Func *f, Ref r, unsigned bits); /* with sums, differences and constant multiples taken apart */
/* Compilers turn 2 * (x & 5) into (x << 1) & 10. This turns it back; false if there is no such term. */
bool sum_unshift(Func *f, Sum *sum);
void sum_add(Sum *sum, Ref node, uint64_t factor);
uint64_t sum_take(Sum *sum, Ref node);     /* removes its term, and gives the factor, or 0 */
void sum_gather(Func *f, Sum *sum, Ref r); /* makes one term of r's parts, if they are all there in proportion */
Ref sum_build(Func *f, const Sum *sum);    /* 0 if it is void */

/* Some k for which k * part is whole, if there is one. */
uint64_t sum_ratio(uint64_t whole, uint64_t part, unsigned bits);

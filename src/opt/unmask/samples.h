/* samples.h: the values of a function's expressions on a few fixed inputs. They can refute a claim or suggest one, and
 * never prove it. It follows the function as nodes are added. Start one as (Samples){f}. */
#pragma once
#include "ir/ir.h"

enum { SAMPLE_COUNT = 8, SAMPLE_OF_ZEROS = SAMPLE_COUNT - 2 };

typedef struct {
    uint64_t at[SAMPLE_COUNT];
} Sample;

typedef struct {
    const Func *f;
    U32Vec index_of; /* for each node, one more than its place in `taken` */
    VEC(Sample) taken;
    RefVec waiting;
} Samples;

/* Whether r is an integer of at most 64 bits that follows from other such values. All else gets arbitrary samples. */
static inline bool is_computed(const Func *f, Ref r) {
    Node n = ir_node(f, r);
    /* A division that was a statement may have been given newer operands. */
    return n.op >= OP_ADD && n.op <= OP_CONCAT && !n.lane && MAX(n.in[0], n.in[1]) < r &&
           MAX(n.bits, ir_bits(f, n.in[0])) <= 64 && (!(op_info[n.op].traits & MAY_TRAP) || ir_is_pure(f, r));
}

/* As plain code does to align a pointer. */
static inline bool rounds_sum(const Func *f, Node n) {
    return n.op == OP_AND && ir_is_const(f, n.in[1]) && ir_op(f, n.in[0]) == OP_ADD;
}

/* The value whose sign r is, as a bit, its opposite, or a word; or 0. */
static inline Ref sign_taken(const Func *f, Ref r) {
    Node n = ir_node(f, r);
    if (n.op == OP_SLE) return ir_is(f, n.in[0], 0) ? n.in[1] : 0;
    bool takes =
        n.op == OP_SLT ? ir_is(f, n.in[1], 0) : (n.op == OP_SHR || n.op == OP_SAR) && ir_is(f, n.in[1], n.bits - 1U);
    return takes ? n.in[0] : 0;
}

/* An operation with one or two inputs of at most 64 bits. */
uint64_t samples_evaluate(const Func *f, Node n, uint64_t x, uint64_t y);

Sample samples_of(Samples *s, Ref r);
unsigned samples_distinct(Samples *s, Ref r); /* how many values it is seen to take: 1, 2, or 3 for more */

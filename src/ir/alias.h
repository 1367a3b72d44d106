/* alias.h: which accesses to memory may touch the same bytes, and what a statement may do.
 * As in C, a pointer is taken to stay within the object that it came from. */
#pragma once
#include "ir/ir.h"

typedef struct {
    Ref address;
    uint32_t bytes;
} Access;

static inline Access alias_access(const Func *f, Ref load_or_store) {
    Node n = ir_node(f, load_or_store);
    return (Access){n.in[0], (n.op == OP_STORE ? ir_bits(f, n.in[1]) : n.bits) / 8U};
}

typedef enum {
    EFFECT_CONSTANT, /* a call that gives the same address every time */
    EFFECT_NONE,     /* a function of its operands, which cannot trap */
    EFFECT_READS,
    EFFECT_MAY_TRAP,
    EFFECT_WRITES,
} Effect;

Effect alias_effect(const Func *f, Ref statement);
bool alias_may_overlap(const Func *f, Access x, Access y);
bool alias_may_change(const Func *f, Ref statement, Access access);

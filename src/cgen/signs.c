/* signs.c: where a compiler knows that an int is not negative, it extends it with zeros. The tests on the way to a
 * place may show us the same, and then the C needs no cast. */
#include "cgen/generator.h"

enum { FARTHEST_TEST = 10, DEEPEST_CONDITION = 2 };

/* The least value that r can have if the condition comes out so. */
static int64_t least_given(const Func *f, Ref r, Ref condition, bool holds, unsigned depth) {
    Node n = ir_node(f, condition);
    if (n.op == OP_NOT && depth) return least_given(f, r, n.in[0], !holds, depth - 1);
    if (n.op == (holds ? OP_AND : OP_OR) && depth) {
        int64_t first = least_given(f, r, n.in[0], holds, depth - 1),
                second = least_given(f, r, n.in[1], holds, depth - 1);
        return MAX(first, second);
    }
    if (n.op < OP_ULT || n.op > OP_SLE) return INT64_MIN;
    Ref less = n.in[!holds], greater = n.in[holds];
    if (n.op <= OP_ULE) return less == r && f->known[greater].zeros >> (ir_bits(f, r) - 1) & 1 ? 0 : INT64_MIN;
    return greater == r && ir_is_const(f, less) ? ir_signed(f, less) + ((n.op == OP_SLT) == holds) : INT64_MIN;
}

bool signs_is_natural(const Generator *g, Ref r) {
    const Func *f = g->f;
    int64_t offset;
    Ref base = ir_base(f, r, &offset);
    for (uint32_t b = g->block, distance = 0; b && distance < FARTHEST_TEST; b = g->dominators.parent[b], distance++) {
        const U32Vec *preds = &f->blocks.at[b].preds;
        const Block *test = &f->blocks.at[preds->at[0]];
        if (preds->count != 1 || test->exit != EXIT_BRANCH || test->succs.count != 2) continue;
        bool holds = test->succs.at[0] == b;
        if (least_given(f, r, test->values.at[0], holds, DEEPEST_CONDITION) >= 0) return true;
        if (offset < 0 && least_given(f, base, test->values.at[0], holds, DEEPEST_CONDITION) >= -offset) return true;
    }
    return false;
}

/* Counts uses in one sweep from the newest node down, since operands are nearly always older than their users.
 * The sweep treats all operations alike: the processor could not guess which one comes next. */
#include "ir/ir.h"

/* While counting, a use adds 2, and the lowest bit marks a statement that is live for its effect. */
enum { ONE_USE = 2 };

typedef struct {
    const Func *f;
    Arena *arena;
    uint32_t *counts;
    RefVec late; /* found live after the sweep had passed them */
} Census;

static inline void add_use(Census *c, Ref operand, Ref swept, uint32_t weight) {
    if (__builtin_expect(operand >= swept, 0) && weight && !c->counts[operand]) VEC_PUSH(c->arena, &c->late, operand);
    c->counts[operand] += weight;
}

static void count_operands(Census *c, Ref r, Ref swept) {
    uint32_t count;
    const Ref *operands = ir_operands(c->f, r, &count);
    for (uint32_t i = 0; i < count; i++) add_use(c, operands[i], swept, ONE_USE);
}

uint32_t *ir_count_uses(const Func *f, Arena *a) {
    uint32_t *counts = NEW(a, uint32_t, f->nodes.count);
    Census c = {f, a, counts};
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (statement, &block->statements) counts[statement->node] |= ir_has_effect(f, statement->node);
        VEC_EACH (value, &block->values) counts[*value] += ONE_USE;
    }
    for (Ref r = f->nodes.count; --r;) {
        const Node *n = &f->nodes.at[r];
        uint32_t weight = counts[r] ? ONE_USE : 0;
        if ((weight != 0) & ((op_info[n->op].traits & POOLED) != 0)) count_operands(&c, r, r);
        add_use(&c, ir_input_or_none(n, 0), r, weight);
        add_use(&c, ir_input_or_none(n, 1), r, weight);
        if (n->op == OP_SELECT) add_use(&c, n->in[2], r, weight);
    }
    while (c.late.count) count_operands(&c, VEC_POP(&c.late), 1);
    for (Ref r = 0; r < f->nodes.count; r++) counts[r] /= ONE_USE;
    counts[0] = 0;
    return counts;
}

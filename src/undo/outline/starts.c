#include "undo/outline/starts.h"

enum { GLANCE_DEPTH = 6 };

Starts starts_find(Editor *e) {
    Starts starts = {0};
    for (uint32_t b = 0; b < e->loops.count; b++) {
        const Block *block = editor_block(e, b);
        for (uint32_t i = 0; i < block->statements.count; i++) {
            Ref r = block->statements.at[i].node;
            if (ir_op(e->f, r) == OP_STORE) VEC_PUSH(e->arena, &starts.stores, (Start){{b, i}, r});
            if (ir_op(e->f, r) == OP_CALL) VEC_PUSH(e->arena, &starts.calls, (Start){{b, i}, r});
        }
        if (block->exit == EXIT_BRANCH)
            VEC_PUSH(e->arena, &starts.branches, (Start){{b, block->statements.count}, block->values.at[0]});
    }
    return starts;
}

/* Its first store or call, or 0 if a branch comes first. */
static Ref first_effect(const Func *pattern) {
    VEC_EACH (statement, &pattern->blocks.at[0].statements)
        if (ir_op(pattern, statement->node) != OP_LOAD) return statement->node;
    return 0;
}

StartVec *starts_for(Starts *starts, const Func *pattern) {
    Op op = ir_op(pattern, first_effect(pattern));
    return op == OP_STORE ? &starts->stores : op == OP_CALL ? &starts->calls : &starts->branches;
}

static bool is_argument(const Func *pattern, Ref p) {
    int64_t offset;
    return ir_op(pattern, ir_base(pattern, p, &offset)) == OP_PARAM;
}

/* False only where the shapes differ whatever the arguments are. */
static bool resembles(const Func *pattern, Ref p, const Func *f, Ref value, unsigned depth) {
    const Node *own = &pattern->nodes.at[p], *n = &f->nodes.at[value];
    if (own->bits != n->bits) return false;
    if (!depth-- || is_argument(pattern, p)) return true;
    bool absorbs = own->op == OP_ZEXT || own->op == OP_SEXT || (own->op == OP_ADD && ir_is_const(pattern, own->in[1]));
    if (absorbs && ir_op(pattern, own->in[0]) != OP_LOAD) return true;
    unsigned inputs = op_info[own->op].inputs;
    if (own->op != n->op) return false;
    if (!inputs) return own->in[0] == n->in[0] && own->in[1] == n->in[1];
    if (inputs == 1) return resembles(pattern, own->in[0], f, n->in[0], depth);
    for (unsigned swapped = 0; swapped <= (op_info[n->op].traits & COMMUTES ? 1U : 0); swapped++)
        if (resembles(pattern, own->in[1], f, n->in[!swapped], depth) &&
            resembles(pattern, own->in[0], f, n->in[swapped], depth))
            return true;
    return false;
}

bool start_suits(Editor *e, Start *start, const Func *pattern) {
    Ref effect = first_effect(pattern);
    const Block *first = &pattern->blocks.at[0];
    if (!effect && first->exit != EXIT_BRANCH) return true;
    if (!effect) {
        if (resembles(pattern, first->values.at[0], e->f, start->node, GLANCE_DEPTH)) return true;
        if (!start->negated) start->negated = ir_unary(e->f, OP_NOT, start->node);
        return resembles(pattern, first->values.at[0], e->f, start->negated, GLANCE_DEPTH);
    }
    uint32_t count, other_count;
    const Ref *own = ir_operands(pattern, effect, &count), *operands = ir_operands(e->f, start->node, &other_count);
    for (uint32_t i = 0; i < count; i++)
        if (count != other_count || !resembles(pattern, own[i], e->f, operands[i], GLANCE_DEPTH)) return false;
    return true;
}

/* Calls are only ever put in, and statements that go leave their places empty. */
bool start_locate(const Editor *e, Start *start) {
    const Block *block = editor_block(e, start->at.block);
    if (ir_bits(e->f, start->node)) {
        start->at.index = block->statements.count;
        return block->exit == EXIT_BRANCH;
    }
    uint32_t i = start->at.index;
    while (i < block->statements.count && block->statements.at[i].node != start->node) i++;
    if (i < block->statements.count) start->at.index = i;
    return i < block->statements.count;
}

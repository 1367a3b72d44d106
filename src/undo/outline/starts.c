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

Start start_of(const Func *f, Point from) {
    for (Point at = from;; at = (Point){f->blocks.at[at.block].succs.at[0]}) {
        const Block *block = &f->blocks.at[at.block];
        for (; at.index < block->statements.count; at.index++) {
            Ref r = block->statements.at[at.index].node;
            if (r && ir_op(f, r) != OP_LOAD) return (Start){at, r};
        }
        if (block->exit == EXIT_BRANCH) return (Start){at, block->values.at[0]};
        if (block->exit != EXIT_JUMP || block->succs.at[0] <= at.block) return (Start){at};
    }
}

static bool is_branch(const Func *f, Start start) {
    return start.node && start.at.index == f->blocks.at[start.at.block].statements.count;
}

StartVec *starts_for(Starts *starts, const Func *pattern, Start opening) {
    Op op = ir_op(pattern, opening.node);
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

/* Calls are only ever put in, and statements that go leave their places empty. */
static bool start_locate(const Editor *e, Start *start) {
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

/* Whether arguments cannot make a constant of it. */
static bool reads_state(const Func *pattern, Ref p) {
    while (ir_is_pure(pattern, p) && op_info[ir_op(pattern, p)].inputs) p = ir_input(pattern, p, 0);
    return ir_op(pattern, p) == OP_LOAD || ir_op(pattern, p) == OP_CALL;
}

/* Whether the next event is of one kind in both. Its values may yet fold, once arguments and phis are known. */
static bool goes_on_alike(const Func *pattern, Point from, const Func *f, Point other) {
    Start own = start_of(pattern, from);
    if (!own.node || (is_branch(pattern, own) && !reads_state(pattern, own.node))) return true;
    Start next = start_of(f, other);
    if (is_branch(pattern, own) || is_branch(f, next)) return is_branch(pattern, own) && is_branch(f, next);
    Node p = ir_node(pattern, own.node), n = ir_node(f, next.node);
    if (p.op != n.op) return false;
    if (p.op == OP_STORE) return ir_bits(pattern, p.in[1]) == ir_bits(f, n.in[1]);
    Ref target = f->pool.at[n.in[0]];
    return p.in[1] == n.in[1] && (ir_op(f, target) != OP_ADDR || ir_op(pattern, pattern->pool.at[p.in[0]]) != OP_ADDR ||
                                  resembles(pattern, pattern->pool.at[p.in[0]], f, target, 1));
}

static bool branch_suits(Editor *e, Start *start, const Func *pattern, Start opening, bool is_negated) {
    const Block *own = &pattern->blocks.at[opening.at.block], *block = editor_block(e, start->at.block);
    if (is_negated && !start->negated) start->negated = ir_unary(e->f, OP_NOT, start->node);
    if (!resembles(pattern, opening.node, e->f, is_negated ? start->negated : start->node, GLANCE_DEPTH)) return false;
    for (unsigned way = 0; way < 2; way++)
        if (block->exit != EXIT_BRANCH ||
            !goes_on_alike(pattern, (Point){own->succs.at[way]}, e->f, (Point){block->succs.at[way ^ is_negated]}))
            return false;
    return true;
}

bool start_suits(Editor *e, Start *start, const Func *pattern, Start opening) {
    if (!opening.node) return start_locate(e, start);
    if (is_branch(pattern, opening))
        return (branch_suits(e, start, pattern, opening, false) || branch_suits(e, start, pattern, opening, true)) &&
               start_locate(e, start);
    uint32_t count, other_count;
    const Ref *own = ir_operands(pattern, opening.node, &count),
              *operands = ir_operands(e->f, start->node, &other_count);
    for (uint32_t i = 0; i < count; i++)
        if (count != other_count || !resembles(pattern, own[i], e->f, operands[i], GLANCE_DEPTH)) return false;
    return start_locate(e, start) && goes_on_alike(pattern, (Point){opening.at.block, opening.at.index + 1}, e->f,
                                                   (Point){start->at.block, start->at.index + 1});
}

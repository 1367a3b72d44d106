/* After `if (!f())`, a compiler that needs a zero takes it from the register that was tested. That gives the reader a
 * variable for what was only a condition. Where every other use of a tested value is of that kind, it is the constant.
 */
#include "undo/editor.h"

enum { MOST_USES = 8 };

typedef struct {
    Ref value, constant;
    uint32_t fork, equal; /* the block that tests it, and where that leads if it is the constant */
    uint32_t unknown;     /* uses, of it or its extensions, that have not been found where it is known */
} Tested;

typedef struct {
    Editor *e;
    VEC(Tested) tested;
    uint32_t *index; /* node -> in `tested` + 1 */
    bool replaces;
} Finder;

static void note_test(Finder *k, uint32_t b) {
    Editor *e = k->e;
    const Block *block = editor_block(e, b);
    Ref condition = block->values.at[0];
    Node test = ir_node(e->f, condition);
    if ((test.op != OP_EQ && test.op != OP_NE) || !ir_is_const(e->f, test.in[1]) || editor_uses(e, condition) != 1)
        return;
    Op source = ir_op(e->f, ir_without_resizing(e->f, test.in[0]));
    uint32_t uses = editor_uses(e, test.in[0]);
    if ((source != OP_RESULT && source != OP_LOAD) || uses < 2 || uses > MOST_USES) return;
    if (!k->index) k->index = NEW(e->arena, uint32_t, e->original);
    VEC_PUSH(e->arena, &k->tested, (Tested){test.in[0], test.in[1], b, block->succs.at[test.op == OP_NE], uses - 1});
    k->index[test.in[0]] = k->tested.count;
}

/* Looks at one operand in block b; for a phi's, b is the predecessor and `next` its own block. */
static bool visit(Finder *k, Ref *operand, uint32_t b, uint32_t next) {
    Editor *e = k->e;
    Func *f = e->f;
    if (*operand >= e->original) return false;
    Node n = ir_node(f, *operand);
    bool is_extended = (n.op == OP_ZEXT || n.op == OP_SEXT) && !k->index[*operand] && editor_uses(e, *operand) == 1;
    uint32_t index = k->index[is_extended ? n.in[0] : *operand];
    if (!index) return false;
    Tested *t = &k->tested.at[index - 1];
    bool is_known = b == t->fork
                        ? next == t->equal
                        : editor_block(e, t->equal)->preds.count == 1 && dominates(&e->dominators, t->equal, b);
    if (!k->replaces) t->unknown -= is_known;
    if (!k->replaces || !is_known || t->unknown) return false;
    Ref constant = is_extended ? ir_convert(f, n.op, n.bits, t->constant) : t->constant;
    *operand = constant;
    return true;
}

static void visit_block(Finder *k, uint32_t b) {
    Func *f = k->e->f;
    Block *block = editor_block(k->e, b);
    VEC_EACH (phi, &block->phis)
        for (uint32_t edge = 0; edge < block->preds.count; edge++)
            visit(k, &ir_phi_operands(f, *phi)[edge], block->preds.at[edge], b);
    VEC_EACH (statement, &block->statements) {
        Op op = ir_op(f, statement->node);
        uint32_t count = 0;
        if (op == OP_STORE || op == OP_CALL) ir_operands(f, statement->node, &count);
        for (uint32_t i = 1; i < count; i++) {
            Ref operand = ir_operands(f, statement->node, &count)[i];
            if (!visit(k, &operand, b, NO_VERTEX)) continue;
            ((Ref *)ir_operands(f, statement->node, &count))[i] = operand;
            k->e->changed |= operand > statement->node; /* users must come after their operands */
        }
    }
    if (block->exit == EXIT_RETURN)
        VEC_EACH (value, &block->values) visit(k, value, b, NO_VERTEX);
}

void undo_known_values(Editor *e) {
    Finder k = {e};
    for (uint32_t b = 0; b < e->f->blocks.count; b++)
        if (editor_block(e, b)->exit == EXIT_BRANCH) note_test(&k, b);
    if (!k.tested.count) return;
    for (uint32_t b = 1; b < e->f->blocks.count; b++) visit_block(&k, b);
    VEC_EACH (t, &k.tested) k.replaces |= !t->unknown;
    for (uint32_t b = 1; k.replaces && b < e->f->blocks.count; b++) visit_block(&k, b);
}

/* A rotated loop fetches the next element at its bottom, so compilers start its pointer or index one step ahead:
 * `for (p = a + 1;; p++) { use(p[-1]); if (!*p) break; }`. This starts it at `a` again, and steps before the fetch. */
#include "undo/editor.h"

enum { DEEPEST = 4, LAST_STATEMENTS = 4, MOST_GUARDS = 4 };

/* Whether r is computed from `source`, with no other statement or phi between them. */
static bool follows(const Func *f, Ref r, Ref source, unsigned depth) {
    if (r == source) return true;
    for (unsigned i = 0; depth && ir_is_pure(f, r) && i < op_info[ir_op(f, r)].inputs; i++)
        if (follows(f, ir_input(f, r, i), source, depth - 1)) return true;
    return false;
}

static bool starts_ahead(const Func *f, Ref start, int64_t step) {
    int64_t offset;
    if (ir_is_const(f, start)) return ir_signed(f, start) == step;
    if (ir_op(f, start) != OP_FRAME) return ir_base(f, start, &offset) != start && offset == step;
    return f->frame.count && step > 0 && ir_frame_object(f, ir_offset(f, start))->offset == ir_offset(f, start) - step;
}

/* Whether the latch ends by loading through the phi what the next round works on, or what decides if there is one. */
static bool fetches_next(const Editor *e, uint32_t header, uint32_t back, Ref phi, bool is_index) {
    const Func *f = e->f;
    const Block *top = editor_block(e, header), *latch = editor_block(e, top->preds.at[back]);
    bool only_searches = latch == top && latch->statements.count == 1;
    for (uint32_t i = latch->statements.count; i-- > 0 && latch->statements.count - i <= LAST_STATEMENTS;) {
        Ref load = latch->statements.at[i].node;
        if (ir_op(f, load) != OP_LOAD) return false;
        int64_t offset;
        if (!follows(f, ir_base(f, ir_input(f, load, 0), &offset), phi, DEEPEST) || (is_index && offset)) continue;
        if (latch->exit == EXIT_BRANCH && !only_searches && follows(f, latch->values.at[0], load, DEEPEST)) return true;
        VEC_EACH (other, &top->phis)
            if (ir_without_resizing(f, ir_phi_operands(f, *other)[back]) == load) return true;
    }
    return false;
}

/* A new phi that goes by the same steps, `lag` behind this one, which it replaces. Gives its next value. */
static Ref follow_behind(Editor *e, uint32_t back, Ref phi, int64_t step, int64_t lag) {
    Func *f = e->f;
    Ref behind = editor_add_phi(e, ir_input(f, phi, 2), ir_bits(f, phi), NULL);
    Ref first = ir_with(f, OP_SUB, ir_phi_operands(f, phi)[!back], (uint64_t)lag),
        next = ir_with(f, OP_ADD, behind, (uint64_t)step);
    ir_phi_operands(f, behind)[!back] = first;
    ir_phi_operands(f, behind)[back] = next;
    editor_replace(e, phi, ir_with(f, OP_ADD, behind, (uint64_t)lag));
    return next;
}

/* clang makes `if (n > 0) { i = n + 1; do ... while (--i > 1u); }` of `for (; n > 0; n--)`. */
static bool restore_countdown(Editor *e, uint32_t header, uint32_t back, Ref phi) {
    Func *f = e->f;
    int64_t offset;
    Ref count = ir_base(f, ir_phi_operands(f, phi)[!back], &offset), guards[MOST_GUARDS];
    Block *latch = editor_block(e, editor_block(e, header)->preds.at[back]);
    if (offset != 1 || latch->exit != EXIT_BRANCH || latch->succs.at[0] != header) return false;
    Node stays = ir_node(f, latch->values.at[0]);
    if (stays.op != OP_ULT || !ir_is(f, stays.in[0], 1) || stays.in[1] != ir_phi_operands(f, phi)[back]) return false;
    Ref zero = ir_const(f, ir_bits(f, phi), 0), is_positive = ir_binary(f, OP_SLT, zero, count);
    for (uint32_t i = editor_guards(e, header, guards, MOST_GUARDS); i-- > 0;) {
        if (guards[i] != is_positive) continue;
        latch->values.at[0] = ir_binary(f, OP_SLT, zero, follow_behind(e, back, phi, -1, 1));
        return true;
    }
    return false;
}

static void step_back(Editor *e, uint32_t header, uint32_t back, Ref phi) {
    Func *f = e->f;
    Ref start = ir_phi_operands(f, phi)[!back], next = ir_phi_operands(f, phi)[back];
    int64_t step;
    if (ir_bits(f, phi) > 64 || ir_base(f, next, &step) != phi || !step) return;
    if (step == -1 && restore_countdown(e, header, back, phi)) return;
    bool starts_behind = step == 1 && ir_is_const(f, start) && ir_signed(f, start) == -1 && editor_uses(e, next) > 1;
    if (starts_behind)
        follow_behind(e, back, phi, step, -step);
    else if (editor_uses(e, next) == 1 && starts_ahead(f, start, step) &&
             fetches_next(e, header, back, phi, ir_is_const(f, start)))
        follow_behind(e, back, phi, step, step);
}

void undo_look_ahead(Editor *e) {
    for (uint32_t header = 1; header < e->f->blocks.count; header++) {
        const Block *block = editor_block(e, header);
        if (!e->loops.end[header] || block->preds.count != 2) continue;
        uint32_t back = editor_in_loop(e, header, block->preds.at[1]);
        if (editor_in_loop(e, header, block->preds.at[!back])) continue;
        for (uint32_t i = block->phis.count; i-- > 0;) step_back(e, header, back, block->phis.at[i]);
    }
}

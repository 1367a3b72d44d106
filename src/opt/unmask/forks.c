#include "opt/unmask/forks.h"

#include "opt/unmask/choices.h"

/* No other value than its cases gets to a switch, so any target will do for those. */
static uint32_t target_of(const Block *fork, uint64_t value) {
    const Case *found = ir_find_case(fork->cases.at, fork->cases.count, value);
    return (found ? found : fork->cases.at)->target;
}

static void end_with(Func *f, uint32_t b, ExitKind exit, Ref value) {
    f->blocks.at[b].exit = exit;
    if (value) VEC_PUSH(f->arena, &f->blocks.at[b].values, value);
}

/* Folding leaves some selections between constants as extensions of the condition. */
static Node as_selection(Func *f, Ref tree) {
    Node n = ir_node(f, tree);
    if (n.op == OP_SELECT) return n;
    Ref condition = n.op == OP_ZEXT && ir_bits(f, n.in[0]) == 1 ? n.in[0] : 0;
    if (!condition) return (Node){OP_NONE};
    return (Node){OP_SELECT, .in = {condition, ir_const(f, n.bits, 1), ir_const(f, n.bits, 0)}};
}

static bool is_tree(Func *f, Ref tree) {
    Node n = as_selection(f, tree);
    return ir_is_const(f, tree) || (n.op && is_tree(f, n.in[1]) && is_tree(f, n.in[2]));
}

static void branch_along(Func *f, uint32_t b, const Block *fork, Ref tree) {
    Node n = as_selection(f, tree);
    end_with(f, b, n.op ? EXIT_BRANCH : EXIT_JUMP, n.in[0]);
    if (!n.op) ir_add_edge(f, b, target_of(fork, ir_value(f, tree)));
    for (unsigned side = 1; n.op && side <= 2; side++) {
        uint32_t next = ir_add_block(f);
        f->blocks.at[next].origin = f->blocks.at[next].exit_origin = fork->exit_origin;
        ir_add_edge(f, b, next);
        branch_along(f, next, fork, n.in[side]);
    }
}

static void switch_on_index(Func *f, uint32_t b, const Block *fork, Ref index, const U64Vec *entries) {
    for (uint32_t i = 0; i < entries->count; i++) {
        uint32_t target = target_of(fork, entries->at[i]);
        VEC_PUSH(f->arena, &f->blocks.at[b].cases, (Case){i, target});
        if (!f->blocks.at[target].preds.count) ir_add_edge(f, b, target);
    }
    end_with(f, b, EXIT_SWITCH, index);
}

static bool owns_its_targets(const Func *f, const Block *block) {
    VEC_EACH (next, &block->succs)
        if (f->blocks.at[*next].preds.count != 1 || f->blocks.at[*next].phis.count) return false;
    return true;
}

static void resolve(Chooser *c, uint32_t b) {
    Func *f = c->f;
    Block fork = f->blocks.at[b];
    U64Vec entries = {0};
    Ref state = fork.values.at[0], tree = choices_as_tree(c, state), index = 0;
    if (!tree || !is_tree(f, tree)) {
        index = choices_as_table(c, state, &entries);
        if (!index && fork.cases.count != 2) return;
        Ref values[2] = {ir_const(f, 64, fork.cases.at[0].value), ir_const(f, 64, fork.cases.at[1].value)};
        tree = ir_select(f, ir_with(f, OP_EQ, state, fork.cases.at[0].value), values[0], values[1]);
        if (!index && !is_tree(f, tree)) return;
    }
    Block *block = &f->blocks.at[b];
    block->succs = block->values = (U32Vec){0};
    block->cases.count = block->cases.cap = 0;
    VEC_EACH (next, &fork.succs) f->blocks.at[*next].preds.count = 0;
    if (index)
        switch_on_index(f, b, &fork, index, &entries);
    else
        branch_along(f, b, &fork, tree);
}

void forks_resolve(Func *f, const Image *image, const Shape *shape) {
    Chooser chooser = {f, image, shape};
    for (uint32_t b = f->blocks.count; b--;)
        if (f->blocks.at[b].exit == EXIT_SWITCH && owns_its_targets(f, &f->blocks.at[b])) resolve(&chooser, b);
}

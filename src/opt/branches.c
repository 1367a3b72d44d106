/* Unoptimised code turns a condition into a value with branches, and a value back into a condition with a test.
 * These two rewrites undo that. They edit the function in place, and leave the tidying to the next rebuild. */
#include "opt/plan.h"

enum { MOST_CONDITION_DEPTH = 4, MOST_THREADED_PREDS = 32 };

static uint32_t place_of(const U32Vec *list, uint32_t item) {
    uint32_t i = 0;
    while (i < list->count && list->at[i] != item) i++;
    return i;
}

static Ref phi_operand(const Func *f, Ref phi, uint32_t index) { return f->pool.at[ir_input(f, phi, 0) + index]; }

/* The block whose branch leads to `arm` and on to its one successor with nothing done on the way. */
static uint32_t fork_above(const Func *f, uint32_t arm) {
    const Block *block = &f->blocks.at[arm];
    bool is_empty =
        block->exit == EXIT_JUMP && block->preds.count == 1 && !block->statements.count && !block->phis.count;
    return is_empty ? block->preds.at[0] : arm;
}

static bool is_leaf(const Func *f, Ref r) { return ir_is_const(f, r) || ir_op(f, r) == OP_ADDR; }

static bool choose_instead_of_branching(Func *f, uint32_t join) {
    Block *block = &f->blocks.at[join];
    if (block->preds.count != 2 || block->phis.count != 1) return false;
    uint32_t fork = fork_above(f, block->preds.at[0]);
    const Block *branch = &f->blocks.at[fork];
    if (fork != fork_above(f, block->preds.at[1]) || branch->exit != EXIT_BRANCH || fork == join) return false;
    Ref phi = block->phis.at[0], condition = branch->values.at[0];
    uint32_t taken = place_of(&block->preds, branch->succs.at[0] == join ? fork : branch->succs.at[0]);
    Ref if_true = phi_operand(f, phi, taken), if_false = phi_operand(f, phi, !taken);
    if (ir_op(f, if_true) == OP_UNDEF || ir_op(f, if_false) == OP_UNDEF) return false;
    /* Any other choice reads as well with an `if`. */
    Ref choice = ir_select(f, condition, if_true, if_false);
    if (ir_op(f, choice) == OP_ZEXT) choice = ir_input(f, choice, 0);
    if (ir_op(f, choice) == OP_SELECT && !(is_leaf(f, if_true) && is_leaf(f, if_false))) return false;
    f->nodes.at[phi] = (Node){OP_SELECT, 0, ir_bits(f, phi), {condition, if_true, if_false}};
    block->phis.count = 0;
    return true;
}

/* Whether r is computed from the phi and constants alone, and nothing else uses any step of it. */
static bool only_tests(const Func *f, const uint32_t *uses, Ref r, Ref phi, unsigned depth) {
    Node n = ir_node(f, r);
    if (uses[r] != 1) return false;
    if (r == phi) return true;
    unsigned inputs = op_info[n.op].inputs;
    if (!depth || !ir_is_pure(f, r) || !inputs || inputs > 2 || (inputs == 2 && !ir_is_const(f, n.in[1]))) return false;
    return only_tests(f, uses, n.in[0], phi, depth - 1);
}

static Ref with_value(Func *f, Ref r, Ref phi, Ref value) {
    if (r == phi) return value;
    Node n = ir_node(f, r);
    n.in[0] = with_value(f, n.in[0], phi, value);
    return ir_fold(f, n);
}

/* Makes `pred` go straight to `target`, with the phi operands that came by way of `passed`. */
static void bypass(Func *f, uint32_t pred, uint32_t passed, uint32_t target) {
    Block *to = &f->blocks.at[target], *from = &f->blocks.at[pred];
    uint32_t like = place_of(&to->preds, passed);
    VEC_EACH (phi, &to->phis) {
        Node grown = ir_pooled(f, OP_PHI, ir_bits(f, *phi), NULL, to->preds.count + 1, target);
        for (uint32_t i = 0; i <= to->preds.count; i++)
            f->pool.at[grown.in[0] + i] = phi_operand(f, *phi, i < to->preds.count ? i : like);
        f->nodes.at[*phi] = grown;
    }
    VEC_PUSH(f->arena, &to->preds, pred);
    from->succs.at[place_of(&from->succs, passed)] = target;
}

static bool thread_known_outcomes(Func *f, const uint32_t *uses, uint32_t join) {
    Block *block = &f->blocks.at[join];
    if (block->exit != EXIT_BRANCH || block->phis.count != 1 || block->statements.count) return false;
    Ref phi = block->phis.at[0], condition = block->values.at[0];
    if (block->preds.count > MOST_THREADED_PREDS || !only_tests(f, uses, condition, phi, MOST_CONDITION_DEPTH))
        return false;
    /* Entering a loop past its test would only rotate it. */
    VEC_EACH (pred, &block->preds)
        if (*pred >= join) return false;
    uint32_t kept = 0, count = block->preds.count;
    for (uint32_t i = 0; i < count; i++) {
        Ref value = phi_operand(f, phi, i), outcome = ir_is_const(f, value) ? with_value(f, condition, phi, value) : 0;
        uint32_t pred = block->preds.at[i], target = block->succs.at[ir_is(f, outcome, 0)];
        const Block *to = &f->blocks.at[target];
        const Block *from = &f->blocks.at[pred];
        bool is_new_edge = from->exit != EXIT_SWITCH && place_of(&from->succs, target) == from->succs.count;
        if (ir_is_const(f, outcome) && is_new_edge && (!to->phis.count || to->preds.count <= MOST_THREADED_PREDS)) {
            bypass(f, pred, join, target);
        } else {
            f->pool.at[ir_input(f, phi, 0) + kept] = value;
            block->preds.at[kept++] = pred;
        }
    }
    f->nodes.at[phi].in[1] = block->preds.count = kept;
    return kept < count;
}

bool plan_branches(Func *f, const uint32_t *uses) {
    bool changed = false;
    for (uint32_t b = 0; b < f->blocks.count; b++)
        changed |= choose_instead_of_branching(f, b) || thread_known_outcomes(f, uses, b);
    return changed;
}

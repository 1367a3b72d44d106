/* order.c: schedulers part a store from the load or call that gives its value. Where the value cannot come down to the
 * store, the store goes up to the value, past accesses that are provably elsewhere. */
#include "cgen/idioms.h"
#include "ir/alias.h"

enum { FARTHEST_RISE = 12, LARGEST_VALUE = 6, LARGEST_ADDRESS = 12 };

/* The place, counted from 1, of the last statement of the block that r needs; 0 if none, UINT32_MAX if r is large. */
static uint32_t last_needed(const Func *f, const Statement *all, uint32_t end, Ref r, unsigned *budget) {
    Node n = ir_node(f, r);
    if (n.op == OP_PHI) return 0;
    if (!ir_is_pure(f, r)) {
        for (uint32_t i = end; i-- > 0 && end - i <= FARTHEST_RISE;)
            if (all[i].node == r) return i + 1;
        return 0;
    }
    uint32_t last = 0;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) {
        if (!*budget) return UINT32_MAX;
        --*budget;
        uint32_t place = last_needed(f, all, end, n.in[i], budget);
        last = MAX(last, place);
    }
    return last;
}

static uint32_t operand_ready(const Func *f, const Statement *all, uint32_t at, unsigned operand) {
    return last_needed(f, all, at, ir_input(f, all[at].node, operand),
                       &(unsigned){operand ? LARGEST_VALUE : LARGEST_ADDRESS});
}

/* Whether the store at `at` may go to place `to`, just after what gives its value, and saves a variable there. */
static bool gains_by_rising(const Func *f, const Statement *all, uint32_t at, uint32_t to) {
    Ref source = all[to - 1].node;
    Access stored = alias_access(f, all[at].node);
    bool is_held_up = false;
    for (uint32_t i = to; i < at; i++) {
        Ref other = all[i].node;
        Op op = ir_op(f, other);
        if ((op != OP_LOAD && op != OP_STORE) || alias_may_overlap(f, stored, alias_access(f, other))) return false;
        if (op == OP_LOAD) continue;
        uint32_t own = operand_ready(f, all, i, 1);
        if (own && own <= to) return false; /* that store has waited longer */
        is_held_up |= ir_op(f, source) != OP_LOAD || alias_may_change(f, other, alias_access(f, source));
    }
    return is_held_up;
}

void order_stores(Func *f) {
    VEC_EACH (block, &f->blocks) {
        Statement *all = block->statements.at;
        bool follows_store = false;
        for (uint32_t at = 1; at < block->statements.count; at++) {
            Statement store = all[at];
            if (ir_op(f, store.node) != OP_STORE) continue;
            uint32_t to = follows_store ? operand_ready(f, all, at, 1) : 0;
            follows_store = true;
            if (!to || to >= at || operand_ready(f, all, at, 0) > to || !gains_by_rising(f, all, at, to)) continue;
            memmove(all + to + 1, all + to, (at - to) * sizeof store);
            all[to] = store;
        }
    }
}

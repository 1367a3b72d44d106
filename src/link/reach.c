/* How far each function reaches through its pointer parameters, its callees included. Every parameter starts out
 * reaching nothing and only grows. */
#include "link/linker.h"

/* Recursion that moves a pointer would grow for ever, so growth after this many rounds means "no bound". */
enum { BOUNDED_ROUNDS = 12, MOST_ROUNDS = 64, LARGEST_REACH = 1 << 24 };

static uint32_t slot_index(const Signature *signature, uint8_t reg, int32_t offset) {
    for (uint32_t i = 0; i < signature->param_count; i++)
        if (signature->params[i].reg == reg && signature->params[i].offset == offset) return i;
    return UINT32_MAX;
}

/* Whether the condition holds; for one on a site, *signature and *index are the call's and the argument's. */
static bool holds(const Linker *l, const Linked *function, const Condition *when, const Signature **signature,
                  uint32_t *index) {
    *signature = NULL;
    if (!when->site) return !when->vertex || link_vertex(l, function, when->vertex)->demand;
    *signature = signatures_of_site(l, function, &function->flow->sites.at[when->site - 1]);
    *index = slot_index(*signature, when->reg, when->offset);
    return *index != UINT32_MAX;
}

typedef struct {
    Reach *of;
    const Reach *like; /* a parameter that it is passed to, or its own use */
    int32_t offset;
} Constraint;
typedef VEC(Constraint) ConstraintVec;

static bool apply(const Constraint *c, bool may_stay_bounded) {
    Reach old = *c->of, like = *c->like;
    bool touches = like.low < like.high || !like.bounded;
    Reach grown = {old.bounded && like.bounded, touches ? MIN(old.low, like.low + c->offset) : old.low,
                   touches ? MAX(old.high, like.high + c->offset) : old.high};
    bool changed = grown.low != old.low || grown.high != old.high;
    if ((changed && !may_stay_bounded) || grown.low < -LARGEST_REACH || grown.high > LARGEST_REACH)
        grown.bounded = false;
    if (!grown.bounded) grown = (Reach){false, grown.low < 0 ? -1 : 0, 0};
    *c->of = grown;
    return grown.bounded != old.bounded || grown.low != old.low || grown.high != old.high;
}

static void add_constraints(Linker *l, const Linked *function, ConstraintVec *constraints) {
    const Signature *own = function->facts->signature;
    const Abi *abi = l->abi;
    bool hands_stack_on = function->flow->stack_escapes;
    VEC_EACH (site, &function->flow->sites) hands_stack_on |= site->is_tail;
    for (uint32_t i = 0; i < own->named_count; i++) {
        Slot *slot = &function->params[i];
        slot->reach.bounded =
            slot->kind == SLOT_INTEGER && slot->bits == 8 * abi->word && !(slot->reg == ON_STACK && hands_stack_on);
    }
    VEC_EACH (use, &function->flow->reach_uses) {
        uint32_t place = use->param - FIRST_PARAM, argument;
        Slot slot = place < abi->param_count
                        ? abi->params[place]
                        : (Slot){ON_STACK, .offset = abi_stack_offset(abi, place - abi->param_count)};
        uint32_t index = slot_index(own, slot.reg, slot.offset);
        const Signature *called;
        if (index == UINT32_MAX || !holds(l, function, &use->when, &called, &argument)) continue;
        Constraint c = {&function->params[index].reach, called ? &called->params[argument].reach : &use->reach,
                        use->offset};
        if (called)
            VEC_PUSH(l->scratch, constraints, c);
        else
            apply(&c, true);
    }
}

static int by_use(const void *first, const void *second) {
    const DataUse *x = first, *y = second;
    if (x->anchor != y->anchor) return COMPARE(x->anchor, y->anchor);
    if (x->offset != y->offset) return COMPARE(x->offset, y->offset);
    if (x->callee != y->callee) return COMPARE(x->callee, y->callee);
    return COMPARE(x->kind << 17 | x->size << 1 | x->is_float, y->kind << 17 | y->size << 1 | y->is_float);
}

static void settle_data_uses(const Linker *l, Linked *function) {
    Summary *summary = &l->summaries[function - l->functions.at];
    uint32_t kept = 0, argument;
    DataUse *uses = summary->data_uses.at;
    for (uint32_t i = 0; i < summary->data_uses.count; i++) {
        const Signature *called;
        if (!holds(l, function, &function->flow->data_conditions.at[i], &called, &argument)) continue;
        if (called) uses[i].size = (uint16_t)argument;
        uses[kept++] = uses[i];
    }
    summary->data_uses.count = kept;
    VEC_SORT(&summary->data_uses, by_use);
    summary->data_uses.count = 0;
    for (uint32_t i = 0; i < kept; i++)
        if (!i || by_use(&uses[i], &VEC_LAST(&summary->data_uses))) uses[summary->data_uses.count++] = uses[i];
}

void reach_settle(Linker *l) {
    link_each(l, settle_data_uses);
    ConstraintVec constraints = {0};
    VEC_EACH (function, &l->functions) {
        if (!function->flow) continue;
        VEC_REGROW(l->scratch, &constraints, function->flow->reach_uses.count);
        add_constraints(l, function, &constraints);
    }
    bool changed = true;
    for (unsigned round = 0; changed && round < MOST_ROUNDS; round++) {
        changed = false;
        /* Callees lie before their callers or after them, so the rounds go both ways. */
        for (uint32_t i = 0; i < constraints.count; i++)
            changed |= apply(&constraints.at[round % 2 ? constraints.count - 1 - i : i], round < BOUNDED_ROUNDS);
    }
    VEC_EACH (c, &constraints)
        if (changed) *c->of = (Reach){.low = -1};
}

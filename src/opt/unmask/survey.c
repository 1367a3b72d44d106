#include "opt/unmask/survey.h"

#include "opt/unmask/choices.h"
#include "opt/unmask/cone.h"

enum { MOST_COMPARED = 96, ALWAYS_AFFORDABLE = 2 * (OPERATION_COST + 1) };

static bool is_conversion(Op op) { return op == OP_ZEXT || op == OP_SEXT || op == OP_TRUNC; }

/* The funnel of an operation whose operands have the same source. */
static Funnel funnel_through(const Func *f, Node n, Funnel funnel) {
    uint64_t kept = n.op == OP_TRUNC ? bits_mask(n.bits) : UINT64_MAX;
    if ((n.op == OP_AND || n.op == OP_OR) && ir_is_const(f, n.in[1]))
        kept = (n.op == OP_AND ? ir_value(f, n.in[1]) : ~ir_value(f, n.in[1])) & bits_mask(n.bits);
    if (funnel.spread == SPREAD_NONE) funnel.bits &= kept;
    if (funnel.spread == SPREAD_UPWARD) funnel.bits &= bits_mask(bit_length(kept));
    bool stays = (n.op >= OP_AND && n.op <= OP_NOT) || n.op == OP_TRUNC || n.op == OP_ZEXT;
    bool rises = (n.op >= OP_ADD && n.op <= OP_MUL) || n.op == OP_NEG || n.op == OP_SEXT ||
                 (n.op == OP_SHL && ir_is_const(f, n.in[1]));
    funnel.spread = MAX(funnel.spread, stays ? SPREAD_NONE : rises ? SPREAD_UPWARD : SPREAD_ANYWHERE);
    return funnel;
}

static Funnel funnel_of(const Survey *s, Ref r) {
    const Func *f = s->f;
    Funnel own = {~(f->known[r].zeros | f->known[r].ones), r}, common = {0};
    if (!is_computed(f, r)) return own;
    Node n = ir_node(f, r);
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) {
        if (ir_is_const(f, n.in[i])) continue;
        const Funnel *operand = &s->traits.at[n.in[i]].funnel;
        if (common.source && common.source != operand->source) return own;
        common = (Funnel){common.bits | operand->bits, operand->source, MAX(common.spread, operand->spread)};
    }
    common = funnel_through(f, n, common);
    return funnel_is_narrow(common) || (common.spread != SPREAD_ANYWHERE && !funnel_is_narrow(own)) ? common : own;
}

static Traits traits_of(Survey *s, Ref r) {
    const Func *f = s->f;
    Node n = ir_node(f, r);
    if (n.op == OP_CONST) return (Traits){.is_choice = true};
    if (!n.bits) return (Traits){0};
    if (!is_computed(f, r))
        return (Traits){bit_at(s->next_leaf++), .has_phi = n.op == OP_PHI,
                        .has_suspect = n.op == OP_PHI && s->is_suspect && s->is_suspect[r], .is_choice = n.bits == 1};
    Traits own = {.is_choice = true, .uses = r < s->counted ? s->uses[r] : 1};
    int tangle = 1, masks = 0;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) {
        const Traits *operand = &s->traits.at[n.in[i]];
        tangle = own.leaves & operand->leaves ? TANGLE_HERE + 1 : MAX(tangle, operand->tangle + is_conversion(n.op));
        if (tangle > TANGLE_HERE) own.tangle = TANGLE_HERE;
        masks += operand->masks + (ir_is_const(f, n.in[i]) || n.op == OP_NOT);
        own.leaves |= operand->leaves;
        own.adds_mask |= (n.op == OP_ADD || n.op == OP_SUB || n.op == OP_NOT) && (operand->masks || operand->adds_mask);
        own.has_phi |= operand->has_phi;
        own.has_product |= operand->has_product;
        own.has_suspect |= operand->has_suspect && n.op != OP_SELECT;
        own.is_choice &= operand->is_choice;
    }
    own.tangle = MAX(own.tangle, tangle - 1);
    own.masks = cone_is_bitwise(f, r) || n.op == OP_ZEXT ? MIN(masks, UINT8_MAX) : 0;
    if (op_info[n.op].inputs == 1 || ir_is_const(f, n.in[1]))
        own.wrappers = MIN(s->traits.at[n.in[0]].wrappers + !is_conversion(n.op), UINT8_MAX);
    else if (ir_is_const(f, n.in[0]))
        own.wrappers = MIN(s->traits.at[n.in[1]].wrappers + 1, UINT8_MAX);
    bool is_product = n.op == OP_MUL && !ir_is_const(f, n.in[1]);
    own.has_product |= is_product;
    own.has_suspect |= s->is_suspect && own.has_phi && is_product;
    own.is_choice |= choice_is_binary(f, r);
    return own;
}

Traits *survey_traits(Survey *s, Ref r) {
    const Func *f = s->f;
    if (r < s->traits.count && s->traits.at[r].is_known) return &s->traits.at[r];
    uint32_t missing = f->nodes.count - s->traits.count;
    if (f->nodes.count > s->traits.cap) VEC_REGROW(f->arena, &s->traits, missing + f->nodes.count / 2);
    memset(s->traits.at + s->traits.count, 0, missing * sizeof(Traits));
    s->traits.count = f->nodes.count;
    VEC_PUSH(f->arena, &s->waiting, r);
    while (s->waiting.count) {
        Ref next = VEC_LAST(&s->waiting);
        const Ref *in = f->nodes.at[next].in;
        unsigned inputs = is_computed(f, next) ? op_info[ir_op(f, next)].inputs : 0, k = 0;
        while (k < inputs && s->traits.at[in[k]].is_known) k++;
        if (k < inputs) {
            VEC_PUSH(f->arena, &s->waiting, in[k]);
            continue;
        }
        Traits *own = &s->traits.at[VEC_POP(&s->waiting)];
        *own = traits_of(s, next);
        own->funnel = funnel_of(s, next);
        own->is_known = true;
    }
    return &s->traits.at[r];
}

enum { IN_OLD = 1, IN_NEW = 2, IN_BOTH };

typedef struct {
    Ref node;
    unsigned sides;
    uint32_t lost_uses;
} Visit;

typedef struct {
    Visit at[MOST_COMPARED + 3]; /* oldest node first */
    unsigned count, one_sided;
} Frontier;

static void reach(Frontier *front, Visit v) {
    unsigned i = front->count;
    while (i && front->at[i - 1].node > v.node) i--;
    if (i && front->at[i - 1].node == v.node) {
        Visit *known = &front->at[i - 1];
        front->one_sided -= known->sides != IN_BOTH && (known->sides | v.sides) == IN_BOTH;
        known->sides |= v.sides;
        known->lost_uses += v.lost_uses;
        return;
    }
    memmove(&front->at[i + 1], &front->at[i], (front->count++ - i) * sizeof v);
    front->at[i] = v;
    front->one_sided += v.sides != IN_BOTH;
}

/* Walks down both expressions, newest node first, until all that is left is common to them. */
static int saving_of(Survey *s, Ref old, Ref simpler, bool *is_mixed) {
    const Func *f = s->f;
    Frontier front;
    front.count = front.one_sided = 0;
    reach(&front, (Visit){old, IN_OLD, UINT32_MAX});
    reach(&front, (Visit){simpler, IN_NEW});
    int counts[IN_BOTH + 1] = {0}, freed = 0;
    for (unsigned step = 0; front.one_sided && step < 4 * MOST_COMPARED && front.count < MOST_COMPARED; step++) {
        Visit v = front.at[--front.count];
        front.one_sided -= v.sides != IN_BOTH;
        if (!is_computed(f, v.node)) continue;
        Node n = ir_node(f, v.node);
        bool is_freed = v.sides == IN_OLD && v.lost_uses >= survey_traits(s, v.node)->uses;
        int cost = is_conversion(n.op) ? 0 : OPERATION_COST + (n.op >= OP_ADD && n.op <= OP_MUL) + (n.op == OP_NEG);
        counts[v.sides] += cost;
        *is_mixed |= v.sides == IN_OLD && !rounds_sum(f, n) &&
                     ((n.op >= OP_AND && n.op <= OP_NOT) || (n.op == OP_MUL && !ir_is_const(f, n.in[1])));
        freed += is_freed ? cost : 0;
        for (unsigned i = 0; i < op_info[n.op].inputs; i++)
            if (is_computed(f, n.in[i])) reach(&front, (Visit){n.in[i], v.sides, is_freed});
    }
    return counts[IN_NEW] > MAX(freed, ALWAYS_AFFORDABLE) ? 0 : counts[IN_OLD] - counts[IN_NEW];
}

int survey_saving(Survey *s, Ref old, Ref simpler) { return saving_of(s, old, simpler, &(bool){false}); }

bool survey_is_telling(Survey *s, Ref old, Ref simpler) {
    bool is_mixed = false;
    return saving_of(s, old, simpler, &is_mixed) >= 2 * OPERATION_COST && is_mixed;
}

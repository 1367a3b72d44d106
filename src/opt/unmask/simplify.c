#include "opt/unmask/simplify.h"

#include "opt/unmask/cone.h"
#include "opt/unmask/likeness.h"

enum { MOST_REPEATS = 4, NEAR_TANGLE = TANGLE_HERE - 1, LOW_BITS = 15, MANY_WRAPPERS = 3 };

/* Whether the operation keeps little enough of its operand to be constant where that is not. */
static bool narrows(const Func *f, Node n) {
    bool by_constant = n.op == OP_AND || n.op == OP_UREM || n.op == OP_SREM || n.op == OP_SHL;
    return n.bits == 1 || (by_constant && ir_is_const(f, n.in[1]));
}

static bool is_pair_of_phis(Func *f, Node n) {
    if (!(op_info[n.op].traits & COMPARES) && n.op != OP_SUB) return false;
    Node x = ir_node(f, sum_core(f, n.in[0], 1)), y = ir_node(f, sum_core(f, n.in[1], 1));
    return x.op == OP_PHI && y.op == OP_PHI && x.in[2] == y.in[2];
}

/* Most equations that have no solution have none in their lowest bits. */
static bool low_bits_differ(Simplifier *s, Node n, bool through_phis) {
    Func *f = s->f;
    if (n.op != OP_EQ && n.op != OP_NE) return false;
    Ref test = ir_with(f, OP_NE, ir_with(f, OP_AND, ir_binary(f, OP_XOR, n.in[0], n.in[1]), LOW_BITS), 0);
    if (!through_phis && samples_distinct(&s->survey.samples, test) > 1) return false;
    uint64_t differ;
    return prover_constant(&s->prover, test, through_phis, &differ) && differ;
}

static Ref proved_through_phis(Simplifier *s, Ref r, Traits traits) {
    Node n = ir_node(s->f, r);
    bool compares_phis = s->found->predicates && is_pair_of_phis(s->f, n);
    if (!compares_phis && !(traits.has_suspect && narrows(s->f, n) && (n.bits == 1 || n.op == OP_AND))) return r;
    uint64_t value = n.op == OP_NE;
    return (!ir_is_const(s->f, n.in[1]) && low_bits_differ(s, n, true)) || prover_constant(&s->prover, r, true, &value)
               ? ir_const(s->f, n.bits, value)
               : r;
}

static Ref proved_constant(Simplifier *s, Ref r, Traits traits) {
    Node n = ir_node(s->f, r);
    bool may_cancel = n.op == OP_SUB && traits.tangle == TANGLE_HERE && traits.has_product;
    if (!(may_cancel || (narrows(s->f, n) && traits.tangle)) || samples_distinct(&s->survey.samples, r) > 1) return r;
    uint64_t value = samples_of(&s->survey.samples, r).at[0];
    bool is_unequal = (n.op == OP_EQ || n.op == OP_NE) && value == (n.op == OP_NE);
    return (is_unequal ? low_bits_differ(s, n, false) : prover_constant(&s->prover, r, false, &value))
               ? ir_const(s->f, n.bits, value)
               : r;
}

static Ref cheaper_of(Simplifier *s, Ref r, Ref other) {
    return other && other != r && survey_saving(&s->survey, r, other) > 0 ? other : r;
}

static bool is_mixed(const Func *f, Node n) {
    return (n.op >= OP_ADD && n.op <= OP_MUL) || (n.op >= OP_AND && n.op <= OP_NEG) ||
           (n.op == OP_SHL && ir_is_const(f, n.in[1]));
}

static Ref by_likeness(Simplifier *s, Ref r, Traits traits) {
    Node n = ir_node(s->f, r);
    Op signed_op = ir_op(s->f, sign_taken(s->f, r));
    if (signed_op) {
        bool is_promising = traits.tangle >= NEAR_TANGLE - 2 || signed_op == OP_ABS || signed_op == OP_NEG;
        return is_promising ? likeness_of_sign(&s->survey, r, s->pass != PASS_PROBE) : r;
    }
    bool is_promising = traits.tangle >= NEAR_TANGLE || traits.wrappers >= MANY_WRAPPERS;
    return is_promising && is_mixed(s->f, n) && n.bits > 1 ? likeness_of_value(&s->survey, r) : r;
}

/* Folding has made a comparison of two sides out of what may have been one expression and zero. */
static Ref simpler_equation(Simplifier *s, Ref r) {
    static const Op differences[] = {OP_SUB, OP_XOR};
    Node n = ir_node(s->f, r);
    if (ir_is_const(s->f, n.in[1])) {
        uint64_t flip = ~s->f->known[n.in[0]].zeros;
        Ref complement = mixed_simplify(&s->survey, ir_with(s->f, OP_XOR, n.in[0], flip));
        Ref simpler = cheaper_of(s, r, ir_with(s->f, n.op, complement, ir_value(s->f, n.in[1]) ^ flip));
        if (simpler != r) return simpler;
    }
    for (unsigned i = ir_bits(s->f, n.in[0]) == 1; i < COUNT_OF(differences); i++) {
        Ref difference = ir_binary(s->f, differences[i], n.in[0], n.in[1]);
        if (is_computed(s->f, difference))
            difference = by_likeness(s, difference, *survey_traits(&s->survey, difference));
        difference = mixed_simplify(&s->survey, difference);
        Ref simpler = cheaper_of(s, r, ir_with(s->f, n.op, difference, 0));
        if (simpler != r) return simpler;
    }
    return r;
}

/* Where the other operand is known to be zero, a mask may hold what is left of an obfuscator's random number. */
static Ref with_plain_mask(Func *f, Ref r) {
    Node n = ir_node(f, r);
    if (n.op != OP_AND || !ir_is_const(f, n.in[1])) return r;
    uint64_t mask = ir_value(f, n.in[1]), needed = mask & ~f->known[n.in[0]].zeros;
    return __builtin_popcountll(needed ^ needed >> 1) < __builtin_popcountll(mask ^ mask >> 1)
               ? ir_with(f, OP_AND, n.in[0], needed)
               : r;
}

static unsigned masks_under(Simplifier *s, Node n) {
    unsigned left = survey_traits(&s->survey, n.in[0])->masks;
    return left + survey_traits(&s->survey, n.in[1])->masks;
}

static bool value_for(Simplifier *s, Ref r, Ref funnel, uint64_t open_bits, uint64_t *value) {
    VEC_PUSH(s->f->arena, &s->chooser.bindings, (Binding){funnel, s->f->known[funnel].ones | open_bits});
    bool is_settled = choices_value(&s->chooser, r, value);
    s->chooser.bindings.count--;
    return is_settled;
}

/* Tries every value of the funnel, for a result that depends on at most one of its bits. */
static Ref by_one_bit(Simplifier *s, Ref r, Ref funnel, uint64_t open) {
    Func *f = s->f;
    uint64_t deciding = 0, values[2], value;
    if (!value_for(s, r, funnel, 0, &values[0])) return r;
    values[1] = values[0];
    for (uint64_t bits = -open & open; bits; bits = (bits - open) & open) {
        if (!value_for(s, r, funnel, bits, &value)) return r;
        if (!deciding && is_power_of_two(bits) && value != values[0]) {
            deciding = bits;
            values[1] = value;
        }
        if (value != values[(bits & deciding) != 0]) return r;
    }
    Ref is_set = ir_with(f, OP_NE, ir_with(f, OP_AND, funnel, deciding), 0);
    return ir_select(f, is_set, ir_const(f, ir_bits(f, r), values[1]), ir_const(f, ir_bits(f, r), values[0]));
}

static Ref as_choice(Simplifier *s, Ref r, Traits traits) {
    Node n = ir_node(s->f, r);
    bool has_funnel =
        traits.funnel.source != r && funnel_is_narrow(traits.funnel) && (traits.tangle || traits.is_choice);
    if (has_funnel && samples_distinct(&s->survey.samples, r) <= 2)
        return cheaper_of(s, r, by_one_bit(s, r, traits.funnel.source, traits.funnel.bits));
    bool selects = n.bits == 1 || ir_op(s->f, n.in[0]) == OP_SELECT || n.op == OP_SELECT;
    return traits.is_choice && selects ? cheaper_of(s, r, choices_as_tree(&s->chooser, r)) : r;
}

/* Two shifts make a rotation however they are joined, and folding knows only one way. */
static Ref as_rotation(Func *f, Ref r) {
    Node n = ir_node(f, r);
    if ((n.op != OP_ADD && n.op != OP_XOR) || ~f->known[n.in[0]].zeros & ~f->known[n.in[1]].zeros) return r;
    Ref joined = ir_binary(f, OP_OR, n.in[0], n.in[1]);
    return ir_op(f, joined) == OP_ROL ? joined : r;
}

static Ref by_normal_form(Simplifier *s, Ref r, Traits traits) {
    Node n = ir_node(s->f, r);
    if (n.op == OP_EQ || n.op == OP_NE)
        return traits.tangle >= NEAR_TANGLE || masks_under(s, n) > 1 ? simpler_equation(s, r) : r;
    bool scales = n.op == OP_MUL || n.op == OP_SHL;
    bool is_promising =
        scales ? ir_is_const(s->f, n.in[1]) && traits.tangle == NEAR_TANGLE
               : traits.tangle || masks_under(s, n) || traits.is_choice || (traits.wrappers && traits.adds_mask);
    return is_promising && (is_mixed(s->f, n) || cone_is_bitwise(s->f, r)) ? mixed_simplify(&s->survey, r) : r;
}

/* So that equal products are one node. */
static Ref with_sign_outside(Func *f, Ref r) {
    Node n = ir_node(f, r);
    for (unsigned i = 0; n.op == OP_MUL && i < 2; i++)
        if (ir_op(f, n.in[i]) == OP_NEG)
            return ir_unary(f, OP_NEG, ir_binary(f, OP_MUL, ir_input(f, n.in[i], 0), n.in[!i]));
    return r;
}

/* A test of one bit of a wider value would hide that value from the identities around it. */
static Ref by_identities(Simplifier *s, Ref r, Traits traits) {
    bool is_safe = ir_bits(s->f, traits.funnel.source) == 1 || samples_distinct(&s->survey.samples, r) == 1;
    Ref simpler = is_safe ? as_choice(s, r, traits) : r;
    if (simpler == r) simpler = by_likeness(s, r, traits);
    return simpler == r ? with_sign_outside(s->f, r) : simpler;
}

static Ref by_probing(Simplifier *s, Ref r, Traits traits) {
    Ref simpler = ir_bits(s->f, r) == 1 ? as_choice(s, r, traits) : r;
    if (simpler == r) simpler = by_likeness(s, r, traits);
    if (simpler == r) simpler = proved_constant(s, r, traits);
    return simpler == r ? by_normal_form(s, r, traits) : simpler;
}

static Ref by_all_means(Simplifier *s, Ref r, Traits traits) {
    bool is_new = r >= s->survey.counted;
    Ref simpler = is_new ? by_identities(s, r, traits) : r;
    if (simpler == r) simpler = proved_constant(s, r, traits);
    if (simpler == r) simpler = by_normal_form(s, r, traits);
    if (simpler == r) simpler = as_choice(s, r, traits);
    return simpler == r ? with_plain_mask(s->f, as_rotation(s->f, r)) : simpler;
}

static Ref simpler_once(Simplifier *s, Ref r) {
    static Ref (*const means[])(Simplifier *, Ref, Traits) = {[PASS_PROBE] = by_probing,
                                                              [PASS_IDENTITIES] = by_identities,
                                                              [PASS_NORMAL_FORMS] = by_all_means,
                                                              [PASS_PHIS] = proved_through_phis};
    if (!is_computed(s->f, r)) return r;
    Ref simpler = means[s->pass](s, r, *survey_traits(&s->survey, r));
    s->found->predicates += ir_is_const(s->f, simpler) && (narrows(s->f, ir_node(s->f, r)) || s->pass == PASS_PHIS);
    return simpler;
}

Ref simplify(Simplifier *s, Ref r) {
    for (unsigned i = 0; i < MOST_REPEATS; i++) {
        Ref simpler = simpler_once(s, r);
        if (simpler == r) break;
        r = simpler;
    }
    return r;
}

/* One walk, operands first, so that what is nested comes apart from the inside. Two versions of each value are kept:
 * proofs need repeated loads to be one value, while the C reads better with them left as they were. */
#include "opt/unmask/rewrite.h"

#include "ir/walk.h"
#include "opt/unmask/choices.h"
#include "opt/unmask/cone.h"
#include "opt/unmask/memory.h"
#include "opt/unmask/prover.h"
#include "opt/unmask/signs.h"
#include "opt/unmask/survey.h"

enum {
    MOST_REPEATS = 4,
    MOST_PROBES = 12,
    NEAR_TANGLE = TANGLE_HERE - 1,
    TELLING_SAVING = 2 * OPERATION_COST,
    LOW_BITS = 15,
    FEWEST_PARTS = 7,
    MOST_PARTS = 16,
    MOST_GUARDS = 24,
    TAINT_SWEEPS = 4
};

typedef struct {
    Func *f;
    RewriteMode mode;
    const Sign *probed; /* if the function is not known to be obfuscated, only what these point at is tried */
    Rewrites *found;
    const uint32_t *uses;
    PureWalk walk;
    Survey survey;
    Prover prover;
    Chooser chooser;
    Ref *merged, *kept; /* for each node; 0 if it stays itself */
    bool *is_opaque;    /* it was proved constant, or is a product that a proof may need */
    Ref *outcomes;      /* for each block, a constant in place of its condition, or 0 */
    bool has_opaque, has_changed;
    unsigned probes;
} Rewriter;

static Ref version(const Ref *versions, Ref r) { return versions[r] ? versions[r] : r; }

static bool is_scalar(const Func *f, Node n) {
    return !n.lane && n.bits <= 64 && ir_bits(f, n.in[0]) <= 64 && !(op_info[n.op].traits & FLOATING);
}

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

/* The prover sees this for itself, but not through phis. */
static bool low_bits_differ(Rewriter *w, Node n) {
    Func *f = w->f;
    if ((n.op != OP_EQ && n.op != OP_NE) || ir_is_const(f, n.in[1])) return false;
    Ref low_bits = ir_with(f, OP_AND, ir_binary(f, OP_XOR, n.in[0], n.in[1]), LOW_BITS);
    uint64_t differ;
    return prover_constant(&w->prover, ir_with(f, OP_NE, low_bits, 0), true, &differ) && differ;
}

static Ref proved_constant(Rewriter *w, Ref r, Traits traits) {
    Node n = ir_node(w->f, r);
    bool compares_phis = w->survey.is_suspect && w->found->predicates && is_pair_of_phis(w->f, n);
    bool through_phis = compares_phis || (traits.has_suspect && (n.bits == 1 || n.op == OP_AND));
    bool is_promising = !w->probed || traits.has_product ? traits.tangle : traits.tangle >= NEAR_TANGLE;
    uint64_t value;
    bool may_cancel = !w->probed && n.op == OP_SUB && traits.tangle == TANGLE_HERE && traits.has_product;
    if (!compares_phis && !may_cancel && !(narrows(w->f, n) && (is_promising || through_phis))) return r;
    if (through_phis && low_bits_differ(w, n))
        value = n.op == OP_NE;
    else if (!prover_constant(&w->prover, r, through_phis, &value))
        return r;
    w->found->predicates++;
    return ir_const(w->f, n.bits, value);
}

static Ref cheaper_of(Rewriter *w, Ref r, Ref other) {
    return other && other != r && survey_saving(&w->survey, r, other) > 0 ? other : r;
}

/* Folding has made a comparison of two sides out of what may have been one expression and zero. */
static Ref simpler_equation(Rewriter *w, Ref r) {
    static const Op differences[] = {OP_SUB, OP_XOR};
    Node n = ir_node(w->f, r);
    if (ir_is_const(w->f, n.in[1])) {
        uint64_t flip = ~w->f->known[n.in[0]].zeros;
        Ref complement = mixed_simplify(&w->survey, ir_with(w->f, OP_XOR, n.in[0], flip));
        Ref simpler = cheaper_of(w, r, ir_with(w->f, n.op, complement, ir_value(w->f, n.in[1]) ^ flip));
        if (simpler != r) return simpler;
    }
    for (unsigned i = ir_bits(w->f, n.in[0]) == 1; i < COUNT_OF(differences); i++) {
        Ref difference = mixed_simplify(&w->survey, ir_binary(w->f, differences[i], n.in[0], n.in[1]));
        Ref simpler = cheaper_of(w, r, ir_with(w->f, n.op, difference, 0));
        if (simpler != r) return simpler;
    }
    return r;
}

/* Shifts and masks may have bent a nested identity out of any normal form. It may still be one of its parts, plus a
 * constant or with some bits flipped. */
static Ref part_with_constant(Rewriter *w, Ref r) {
    static const Op differences[] = {OP_SUB, OP_XOR};
    Func *f = w->f;
    Ref met[MOST_PARTS] = {r};
    unsigned count = 1;
    for (unsigned i = 0; i < count; i++) {
        Node n = ir_node(f, met[i]);
        for (unsigned k = 0; n.op >= OP_ADD && n.op <= OP_SHL && ir_is_pure(f, met[i]) && k < op_info[n.op].inputs;
             k++) {
            unsigned seen = 0;
            while (seen < count && met[seen] != n.in[k]) seen++;
            if (seen == count && count < MOST_PARTS && !ir_is_const(f, n.in[k])) met[count++] = n.in[k];
        }
    }
    for (unsigned i = count; count >= FEWEST_PARTS && --i;)
        for (unsigned k = 0; k < COUNT_OF(differences); k++) {
            uint64_t constant;
            if (survey_traits(&w->survey, met[i])->leaves != survey_traits(&w->survey, r)->leaves) break;
            if (prover_constant(&w->prover, ir_binary(f, differences[k], r, met[i]), false, &constant))
                return cheaper_of(w, r, ir_with(f, differences[k] == OP_SUB ? OP_ADD : OP_XOR, met[i], constant));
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

static bool has_masks(Rewriter *w, Node comparison) {
    unsigned left = survey_traits(&w->survey, comparison.in[0])->masks;
    return left + survey_traits(&w->survey, comparison.in[1])->masks > 1;
}

static Ref simpler_once(Rewriter *w, Ref r) {
    Node n = ir_node(w->f, r);
    if (!op_info[n.op].inputs || !ir_is_pure(w->f, r) || n.op == OP_RESULT || !is_scalar(w->f, n)) return r;
    Traits traits = *survey_traits(&w->survey, r);
    Ref simpler = proved_constant(w, r, traits);
    if (simpler != r) return simpler;

    bool scales = (n.op == OP_MUL || n.op == OP_SHL) && ir_is_const(w->f, n.in[1]) && traits.tangle == TANGLE_HERE - 1;
    bool is_mixed = n.op == OP_ADD || n.op == OP_SUB || n.op == OP_NEG || scales || cone_is_bitwise(w->f, r);
    if (is_mixed && (traits.tangle == TANGLE_HERE || !w->probed)) simpler = mixed_simplify(&w->survey, r);
    if ((n.op == OP_EQ || n.op == OP_NE) &&
        (traits.tangle == TANGLE_HERE || (!w->probed && (traits.tangle == TANGLE_HERE - 1 || has_masks(w, n)))))
        simpler = simpler_equation(w, r);
    if (simpler == r && is_mixed && !w->probed && traits.tangle == TANGLE_HERE) simpler = part_with_constant(w, r);
    bool selects = n.bits == 1 || ir_op(w->f, n.in[0]) == OP_SELECT || n.op == OP_SELECT;
    if (simpler == r && traits.is_choice && selects && !w->probed)
        simpler = cheaper_of(w, r, choices_as_tree(&w->chooser, r));
    if (simpler != r) w->found->expressions += survey_saving(&w->survey, r, simpler) >= TELLING_SAVING;
    return simpler == r && !w->probed ? with_plain_mask(w->f, r) : simpler;
}

static Ref with_operands(Func *f, Ref r, const Ref *versions) {
    Node n = ir_node(f, r);
    bool differs = false;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) {
        differs |= version(versions, n.in[i]) != n.in[i];
        n.in[i] = version(versions, n.in[i]);
    }
    return differs ? ir_fold(f, n) : r;
}

/* A hash function has hundreds of signs, and nothing to find. A predicate is rare enough to be tried always. */
static bool is_worth_trying(Rewriter *w, Ref r) {
    if (!w->probed) return true;
    if (w->found->expressions || w->found->predicates) return false;
    bool is_test = ir_bits(w->f, r) == 1;
    if (w->survey.is_suspect) return is_test;
    return (is_test || w->probes < MOST_PROBES) && signs_point_at(w->f, w->probed, r) && (w->probes += !is_test, true);
}

static void rewrite_node(Rewriter *w, Ref r) {
    Func *f = w->f;
    Ref folded = with_operands(f, r, w->merged), simplest = folded;
    for (unsigned i = is_worth_trying(w, r) ? 0 : MOST_REPEATS; i < MOST_REPEATS; i++) {
        Ref simpler = simpler_once(w, simplest);
        if (simpler == simplest) break;
        simplest = simpler;
    }
    Node n = ir_node(f, simplest);
    bool is_product = n.op == OP_MUL && !ir_is_const(f, n.in[1]);
    w->is_opaque[r] = is_product || (simplest != folded && n.op == OP_CONST);
    w->has_opaque |= w->is_opaque[r] && (!is_product || survey_traits(&w->survey, simplest)->tangle == TANGLE_HERE);

    if (simplest != r) {
        Traits *traits = survey_traits(&w->survey, simplest);
        traits->uses = MAX(traits->uses, w->uses[r]);
        w->merged[r] = simplest;
    }
    bool gains = simplest != folded || ((!w->probed || w->has_changed) && n.op != ir_op(f, r));
    if (gains || w->has_changed) w->kept[r] = gains ? simplest : with_operands(f, r, w->kept);
    w->has_changed |= gains;
}

static void rewrite_value(Rewriter *w, Ref root) {
    if (!root) return;
    const RefVec *nodes = walk_pure(&w->walk, root);
    VEC_EACH (r, nodes)
        if (op_info[ir_op(w->f, *r)].inputs) rewrite_node(w, *r);
}

static void rewrite_operands(Rewriter *w, Ref user) {
    for (uint32_t i = 0, count = 1; i < count; i++) {
        const Ref *operands = ir_operands(w->f, user, &count);
        if (count) rewrite_value(w, operands[i]);
    }
}

static void keep_merged(Rewriter *w, Ref load) {
    w->kept[load] = w->merged[load];
    w->has_changed |= w->kept[load] != load;
}

/* Lifting guesses at phis, and a route makes more of them trivial. */
static void rewrite_phi(Rewriter *w, Ref phi, const Block *block) {
    const Func *f = w->f;
    Ref only = 0;
    for (uint32_t i = 0; i < block->preds.count; i++) {
        Ref operand = f->pool.at[ir_input(f, phi, 0) + i];
        if (operand == phi) continue;
        if (block->preds.at[i] < ir_input(f, phi, 2)) rewrite_value(w, operand);
        if (only && version(w->kept, operand) != only) return;
        if (!only && block->preds.at[i] >= ir_input(f, phi, 2)) return;
        only = version(w->kept, operand);
    }
    w->merged[phi] = w->kept[phi] = only;
    w->has_changed |= only != 0;
}

static void rewrite_block(Rewriter *w, const Block *block, Remembered *known) {
    const Func *f = w->f;
    VEC_EACH (phi, &block->phis)
        if (!w->probed && w->uses[*phi]) rewrite_phi(w, *phi, block);
    VEC_EACH (statement, &block->statements) {
        Ref r = statement->node;
        if (!w->uses[r] && !ir_has_effect(f, r)) continue;
        rewrite_operands(w, r);
        Node n = ir_node(f, r);
        if (n.op == OP_LOAD)
            w->merged[r] = memory_load(f, known, version(w->merged, n.in[0]), r);
        else if (n.op == OP_STORE)
            memory_store(f, known, version(w->merged, n.in[0]), version(w->merged, n.in[1]));
        else if (ir_has_effect(f, r))
            known->count = 0;
        if (!w->probed && w->mode == REWRITE_TO_ANALYSE && n.op == OP_LOAD && ir_op(f, n.in[0]) == OP_FRAME)
            keep_merged(w, r);
    }
    VEC_EACH (value, &block->values) rewrite_value(w, *value);
    /* A dispatcher's state may reach its switch through memory. */
    if (!w->probed && block->exit == EXIT_SWITCH && ir_op(f, block->values.at[0]) == OP_LOAD)
        keep_merged(w, block->values.at[0]);
}

/* Each test of a dispatcher on a choice of states comes down to the condition that chose. */
static void settle_repeated_test(Rewriter *w, uint32_t b) {
    Func *f = w->f;
    Ref condition = version(w->kept, f->blocks.at[b].values.at[0]), opposite = ir_unary(f, OP_NOT, condition);
    for (uint32_t up = 0, to = b; up < MOST_GUARDS && f->blocks.at[to].preds.count == 1; up++) {
        const Block *from = &f->blocks.at[f->blocks.at[to].preds.at[0]];
        Ref earlier = from->exit == EXIT_BRANCH ? version(w->kept, from->values.at[0]) : 0;
        if ((earlier == condition || earlier == opposite) && !ir_is_const(f, condition)) {
            w->outcomes[b] = ir_const(f, 1, (earlier == condition) == (from->succs.at[0] == to));
            w->has_changed = true;
            return;
        }
        to = f->blocks.at[to].preds.at[0];
    }
}

static void rewrite_blocks(Rewriter *w) {
    const Func *f = w->f;
    Remembered *after = arena_reserve(f->arena, f->blocks.count, sizeof *after);
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        const U32Vec *preds = &f->blocks.at[b].preds;
        after[b].count = preds->count == 1 && preds->at[0] < b ? after[preds->at[0]].count : 0;
        if (after[b].count) memcpy(after[b].at, after[preds->at[0]].at, after[b].count * sizeof after[b].at[0]);
        rewrite_block(w, &f->blocks.at[b], &after[b]);
        if (!w->probed && f->blocks.at[b].exit == EXIT_BRANCH) settle_repeated_test(w, b);
    }
    VEC_EACH (block, &f->blocks)
        VEC_EACH (phi, &block->phis)
            if (w->uses[*phi]) rewrite_operands(w, *phi);
}

static Func *copy_of(const Func *f) {
    Arena *a = f->arena;
    Func *copy = (Func *)COPY(a, f, 1);
    copy->nodes.at = COPY(a, f->nodes.at, copy->nodes.cap = f->nodes.count);
    copy->known = COPY(a, f->known, f->nodes.count);
    copy->pool.at = COPY(a, f->pool.at, copy->pool.cap = f->pool.count);
    copy->interned.slots = COPY(a, f->interned.slots, f->interned.cap);
    copy->blocks.at = COPY(a, f->blocks.at, copy->blocks.cap = f->blocks.count);
    VEC_EACH (block, &copy->blocks)
        block->values.at = COPY(a, block->values.at, block->values.cap = block->values.count);
    return copy;
}

static void replace_operands(Func *f, Ref user, const Ref *versions) {
    uint32_t count;
    Ref *operands = (Ref *)ir_operands(f, user, &count);
    for (uint32_t i = 0; i < count; i++) operands[i] = version(versions, operands[i]);
}

static Func *with_replacements(const Rewriter *w) {
    if (!w->has_changed) return w->f;
    Func *f = copy_of(w->f);
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (phi, &block->phis) replace_operands(f, *phi, w->kept);
        VEC_EACH (statement, &block->statements) replace_operands(f, statement->node, w->kept);
        VEC_EACH (value, &block->values) *value = version(w->kept, *value);
        if (w->outcomes[block - f->blocks.at]) block->values.at[0] = w->outcomes[block - f->blocks.at];
    }
    return f;
}

/* Marks the phis that parts of opaque predicates flow into. False if nothing calls for a look through phis. */
static bool find_suspects(Rewriter *w, uint32_t count) {
    const Func *f = w->f;
    bool *is_suspect = w->is_opaque, has_phi = false, changed = true;
    if (!w->has_opaque && w->probed) return false;
    for (unsigned sweep = 0; changed && sweep < TAINT_SWEEPS; sweep++) {
        changed = false;
        for (Ref r = 1; r < count; r++) {
            Op op = ir_op(f, r);
            if (!w->uses[r] || is_suspect[r] || op == OP_SELECT || (op != OP_PHI && !ir_is_pure(f, r))) continue;
            uint32_t operand_count;
            const Ref *operands = ir_operands(f, r, &operand_count);
            for (uint32_t i = 0; i < operand_count; i++) is_suspect[r] |= is_suspect[operands[i]];
            changed |= is_suspect[r] && op == OP_PHI;
        }
        has_phi |= changed;
    }
    for (Ref r = 1; r < count; r++)
        has_phi |= is_suspect[r] && ir_op(f, r) == OP_MUL && survey_traits(&w->survey, r)->has_phi;
    return has_phi || (w->found->predicates && f->blocks.count > 1);
}

static Rewriter rewritten(Func *f, const Image *image, RewriteMode mode, const Sign *probed, const bool *is_suspect,
                          Rewrites *found) {
    Arena *a = f->arena;
    uint32_t count = f->nodes.count;
    const uint32_t *uses = ir_count_uses(f, a);
    Rewriter w = {f,
                  mode,
                  probed,
                  found,
                  uses,
                  walk_start(a, f),
                  {f, uses, count, is_suspect},
                  prover_start(f),
                  {f, image},
                  NEW(a, Ref, count),
                  NEW(a, Ref, count),
                  NEW(a, bool, count),
                  NEW(a, Ref, f->blocks.count)};
    rewrite_blocks(&w);
    return w;
}

bool rewrite_is_worthwhile(Func *f, const Image *image) {
    const Sign *signs = signs_find(f);
    if (!signs) return false;
    uint32_t count = f->nodes.count;
    Rewrites found = {0};
    Rewriter local = rewritten(f, image, REWRITE_TO_READ, signs, NULL, &found);
    if (!found.expressions && !found.predicates && find_suspects(&local, count))
        rewritten(f, image, REWRITE_TO_READ, signs, local.is_opaque, &found);
    return found.expressions || found.predicates;
}

Func *rewrite_expressions(Func *f, const Image *image, RewriteMode mode, Rewrites *found) {
    uint32_t count = f->nodes.count;
    Rewriter local = rewritten(f, image, mode, NULL, NULL, found);
    f = with_replacements(&local);
    if (!find_suspects(&local, count)) return f;
    Rewriter through_phis = rewritten(f, image, mode, NULL, local.is_opaque, found);
    return with_replacements(&through_phis);
}

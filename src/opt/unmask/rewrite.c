/* One walk, operands first, so that what is nested comes apart from the inside. Two versions of each value are kept:
 * proofs need repeated loads to be one value, while the C reads better with them left as they were. */
#include "opt/unmask/rewrite.h"

#include "ir/walk.h"
#include "opt/unmask/memory.h"
#include "opt/unmask/signs.h"
#include "opt/unmask/simplify.h"

enum { MOST_PROBES = 8, MOST_PROBED_TESTS = 64, MOST_GUARDS = 24, TAINT_SWEEPS = 4 };

/* What stays the same from one walk to the next. */
typedef struct {
    const Func *original; /* which only gains nodes */
    const Image *image;
    RewriteMode mode;
    Rewrites *found;
    const Sign *probed; /* if the function is not known to be obfuscated, only what these point at is tried */
} Request;

typedef struct {
    Func *f;
    Request request;
    const uint32_t *uses;
    PureWalk walk;
    Simplifier simplifier;
    Ref *merged, *kept; /* for each node, or for the value of a store; 0 if it stays itself */
    bool *is_opaque;    /* it was proved constant, or is a product that a proof may need */
    Ref *outcomes;      /* for each block, a constant in place of its condition, or 0 */
    bool has_opaque, has_changed;

    unsigned probes[2]; /* of values, and of tests */
} Rewriter;

static Ref version(const Ref *versions, Ref r) { return versions[r] ? versions[r] : r; }

static Ref with_operands(Func *f, Ref r, const Ref *versions) {
    Node n = ir_node(f, r);
    bool differs = false;
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) {
        differs |= version(versions, n.in[i]) != n.in[i];
        n.in[i] = version(versions, n.in[i]);
    }
    return differs ? ir_fold(f, n) : r;
}

/* What is left of the arena's budget is for decompiling the function, simplified or not. */
static bool has_room(const Func *f) { return !f->arena->budget || f->arena->used < f->arena->budget / 3; }

/* A hash function has hundreds of signs, and nothing to find. */
static bool is_worth_trying(Rewriter *w, Ref r) {
    if (!w->request.probed) return has_room(w->f);
    if (w->request.found->has_substitutions || w->request.found->predicates) return false;
    bool is_test = ir_bits(w->f, r) == 1;
    if (w->simplifier.pass == PASS_PHIS) return is_test;
    if (w->probes[is_test] == (is_test ? MOST_PROBED_TESTS : MOST_PROBES) ||
        !signs_point_at(w->f, w->request.probed, r))
        return false;
    w->probes[is_test]++;
    return true;
}

/* An identity on a value that was just stored merely folds. */
static bool is_telling(Rewriter *w, Ref r, Ref folded, Ref simplest) {
    const Sign *probed = w->request.probed;
    bool is_constant = ir_is_const(w->f, simplest);
    if (simplest == r || (is_constant && w->request.found->predicates)) return false;
    if (probed ? !signs_point_at(w->f, probed, r) : is_constant && simplest == folded) return false;
    return survey_is_telling(&w->simplifier.survey, r, simplest);
}

static void rewrite_node(Rewriter *w, Ref r) {
    Func *f = w->f;
    Ref folded = with_operands(f, r, w->merged),
        simplest = is_worth_trying(w, r) ? simplify(&w->simplifier, folded) : folded;
    Node n = ir_node(f, simplest);
    if (!w->request.found->has_substitutions) w->request.found->has_substitutions = is_telling(w, r, folded, simplest);
    bool is_product = n.op == OP_MUL && !ir_is_const(f, n.in[1]);
    w->is_opaque[r] = is_product || (simplest != folded && n.op == OP_CONST);
    w->has_opaque |=
        w->is_opaque[r] && (!is_product || survey_traits(&w->simplifier.survey, simplest)->tangle == TANGLE_HERE);

    if (simplest != r) {
        Traits *traits = survey_traits(&w->simplifier.survey, simplest);
        traits->uses = MAX(traits->uses, w->uses[r]);
        w->merged[r] = simplest;
    }
    bool gains = simplest != folded || ((!w->request.probed || w->has_changed) && n.op != ir_op(f, r));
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

/* A state that is stored after a branch may have been chosen by the same condition. */
static void settle_stored_choice(Rewriter *w, Ref store, uint32_t b) {
    Func *f = w->f;
    Ref stored = ir_input(f, store, 1);
    const U32Vec *preds = &f->blocks.at[b].preds;
    if (preds->count != 1 || ir_is_const(f, stored) || !survey_traits(&w->simplifier.survey, stored)->is_choice) return;
    Chooser *chooser = &w->simplifier.chooser;
    uint64_t value;
    choices_assume_guards(chooser, preds->at[0], b);
    if (choices_value(chooser, stored, &value)) {
        w->kept[store] = ir_const(f, ir_bits(f, stored), value);
        w->has_changed = true;
    }
    chooser->bindings.count = 0;
}

/* One identity reads a value twice only within one statement of the source. Merging other loads would cost the C a
 * variable for each. */
static bool stays_local(const Rewriter *w) { return w->simplifier.pass == PASS_IDENTITIES; }

static void rewrite_block(Rewriter *w, const Block *block, Remembered *known) {
    const Func *f = w->f;
    VEC_EACH (phi, &block->phis)
        if (!w->request.probed && w->uses[*phi]) rewrite_phi(w, *phi, block);
    VEC_EACH (statement, &block->statements) {
        Ref r = statement->node;
        if (!w->uses[r] && !ir_has_effect(f, r)) continue;
        rewrite_operands(w, r);
        Node n = ir_node(f, r);
        if (n.op == OP_STORE && !w->request.probed) settle_stored_choice(w, r, (uint32_t)(block - f->blocks.at));
        if (n.op == OP_LOAD)
            w->merged[r] = memory_load(f, known, version(w->merged, n.in[0]), r);
        else if (n.op == OP_STORE && !stays_local(w))
            memory_store(f, known, version(w->merged, n.in[0]), version(w->merged, n.in[1]));
        else if (ir_has_effect(f, r))
            known->count = 0;
        if (!w->request.probed && w->request.mode == REWRITE_TO_ANALYSE && n.op == OP_LOAD &&
            ir_op(f, n.in[0]) == OP_FRAME)
            keep_merged(w, r);
    }
    VEC_EACH (value, &block->values) rewrite_value(w, *value);
    /* A dispatcher's state may reach its switch through memory. */
    if (!w->request.probed && block->exit == EXIT_SWITCH && ir_op(f, block->values.at[0]) == OP_LOAD)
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

static size_t filled_size(const Remembered *known) {
    return offsetof(Remembered, at) + known->count * sizeof known->at[0];
}

static void rewrite_blocks(Rewriter *w) {
    const Func *f = w->f;
    const Remembered **after = NEW(f->arena, const Remembered *, f->blocks.count); /* as far as each is filled */
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        const U32Vec *preds = &f->blocks.at[b].preds;
        const Remembered *before = preds->count == 1 ? after[preds->at[0]] : NULL;
        Remembered known;
        known.count = 0;
        if (before) memcpy(&known, before, filled_size(before));
        rewrite_block(w, &f->blocks.at[b], &known);
        if (known.count && !stays_local(w)) after[b] = arena_copy(f->arena, &known, 1, filled_size(&known));
        if (!w->request.probed && f->blocks.at[b].exit == EXIT_BRANCH) settle_repeated_test(w, b);
    }
    VEC_EACH (block, &f->blocks)
        VEC_EACH (phi, &block->phis)
            if (w->uses[*phi]) rewrite_operands(w, *phi);
}

static Func *copy_of(const Func *f) {
    Arena *a = f->arena;
    Func *copy = (Func *)COPY(a, f, 1);
    copy->nodes.at = memcpy(arena_reserve(a, f->nodes.cap, sizeof(Node)), f->nodes.at, f->nodes.count * sizeof(Node));
    copy->known =
        memcpy(arena_reserve(a, f->nodes.cap, sizeof(KnownBits)), f->known, f->nodes.count * sizeof(KnownBits));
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
    Func *f = w->f == w->request.original ? copy_of(w->f) : w->f;
    VEC_EACH (block, &f->blocks) {
        VEC_EACH (phi, &block->phis) replace_operands(f, *phi, w->kept);
        VEC_EACH (statement, &block->statements) {
            Ref r = statement->node;
            replace_operands(f, r, w->kept);
            if (ir_op(f, r) == OP_STORE && w->kept[r]) f->nodes.at[r].in[1] = w->kept[r];
        }
        VEC_EACH (value, &block->values) *value = version(w->kept, *value);
        if (w->outcomes[block - f->blocks.at]) block->values.at[0] = w->outcomes[block - f->blocks.at];
    }
    return f;
}

/* Marks the phis that parts of opaque predicates flow into. False if nothing calls for a look through phis. */
static bool find_suspects(Rewriter *w) {
    const Func *f = w->f;
    uint32_t count = w->simplifier.survey.counted;
    bool *is_suspect = w->is_opaque, has_phi = false, changed = true;
    if (!w->has_opaque && w->request.probed) return false;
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
        has_phi |= is_suspect[r] && ir_op(f, r) == OP_MUL && survey_traits(&w->simplifier.survey, r)->has_phi;
    return has_phi || (w->request.found->predicates && f->blocks.count > 1);
}

static Rewriter rewritten(Func *f, Request request, Pass pass, const bool *is_suspect) {
    Arena *a = f->arena;
    uint32_t count = f->nodes.count;
    const uint32_t *uses = ir_count_uses(f, a);
    Simplifier simplifier = {f,
                             pass,
                             request.found,
                             {f, uses, count, is_suspect, {f}},
                             prover_start(f, !request.probed),
                             {f, request.image}};
    Rewriter w = {f,
                  request,
                  uses,
                  walk_start(a, f),
                  simplifier,
                  NEW(a, Ref, count),
                  NEW(a, Ref, count),
                  NEW(a, bool, count),
                  NEW(a, Ref, f->blocks.count)};
    rewrite_blocks(&w);
    return w;
}

static bool has_found(const Rewrites *found) { return found->has_substitutions || found->predicates; }

/* All that a walk and its proofs need is borrowed. `*suspects` is left NULL, or for a look through phis to take. */
static Func *after_pass(Func *f, Request request, Pass pass, const bool **suspects) {
    ArenaLoan loan = arena_borrow(f->arena);
    Func before = *f;
    f->arena = loan.arena;
    Rewriter w = rewritten(f, request, pass, *suspects);
    bool may_go_on = pass == PASS_NORMAL_FORMS || (pass == PASS_PROBE && !has_found(request.found));
    *suspects = may_go_on && find_suspects(&w) ? COPY(before.arena, w.is_opaque, w.simplifier.survey.counted) : NULL;
    ir_move_back(f, &before);
    if (!request.probed) f = with_replacements(&w);
    arena_repay(&loan);
    return f;
}

bool rewrite_is_worthwhile(Func *f, const Image *image) {
    ArenaLoan loan = arena_borrow(f->arena);
    Rewrites found = {0};
    Request request = {f, image, REWRITE_TO_READ, &found, signs_find(loan.arena, f)};
    const bool *suspects = NULL;
    if (request.probed) after_pass(f, request, PASS_PROBE, &suspects);
    if (suspects) after_pass(f, request, PASS_PHIS, &suspects);
    arena_repay(&loan);
    return has_found(&found);
}

Func *rewrite_expressions(Func *f, const Image *image, RewriteMode mode, Rewrites *found) {
    if (!has_room(f)) return f;
    Request request = {f, image, mode, found};
    const bool *suspects = NULL;
    f = after_pass(f, request, PASS_IDENTITIES, &suspects);
    f = after_pass(f, request, PASS_NORMAL_FORMS, &suspects);
    return suspects ? after_pass(f, request, PASS_PHIS, &suspects) : f;
}

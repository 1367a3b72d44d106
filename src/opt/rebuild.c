#include "opt/plan.h"

typedef struct {
    const Plan *plan;
    const Func *old;
    Func *f;
    Ref *copy;       /* old node -> new node */
    uint32_t *home;  /* old block -> the new block that holds its code */
    uint32_t *last;  /* new block -> the old block whose exit it has */
    uint32_t *place; /* scratch: old block -> its place among the predecessors of the block at hand */
    RefVec stack, operands;
    RefVec open_phis; /* pairs: an old phi of a loop header, and the new one that waits for its operands */
} Rebuild;

static Ref copy_of_operand(const Rebuild *r, Ref operand) {
    return r->plan->demand[operand] ? r->copy[operand] : ir_undef(r->f, ir_bits(r->old, operand));
}

/* Statements and phis that stay were copied with their blocks, before anything that uses them. */
static Ref copy_value(Rebuild *r, Ref root) {
    if (r->copy[root] || !root) return r->copy[root];
    VEC_PUSH(r->plan->arena, &r->stack, root);
    while (r->stack.count) {
        Ref old = VEC_LAST(&r->stack);
        Node n = ir_node(r->old, old);
        bool is_alias = n.op == OP_PHI;
        REQUIRE(is_alias ? r->plan->same_as[old] : ir_is_pure(r->old, old));
        if (is_alias) n.in[0] = r->plan->same_as[old];
        unsigned inputs = is_alias ? 1 : op_info[n.op].inputs, waiting = r->stack.count;
        for (unsigned i = inputs; i--;)
            if (!r->copy[n.in[i]] && r->plan->demand[n.in[i]]) VEC_PUSH(r->plan->arena, &r->stack, n.in[i]);
        if (r->stack.count > waiting) continue;
        r->stack.count--;
        if (r->copy[old]) continue;
        for (unsigned i = 0; i < inputs; i++) n.in[i] = copy_of_operand(r, n.in[i]);
        r->copy[old] = is_alias ? n.in[0] : ir_fold(r->f, n);
    }
    return r->copy[root];
}

static Ref copy_statement(Rebuild *r, Ref old) {
    Func *f = r->f;
    Node n = ir_node(r->old, old);
    uint32_t count;
    const Ref *operands = ir_operands(r->old, old, &count);
    r->operands.count = 0;
    for (uint32_t i = 0; i < count; i++) VEC_PUSH(r->plan->arena, &r->operands, copy_value(r, operands[i]));
    if (n.op == OP_CALL) {
        VEC_PUSH(f->arena, &f->calls, *ir_call_of(r->old, old));
        return r->copy[old] = ir_append(f, ir_pooled(f, OP_CALL, 0, r->operands.at, count, f->calls.count - 1));
    }
    for (uint32_t i = 0; i < count; i++) n.in[i] = r->operands.at[i];
    if (op_info[n.op].traits & MAY_TRAP && ir_safe_divisor(f, n.in[1])) {
        r->copy[old] = ir_fold(f, n);
        return 0;
    }
    /* A vector load of which only the first scalar matters is a load of that scalar. */
    bool narrows = n.op == OP_LOAD && n.bits >= 128 && r->plan->demand[old] < n.bits;
    if (narrows) n.bits = r->plan->demand[old];
    Ref copy = ir_append(f, n);
    r->copy[old] = narrows ? ir_resize(f, ir_bits(r->old, old), copy) : copy;
    return copy;
}

static void index_preds(Rebuild *r, uint32_t old_block) {
    const U32Vec *preds = &r->old->blocks.at[old_block].preds;
    for (uint32_t i = 0; i < preds->count; i++) r->place[preds->at[i]] = i;
}

/* Leaves in r->operands one for each predecessor of the new block. */
static void copy_phi_operands(Rebuild *r, Ref old) {
    uint32_t count, old_block = ir_input(r->old, old, 2);
    const Ref *operands = ir_operands(r->old, old, &count);
    r->operands.count = 0;
    VEC_EACH (pred, &r->f->blocks.at[r->home[old_block]].preds) {
        Ref operand = copy_value(r, operands[r->place[r->last[*pred]]]);
        VEC_PUSH(r->plan->arena, &r->operands, ir_resize(r->f, r->plan->width[old], operand));
    }
}

static Ref copy_phi(Rebuild *r, Ref old, uint32_t block, bool is_header) {
    Func *f = r->f;
    KnownBits known = {UINT64_MAX, UINT64_MAX};
    bool all_same = !is_header;
    if (!is_header) {
        copy_phi_operands(r, old);
        VEC_EACH (operand, &r->operands) {
            all_same &= *operand == r->operands.at[0];
            known = (KnownBits){known.zeros & f->known[*operand].zeros, known.ones & f->known[*operand].ones};
        }
    }
    if (all_same) return r->operands.at[0];
    Ref phi = ir_append(f, ir_pooled(f, OP_PHI, r->plan->width[old], is_header ? NULL : r->operands.at,
                                     f->blocks.at[block].preds.count, block));
    VEC_PUSH(f->arena, &f->blocks.at[block].phis, phi);
    if (is_header) {
        VEC_PUSH(r->plan->arena, &r->open_phis, old);
        VEC_PUSH(r->plan->arena, &r->open_phis, phi);
    } else {
        f->known[phi] = known;
    }
    return phi;
}

static void close_phis(Rebuild *r) {
    for (uint32_t i = 0, indexed = 0; i < r->open_phis.count; i += 2) {
        Ref old = r->open_phis.at[i], phi = r->open_phis.at[i + 1];
        if (indexed != ir_input(r->old, old, 2)) index_preds(r, indexed = ir_input(r->old, old, 2));
        copy_phi_operands(r, old);
        for (uint32_t k = 0; k < r->operands.count; k++) r->f->pool.at[ir_input(r->f, phi, 0) + k] = r->operands.at[k];
    }
}

static int by_value(const void *x, const void *y) {
    return COMPARE(((const Case *)x)->value, ((const Case *)y)->value);
}

/* A table is indexed by a whole word; the switch was on the value before it was widened. */
static void copy_switch(Rebuild *r, const Block *old, Block *block) {
    Func *f = r->f;
    Node value = ir_node(f, block->values.at[0]);
    bool widened = (value.op == OP_ZEXT || value.op == OP_SEXT) && ir_bits(f, value.in[0]) > 1;
    unsigned bits = widened ? ir_bits(f, value.in[0]) : value.bits;
    VEC_EACH (c, &old->cases) {
        uint64_t extended = value.op == OP_SEXT ? (uint64_t)sign_extend(c->value, bits) : c->value & bits_mask(bits);
        widened &= (extended & bits_mask(value.bits)) == c->value;
    }
    if (widened) block->values.at[0] = value.in[0];
    VEC_EACH (c, &old->cases)
        VEC_PUSH(f->arena, &block->cases,
                 (Case){c->value & bits_mask(widened ? bits : 64), r->home[r->plan->forward[c->target]]});
    if (widened) VEC_SORT(&block->cases, by_value);
}

static void copy_exit(Rebuild *r, const Block *old, Block *block) {
    block->exit_origin = old->exit_origin;
    block->exit = old->exit == EXIT_RETURN || block->succs.count > 1 ? old->exit
                  : block->succs.count                               ? EXIT_JUMP
                                                                     : EXIT_STOP;
    if (block->exit == EXIT_JUMP || block->exit == EXIT_STOP) return;
    VEC_EACH (value, &old->values) VEC_PUSH(r->f->arena, &block->values, copy_value(r, *value));
    if (block->exit == EXIT_SWITCH) copy_switch(r, old, block);
}

static void copy_block(Rebuild *r, uint32_t old_block) {
    const Block *old = &r->old->blocks.at[old_block];
    uint32_t home = r->home[old_block];
    if (old->phis.count) index_preds(r, old_block);
    VEC_EACH (phi, &old->phis) {
        if (!r->plan->demand[*phi] || r->plan->same_as[*phi]) continue;
        r->copy[*phi] = ir_resize(r->f, ir_bits(r->old, *phi), copy_phi(r, *phi, home, r->plan->loops.end[old_block]));
    }
    Block *block = &r->f->blocks.at[home];
    VEC_RESERVE(r->f->arena, &block->statements, old->statements.count);
    VEC_EACH (statement, &old->statements) {
        Ref copy = r->plan->demand[statement->node] ? copy_statement(r, statement->node) : 0;
        if (copy) VEC_PUSH(r->f->arena, &block->statements, (Statement){copy, statement->origin});
    }
    if (r->last[home] == old_block) copy_exit(r, old, block);
}

static bool keeps_phis(const Plan *p, uint32_t block) {
    VEC_EACH (phi, &p->f->blocks.at[block].phis)
        if (p->demand[*phi] && !p->same_as[*phi]) return true;
    return false;
}

/* A block that is the only way on from its only predecessor joins it. */
static void lay_out_blocks(Rebuild *r) {
    const Plan *p = r->plan;
    bool *joins = NEW(p->arena, bool, r->old->blocks.count);
    VEC_RESERVE(r->f->arena, &r->f->blocks, p->loops.count);
    for (uint32_t i = 0; i < p->loops.count; i++) {
        uint32_t b = p->loops.order[i];
        if (!joins[b]) {
            r->home[b] = ir_add_block(r->f);
            r->f->blocks.at[r->home[b]].origin = r->old->blocks.at[b].origin;
        }
        r->last[r->home[b]] = b;
        if (p->successors[b].count != 1) continue;
        uint32_t next = p->successors[b].at[0];
        joins[next] = p->pred_count[next] == 1 && !keeps_phis(p, next);
        if (joins[next]) r->home[next] = r->home[b];
    }
    for (uint32_t b = 0; b < r->f->blocks.count; b++)
        VEC_EACH (next, &p->successors[r->last[b]]) ir_add_edge(r->f, b, r->home[*next]);
}

Func *opt_rebuild(const Plan *p) {
    const Func *old = p->f;
    Arena *a = old->arena;
    Func *f = ir_new(a, old->word, old->base, old->address);
    ir_expect(f, p->live_count + p->live_count / 4);
    VEC_RESERVE(a, &f->calls, old->calls.count);
    f->signature = old->signature;
    f->frame_alignment = old->frame_alignment;
    f->returns_twice = old->returns_twice;
    f->rest_from = old->rest_from;
    f->rest_offset = old->rest_offset;
    f->warnings = old->warnings;
    f->obfuscation = old->obfuscation;
    f->frame = old->frame;
    uint32_t blocks = old->blocks.count;
    Rebuild r = {p,
                 old,
                 f,
                 NEW(p->arena, Ref, old->nodes.count),
                 NEW(p->arena, uint32_t, blocks),
                 NEW(p->arena, uint32_t, blocks),
                 NEW(p->arena, uint32_t, blocks)};
    lay_out_blocks(&r);
    for (uint32_t i = 0; i < p->loops.count; i++) copy_block(&r, p->loops.order[i]);
    close_phis(&r);
    VEC_EACH (label, &old->labels) {
        Ref value = ir_without_resizing(f, r.copy[label->value]);
        if (value || !label->value) VEC_PUSH(a, &f->labels, (Label){value, label->name, label->offset});
    }
    return f;
}

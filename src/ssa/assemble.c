/* Turns the walk's source blocks into the function's blocks, and gives operands to the phis that are used. */
#include "base/sorted.h"
#include "ssa/walk.h"

typedef struct {
    Ssa *s;
    Loops order;
    VEC(bool) reached;
    RefVec work;
    bool mentions_frame;
} Assembly;

/* Gathering a phi's operands makes nodes. Each node is listed at most once, so `reach` needs no test for room. */
static void cover_nodes(Assembly *as) {
    Func *f = as->s->f;
    uint32_t added = f->nodes.count - as->reached.count;
    if (!added) return;
    VEC_RESERVE(as->s->arena, &as->reached, added);
    VEC_RESERVE(as->s->arena, &as->work, f->nodes.count + 1 - as->work.count);
    memset(as->reached.at + as->reached.count, 0, added);
    as->reached.count += added;
}

static inline void reach(Assembly *as, Ref r) {
    as->work.at[as->work.count] = r;
    as->work.count += !as->reached.at[r] & (ir_op(as->s->f, r) > OP_GUARD);
    as->reached.at[r] = true;
    as->mentions_frame |= ir_op(as->s->f, r) == OP_FRAME;
}

static Ref value_leaving(Ssa *s, uint32_t source_block, const Phi *phi) {
    const State *out = &s->blocks[source_block].out;
    if (phi->size) return ssa_gather(s, out->cells, phi->where, phi->size);
    return out->registers[phi->where] ? out->registers[phi->where] : ir_undef(s->f, ir_bits(s->f, phi->node));
}

/* A block lists its phis in the order in which they were made. */
static const Phi *find_phi(const SourceBlock *b, Ref node) { return &b->phis.at[FIRST_AT_LEAST(&b->phis, node, node)]; }

static void fill_phi(Assembly *as, Ref node) {
    Func *f = as->s->f;
    uint32_t source_block = ir_input(f, node, 2);
    REQUIRE(as->order.position[source_block] != NO_VERTEX);
    const Phi *phi = find_phi(&as->s->blocks[source_block], node);
    Block *block = &f->blocks.at[as->order.position[source_block]];
    Node filled = ir_pooled(f, OP_PHI, ir_bits(f, node), NULL, block->preds.count, source_block);
    for (uint32_t i = 0; i < block->preds.count; i++) {
        Ref operand = value_leaving(as->s, as->order.order[block->preds.at[i]], phi);
        f->pool.at[filled.in[0] + i] = operand;
    }
    f->nodes.at[node] = filled;
    VEC_PUSH(f->arena, &block->phis, node);
    if (as->s->source->whereabouts.count) labels_note_phi(as->s, &as->s->blocks[source_block], phi);
    cover_nodes(as);
}

static void add_block(Assembly *as, uint32_t position) {
    Func *f = as->s->f;
    const SourceBlock *source = &as->s->blocks[as->order.order[position]];
    Block *block = &f->blocks.at[position];
    U32Vec preds = block->preds;
    *block = source->code;
    block->preds = preds;
    block->succs = (U32Vec){0};
    block->cases.at = COPY(f->arena, block->cases.at, block->cases.cap = block->cases.count);
    VEC_EACH (next, &source->code.succs) ir_add_edge(f, position, as->order.position[*next]);
    VEC_EACH (c, &block->cases) c->target = as->order.position[c->target];
    VEC_EACH (statement, &block->statements) reach(as, statement->node);
    VEC_EACH (value, &block->values) reach(as, *value);
    VEC_EACH (warning, &source->warnings) VEC_PUSH(f->arena, &f->warnings, *warning);
    VEC_EACH (label, &source->labels) VEC_PUSH(f->arena, &f->labels, *label);
    VEC_EACH (step, &source->log) {
        if ((step->kind != STEP_LOAD && step->kind != STEP_STORE) || step->where < DYNAMIC_STACK) continue;
        FrameAccess access = {step->where,      step->size,  step->kind == STEP_STORE,
                              !step->in_memory, step->value, step->is_push};
        VEC_PUSH(as->s->arena, &as->s->report.accesses, access);
    }
}

static Loops feasible_order(const Ssa *s) {
    U32Vec *successors = arena_reserve(s->arena, s->source->block_count, sizeof(U32Vec));
    bool is_same = true;
    for (uint32_t b = 0; b < s->source->block_count; b++) {
        const U32Vec *given = &s->source->successors[b], *found = &s->blocks[b].code.succs;
        successors[b] = *found;
        is_same &= found->count == given->count;
        for (uint32_t i = 0; is_same && i < found->count; i++) is_same = found->at[i] == given->at[i];
    }
    return is_same ? s->loops : loops_find(s->arena, successors, s->source->block_count);
}

void ssa_assemble(Ssa *s, bool keep_stored_values) {
    Func *f = s->f;
    Assembly as = {s, feasible_order(s)};
    s->report.sources = s->blocks;
    s->report.source_of = as.order.order;
    cover_nodes(&as);

    f->blocks.count = f->warnings.count = f->labels.count = s->report.accesses.count = 0;
    VEC_RESERVE(f->arena, &f->blocks, as.order.count);
    for (uint32_t position = 0; position < as.order.count; position++) ir_add_block(f);
    for (uint32_t position = 0; position < as.order.count; position++) add_block(&as, position);
    VEC_EACH (access, &s->report.accesses)
        if (keep_stored_values) reach(&as, access->value);

    while (as.work.count) {
        Ref r = VEC_POP(&as.work);
        if (ir_op(f, r) == OP_PHI) fill_phi(&as, r);
        const Node *n = &f->nodes.at[r];
        reach(&as, ir_input_or_none(n, 0));
        reach(&as, ir_input_or_none(n, 1));
        reach(&as, ir_input_or_none(n, 2));
        for (uint32_t i = 0; op_info[n->op].traits & POOLED && i < n->in[1]; i++) reach(&as, f->pool.at[n->in[0] + i]);
    }
    s->mentions_frame = as.mentions_frame;
}

void ssa_renumber_phis(Func *f) {
    for (uint32_t b = 0; b < f->blocks.count; b++)
        VEC_EACH (phi, &f->blocks.at[b].phis) f->nodes.at[*phi].in[2] = b;
}

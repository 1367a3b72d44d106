/* Turns the walk's source blocks into the function's blocks, and gives operands to the phis that are used. */
#include "ssa/walk.h"

typedef struct {
    Ssa *s;
    Loops order;
    VEC(bool) reached;
    RefVec work;
} Assembly;

static void reach(Assembly *as, Ref r) {
    Arena *a = as->s->f->arena;
    while (as->reached.count <= r) VEC_PUSH(a, &as->reached, false);
    if (!r || as->reached.at[r]) return;
    as->reached.at[r] = true;
    VEC_PUSH(a, &as->work, r);
}

static Ref value_leaving(Ssa *s, uint32_t source_block, const Phi *phi) {
    const State *out = &s->blocks[source_block].out;
    if (phi->size) return ssa_gather(s, out->cells, phi->where, phi->size);
    return out->registers[phi->where] ? out->registers[phi->where] : ir_undef(s->f, ir_bits(s->f, phi->node));
}

/* A block lists its phis in the order in which they were made. */
static const Phi *find_phi(const SourceBlock *b, Ref node) {
    uint32_t low = 0, high = b->phis.count - 1;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (b->phis.at[middle].node < node)
            low = middle + 1;
        else
            high = middle;
    }
    return &b->phis.at[low];
}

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
    VEC_EACH (step, &source->log) {
        if ((step->kind != STEP_LOAD && step->kind != STEP_STORE) || step->where < DYNAMIC_STACK) continue;
        FrameAccess access = {step->where,      step->size,  step->kind == STEP_STORE,
                              !step->in_memory, step->value, step->is_push};
        VEC_PUSH(f->arena, &as->s->report.accesses, access);
    }
}

void ssa_assemble(Ssa *s, bool keep_stored_values) {
    Func *f = s->f;
    U32Vec *successors = NEW(f->arena, U32Vec, s->source->block_count);
    for (uint32_t b = 0; b < s->source->block_count; b++) successors[b] = s->blocks[b].code.succs;
    Assembly as = {s, loops_find(f->arena, successors, s->source->block_count)};
    s->report.sources = s->blocks;
    s->report.source_of = as.order.order;
    as.reached.at = NEW(f->arena, bool, as.reached.cap = as.reached.count = f->nodes.count);

    f->blocks.count = f->warnings.count = s->report.accesses.count = 0;
    VEC_RESERVE(f->arena, &f->blocks, as.order.count);
    for (uint32_t position = 0; position < as.order.count; position++) ir_add_block(f);
    for (uint32_t position = 0; position < as.order.count; position++) add_block(&as, position);
    VEC_EACH (access, &s->report.accesses)
        if (keep_stored_values) reach(&as, access->value);

    while (as.work.count) {
        Ref r = VEC_POP(&as.work);
        if (ir_op(f, r) == OP_PHI) fill_phi(&as, r);
        uint32_t count;
        const Ref *operands = ir_operands(f, r, &count);
        for (uint32_t i = 0; i < count; i++) reach(&as, operands[i]);
    }
}

void ssa_renumber_phis(Func *f) {
    for (uint32_t b = 0; b < f->blocks.count; b++)
        VEC_EACH (phi, &f->blocks.at[b].phis) f->nodes.at[*phi].in[2] = b;
}

/* Immediate SSA, after Jiang et al., "Similarity of Binaries Across Optimization Levels and Obfuscation" (ESORICS
 * 2020).
 *
 * Blocks are visited in an order where each loop is one run. A block's state is the merge of its forward
 * predecessors', so a block outside every loop is lifted once, with exact values. A loop header first assumes that
 * nothing changes around the loop. At the loop's end, each variable that did change gets a phi, and the loop is swept
 * again; but only the blocks that read a changed value are lifted again, and the rest replay their log. Edges count
 * once they are found feasible. Phis, edges and the part of the frame that is memory only grow, so the walk ends. */
#include "ssa/walk.h"

#include "ssa/compare.h"

enum { OPTIMISTIC_ROUNDS = 12, USUAL_PHIS = 12, WORK_PER_BLOCK = 400, WORK_AT_LEAST = 1 << 20 };

typedef struct {
    Ssa *s;
    uint32_t block;
    bool changed;
} Merge;

static bool is_own_phi(const Merge *m, Ref value) {
    return ir_op(m->s->f, value) == OP_PHI && ir_input(m->s->f, value, 2) == m->block;
}

static void apply_phi(Ssa *s, const Phi *phi) {
    if (phi->size)
        cells_write(&s->space, &s->state.cells, phi->where, phi->size, phi->node);
    else
        s->state.registers[phi->where] = phi->node;
}

/* A phi gets its operands at the end, and only if something uses it. */
static void add_phi(void *context, int32_t where, unsigned size) {
    Merge *m = context;
    Ssa *s = m->s;
    unsigned bits = size ? 8 * size : s->source->register_bits[where];
    SourceBlock *b = &s->blocks[m->block];
    VEC_RESERVE(s->arena, &b->phis, b->phis.count ? 1 : USUAL_PHIS);
    Phi *phi = &b->phis.at[b->phis.count++];
    *phi = (Phi){ir_append(s->f, (Node){OP_PHI, 0, bits, {0, 0, m->block}}), where, size};
    apply_phi(s, phi);
    m->changed = true;
}

static bool is_settled(void *context, CellByte byte) { return is_own_phi(context, cell_node(byte)); }

static void load_state(Ssa *s, const State *from) {
    memcpy(s->state.registers, from->registers, SSA_MOST_REGISTERS * sizeof(Ref));
    s->state.cells = from->cells;
    s->state.unread = from->unread;
    cells_new_edition(&s->space);
}

static void save_state(Ssa *s, State *to) {
    if (!to->registers) to->registers = arena_reserve(s->arena, SSA_MOST_REGISTERS, sizeof(Ref));
    memcpy(to->registers, s->state.registers, SSA_MOST_REGISTERS * sizeof(Ref));
    to->cells = s->state.cells;
    to->unread = s->state.unread;
    cells_new_edition(&s->space);
}

static bool goes_back(const Ssa *s, uint32_t from, uint32_t to) {
    return s->loops.position[from] >= s->loops.position[to];
}

/* Adds a phi wherever s->state differs from a predecessor's, along back edges or along the others. */
static bool merge_edges(Ssa *s, uint32_t block, bool back_edges) {
    Merge m = {s, block};
    VEC_EACH (pred, &s->blocks[block].preds) {
        if (goes_back(s, *pred, block) != back_edges) continue;
        const State *other = &s->blocks[*pred].out;
        const Ref *registers = s->state.registers;
        for (uint32_t first = 0; first < SSA_MOST_REGISTERS; first += COMPARED_AT_ONCE)
            for (uint32_t left = differences(registers + first, other->registers + first); left; left &= left - 1) {
                uint32_t r = first + trailing_zeros(left);
                if (!is_own_phi(&m, registers[r])) add_phi(&m, (int32_t)r, 0);
            }
        cells_compare(&s->space, s->state.cells, other->cells);
        s->state.unread.on_purpose = (s->state.unread.on_purpose & s->state.unread.on_some_path) |
                                     (other->unread.on_purpose & other->unread.on_some_path);
        s->state.unread.on_some_path |= other->unread.on_some_path;
        s->state.unread.on_every_path &= other->unread.on_every_path;
    }
    cells_take_differences(&s->space, s->state.cells, is_settled, add_phi, &m);
    return m.changed;
}

/* Most registers that a loop writes do change, so their phis save a sweep. Addresses are worth the optimism. */
static void add_likely_phis(Ssa *s, uint32_t header, uint64_t written) {
    Merge m = {s, header};
    for (; written; written &= written - 1) {
        uint32_t r = trailing_zeros(written);
        if (r >= s->source->register_count || r == s->source->stack_pointer) continue;
        Op op = ir_op(s->f, s->state.registers[r]);
        if (op != OP_FRAME && op != OP_ADDR && !is_own_phi(&m, s->state.registers[r])) add_phi(&m, (int32_t)r, 0);
    }
}

/* A state from before the block to start its merge with, or NULL if nothing reaches it yet. */
static const State *first_state(const Ssa *s, uint32_t block) {
    const SourceBlock *b = &s->blocks[block];
    uint32_t start = s->loops.position[block];
    /* An irreducible loop may be entered only from the side. Any state that enters it will do as the guess. */
    for (uint32_t at = start; b->preds.count && at < MAX(start + 1, s->loops.end[block]); at++)
        VEC_EACH (pred, &s->blocks[s->loops.order[at]].preds)
            if (s->loops.position[*pred] < start) return &s->blocks[*pred].out;
    return NULL;
}

static void enter(Ssa *s, uint32_t block, const State *first) {
    load_state(s, first);
    VEC_EACH (phi, &s->blocks[block].phis) apply_phi(s, phi);
    if (s->blocks[block].preds.count > 1) merge_edges(s, block, false);
}

static void note_feasible_edges(Ssa *s, uint32_t block, uint32_t *marks) {
    SourceBlock *b = &s->blocks[block];
    VEC_EACH (known, &b->succs) marks[*known] = block + 1;
    VEC_EACH (next, &b->code.succs) {
        if (marks[*next] == block + 1) continue;
        VEC_PUSH(s->arena, &b->succs, *next);
        VEC_PUSH(s->arena, &s->blocks[*next].preds, block);
    }
}

typedef struct {
    const uint64_t *loop_writes;
    uint32_t *marks;
    State empty, entered;
    U32Vec open_loops;
} Sweep;

static void visit(Ssa *s, Sweep *sweep, uint32_t block) {
    SourceBlock *b = &s->blocks[block];
    const State *first = block ? first_state(s, block) : &sweep->empty;
    if (!first) return;
    s->work += 1 + b->preds.count + b->log.count / 8;
    if (s->work > WORK_AT_LEAST + (uint64_t)WORK_PER_BLOCK * s->loops.count)
        err_raise(ERR_BUDGET, "the loops of the function did not settle within the work budget");
    enter(s, block, first);
    if (s->loops.end[block]) {
        if (!b->lifted) add_likely_phis(s, block, sweep->loop_writes[block]);
        save_state(s, &b->in);
    }
    if (b->lifted) {
        save_state(s, &sweep->entered);
        if (ssa_replay_block(s, block)) {
            save_state(s, &b->out);
            return;
        }
        load_state(s, &sweep->entered);
    }
    ssa_lift_block(s, block);
    save_state(s, &b->out);
    note_feasible_edges(s, block, sweep->marks);
}

static bool loop_has_settled(Ssa *s, uint32_t header) {
    const SourceBlock *b = &s->blocks[header];
    if (!b->lifted) return !b->preds.count;
    load_state(s, &b->in);
    return !merge_edges(s, header, true);
}

static void sweep_blocks(Ssa *s, Sweep *sweep) {
    for (uint32_t at = 0; at < s->loops.count;) {
        uint32_t block = s->loops.order[at++];
        if (s->loops.end[block]) VEC_PUSH(s->arena, &sweep->open_loops, block);
        visit(s, sweep, block);
        while (sweep->open_loops.count && s->loops.end[VEC_LAST(&sweep->open_loops)] == at) {
            uint32_t header = VEC_POP(&sweep->open_loops);
            if (!loop_has_settled(s, header)) at = s->loops.position[header];
        }
    }
}

static const uint64_t *writes_by_loop(const Ssa *s) {
    uint64_t *writes = NEW(s->arena, uint64_t, s->source->block_count);
    for (uint32_t at = s->loops.count; s->source->writes && at--;) {
        uint32_t block = s->loops.order[at], header = s->loops.parent[block];
        writes[block] |= s->source->writes[block];
        if (header != NO_VERTEX) writes[header] |= writes[block];
    }
    return writes;
}

SsaReport ssa_build(Func *f, const SsaSource *source, bool keep_stored_values) {
    Arena *a = arena_aside(f->arena);
    REQUIRE(source->register_count <= SSA_MOST_REGISTERS);
    source = route_source(a, source);
    Ssa s = {.f = f, .arena = a, .source = source, .space.arena = a, .report.arguments_escape = -1};
    s.blocks = NEW(a, SourceBlock, source->block_count);
    s.loops = loops_find(a, source->successors, source->block_count);
    s.state.registers = NEW(a, Ref, SSA_MOST_REGISTERS);
    Sweep sweep = {writes_by_loop(&s), NEW(a, uint32_t, source->block_count), {NEW(a, Ref, SSA_MOST_REGISTERS)}};

    /* Every cell is a variable until its address is seen to escape. Then the blocks that touched it go again. */
    for (unsigned round = 0;; round++) {
        if (round == OPTIMISTIC_ROUNDS) frame_give_up(&s);
        s.memory_grew = false;
        sweep_blocks(&s, &sweep);
        if (s.memory_grew) continue;
        ssa_assemble(&s, keep_stored_values);
        frame_analyse(&s);
        if (!s.memory_grew) break;
    }
    ssa_renumber_phis(f);
    return s.report;
}

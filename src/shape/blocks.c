/* blocks.c: from a finished trail to the blocks, calls and pointers that outlive it. */
#include "base/sort.h"
#include "shape/propagate.h"
#include "shape/tracer.h"
#include "x86/borrowed.h"
#include "x86/fields.h"

typedef struct {
    uint64_t address;
    uint32_t first, last; /* steps */
} Run;

typedef struct {
    Tracer *t;
    const Step *steps;
    VEC(Run) runs;
    uint32_t *block_of; /* for the step that starts a block, its index + 1 */
    uint32_t *site_of;  /* for a call or an indirect jump, its index + 1 in the tracer's list */
    RegSet *untouched;  /* for each step, or NULL: see x86/borrowed.h */
    Trace trace;        /* in the scratch arena */
} Builder;

static bool is_indirect_jump(const Step *step) { return step->insn.flow == FLOW_JUMP && !insn_is_direct(&step->insn); }

static const IndirectJump *jump_at(const Builder *b, uint32_t index) { return &b->t->jumps.at[b->site_of[index] - 1]; }

/* `pair` holds the list where the step itself has none. */
static U32Vec successors(const Builder *b, uint32_t index, uint32_t pair[2]) {
    const Step *step = &b->steps[index];
    if (step->end == END_SWITCH) return jump_at(b, index)->targets;
    U32Vec list = {pair};
    if (step->target != NO_STEP) pair[list.count++] = step->target;
    if (step->next != NO_STEP) pair[list.count++] = step->next;
    return list;
}

static bool continues_block(const Builder *b, const Step *step) {
    if (step->end != END_JUMP || step->next == NO_STEP || !step->insn.length) return false;
    const Step *next = &b->steps[step->next];
    return !next->arrival && next->insn.length;
}

static void find_runs(Builder *b) {
    Arena *a = b->t->arena;
    VEC_PUSH(a, &b->runs, (Run){b->t->entry});
    b->block_of[0] = 1;
    for (uint32_t i = 0; i < b->runs.count; i++) {
        uint32_t last = b->runs.at[i].first, pair[2];
        while (continues_block(b, &b->steps[last])) last = b->steps[last].next;
        b->runs.at[i].last = last;
        U32Vec list = successors(b, last, pair);
        VEC_EACH (next, &list) {
            if (!b->block_of[*next]) VEC_PUSH(a, &b->runs, (Run){b->steps[*next].insn.address, *next});
            b->block_of[*next] = 1;
        }
    }
    __typeof__(b->runs) others = {b->runs.at + 1, b->runs.count - 1};
    VEC_SORT_BY(a, &others, first);
    VEC_SORT_BY(a, &others, address);
    for (uint32_t i = 0; i < b->runs.count; i++) b->block_of[b->runs.at[i].first] = i + 1;
}

static void note_step(Builder *b, Arena *keep, uint32_t index, uint32_t block) {
    const Atlas *atlas = b->t->atlas;
    Arena *a = b->t->arena;
    const Step *step = &b->steps[index];
    Trace *trace = &b->trace;
    if (!insn_is_padding(&step->insn)) trace->shape.clobbers |= step->insn.writes;
    if (step->end == END_RETURN) {
        trace->shape.pops = (uint16_t)step->insn.immediate;
        trace->has_return = true;
    }
    if (is_indirect_jump(step) && b->site_of[index]) { /* one in disguise has no site */
        uint64_t callee = jump_at(b, index)->callee;
        if (step->end == END_TAIL_CALL)
            VEC_PUSH(a, &trace->calls, (Call){callee, block, true, true, atlas_behaviour(atlas, callee)});
    } else if (b->site_of[index] && step->end != END_SWITCH) {
        const CallSite *site = &b->t->calls.at[b->site_of[index] - 1];
        bool is_unwinding = !step->insn.length && step->end != END_TAIL_CALL;
        /* The unwinder sets no register that a funclet could borrow but the frame's. */
        VEC_PUSH(a, &trace->calls,
                 (Call){site->target, block, step->end == END_TAIL_CALL, step->next == NO_STEP, site->behaviour,
                        b->untouched && !is_unwinding ? b->untouched[index] : 0});
        if (step->pops && step->traits & CALL_EXTERNAL)
            map_put(keep, &trace->shape.site_pops, step->insn.address, step->pops);
    }
    Pointer pointers[2];
    idiom_pointers(atlas->image, step, pointers);
    for (unsigned i = 0; i < COUNT_OF(pointers); i++) {
        /* What it points to at home may be a label, or a function that is not found yet. */
        if (!pointers[i].address || !atlas_region(atlas, pointers[i].address)) continue;
        pointers[i].certain &= !map_get(&b->t->step_at, pointers[i].address) || pointers[i].address == b->t->entry;
        VEC_PUSH(a, &trace->pointers, pointers[i]);
    }
}

static void note_table(Builder *b, uint64_t address, uint64_t size) {
    if (atlas_region(b->t->atlas, address)) VEC_PUSH(b->t->arena, &b->trace.tables, (Extent){address, address + size});
}

/* What a false call skips is no gap in which to look for functions, up to where something points. */
static void note_skipped(Builder *b, uint64_t address, uint64_t target) {
    if (target <= address || !tracer_at_home(b->t, target) || map_get(&b->t->step_at, address)) return;
    uint64_t end = atlas_find_mark(b->t->atlas, MARK_POINTED, true, address + 1, target);
    note_table(b, address, end - address);
}

static void add_block(Builder *b, Arena *keep, const Run *run) {
    Shape *shape = &b->trace.shape;
    const Step *last = &b->steps[run->last];
    CodeBlock block = {run->address, (uint32_t)(insn_end(&last->insn) - run->address), last->end, shape->edges.count};
    uint32_t pair[2];
    U32Vec list = successors(b, run->last, pair);
    VEC_EACH (next, &list) VEC_PUSH(b->t->arena, &shape->edges, b->block_of[*next] - 1);
    block.edge_count = list.count;
    block.unwinding = last->insn.length ? 0 : map_get(&b->t->unwinding_at, run->last);
    block.is_guarded = last->insn.length && (last->insn.flow == FLOW_CALL || last->insn.flow == FLOW_NEXT) &&
                       last->target != NO_STEP && !insn_pushes_pc(&last->insn);
    if (block.end == END_SWITCH && jump_at(b, run->last)->is_table) {
        const TableJump *table = &jump_at(b, run->last)->table;
        block.table = table->table;
        block.table_reader = b->steps[table->reader].insn.address;
        block.entry_size = table->entry_size;
        note_table(b, table->table, (uint64_t)list.count * table->entry_size);
        if (table->second_table < table->table) note_table(b, table->second_table, table->table - table->second_table);
    }
    if (insn_pushes_pc(&last->insn) && last->target != NO_STEP && !b->t->enclosed)
        note_skipped(b, insn_end(&last->insn), b->steps[last->target].insn.address);
    for (uint32_t index = run->first;; index = b->steps[index].next) {
        note_step(b, keep, index, shape->blocks.count);
        if (index == run->last) break;
    }
    if (block.size && tracer_at_home(b->t, block.address)) b->trace.end = MAX(b->trace.end, block.address + block.size);
    VEC_PUSH(b->t->arena, &shape->blocks, block);
}

/* A tail call of a function that lies further on and is not found yet looks like a jump. It is given away by the
 * seam that it lands on: nothing but such jumps leads from the code on one side to the code on the other. */
static void find_seams(Builder *b) {
    Tracer *t = b->t;
    const Shape *shape = &b->trace.shape;
    int32_t *opened = NEW(t->arena, int32_t, shape->blocks.count + 1); /* edges that start to cross before a block */
    bool *jumped_to = NEW(t->arena, bool, shape->blocks.count);
    for (uint32_t from = 0; from < shape->blocks.count; from++) {
        const CodeBlock *block = &shape->blocks.at[from];
        const Step *last = &b->steps[b->runs.at[from].last];
        bool may_leave = block->end == END_JUMP && last->insn.flow == FLOW_JUMP && frame_is_empty(&last->frame);
        for (uint32_t i = 0; i < block->edge_count && tracer_at_home(t, block->address); i++) {
            uint32_t to = shape->edges.at[block->first_edge + i];
            if (!shape->blocks.at[to].size || !tracer_at_home(t, shape->blocks.at[to].address)) continue;
            if (may_leave && to > from) {
                jumped_to[to] |= last->frame.was_built ||
                                 (t->entry % FUNCTION_ALIGNMENT && !aligns_functions(t->atlas)) ||
                                 shape->blocks.at[to].address % FUNCTION_ALIGNMENT == 0;
            } else if (!may_leave || to || !last->frame.was_built) {
                opened[MIN(from, to) + 1]++;
                opened[MAX(from, to) + 1]--;
            }
        }
    }
    int32_t crossing = 0;
    for (uint32_t i = 0; i < shape->blocks.count; i++) {
        crossing += opened[i];
        if (!crossing && jumped_to[i]) VEC_PUSH(t->arena, &b->trace.seams, shape->blocks.at[i].address);
    }
}

#define MOVE_TO(arena, v) ((v)->at = (v)->count ? COPY(arena, (v)->at, (v)->count) : NULL, (v)->cap = (v)->count)

static void find_fields(Tracer *t, Shape *shape) {
    VEC_EACH (step, &t->trail.steps) {
        const Insn *insn = &step->insn;
        bool stays = insn->flow != FLOW_NEXT && insn_is_direct(insn) && t->enclosed &&
                     tracer_at_home(t, insn->address) && tracer_at_home(t, (uint64_t)insn->immediate);
        if (insn->length < 2 || stays || (!insn->displacement && !insn->immediate)) continue;
        CodeField fields[2];
        unsigned count = fields_find(t->atlas->image, step, fields);
        for (unsigned i = 0; i < count; i++) VEC_PUSH(t->arena, &shape->fields, fields[i]);
    }
    VEC_SORT_BY(t->arena, &shape->fields, site);
}

Trace *tracer_finish(Tracer *t, Worker *worker) {
    Arena *keep = &worker->keep, *interim = &worker->interim;
    uint32_t count = t->trail.steps.count;
    Builder b = {t, t->trail.steps.at, .block_of = NEW(t->arena, uint32_t, count),
                 .site_of = NEW(t->arena, uint32_t, count)};
    b.trace = (Trace){.shape.address = t->entry,
                      .entered = t->entered,
                      .stopped_at = t->stopped_at,
                      .end = t->entry,
                      .cut_short = t->cut_short};
    for (uint32_t i = 0; i < t->calls.count; i++) b.site_of[t->calls.at[i].step] = i + 1;
    for (uint32_t i = 0; i < t->jumps.count; i++) b.site_of[t->jumps.at[i].step] = i + 1;
    const Image *image = t->atlas->image;
    if (image->platform == PLATFORM_WINDOWS && image->word == 4 && !image->windows.has_mingw_runtime)
        b.trace.shape.borrowed = borrowed_registers(&t->trail, b.untouched = NEW(t->arena, RegSet, count));
    if (t->unwindings.count) b.trace.shape.funclet_frame = t->funclet_frame;
    VEC_EACH (unwinding, &t->unwindings) VEC_PUSH(keep, &b.trace.shape.unwindings, *unwinding);
    find_runs(&b);
    VEC_RESERVE(t->arena, &b.trace.shape.blocks, b.runs.count);
    VEC_EACH (run, &b.runs) add_block(&b, keep, run);
    VEC_EACH (block, &b.trace.shape.blocks)
        if (block->is_guarded) b.trace.shape.blocks.at[b.trace.shape.edges.at[block->first_edge]].is_pad = true;
    if (t->atlas->finds_fields) find_fields(t, &b.trace.shape);
    if (!t->enclosed) find_seams(&b);
    b.trace.implausible = t->mode == TRACE_PROBE &&
                          (t->implausible || b.steps[0].insn.flow == FLOW_STOP || !frame_suits_function(&t->trail));
    propagate_find_way_out(t->arena, &b.trace);
    b.trace.overlaps = atlas_overlaps(t->atlas, &b.trace);

    Trace *trace = COPY(interim, &b.trace, 1);
    trace->is_tentative = !t->enclosed;
    MOVE_TO(trace->is_tentative ? interim : keep, &trace->shape.blocks);
    MOVE_TO(trace->is_tentative ? interim : keep, &trace->shape.edges);
    MOVE_TO(keep, &trace->shape.fields);
    MOVE_TO(interim, &trace->calls);
    MOVE_TO(interim, &trace->pointers);
    MOVE_TO(interim, &trace->tables);
    MOVE_TO(interim, &trace->entered);
    MOVE_TO(interim, &trace->stopped_at);
    MOVE_TO(interim, &trace->seams);
    MOVE_TO(interim, &trace->way_out);
    return trace;
}

/* One pass over the blocks, in an order where only a loop's header has predecessors that are yet to come. There each
 * register that the loop writes gets a variable of its own. */
#include "density/body.h"

#include "base/bits.h"
#include "base/loops.h"
#include "density/tracker.h"
#include "x86/abi.h"

typedef struct {
    uint32_t first_insn, insn_count;
    uint32_t first_piece, last_piece;
    RegSet writes;     /* for a loop's header, those of the whole loop */
    bool side_entered; /* it heads a loop that has another way in */
    RegSet merged;     /* registers whose value on entry is a variable that belongs to this block */
    Registers *entry;
} BlockState;

typedef struct {
    Tracker t;
    FactReader *callees;
    const BodySource *source;
    const Shape *shape;
    VEC(Insn) insns;
    BlockState *blocks;
    U32Vec *successors;
    Loops loops;
    VEC(Held) stack_arguments; /* where each departure's start */
    VEC(Registers *) spare;

} Reading;

static const Shape *direct_callee(const Reading *r, const Insn *insn) {
    const FunctionFacts *callee = insn_is_direct(insn) ? facts_function(r->callees, (uint64_t)insn->immediate) : NULL;
    return callee ? callee->shape : NULL;
}

/* Callers may rely on what a callee in the same file leaves alone (-fipa-ra). */
static RegSet call_clobbers(const Reading *r, const Insn *insn) {
    const Shape *callee = direct_callee(r, insn);
    return callee && callee->role != ROLE_STUB ? callee->clobbers
                                               : abi_of(r->t.image->platform, r->t.image->word)->caller_saved;
}

static void decode_block(Reading *r, uint32_t index) {
    const CodeBlock *block = &r->shape->blocks.at[index];
    BlockState *state = &r->blocks[index];
    state->first_insn = r->insns.count;
    Code code = code_at(r->t.image, block->address);
    code.size = MIN(code.size, block->size);
    for (Insn insn; code.size && code_decode(code, r->t.image->word, &insn); code = code_from(code, insn_end(&insn))) {
        VEC_PUSH(r->t.arena, &r->insns, insn);
        state->writes |= insn.flow == FLOW_CALL ? call_clobbers(r, &insn) : insn.writes;
    }
    state->insn_count = r->insns.count - state->first_insn;
    if (block->edge_count) r->successors[index] = (U32Vec){r->shape->edges.at + block->first_edge, block->edge_count};
}

static void find_loop_writes(Reading *r) {
    const Loops *loops = &r->loops;
    for (uint32_t position = loops->count; position--;) {
        uint32_t block = loops->order[position];
        if (loops->parent[block] != NO_VERTEX) r->blocks[loops->parent[block]].writes |= r->blocks[block].writes;
        VEC_EACH (next, &r->successors[block]) {
            for (uint32_t loop = loops->parent[*next]; loop != NO_VERTEX && position < loops->position[loop];
                 loop = loops->parent[loop])
                r->blocks[loop].side_entered = true;
        }
    }
}

static void merge_register(Reading *r, BlockState *block, unsigned reg) {
    uint32_t variable = r->t.body.variable_count++;
    tracker_put(&r->t, variable, block->entry->in[reg]);
    block->entry->in[reg] = held_variable(variable);
    block->merged |= bit_at(reg);
}

static void flow_into(Reading *r, uint32_t from, uint32_t to) {
    BlockState *block = &r->blocks[to];
    if (!block->entry) {
        block->entry = r->spare.count ? VEC_POP(&r->spare) : arena_reserve(r->t.arena, 1, sizeof(Registers));
        *block->entry = r->t.now;
        return;
    }
    bool is_back_edge = r->loops.position[to] <= r->loops.position[from];
    for (unsigned reg = 0; reg < SPARE_REGISTER; reg++) {
        Held held = r->t.now.in[reg];
        Held *known = &block->entry->in[reg];
        if (held.kind == HELD_NOTHING || held_equal(held, *known) || reg == r->t.passing->stack_pointer) continue;
        if (known->kind == HELD_NOTHING && !is_back_edge) {
            *known = held;
            continue;
        }
        if (!(block->merged & bit_at(reg)) && !is_back_edge) merge_register(r, block, reg);
        tracker_put(&r->t, block->merged & bit_at(reg) ? known->variable : VARIABLE_UNSEEN, held);
    }
}

static void enter_block(Reading *r, uint32_t index) {
    BlockState *block = &r->blocks[index];
    REQUIRE(block->entry);
    for (unsigned reg = 0; r->loops.end[index] && reg < SPARE_REGISTER; reg++) {
        bool varies = block->writes & bit_at(reg) || (block->side_entered && block->entry->in[reg].kind != HELD_FRAME);
        if (varies && reg != r->t.passing->stack_pointer && !(block->merged & bit_at(reg)))
            merge_register(r, block, reg);
    }
    r->t.now = *block->entry;
    if (!r->loops.end[index]) VEC_PUSH(r->t.arena, &r->spare, block->entry);
}

static Piece *last_piece(const Reading *r) { return &VEC_LAST(&r->t.body.pieces); }

static void start_piece(Reading *r, uint64_t address) {
    VEC_PUSH(r->t.arena, &r->t.body.pieces, (Piece){address, address});
}

/* `insn` is NULL for a direct tail call, whose jump belongs to the block before. */
static void depart(Reading *r, const Insn *insn, uint64_t callee, uint32_t results) {
    Tracker *t = &r->t;
    Departure departure = {callee, .results = results};
    if (insn && !callee) departure.target = tracker_variable(t, tracker_read(t, motions_target(insn, t->image->word)));
    for (unsigned i = 0; i < t->passing->argument_count; i++)
        departure.arguments[i] = tracker_variable(t, t->now.in[t->passing->arguments[i]]);
    Held stack = t->now.in[t->passing->stack_pointer];
    if (results == FIRST_RESULT) stack.offset += t->image->word;
    VEC_PUSH(t->arena, &r->stack_arguments, stack);
    VEC_PUSH(t->arena, &t->body.departures, departure);
    last_piece(r)->departure = t->body.departures.count;
}

static void clear_registers(Tracker *t, RegSet registers, Held held) {
    for (registers &= bits_mask(SPARE_REGISTER); registers; registers &= registers - 1)
        t->now.in[trailing_zeros(registers)] = held;
}

static void move_stack(Tracker *t, int64_t bytes) {
    Spot stack = {SPOT_REGISTER, t->passing->stack_pointer};
    if (bytes) tracker_apply(t, &(Motion){MOTION_ADD, stack, {SPOT_CONSTANT, .offset = bytes}});
}

/* A landing pad is read as a function of its own, to which all that its owner held is unseen. */
static void expose_to_landing_pads(Tracker *t, RegSet clobbers) {
    t->locals_escape_from = INT64_MIN;
    for (unsigned reg = 0; reg < SPARE_REGISTER; reg++)
        if (!(clobbers & bit_at(reg))) tracker_put(t, VARIABLE_UNSEEN, t->now.in[reg]);
}

/* The C library's own cleanup routines go on a list that nothing else reads, so they need not escape. */
static void take_cleanup(Reading *r) {
    Tracker *t = &r->t;
    Held *routine = &t->now.in[t->passing->arguments[1]];
    if (!t->passing->public_argument_count || routine->kind != HELD_CONSTANT) return;
    VEC_PUSH(t->arena, &t->body.cleanups, (uint64_t)routine->offset);
    *routine = (Held){HELD_NOTHING};
}

static void follow_call(Reading *r, const Insn *insn) {
    Tracker *t = &r->t;
    const Shape *callee = direct_callee(r, insn);
    uint32_t results = t->body.variable_count;
    t->body.variable_count += RESULT_COUNT;
    if (callee && callee->address == r->source->cleanup_pusher) take_cleanup(r);
    depart(r, insn, insn_is_direct(insn) ? (uint64_t)insn->immediate : 0, results);
    RegSet clobbers = call_clobbers(r, insn) & ~bit_at(t->passing->stack_pointer);
    if (callee && callee->role == ROLE_PC_THUNK) {
        clear_registers(t, clobbers, (Held){HELD_CONSTANT, .offset = (int64_t)insn_end(insn)});
        return;
    }
    if (landing_pad_of(&r->source->guarded, insn->address)) expose_to_landing_pads(t, clobbers);
    clear_registers(t, clobbers, (Held){HELD_NOTHING});
    for (unsigned i = 0; i < RESULT_COUNT; i++)
        if (clobbers & bit_at(t->passing->results[i])) t->now.in[t->passing->results[i]] = held_variable(results + i);
    uint32_t pops = map_get(&r->shape->site_pops, insn->address);
    move_stack(t, pops || !callee ? pops : callee->pops);
}

static void follow_motions(Tracker *t, const Insn *insn) {
    Motions motions;
    motions_of(insn, t->image->word, &motions);
    for (unsigned i = 0; i < motions.count; i++) tracker_apply(t, &motions.at[i]);
    clear_registers(t, motions.cleared, (Held){HELD_NOTHING});
}

/* For an indirect jump or a return. A binder leaves with the two words that the stubs pushed taken off the stack. */
static void judge_stack(Reading *r, const CodeBlock *block, const Insn *last) {
    Tracker *t = &r->t;
    if (r->source->is_pad || block->end == END_SWITCH) return;
    Held stack = t->now.in[t->passing->stack_pointer];
    int64_t word = t->image->word;
    bool returns = block->end == END_RETURN;
    int64_t final = stack.offset + (returns ? word + (last && last->operand_count ? last->immediate : 0) : 0);
    if (r->source->is_interpreter && stack.kind == HELD_FRAME && final == 2 * word && (!returns || stack.offset))
        t->body.binds_lazily = true;
    else
        last_piece(r)->has_other_stack = stack.kind != HELD_FRAME || (returns && stack.offset == -word);
}

static void end_block(Reading *r, const CodeBlock *block, const Insn *last) {
    Tracker *t = &r->t;
    Piece *piece = last_piece(r);
    bool jumps = last && last->flow == FLOW_JUMP && !insn_is_direct(last);
    piece->is_indirect |= jumps || block->end == END_RETURN;
    if (jumps || block->end == END_RETURN) judge_stack(r, block, last);
    if (block->end == END_RETURN) {
        piece->end = PIECE_RETURN;
        piece->is_diverted = t->replaces_return_address;
        if (piece->has_other_stack) {
            depart(r, NULL, 0, FIRST_RESULT);
            Spot top = {SPOT_MEMORY, t->passing->stack_pointer, NO_REGISTER, .size = (uint16_t)t->image->word};
            VEC_LAST(&t->body.departures).target = tracker_variable(t, tracker_read(t, top));
        }
        for (unsigned i = 0; i < RESULT_COUNT; i++) tracker_put(t, FIRST_RESULT + i, t->now.in[t->passing->results[i]]);
    } else if (block->end == END_TAIL_CALL || block->end == END_UNRESOLVED) {
        piece->end = block->end == END_TAIL_CALL ? PIECE_TAIL_CALL : PIECE_UNRESOLVED;
        if (jumps || block->end == END_TAIL_CALL) depart(r, last, jumps ? 0 : block->address, FIRST_RESULT);
    }
}

static void follow_block(Reading *r, uint32_t index) {
    const CodeBlock *block = &r->shape->blocks.at[index];
    BlockState *state = &r->blocks[index];
    Body *body = &r->t.body;
    const Insn *insn = NULL;
    enter_block(r, index);
    state->first_piece = body->pieces.count;
    start_piece(r, block->address);
    for (uint32_t i = 0; i < state->insn_count; i++) {
        insn = &r->insns.at[state->first_insn + i];
        if (last_piece(r)->end == PIECE_CALL) {
            last_piece(r)->first_edge = body->edges.count;
            last_piece(r)->edge_count = 1;
            VEC_PUSH(r->t.arena, &body->edges, body->pieces.count);
            start_piece(r, insn->address);
        }
        body->uses_thread_data |= insn->segment != 0;
        last_piece(r)->length++;
        last_piece(r)->last = insn->address;
        if (insn->flow == FLOW_NEXT || insn_pushes_pc(insn)) {
            follow_motions(&r->t, insn);
        } else if (insn->flow == FLOW_CALL) {
            last_piece(r)->end = PIECE_CALL;
            last_piece(r)->is_indirect = !insn_is_direct(insn);
            follow_call(r, insn);
        }
    }
    end_block(r, block, insn);
    state->last_piece = body->pieces.count - 1;
    VEC_EACH (next, &r->successors[index]) flow_into(r, index, *next);
}

static void join_pieces(Reading *r) {
    Body *body = &r->t.body;
    uint32_t *last_source = NEW(r->t.arena, uint32_t, r->shape->blocks.count);
    for (uint32_t position = 0; position < r->loops.count; position++) {
        uint32_t block = r->loops.order[position];
        Piece *piece = &body->pieces.at[r->blocks[block].last_piece];
        piece->first_edge = body->edges.count;
        VEC_EACH (next, &r->successors[block]) {
            if (last_source[*next] != block + 1) VEC_PUSH(r->t.arena, &body->edges, r->blocks[*next].first_piece);
            last_source[*next] = block + 1;
        }
        piece->edge_count = body->edges.count - piece->first_edge;
    }
}

#define KEEP(arena, v) ((v)->at = (v)->count ? COPY(arena, (v)->at, (v)->count) : NULL, (v)->cap = (v)->count)

Body body_read(Worker *worker, const Image *image, FactReader *callees, const BodySource *source, const Shape *shape) {
    Arena *a = &worker->scratch;
    uint32_t count = shape->blocks.count;
    Reading r = {tracker_start(a, image, shape->address), callees, source, shape, .blocks = NEW(a, BlockState, count),
                 .successors = NEW(a, U32Vec, count)};
    if (source->is_pad) r.t.now.in[r.t.passing->stack_pointer] = held_variable(VARIABLE_UNSEEN);
    for (uint32_t block = 0; block < count; block++) decode_block(&r, block);
    r.loops = loops_find(a, r.successors, count);
    find_loop_writes(&r);
    flow_into(&r, 0, 0);
    for (uint32_t position = 0; position < r.loops.count; position++) follow_block(&r, r.loops.order[position]);
    join_pieces(&r);
    for (uint32_t i = 0; i < r.stack_arguments.count; i++) {
        Departure *departure = &r.t.body.departures.at[i];
        if (r.stack_arguments.at[i].kind == HELD_FRAME)
            tracker_pass_stack(&r.t, departure, r.stack_arguments.at[i].offset);
        else
            for (unsigned k = r.t.passing->argument_count; k < ARGUMENT_COUNT; k++)
                departure->arguments[k] = VARIABLE_UNSEEN;
    }
    tracker_finish(&r.t);
    Body body = r.t.body;
    KEEP(&worker->keep, &body.pieces);
    KEEP(&worker->keep, &body.edges);
    KEEP(&worker->keep, &body.departures);
    KEEP(&worker->keep, &body.flows);
    KEEP(&worker->keep, &body.cleanups);
    return body;
}

#include "shape/propagate.h"

#include "facts/hints.h"
#include "x86/abi.h"
#include "x86/go.h"
#include "x86/registers.h"

/* A place that control is known to reach: a block of a function, before one of its calls or at its end. */
typedef struct {
    uint32_t function;
    Leg leg;
    const Leg *on_way; /* where that is on the function's way out; NULL if every path is being followed */
    uint32_t next;     /* in the list of those that wait for the same callee: an index + 1 */
} Cursor;

typedef struct {
    bool returns;
    uint32_t waiting;     /* the head of that list */
    uint32_t *first_call; /* for each block, an index + 1 into the trace's calls; 0 once the block is reached */
} Progress;

typedef struct {
    Atlas *atlas;
    Arena *arena;
    Progress *progress; /* for each function */
    VEC(Cursor) ready, blocked;
} Search;

static bool has_own_behaviour(const Function *function) {
    return function->trace && function->role != ROLE_STUB && function->role != ROLE_PC_THUNK &&
           !function->behaviour.helper;
}

static uint32_t index_of(const Atlas *atlas, const Function *function) {
    return (uint32_t)(function - atlas->functions.at);
}

static void reach_block(Search *s, uint32_t function, uint32_t block) {
    uint32_t *first_call = &s->progress[function].first_call[block];
    if (*first_call) VEC_PUSH(s->arena, &s->ready, (Cursor){function, {block, *first_call - 1}});
    *first_call = 0;
}

static uint32_t *find_first_calls(Arena *a, const Trace *trace) {
    uint32_t *first_call = arena_reserve(a, trace->shape.blocks.count, sizeof *first_call);
    for (uint32_t block = 0, call = 0; block < trace->shape.blocks.count; block++) {
        first_call[block] = call + 1;
        while (call < trace->calls.count && trace->calls.at[call].block == block) call++;
    }
    return first_call;
}

static bool has_call(const Trace *trace, Leg leg) {
    return leg.call < trace->calls.count && trace->calls.at[leg.call].block == leg.block;
}

static bool leaves(const CodeBlock *block) {
    return block->end == END_RETURN || block->end == END_TAIL_CALL || block->end == END_UNRESOLVED;
}

void propagate_find_way_out(Arena *a, Trace *trace) {
    const Shape *shape = &trace->shape;
    uint32_t *before = NEW(a, uint32_t, shape->blocks.count), *queue = NEW(a, uint32_t, shape->blocks.count);
    uint32_t done = 0, count = 1;
    for (; done < count && !leaves(&shape->blocks.at[queue[done]]); done++) {
        const CodeBlock *block = &shape->blocks.at[queue[done]];
        for (uint32_t i = 0; i < block->edge_count; i++) {
            uint32_t next = shape->edges.at[block->first_edge + i];
            if (!next || before[next]) continue;
            before[next] = queue[done] + 1;
            queue[count++] = next;
        }
    }
    const uint32_t *first_call = find_first_calls(a, trace);
    for (uint32_t number = done < count ? queue[done] + 1 : 0; number; number = before[number - 1]) {
        Leg leg = {number - 1, first_call[number - 1] - 1};
        if (!trace->way_out.count || has_call(trace, leg)) VEC_PUSH(a, &trace->way_out, leg);
    }
}

static void set_returns(Search *s, uint32_t function, uint16_t tail_pops) {
    Function *f = &s->atlas->functions.at[function];
    f->behaviour = (Behaviour){RETURNS, f->trace->has_return ? f->trace->shape.pops : tail_pops};
    s->progress[function].returns = true;
    for (uint32_t i = s->progress[function].waiting; i; i = s->blocked.at[i - 1].next)
        VEC_PUSH(s->arena, &s->ready, s->blocked.at[i - 1]);
}

static void advance(Search *s, Cursor at) {
    const Trace *trace = s->atlas->functions.at[at.function].trace;
    const CodeBlock *block = &trace->shape.blocks.at[at.leg.block];
    if (!at.on_way && block->is_guarded) reach_block(s, at.function, trace->shape.edges.at[block->first_edge]);
    uint16_t pops = 0;
    for (; has_call(trace, at.leg); at.leg.call++) {
        const Call *call = &trace->calls.at[at.leg.call];
        const Function *callee = atlas_callee(s->atlas, call->target);
        if (callee && has_own_behaviour(callee)) {
            Progress *progress = &s->progress[index_of(s->atlas, callee)];
            if (!progress->returns) {
                at.next = progress->waiting;
                VEC_PUSH(s->arena, &s->blocked, at);
                progress->waiting = s->blocked.count;
                return;
            }
            pops = callee->behaviour.pops;
        } else if (call->is_tail) {
            Behaviour behaviour = atlas_behaviour(s->atlas, call->target);
            if (behaviour.fate == NEVER_RETURNS) return;
            pops = behaviour.pops;
        }
    }
    if (at.on_way && at.on_way > trace->way_out.at)
        VEC_PUSH(s->arena, &s->ready, (Cursor){at.function, at.on_way[-1], at.on_way - 1});
    else if (leaves(block))
        set_returns(s, at.function, block->end == END_TAIL_CALL ? pops : 0);
    for (uint32_t i = 0; !at.on_way && i < block->edge_count; i++)
        reach_block(s, at.function, trace->shape.edges.at[block->first_edge + i]);
}

static void advance_all(Search *s) {
    while (s->ready.count) {
        Cursor at = VEC_POP(&s->ready);
        if (!s->progress[at.function].returns) advance(s, at);
    }
}

/* The least solution: a function returns only once a path to a return is found whose calls all return. So functions
 * that only call each other do not. The shortest path settles nearly all, and the others are tried for the rest. */
void propagate_behaviour(Atlas *atlas, Arena *scratch) {
    Search s = {atlas, scratch, NEW(scratch, Progress, atlas->functions.count)};
    U32Vec hopeful = {0};
    VEC_RESERVE(scratch, &s.blocked, atlas->functions.count + 1);
    REQUIRE(s.blocked.at);
    VEC_EACH (function, &atlas->functions) {
        if (!has_own_behaviour(function)) continue;
        function->behaviour = (Behaviour){NEVER_RETURNS};
        if (function->trace->way_out.count && !hints_find(atlas->image->hints, HINT_NO_RETURN, function->address))
            VEC_PUSH(scratch, &hopeful, index_of(atlas, function));
    }
    VEC_EACH (index, &hopeful) {
        const Leg *first = &VEC_LAST(&atlas->functions.at[*index].trace->way_out);
        advance(&s, (Cursor){*index, *first, first});
        advance_all(&s);
    }
    VEC_EACH (index, &hopeful) {
        if (s.progress[*index].returns) continue;
        s.progress[*index].first_call = find_first_calls(scratch, atlas->functions.at[*index].trace);
        reach_block(&s, *index, 0);
        advance_all(&s);
    }
}

static bool has_unresolved_jump(const Shape *shape) {
    VEC_EACH (block, &shape->blocks)
        if (block->end == END_UNRESOLVED) return true;
    return false;
}

void propagate_clobbers(Atlas *atlas, Arena *scratch) {
    RegSet all = abi_of(atlas->image->platform, atlas->image->word)->caller_saved;
    U32Vec *callers = NEW(scratch, U32Vec, atlas->functions.count), changed = {0};
    for (uint32_t i = 0; i < atlas->functions.count; i++) {
        const Function *function = &atlas->functions.at[i];
        if (!function->trace) continue;
        Shape *shape = &function->trace->shape;
        shape->clobbers = function->role == ROLE_PC_THUNK                             ? function->behaviour.thunk
                          : function->role == ROLE_STUB || has_unresolved_jump(shape) ? all
                                                                                      : shape->clobbers & all;
        bool is_fixed = go_is_write_barrier(atlas->image, function->address, &shape->clobbers);
        VEC_EACH (call, &function->trace->calls) {
            if (is_fixed) break;
            const Function *callee = atlas_callee(atlas, call->target);
            if (!callee || !callee->trace) shape->clobbers = all;
            if (shape->clobbers == all) break;
            VEC_PUSH(scratch, &callers[index_of(atlas, callee)], i);
        }
        VEC_PUSH(scratch, &changed, i);
    }
    while (changed.count) {
        uint32_t callee = VEC_POP(&changed);
        RegSet inherited = atlas->functions.at[callee].trace->shape.clobbers & all;
        VEC_EACH (caller, &callers[callee]) {
            RegSet *clobbers = &atlas->functions.at[*caller].trace->shape.clobbers;
            if (inherited & ~*clobbers) VEC_PUSH(scratch, &changed, *caller);
            *clobbers |= inherited;
        }
    }
}

/* A function that outside code may call keeps to its convention, unless it is a funclet. */
static bool may_borrow(const Atlas *atlas, const Function *function, RegSet registers) {
    return has_own_behaviour(function) &&
           (registers >> R_BP & 1 || !atlas_marked(atlas, MARK_POINTED, function->address));
}

typedef struct {
    uint32_t caller;
    RegSet untouched;
} Loan;

void propagate_borrowing(Atlas *atlas, Arena *scratch) {
    if (atlas->image->platform != PLATFORM_WINDOWS || atlas->image->word != 4) return;
    VEC(Loan) *loans = arena_alloc(scratch, atlas->functions.count, sizeof *loans);
    U32Vec changed = {0};
    VEC_EACH (function, &atlas->functions) {
        if (!function->trace) continue;
        RegSet *borrowed = &function->trace->shape.borrowed;
        if (!may_borrow(atlas, function, *borrowed)) *borrowed = 0;
        if (*borrowed) VEC_PUSH(scratch, &changed, index_of(atlas, function));
        VEC_EACH (call, &function->trace->calls) {
            const Function *callee = call->untouched ? atlas_callee(atlas, call->target) : NULL;
            if (callee)
                VEC_PUSH(scratch, &loans[index_of(atlas, callee)], (Loan){index_of(atlas, function), call->untouched});
        }
    }
    while (changed.count) {
        uint32_t callee = VEC_POP(&changed);
        VEC_EACH (loan, &loans[callee]) {
            Function *caller = &atlas->functions.at[loan->caller];
            RegSet *borrowed = &caller->trace->shape.borrowed,
                   more = *borrowed | (loan->untouched & atlas->functions.at[callee].trace->shape.borrowed);
            if (more == *borrowed || !may_borrow(atlas, caller, more)) continue;
            *borrowed = more;
            VEC_PUSH(scratch, &changed, loan->caller);
        }
    }
}

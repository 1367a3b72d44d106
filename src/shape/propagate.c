#include "shape/propagate.h"

#include "facts/hints.h"
#include "x86/abi.h"
#include "x86/go.h"
#include "x86/registers.h"

/* A place that control is known to reach: a block of a function, before one of its calls or at its end. */
typedef struct {
    uint32_t function, block, call;
    uint32_t next; /* in the list of those that wait for the same callee: an index + 1 */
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
    if (*first_call) VEC_PUSH(s->arena, &s->ready, (Cursor){function, block, *first_call - 1});
    *first_call = 0;
}

static void start(Search *s, uint32_t function) {
    const Trace *trace = s->atlas->functions.at[function].trace;
    uint32_t *first_call = arena_reserve(s->arena, trace->shape.blocks.count, sizeof *first_call);
    for (uint32_t block = 0, call = 0; block < trace->shape.blocks.count; block++) {
        first_call[block] = call + 1;
        while (call < trace->calls.count && trace->calls.at[call].block == block) call++;
    }
    s->progress[function].first_call = first_call;
    reach_block(s, function, 0);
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
    const CodeBlock *block = &trace->shape.blocks.at[at.block];
    if (block->is_guarded) reach_block(s, at.function, trace->shape.edges.at[block->first_edge]);
    uint16_t pops = 0;
    for (; at.call < trace->calls.count && trace->calls.at[at.call].block == at.block; at.call++) {
        const Call *call = &trace->calls.at[at.call];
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
    if (block->end == END_RETURN || block->end == END_TAIL_CALL || block->end == END_UNRESOLVED)
        set_returns(s, at.function, block->end == END_TAIL_CALL ? pops : 0);
    for (uint32_t i = 0; i < block->edge_count; i++)
        reach_block(s, at.function, trace->shape.edges.at[block->first_edge + i]);
}

/* The least solution: a function returns only once a path to a return is found whose calls all return. So functions
 * that only call each other do not. */
void propagate_behaviour(Atlas *atlas, Arena *scratch) {
    Search s = {atlas, scratch, NEW(scratch, Progress, atlas->functions.count)};
    for (uint32_t i = 0; i < atlas->functions.count; i++) {
        if (!has_own_behaviour(&atlas->functions.at[i])) continue;
        atlas->functions.at[i].behaviour = (Behaviour){NEVER_RETURNS};
        if (!hints_find(atlas->image->hints, HINT_NO_RETURN, atlas->functions.at[i].address)) start(&s, i);
    }
    while (s.ready.count) {
        Cursor at = VEC_POP(&s.ready);
        if (!s.progress[at.function].returns) advance(&s, at);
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

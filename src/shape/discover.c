/* discover.c: traces functions in parallel batches, and again whenever something that a trace assumed proves false. */
#include "shape/discover.h"

#include "base/sort.h"
#include "shape/gaps.h"
#include "shape/lists.h"
#include "shape/propagate.h"
#include "shape/roles.h"
#include "shape/tracer.h"

enum {
    MOST_ROUNDS = 64,
    LARGEST_BATCH = 4096,
    CHECKS_IN_TASK = 256,
    SMALLEST_PARALLEL_BATCH = 8, /* fewer are traced faster than a thread starts */
};

typedef struct {
    Atlas atlas;
    Arena scratch;  /* reset each round */
    bool last_call; /* no gap will be probed again, so a tail call's target is a function at once */
    const uint32_t *batch;
    bool *is_stale; /* for each function */
    const U64Vec *roots;
    Arena *result_arena;
    TraceSource source;
    ShapeVec result;
} Discovery;

static void trace_task(void *context, Worker *worker, uint32_t index) {
    Discovery *d = context;
    Function *function = &d->atlas.functions.at[d->batch[index]];
    if (!function->evidence) return;
    function->trace = d->source.trace ? d->source.trace(d->source.context, &d->atlas, worker, function->address)
                                      : trace_function(&d->atlas, worker, function->address, TRACE_IN_BATCH);
}

static void finish_trace(Atlas *atlas, Function *function) {
    if (!function->trace || !function->trace->cut_short) return;
    Worker *worker = atlas->pool->workers;
    arena_reset(&worker->scratch);
    function->trace = trace_function(atlas, worker, function->address, TRACE_ALONE);
    atlas->steps_traced += function->trace->cost;
}

static void add_callee(Discovery *d, const Call *call) {
    Atlas *atlas = &d->atlas;
    Function *callee = !call->is_tail ? atlas_add(atlas, call->target, BY_CALL)
                       : d->last_call ? atlas_add(atlas, call->target, BY_JUMP)
                                      : atlas_function(atlas, call->target);
    atlas_want(atlas, callee);
}

/* Takes in what a trace found. */
static void absorb(Discovery *d, uint32_t index) {
    Atlas *atlas = &d->atlas;
    finish_trace(atlas, &atlas->functions.at[index]);
    Function function = atlas->functions.at[index];
    if (!function.trace) return;
    if (function.role == ROLE_STUB) atlas_want(atlas, atlas_add(atlas, function.forwards_to, BY_CALL));
    VEC_EACH (call, &function.trace->calls) add_callee(d, call);
    VEC_EACH (seam, &function.trace->seams) atlas_want(atlas, atlas_add(atlas, *seam, BY_JUMP));
    VEC_EACH (pointer, &function.trace->pointers) {
        uint64_t address = pointer->address;
        atlas_mark(atlas, MARK_POINTED, address, address + 1);
        const Extent *extent = atlas_extent(atlas, address);
        bool may_be_data = atlas->image->format == FORMAT_RAW;
        if (pointer->certain && !may_be_data && (!extent || extent->address == address) &&
            !atlas_region(atlas, address)->holds_stubs)
            atlas_add(atlas, address, BY_POINTER);
        atlas_want(atlas, atlas_function(atlas, address));
    }
}

static void trace_queue(Discovery *d) {
    Atlas *atlas = &d->atlas;
    Pool one_thread = {atlas->pool->workers, 1};
    for (uint32_t done = 0; done < atlas->queue.count;) {
        uint32_t count = MIN(atlas->queue.count - done, LARGEST_BATCH);
        d->batch = atlas->queue.at + done;
        pool_run(count < SMALLEST_PARALLEL_BATCH ? &one_thread : atlas->pool, count, trace_task, d, NULL);
        for (uint32_t end = done + count; done < end; done++) {
            Function *function = &atlas->functions.at[atlas->queue.at[done]];
            function->queued = false;
            if (function->trace) atlas->steps_traced += function->trace->cost;
            absorb(d, atlas->queue.at[done]);
        }
    }
    atlas->queue.count = 0;
}

static bool call_is_stale(const Atlas *atlas, const Trace *trace, uint32_t index) {
    const Call *call = &trace->calls.at[index];
    if (call->is_tail) {
        bool is_direct = !trace->shape.blocks.at[call->block].size;
        return is_direct && !atlas_function(atlas, call->target) && atlas_marked(atlas, MARK_INNER, call->target);
    }
    const Function *callee = atlas_callee(atlas, call->target);
    if (!callee) return false;
    if (callee->behaviour.fate != NEVER_RETURNS)
        return call->assumed.fate == NEVER_RETURNS || call->assumed.pops != callee->behaviour.pops;
    return call->assumed.fate != NEVER_RETURNS && !call->is_last;
}

static bool is_stale(const Atlas *atlas, const Trace *trace) {
    if (atlas_is_over_budget(atlas)) return false; /* a new trace would be worse */
    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (call_is_stale(atlas, trace, i)) return true;
    VEC_EACH (address, &trace->stopped_at)
        if (!atlas_function(atlas, *address)) return true;
    return trace->overlaps != atlas_overlaps(atlas, trace);
}

static void find_stale(void *discovery, Worker *worker, uint32_t task) {
    (void)worker;
    const Discovery *d = discovery;
    for (uint32_t i = task * CHECKS_IN_TASK; i < MIN((task + 1) * CHECKS_IN_TASK, d->atlas.functions.count); i++)
        d->is_stale[i] = d->atlas.functions.at[i].trace && is_stale(&d->atlas, d->atlas.functions.at[i].trace);
}

static bool queue_stale(Discovery *d) {
    Atlas *atlas = &d->atlas;
    propagate_behaviour(atlas, &d->scratch);
    d->is_stale = NEW(&d->scratch, bool, atlas->functions.count);
    pool_run(atlas->pool, atlas->functions.count / CHECKS_IN_TASK + 1, find_stale, d, NULL);
    for (uint32_t i = 0; i < atlas->functions.count; i++)
        if (d->is_stale[i]) atlas_queue(atlas, &atlas->functions.at[i]);
    return atlas->queue.count;
}

/* Whether the function goes on into the middle of `other`, as only a cold part of that one would. */
static bool jumps_back_into(const Atlas *atlas, const Function *function, const Function *other) {
    if (!function || !function->trace || function == other || function->evidence & STRONG_EVIDENCE) return false;
    const Extent *extent = atlas_extent(atlas, other->address);
    VEC_EACH (block, &function->trace->shape.blocks)
        if (extent && block->size && block->address > other->address && block->address < extent->end) return true;
    return false;
}

static bool demote_cold_parts(Discovery *d) {
    Atlas *atlas = &d->atlas;
    bool changed = false;
    VEC_EACH (function, &atlas->functions) {
        const Trace *trace = function->trace;
        if (!trace) continue;
        VEC_EACH (address, &trace->entered) {
            changed |= atlas_is_weak_start(atlas, *address);
            atlas_demote(atlas, *address);
        }
        VEC_EACH (call, &trace->calls) {
            if (!call->is_tail || !jumps_back_into(atlas, atlas_function(atlas, call->target), function)) continue;
            atlas_demote(atlas, call->target);
            changed = true;
        }
    }
    return changed;
}

static bool fill_gaps(Discovery *d) {
    Atlas *atlas = &d->atlas;
    TraceVec found = gaps_probe(atlas, &d->scratch);
    uint32_t *indices = NEW(&d->scratch, uint32_t, found.count);
    atlas->whole = false; /* they come with their traces, so adding them must not queue them */
    for (uint32_t i = 0; i < found.count; i++) {
        Function *function = atlas_add(atlas, found.at[i]->shape.address, BY_GAP);
        function->trace = found.at[i];
        indices[i] = (uint32_t)(function - atlas->functions.at);
    }
    atlas->whole = true;
    for (uint32_t i = 0; i < found.count; i++) absorb(d, indices[i]);
    return found.count;
}

/* A tail call whose target no gap gave as a function either lands inside one, or starts one that looks odd. */
static bool settle_tail_calls(Discovery *d) {
    Atlas *atlas = &d->atlas;
    bool changed = false;
    for (uint32_t i = 0; i < atlas->functions.count; i++) {
        const Trace *trace = atlas->functions.at[i].trace;
        for (uint32_t j = 0; trace && j < trace->calls.count; j++) {
            uint64_t target = trace->calls.at[j].target;
            if (!trace->calls.at[j].is_tail || atlas_function(atlas, target) || !atlas_region(atlas, target) ||
                atlas_marked(atlas, MARK_INNER, target))
                continue;
            changed = true;
            bool is_guess = !(atlas->functions.at[i].evidence & ~BY_GAP);
            if (!is_guess && !atlas_marked(atlas, MARK_COVERED, target)) {
                atlas_add(atlas, target, BY_JUMP);
                continue;
            }
            atlas_demote(atlas, target);
            if (is_guess) atlas_demote(atlas, trace->shape.address);
        }
    }
    return changed;
}

/* Guesses wait until what is known has been followed to the end, since a wrong one is hard to take back. */
static void settle(Discovery *d) {
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        trace_queue(d);
        arena_reset(&d->scratch);
        if (queue_stale(d) || demote_cold_parts(d)) continue;
        if (!d->atlas.whole || (!fill_gaps(d) && !settle_tail_calls(d))) return;
    }
    /* Out of rounds: be content with every call having a function to go to. */
    d->last_call = true;
    queue_stale(d);
    for (uint32_t i = 0; i < d->atlas.functions.count; i++) absorb(d, i);
    trace_queue(d);
    propagate_behaviour(&d->atlas, &d->scratch);
}

static uint32_t size_of(const Atlas *atlas, const Function *function) {
    uint64_t limit = atlas_limit(atlas, function->address), end = function->address;
    const Extent *extent = atlas_extent(atlas, function->address);
    if (extent && extent->address == function->address) return (uint32_t)(limit - function->address);
    VEC_EACH (block, &function->trace->shape.blocks)
        if (block->size && block->address >= function->address && block->address < limit)
            end = MAX(end, block->address + block->size);
    return (uint32_t)(end - function->address);
}

/* The result has only its address so far. */
static void finish_shape(void *discovery, Worker *worker, uint32_t index) {
    const Discovery *d = discovery;
    const Atlas *atlas = &d->atlas;
    const Function *function = atlas_function(atlas, d->result.at[index].address);
    Shape shape = function->trace->shape;
    Behaviour behaviour = atlas_behaviour(atlas, function->address);
    if (function->trace->is_tentative) {
        VEC_MOVE(&worker->keep, &shape.blocks);
        VEC_MOVE(&worker->keep, &shape.edges);
    }
    shape.size = size_of(atlas, function);
    shape.role = function->role;
    shape.forwards_to = function->forwards_to;
    shape.returns = behaviour.fate != NEVER_RETURNS;
    shape.pops = behaviour.pops;
    shape.helper = behaviour.helper;
    shape.address_taken = function->role == ROLE_MAIN || atlas_marked(atlas, MARK_POINTED, function->address);
    VEC_RESERVE(&worker->scratch, &shape.callees, function->trace->calls.count);
    VEC_EACH (call, &function->trace->calls) {
        const Function *callee = atlas_function(atlas, call->target);
        if (callee ? !callee->is_hidden : image_import(atlas->image, call->target) != NULL)
            VEC_PUSH(&worker->scratch, &shape.callees, atlas_through_stub(atlas, call->target));
    }
    list_sort_unique(&shape.callees);
    VEC_MOVE(&worker->keep, &shape.callees);
    d->result.at[index] = shape;
}

static void discover(void *context) {
    Discovery *d = context;
    Atlas *atlas = &d->atlas;
    atlas_survey(atlas);
    atlas_add(atlas, shape_find_main(atlas->image), BY_NAME);
    for (uint32_t i = 0; d->roots && i < d->roots->count; i++)
        atlas_want(atlas, atlas_add(atlas, d->roots->at[i], BY_NAME));
    settle(d);
    roles_assign(atlas);
    propagate_clobbers(atlas, &d->scratch);
    propagate_borrowing(atlas, &d->scratch);

    VEC(Function) found = {0};
    VEC_RESERVE(&d->scratch, &found, atlas->functions.count);
    VEC_EACH (function, &atlas->functions)
        if (function->trace && !function->is_hidden) VEC_PUSH(&d->scratch, &found, *function);
    VEC_SORT_BY(&d->scratch, &found, address);
    VEC_RESERVE(d->result_arena, &d->result, found.count);
    VEC_EACH (function, &found) VEC_PUSH(d->result_arena, &d->result, (Shape){function->address});
    pool_run(atlas->pool, found.count, finish_shape, d, NULL);
}

ShapeVec shape_discover(Arena *a, Pool *pool, const Image *image, const U64Vec *roots) {
    return shape_discover_through(a, pool, image, roots, (TraceSource){0});
}

ShapeVec shape_discover_through(Arena *a, Pool *pool, const Image *image, const U64Vec *roots, TraceSource source) {
    Arena working = {0};
    Discovery d = {{&working, pool, image, !roots, source.finds_fields},
                   .last_call = roots != NULL,
                   .roots = roots,
                   .result_arena = a,
                   source};
    Err err = err_try(discover, &d);
    arena_free(&d.scratch);
    arena_free(&working);
    pool_end_phase(pool);
    if (err.code) err_raise(err.code, err.what);
    return d.result;
}

/* trace.c: recursive descent through one function, deciding at each transfer whether it stays inside. */
#include "facts/hints.h"
#include "shape/tracer.h"

#include "x86/disguise.h"
#include "x86/false_calls.h"
#include "x86/runtime.h"

enum {
    MOST_PASSES = 6,
    MOST_REVIEWS = 16,

    /* Any number of functions could run into the same code, so a trace in a batch gets few steps outside its home. */
    FOREIGN_STEPS_IN_BATCH = 1024,
    SPARE_WORK = 2 * FOREIGN_STEPS_IN_BATCH,
    STEPS_OVER_BUDGET = 128,

    COST_OF_FAILURE = 1 << 22,
};

static uint64_t work_done(const Tracer *t) {
    return t->trail.steps.count + t->table_edges / 4 + t->trail.searched / 16;
}

bool tracer_may_work(Tracer *t) {
    bool is_spent = work_done(t) > t->allowance;
    t->cut_short |= is_spent;
    return !is_spent;
}

static uint32_t add_step(Tracer *t, uint32_t from, const Frame *frame) {
    VEC_RESERVE(t->arena, &t->trail.steps, 1);
    Step *step = &t->trail.steps.at[t->trail.steps.count];
    step->frame = *frame;
    step->from = from;
    step->next = step->target = NO_STEP;
    step->arrival = step->mark = step->pops = step->traits = step->helper = 0;
    step->end = END_JUMP;
    return t->trail.steps.count++;
}

static uint32_t add_way_out(Tracer *t, uint32_t from, const Frame *frame, uint64_t address, BlockEnd end) {
    uint32_t index = add_step(t, from, frame);
    t->trail.steps.at[index].insn = (Insn){.address = address};
    t->trail.steps.at[index].end = end;
    return index;
}

static uint32_t join(Tracer *t, uint32_t from, const Frame *frame, uint32_t index) {
    Step *step = &t->trail.steps.at[index];
    if (step->arrival && t->trail.arrivals.at[step->arrival - 1].from == from) return index;
    if (step->from == from && t->trail.steps.at[from].end == END_SWITCH) return index;
    VEC_PUSH(t->arena, &t->trail.arrivals, (Arrival){from, step->arrival});
    step->arrival = t->trail.arrivals.count;
    t->unbalanced |= !same_place(step->frame.top, frame->top);
    return index;
}

uint32_t tracer_join(Tracer *t, uint32_t from, uint32_t index) {
    return join(t, from, &t->trail.steps.at[index].frame, index);
}

uint32_t tracer_add_empty(Tracer *t, uint32_t from, uint64_t address, BlockEnd end) {
    Frame frame = frame_after(&t->trail, from, t->trail.steps.at[from].frame);
    return add_way_out(t, from, &frame, address, end);
}

/* Each jump is a call of its own, since two calls of a variadic function need not pass the same arguments. */
static uint32_t add_tail_call(Tracer *t, uint32_t from, const Frame *frame, uint64_t address) {
    uint64_t edge = address << 32 | from;
    uint32_t known = map_get(&t->exit_at, edge);
    if (known) return join(t, from, frame, known - 1);
    uint32_t index = add_way_out(t, from, frame, address, END_TAIL_CALL);
    map_put(t->arena, &t->exit_at, edge, index + 1);
    VEC_PUSH(t->arena, &t->calls, (CallSite){index, address, atlas_behaviour(t->atlas, address)});
    return index;
}

static Code code_at(const Tracer *t, uint64_t address) {
    return tracer_at_home(t, address) ? code_from(t->region->code, address) : atlas_code(t->atlas, address);
}

static bool is_marked(const Tracer *t, Mark mark, uint64_t address) {
    return tracer_at_home(t, address) ? region_marked(t->atlas, t->region, mark, address)
                                      : atlas_marked(t->atlas, mark, address);
}

/* They decode, but as an instruction that no compiler has a use for. */
static bool starts_with_zeros(Code code) { return code.size >= 2 && !code.bytes[0] && !code.bytes[1]; }

static uint32_t add_instruction(Tracer *t, uint32_t from, const Frame *frame, uint64_t address) {
    const Atlas *atlas = t->atlas;
    bool at_home = tracer_at_home(t, address);
    t->foreign_steps += !at_home || t->shares_home;
    bool too_far = t->mode != TRACE_ALONE && t->foreign_steps > FOREIGN_STEPS_IN_BATCH;
    t->cut_short |= too_far;
    too_far |= !tracer_may_work(t) || (atlas_is_over_budget(atlas) && t->trail.steps.count > STEPS_OVER_BUDGET);
    Code code = code_at(t, address);
    bool is_no_code =
        t->mode == TRACE_PROBE && (starts_with_zeros(code) || (at_home && is_marked(t, MARK_COVERED, address)));
    uint32_t index = add_step(t, from, frame);
    Step *step = &t->trail.steps.at[index];
    map_put(t->arena, &t->step_at, address, index + 1);
    if (too_far || is_no_code || !code.size || !code_decode_in(code, atlas->image, &step->insn)) {
        step->insn = (Insn){.address = address};
        step->end = END_UNRESOLVED;
        t->implausible |= !too_far;
    } else {
        VEC_PUSH(t->arena, &t->pending, index);
    }
    return index;
}

uint32_t tracer_enter(Tracer *t, uint32_t from, uint64_t address) {
    Frame frame = frame_on_entry();
    return add_instruction(t, from, &frame, address);
}

/* Where the code around `address` is known to end. */
static uint64_t hard_limit(const Tracer *t, uint64_t address) {
    if (t->enclosed && tracer_at_home(t, address)) return t->limit;
    const Extent *extent = atlas_extent(t->atlas, address);
    return extent ? extent->end : address + atlas_code(t->atlas, address).size;
}

/* Whether a transfer to a weak start shows it to be a part of this function. */
static bool absorbs(const Tracer *t, const Frame *frame, uint64_t address, Transfer how) {
    if (!atlas_is_weak_start(t->atlas, address)) return false;
    if (how == BY_FALLING) return !atlas_extent(t->atlas, address) && !frame_is_empty(frame);
    if (how == BY_TABLE || !frame_is_empty(frame)) return true;
    /* Linkers put cold parts before the other code. Only clang makes conditional tail calls, and it puts a static
     * function after its first caller. */
    return how == BY_BRANCHING && address < t->entry && !is_marked(t, MARK_POINTED, address);
}

/* Whether a jump to an address that nothing is known of leaves the function. */
static bool leaves(const Tracer *t, const Frame *frame, uint64_t address, Transfer how) {
    if (how == BY_FALLING || how == BY_TABLE || tracer_at_home(t, address) || !frame_is_empty(frame)) return false;
    if (is_marked(t, MARK_INNER, address) || atlas_extent(t->atlas, address)) return false;
    /* A weak function that the linker did not find is at address 0. */
    return how == BY_JUMPING || address > t->entry || !atlas_region(t->atlas, address);
}

/* Whether nothing but padding lies between `address` and the end of the code that the step before it is in. */
static bool only_padding_follows(Tracer *t, const Step *before, uint64_t address) {
    unsigned word = t->atlas->image->word;
    Code code = code_at(t, address);
    uint64_t resumes = code.size ? idiom_skip_padding(code, word, false) : address;
    if (resumes >= hard_limit(t, before->insn.address)) return true;
    uint64_t start = atlas_find_mark(t->atlas, MARK_START, true, address, resumes + 1);
    if (start <= resumes) {
        VEC_PUSH(t->arena, &t->stopped_at, start);
        return true;
    }
    if (t->enclosed || atlas_extent(t->atlas, before->insn.address)) return false;
    return atlas_extent(t->atlas, resumes) ||
           (before->frame.base.origin && idiom_is_prologue(code_from(code, resumes), word));
}

/* Compilers put the label of code that cannot be reached at the very end of the function. */
static bool runs_off_the_end(Tracer *t, uint32_t from, const Frame *frame, uint64_t address, Transfer how) {
    const Step *before = &t->trail.steps.at[from];
    if (how != BY_FALLING && map_get(&t->lessons.false_labels, address)) return true;
    if (!t->enclosed && how != BY_FALLING && tracer_at_home(t, address) && !is_marked(t, MARK_START, address))
        return address > before->insn.address &&
               idiom_skip_padding(code_at(t, address), t->atlas->image->word, false) > address &&
               only_padding_follows(t, before, address);
    if (tracer_at_home(t, address) && tracer_at_home(t, before->insn.address)) return false;
    bool is_start = is_marked(t, MARK_START, address);
    if (address != hard_limit(t, before->insn.address) && (t->enclosed || address != t->limit)) return false;
    /* Where each block is a section, the first case begins a part of its own right after the jump. */
    if (how == BY_TABLE) return address != insn_end(&before->insn) || !is_marked(t, MARK_INNER, address);
    if (is_start) return !frame_is_empty(frame) && !absorbs(t, frame, address, how);
    /* Hand-written code may go on past the end of its unwind record, but not into padding or another's cold part. */
    Code code = atlas_code(t->atlas, address);
    return !code.size || (how == BY_FALLING && is_marked(t, MARK_INNER, address) && atlas_extent(t->atlas, address)) ||
           (idiom_skip_padding(code, t->atlas->image->word, true) > address && !frame_is_empty(frame));
}

/* gcc may give the cases that cannot happen an empty cold part, whose address is that of the next function. A true
 * cold part that is entered in a frame says so in its unwind record, and is never taken for a start. */
static bool is_empty_cold_part(const Tracer *t, const Frame *frame, uint64_t start) {
    if (frame_is_empty(frame) || tracer_at_home(t, start)) return false;
    return !atlas_is_weak_start(t->atlas, start) || image_unwind(t->atlas->image, start);
}

uint32_t tracer_reach(Tracer *t, uint32_t from, uint64_t address, Transfer how) {
    Frame frame = frame_after(&t->trail, from, t->trail.steps.at[from].frame);
    uint32_t known = map_get(&t->step_at, address);
    if (known) return join(t, from, &frame, known - 1);
    if (runs_off_the_end(t, from, &frame, address, how)) {
        if (is_marked(t, MARK_START, address)) VEC_PUSH(t->arena, &t->stopped_at, address);
        return add_way_out(t, from, &frame, address, END_STOP);
    }
    if (is_marked(t, MARK_START, address)) {
        if (how == BY_TABLE && is_empty_cold_part(t, &frame, address))
            return add_way_out(t, from, &frame, address, END_STOP);
        if (absorbs(t, &frame, address, how)) {
            /* With no frame to tell an empty cold part by, a function that something may point to stays one. */
            bool may_be_function = how == BY_TABLE && frame_is_empty(&frame) && is_marked(t, MARK_POINTED, address);
            if (!may_be_function) VEC_PUSH(t->arena, &t->entered, address);
        } else if (how == BY_FALLING && !frame_is_empty(&frame) && !tracer_at_home(t, address)) {
            return add_way_out(t, from, &frame, address, END_STOP);
        } else if (frame_is_empty(&frame) || !tracer_at_home(t, address)) {
            return add_tail_call(t, from, &frame, address);
        }
    } else if (leaves(t, &frame, address, how)) {
        return add_tail_call(t, from, &frame, address);
    }
    return add_instruction(t, from, &frame, address);
}

static void fall_through(Tracer *t, uint32_t index) {
    uint32_t next = tracer_reach(t, index, insn_end(&t->trail.steps.at[index].insn), BY_FALLING);
    t->trail.steps.at[index].next = next;
    t->trail.steps.at[index].end = t->trail.steps.at[index].insn.flow == FLOW_BRANCH ? END_BRANCH : END_JUMP;
}

/* _CxxThrowException, where it is linked in, raises an exception that cannot be continued. */
static bool throws_for_cpp(const Tracer *t, const CallSite *site) {
    enum { LONGEST_THROW = 128, MAGIC = 0x19930520, PURE_MAGIC = 0x1994000 };
    const Image *image = t->atlas->image;
    if (image->platform != PLATFORM_WINDOWS || t->trail.steps.count > LONGEST_THROW) return false;
    const Import *import = image_import(image, atlas_through_stub(t->atlas, site->target));
    if (!import || strcmp(import->name, "RaiseException") != 0) return false;
    VEC_EACH (step, &t->trail.steps)
        if (step->insn.immediate == MAGIC || step->insn.immediate == PURE_MAGIC) return true;
    return false;
}

static bool comes_back(Tracer *t, const CallSite *site) {
    const Step *step = &t->trail.steps.at[site->step];
    if (site->behaviour.traits & CALL_GIVES_PC) return true;
    if (site->behaviour.fate == NEVER_RETURNS || throws_for_cpp(t, site)) return false;
    if (map_get(&t->lessons.dead_ends, step->insn.address)) return false;
    if (hints_find(t->atlas->image->hints, HINT_NO_RETURN, step->insn.address)) return false;
    if (site->behaviour.fate == RETURNS_IF_ZERO && slice_first_argument_is_set(&t->trail, site->step)) return false;
    return !only_padding_follows(t, step, insn_end(&step->insn));
}

static void visit_call(Tracer *t, uint32_t index) {
    Step *step = &t->trail.steps.at[index];
    uint64_t target = insn_is_direct(&step->insn) ? (uint64_t)step->insn.immediate
                                                  : atlas_slot_target(t->atlas, slice_target_slot(&t->trail, index));
    CallSite site = {index, target, atlas_behaviour(t->atlas, target)};
    if (runtime_helper_through(t->atlas->image, insn_fixed_operand(&step->insn, t->atlas->image->word)) ==
        HELPER_CHECKS)
        site.behaviour = (Behaviour){RETURNS, .traits = CALL_MUST_RETURN, .helper = HELPER_CHECKS};
    step->helper = site.behaviour.helper;
    VEC_PUSH(t->arena, &t->calls, site);
    uint32_t solved = map_get(&t->lessons.pops, step->insn.address);
    step->pops = solved ? (uint16_t)(solved - 1) : site.behaviour.pops;
    step->traits = site.behaviour.traits;
    step->insn.writes |= site.behaviour.thunk;
    step->end = END_STOP;
    if (!t->enclosed && !atlas_extent(t->atlas, step->insn.address)) {
        uint64_t resumes = idiom_skip_padding(code_at(t, insn_end(&step->insn)), t->atlas->image->word, false);
        if (resumes % FUNCTION_ALIGNMENT == 0) step->traits |= CALL_BEFORE_SEAM;
    }
    if (comes_back(t, &site)) fall_through(t, index);
}

static bool follow_disguise(Tracer *t, uint32_t index) {
    uint64_t destination = disguise_destination(&t->trail, index);
    if (!destination) return false;
    uint32_t target = tracer_reach(t, index, destination, BY_JUMPING);
    t->trail.steps.at[index].target = target;
    VEC_PUSH(t->arena, &t->disguised, index);
    return true;
}

/* A call over junk or data, to code that drops the return address, is a push of the program counter and a jump. */
static bool follow_false_call(Tracer *t, uint32_t index) {
    Insn *call = &t->trail.steps.at[index].insn;
    uint64_t destination = (uint64_t)call->immediate;
    if (!insn_is_direct(call) || insn_pushes_pc(call) || destination == t->entry) return false;
    if (is_marked(t, MARK_START, destination) || !atlas_region(t->atlas, destination)) return false;
    if (!call_is_false(t->atlas->image, call)) return false;
    call_make_push(call);
    if (destination == insn_end(call)) return false; /* it falls through */
    uint32_t target = tracer_reach(t, index, destination, BY_JUMPING);
    t->trail.steps.at[index].target = target;
    return true;
}

/* Those that another path now leads into are visited again, as what they seem. */
static void review_disguises(Tracer *t) {
    uint32_t kept = 0;
    VEC_EACH (index, &t->disguised) {
        if (disguise_destination(&t->trail, *index)) {
            t->disguised.at[kept++] = *index;
        } else {
            t->trail.steps.at[*index].target = NO_STEP;
            VEC_PUSH(t->arena, &t->pending, *index);
        }
    }
    t->disguised.count = kept;
}

/* A debugger, or the program's own handler, goes on after a breakpoint. But compilers also put one after a call that
 * does not return, and pad with them. */
static bool is_breakpoint(const Tracer *t, const Step *step) {
    Code next = code_at(t, insn_end(&step->insn));
    if (step->insn.mnemonic != ZYDIS_MNEMONIC_INT3 || !t->enclosed || !tracer_at_home(t, next.address)) return false;
    return idiom_skip_padding(next, t->atlas->image->word, true) == next.address && step->from != NO_STEP &&
           t->trail.steps.at[step->from].insn.flow != FLOW_CALL && t->atlas->image->platform != PLATFORM_GO;
}

static void visit(Tracer *t, uint32_t index) {
    Step *step = &t->trail.steps.at[index];
    Insn *insn = &step->insn;
    if (insn->flow == FLOW_CALL && follow_false_call(t, index)) return;

    bool may_deceive = insn->flow == FLOW_BRANCH || insn->flow == FLOW_RETURN || insn->flow == FLOW_JUMP;
    if (may_deceive && follow_disguise(t, index)) return;
    Flow flow = insn_pushes_pc(&step->insn) ? FLOW_NEXT : step->insn.flow;
    switch (flow) {
    case FLOW_NEXT:
        if (operand_register(&step->insn, 1) == R_SP) VEC_PUSH(t->arena, &t->stack_reads, index);
        fall_through(t, index);
        break;
    case FLOW_CALL: visit_call(t, index); break;
    case FLOW_STOP:
        step->end = END_STOP;
        if (is_breakpoint(t, step)) fall_through(t, index);
        break;
    case FLOW_RETURN:
        step->end = END_RETURN;
        t->unbalanced |= !frame_is_empty(&step->frame);
        break;
    case FLOW_JUMP:
    case FLOW_BRANCH:
        if (insn_is_direct(&step->insn)) {
            uint32_t target =
                tracer_reach(t, index, (uint64_t)step->insn.immediate, flow == FLOW_JUMP ? BY_JUMPING : BY_BRANCHING);
            t->trail.steps.at[index].target = target;
            if (flow == FLOW_BRANCH) fall_through(t, index);
        } else {
            step->end = END_UNRESOLVED;
            VEC_PUSH(t->arena, &t->jumps, (IndirectJump){index});
        }
        break;
    }
}

/* What a slice showed may no longer hold once more paths are known, so each is made again until nothing is added. */
static void explore(Tracer *t, unsigned most_reviews) {
    for (unsigned review = 0;; review++) {
        while (t->pending.count || t->jumps_resolved < t->jumps.count) {
            if (t->pending.count)
                visit(t, VEC_POP(&t->pending));
            else
                tracer_resolve(t, &t->jumps.at[t->jumps_resolved++], false);
        }
        if (review == most_reviews || !tracer_may_work(t)) return;
        uint32_t steps = t->trail.steps.count, arrivals = t->trail.arrivals.count;
        t->labels_are_current = false;
        VEC_EACH (jump, &t->jumps) tracer_resolve(t, jump, true);
        tracer_add_landings(t);
        for (uint32_t i = 0; i < t->calls.count; i++) {
            CallSite site = t->calls.at[i];
            if (site.behaviour.fate == RETURNS_IF_ZERO && t->trail.steps.at[site.step].end == END_STOP &&
                comes_back(t, &site))
                fall_through(t, site.step);
        }
        review_disguises(t);
        if (steps == t->trail.steps.count && arrivals == t->trail.arrivals.count && !t->pending.count) return;
    }
}

typedef struct {
    Tracer start;
    Worker *worker;
    Trace *result;
    uint64_t steps;
} Job;

static void run_passes(void *context) {
    Job *job = context;
    Atlas view = *job->start.atlas;
    view.image = image_seen_from(job->start.arena, view.image, job->start.entry);
    for (unsigned pass = 1;; pass++) {
        Tracer t = job->start;
        t.atlas = &view;
        t.trail = (Trail){t.arena, t.atlas->image};
        uint32_t bytes = t.enclosed ? (uint32_t)MIN(t.limit - t.entry, t.shares_home ? 1 << 12 : 1 << 21) : 0;
        if (bytes) VEC_RESERVE(t.arena, &t.trail.steps, bytes / 3 + 4);
        if (bytes) map_reserve(t.arena, &t.step_at, bytes / 4 + 1);
        Frame frame = frame_on_entry();
        add_instruction(&t, NO_STEP, &frame, t.entry);
        explore(&t, MOST_REVIEWS);
        job->steps += work_done(&t);
        if (pass == MOST_PASSES || t.cut_short || !tracer_learn(&t)) {
            for (unsigned depth = 0; tracer_add_pads(&t); depth++) explore(&t, depth < MOST_REVIEWS ? MOST_REVIEWS : 0);
            job->result = tracer_finish(&t, job->worker);
            job->result->cost = job->steps;
            return;
        }
        job->start.lessons = t.lessons;
    }
}

static Trace *run_job(Worker *worker, Tracer start) {
    start.arena = &worker->scratch;
    start.region = atlas_region(start.atlas, start.entry);
    Job job = {start, worker};
    if (!err_pass_on_exhaustion(err_try(run_passes, &job)).code) return job.result;
    Trace *failed = NEW(&worker->keep, Trace, 1);
    *failed = (Trace){.shape.address = start.entry, .end = start.limit, .cost = COST_OF_FAILURE, .failed = true};
    VEC_PUSH(&worker->keep, &failed->shape.blocks, (CodeBlock){start.entry, .end = END_UNRESOLVED});
    return failed;
}

/* Homes do not overlap, so a batch costs no more than its share of the code. The budget is seen to between batches. */
Trace *trace_function(const Atlas *atlas, Worker *worker, uint64_t address, TraceMode mode) {
    const Extent *extent = atlas_extent(atlas, address);
    Tracer start = {atlas,
                    .entry = address,
                    atlas_limit(atlas, address),
                    .enclosed = extent != NULL,
                    .shares_home = extent && extent->address != address,
                    .mode = mode,
                    .allowance = atlas_is_over_budget(atlas) ? 2 * STEPS_OVER_BUDGET : SPARE_WORK};
    if (!atlas_is_over_budget(atlas) && mode == TRACE_ALONE)
        start.allowance = UINT64_MAX;
    else if (!start.shares_home)
        start.allowance += WORK_PER_BYTE * (start.limit - address);
    return run_job(worker, start);
}

Trace *trace_probe(const Atlas *atlas, Worker *worker, Extent home, uint64_t allowance) {
    return run_job(worker,
                   (Tracer){atlas, .entry = home.address, home.end, .mode = TRACE_PROBE, .allowance = allowance});
}

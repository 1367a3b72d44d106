/* handlers.c: on Windows no landing pad runs the destructors and picks the catch block; the unwinder does, by a table.
 * Each thing that it would do becomes a step with no instruction, so that later phases see the same as for a pad. */
#include "load/handler_tables.h"
#include "shape/lists.h"
#include "shape/tracer.h"
#include "x86/funclets.h"

enum { LATEST_REGISTRATION = 64, LONGEST_FUNCLET = 4096 }; /* instructions */

struct Handling {
    HandlerTable table;
    Registration registration;
    uint32_t *first_steps; /* for each handler, a step + 1 */
    U32Vec unbuilt;        /* handlers whose first step leads nowhere yet */
    uint32_t leaving;      /* the step + 1 at which an exception leaves the function */
    VEC(int32_t) states;   /* x86: after each step */
    Map ways_back;         /* a step in a funclet that was taken in -> the step + 1 that the funclet returns to */
    uint32_t steps_seen;
};

static HandlerTable find_registered_table(Tracer *t, Registration *registration) {
    uint32_t count = MIN(t->trail.steps.count, LATEST_REGISTRATION);
    bool is_linked = false;
    for (const Step *step = t->trail.steps.at; step < t->trail.steps.at + count; step++)
        is_linked |= step->helper == HELPER_BUILDS_FRAME || step->insn.segment == ZYDIS_REGISTER_FS;
    for (uint32_t i = 0; is_linked && i < count && tracer_may_work(t); i++) {
        *registration = funclet_registration(&t->trail, i);
        if (!registration->table) continue;
        HandlerTable table = handler_table_at(t->arena, t->atlas->image, registration->table);
        t->table_edges += table.work;
        if (table.handlers.count) return table;
    }
    return (HandlerTable){0};
}

static Handling *read_table(Tracer *t) {
    const Image *image = t->atlas->image;
    Handling *h = NEW(t->arena, Handling, 1);
    const UnwindRange *range = image->word == 8 ? image_unwind(image, t->entry) : NULL;
    if (range && range->lsda) {
        h->table = handler_table_of_range(t->arena, image, range);
        t->table_edges += h->table.work;
        t->funclet_frame = funclet_frame(range, h->table.parent_frame);
    } else if (image->word == 4) {
        h->table = find_registered_table(t, &h->registration);
        t->funclet_frame = h->registration.frame;
    }
    h->first_steps = NEW(t->arena, uint32_t, h->table.handlers.count);
    return h;
}

/* A handler that does nothing gives way to the next. Gives an index + 1, or 0. */
static uint32_t first_to_act(Tracer *t, uint32_t number) {
    const Handler *handlers = t->handling->table.handlers.at;
    for (; number && handlers[number - 1].kind == HANDLER_PASSES; t->table_edges++)
        number = tracer_may_work(t) ? handlers[number - 1].next : 0;
    return number;
}

static void set_unwinding(Tracer *t, uint32_t step, Unwinding unwinding) {
    VEC_PUSH(t->arena, &t->unwindings, unwinding);
    map_put(t->arena, &t->unwinding_at, step, t->unwindings.count);
}

static uint32_t add_unwinding(Tracer *t, uint32_t from, uint64_t address, Unwinding unwinding) {
    uint32_t index = tracer_add_empty(t, from, address, END_STOP);
    set_unwinding(t, index, unwinding);
    return index;
}

static Unwinding *unwinding_of(const Tracer *t, uint32_t step) {
    return &t->unwindings.at[map_get(&t->unwinding_at, step) - 1];
}

static Unwinding first_unwinding(const Tracer *t, const Handler *handler) {
    Unwinding unwinding = {UNWIND_RUNS, .callee = handler->routine};
    switch (handler->kind) {
    case HANDLER_DESTROYS: return (Unwinding){UNWIND_DESTROYS, handler->offset, .callee = handler->routine};
    case HANDLER_DESTROYS_POINTEE:
        return (Unwinding){UNWIND_DESTROYS_POINTEE, handler->offset, .callee = handler->routine};
    case HANDLER_CLEANS_UP: funclet_only_destroys(t->atlas->image, handler->routine, &unwinding); return unwinding;
    case HANDLER_FINISHES: return (Unwinding){UNWIND_FINISHES, .callee = handler->routine};
    case HANDLER_FILTERS:
        return (Unwinding){handler->routine ? UNWIND_FILTERS : UNWIND_ACCEPTS, .callee = handler->routine};
    default: return handler->type ? (Unwinding){UNWIND_MATCHES, .target = handler->type} : unwinding;
    }
}

/* The step at which an exception goes on from `from`, to the handler with that index + 1. */
static uint32_t reach_handler(Tracer *t, uint32_t from, uint32_t number) {
    Handling *h = t->handling;
    number = first_to_act(t, number);
    uint32_t *known = number ? &h->first_steps[number - 1] : &h->leaving;
    if (*known) return tracer_join(t, from, *known - 1);
    const Handler *handler = &h->table.handlers.at[number ? number - 1 : 0];
    *known = 1 + (number ? add_unwinding(t, from, handler->row, first_unwinding(t, handler))
                         : add_unwinding(t, from, handler->row - 1, (Unwinding){UNWIND_LEAVES}));
    if (number) VEC_PUSH(t->arena, &h->unbuilt, number);
    return *known - 1;
}

static void set_edges(Tracer *t, uint32_t index, uint32_t taken, uint32_t otherwise) {
    Step *step = &t->trail.steps.at[index];
    step->target = taken;
    step->next = otherwise;
    step->end = taken == NO_STEP || otherwise == NO_STEP ? END_JUMP : END_BRANCH;
}

/* Lists the step's call, if it makes one, and gives whether that comes back. */
static bool note_call(Tracer *t, uint32_t step) {
    uint64_t callee = unwinding_of(t, step)->callee;
    if (!callee) return true;
    VEC_PUSH(t->arena, &t->calls, (CallSite){step, callee, atlas_behaviour(t->atlas, callee)});
    return VEC_LAST(&t->calls).behaviour.fate != NEVER_RETURNS;
}

typedef struct {
    U64Vec resumptions;
    bool is_whole; /* all of its code was seen */
    bool branches;
} Funclet;

/* Whether a funclet's own code goes on at `target`. One without an extent is a leaf, on x86-64. */
static bool stays_in(const Tracer *t, const Extent *extent, uint64_t target) {
    return extent ? target >= extent->address && target < extent->end : t->atlas->image->word == 4;
}

static Funclet scan_funclet(Tracer *t, uint64_t start) {
    const Image *image = t->atlas->image;
    const Extent *extent = atlas_extent(t->atlas, start);
    Funclet funclet = {.is_whole = true};
    U64Vec pending = {0};
    Map seen = {0};
    VEC_PUSH(t->arena, &pending, start);
    for (unsigned count = 0; pending.count && count < LONGEST_FUNCLET && tracer_may_work(t); count++) {
        Code code = atlas_code(t->atlas, VEC_POP(&pending));
        Insn insn;
        if (map_get(&seen, code.address) || (extent && code.address >= extent->end)) continue;
        if (!code.size || !code_decode_in(code, image, &insn)) continue;
        map_put(t->arena, &seen, code.address, 1);
        t->table_edges += 4;
        uint64_t resumption = funclet_resumption(image, &insn);
        if (resumption && atlas_region(t->atlas, resumption)) VEC_PUSH(t->arena, &funclet.resumptions, resumption);
        uint64_t target = insn.flow != FLOW_NEXT && insn_is_direct(&insn) ? (uint64_t)insn.immediate : 0;
        bool jumps = insn.flow == FLOW_JUMP || insn.flow == FLOW_BRANCH;
        funclet.is_whole &= !jumps || target;
        funclet.branches |= insn.flow == FLOW_BRANCH;
        if (jumps && target && stays_in(t, extent, target)) VEC_PUSH(t->arena, &pending, target);
        if (insn.flow == FLOW_CALL && !target)
            target = atlas_slot_target(t->atlas, insn_fixed_operand(&insn, image->word));
        if (insn.flow == FLOW_NEXT || insn.flow == FLOW_BRANCH ||
            (insn.flow == FLOW_CALL && atlas_behaviour(t->atlas, target).fate != NEVER_RETURNS))
            VEC_PUSH(t->arena, &pending, insn_end(&insn));
    }
    funclet.is_whole &= !pending.count;
    list_sort_unique(&funclet.resumptions);
    return funclet;
}

static uint32_t resume_at(Tracer *t, uint32_t from, uint64_t address) {
    return tracer_reach(t, from, funclet_past_reentry(t->atlas->image, t->funclet_frame, address), BY_JUMPING);
}

/* `step` runs the catch block, which says where the function goes on. */
static void add_resumptions(Tracer *t, const Handler *handler, uint32_t step) {
    U64Vec places = {(uint64_t *)handler->resumes, !!handler->resumes[0] + !!handler->resumes[1]};
    Funclet funclet = places.count ? (Funclet){places, true} : scan_funclet(t, handler->routine);
    places = funclet.resumptions;
    /* One that names no place throws again, though the run-time's routine for that may seem to return. */
    if (!places.count && funclet.is_whole) set_edges(t, step, NO_STEP, reach_handler(t, step, 0));
    if (!places.count && !funclet.is_whole) t->trail.steps.at[step].end = END_UNRESOLVED;
    uint32_t taken = NO_STEP;
    for (uint32_t i = 0; i + 1 < places.count; i++) {
        uint32_t choice = add_unwinding(t, step, handler->row + 2 + i, (Unwinding){UNWIND_CHOOSES, (int32_t)i});
        set_edges(t, step, taken, choice);
        step = choice;
        taken = resume_at(t, step, places.at[i]);
    }
    if (places.count) set_edges(t, step, taken, resume_at(t, step, VEC_LAST(&places)));
}

/* To call a funclet takes the frame's address, which makes memory of all its variables. On x86 they are that anyway;
 * on x86-64 one that only cleans up becomes a part of the function instead. */
static bool take_in_funclet(Tracer *t, const Handler *handler, uint32_t step) {
    UnwindingKind kind = unwinding_of(t, step)->kind;
    if (t->atlas->image->word == 4 || handler->kind == HANDLER_CATCHES ||
        (kind != UNWIND_RUNS && kind != UNWIND_FINISHES))
        return false;
    if (map_get(&t->step_at, handler->routine)) return false;
    Funclet funclet = scan_funclet(t, handler->routine);
    if (!funclet.is_whole || (funclet.branches && !atlas_extent(t->atlas, handler->routine))) return false;
    *unwinding_of(t, step) = (Unwinding){UNWIND_ENTERS, kind == UNWIND_FINISHES};
    uint32_t back = add_unwinding(t, step, handler->row + 1, (Unwinding){UNWIND_RETURNS});
    set_edges(t, back, NO_STEP, reach_handler(t, back, handler->next));
    set_edges(t, step, NO_STEP, tracer_enter(t, step, handler->routine));
    map_put(t->arena, &t->handling->ways_back, step, back + 1);
    return true;
}

/* Gives whether the step is in such a funclet. If it leaves that, it goes back to the unwinder. */
static bool link_funclet_step(Tracer *t, uint32_t index) {
    Handling *h = t->handling;
    Step *step = &t->trail.steps.at[index];
    uint32_t back = index && !map_get(&t->unwinding_at, index) ? map_get(&h->ways_back, step->from) : 0;
    if (!back) return false;
    map_put(t->arena, &h->ways_back, index, back);
    if (step->end == END_RETURN) set_edges(t, index, tracer_join(t, index, back - 1), NO_STEP);
    if (step->end != END_TAIL_CALL || step->insn.length) return true;
    set_unwinding(t, index, (Unwinding){UNWIND_CALLS, .callee = step->insn.address});
    step->end = END_STOP;
    if (atlas_behaviour(t->atlas, step->insn.address).fate != NEVER_RETURNS)
        set_edges(t, index, NO_STEP, tracer_join(t, index, back - 1));
    step->insn.address = t->trail.steps.at[step->from].insn.address + 1;
    return true;
}

static void build(Tracer *t, uint32_t number) {
    const Handler *handler = &t->handling->table.handlers.at[number - 1];
    uint32_t step = t->handling->first_steps[number - 1] - 1;
    if (take_in_funclet(t, handler, step)) return;
    if (!note_call(t, step)) return;
    UnwindingKind kind = unwinding_of(t, step)->kind;
    if (kind == UNWIND_MATCHES || kind == UNWIND_FILTERS) {
        uint32_t accepted = add_unwinding(t, step, handler->row + 1,
                                          kind == UNWIND_MATCHES ? (Unwinding){UNWIND_RUNS, .callee = handler->routine}
                                                                 : (Unwinding){UNWIND_ACCEPTS});
        set_edges(t, step, accepted, reach_handler(t, step, handler->next));
        step = accepted;
        if (!note_call(t, step)) return;
    }
    if (handler->kind == HANDLER_CATCHES)
        add_resumptions(t, handler, step);
    else
        set_edges(t, step, NO_STEP,
                  handler->kind == HANDLER_FILTERS ? resume_at(t, step, handler->resumes[0])
                                                   : reach_handler(t, step, handler->next));
}

/* The first handler for what happens as the step ends, or just after it. */
static uint32_t handler_after(Tracer *t, uint32_t index) {
    Handling *h = t->handling;
    if (t->atlas->image->word == 8) return handler_table_find(&h->table, insn_end(&t->trail.steps.at[index].insn));
    int32_t state = h->states.at[index];
    return state >= 0 && (uint32_t)state < h->table.state_count ? (uint32_t)state + 1 : 0;
}

/* Along the path that was found first. Code that goes on after a handler sets the state anew. */
static void follow_states(Tracer *t) {
    Handling *h = t->handling;
    for (uint32_t i = h->states.count; t->atlas->image->word == 4 && i < t->trail.steps.count; i++) {
        const Step *step = &t->trail.steps.at[i];
        int32_t before = i && step->insn.length ? h->states.at[step->from] : -1;
        VEC_PUSH(t->arena, &h->states, funclet_state_after(&t->trail, &h->registration, i, before));
    }
}

/* Any instruction of a __try block may fault, so the one before it has an edge that stands for them all. */
static bool opens_try_block(Tracer *t, uint32_t index, uint32_t number) {
    const Step *step = &t->trail.steps.at[index];
    const Handler *handlers = t->handling->table.handlers.at;
    if (handlers[number - 1].kind != HANDLER_FILTERS || step->insn.flow != FLOW_NEXT || step->end != END_JUMP)
        return false;
    /* A branch cannot have one more edge, so where one leads into the block the first instruction inside stands in. */
    uint32_t earlier = step->from;
    if (earlier != NO_STEP && t->trail.steps.at[earlier].insn.flow != FLOW_NEXT &&
        t->trail.steps.at[earlier].insn.flow != FLOW_CALL)
        earlier = t->trail.steps.at[earlier].from;
    uint32_t before = earlier == NO_STEP ? 0 : handler_after(t, earlier);
    return before != number && (!before || handlers[before - 1].next != number);
}

/* Microsoft's C++ takes it that a function of C throws nothing. */
static bool may_raise(const Step *call, const Handler *handler) {
    bool is_structured = handler->kind == HANDLER_FILTERS || handler->kind == HANDLER_FINISHES;
    return call->insn.flow == FLOW_CALL && !call->helper && !(call->traits & CALL_GIVES_PC) &&
           !insn_pushes_pc(&call->insn) && (is_structured || !(call->traits & CALL_MUST_RETURN));
}

void tracer_add_handlers(Tracer *t) {
    Handling *h = t->handling = t->handling ? t->handling : read_table(t);
    if (!h->table.handlers.count) return;
    follow_states(t);
    for (uint32_t end = t->trail.steps.count; h->steps_seen < end; h->steps_seen++) {
        uint32_t index = h->steps_seen;
        if (link_funclet_step(t, index)) continue;
        const Step *step = &t->trail.steps.at[index];
        uint32_t number = step->insn.length && step->target == NO_STEP ? first_to_act(t, handler_after(t, index)) : 0;
        if (!number || (!may_raise(step, &h->table.handlers.at[number - 1]) && !opens_try_block(t, index, number)))
            continue;
        uint32_t next = step->next;
        set_edges(t, index, reach_handler(t, index, number), next);
    }
    while (h->unbuilt.count) build(t, VEC_POP(&h->unbuilt));
}

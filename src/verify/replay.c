/* Runs the rebuilt function against a trace of the original. Its stack is plain memory. Where the original showed the
 * address of a local, whatever stack address it shows is taken for the same object, and from then on must hold the same
 * bytes at the same distances. */
#include "ir/eval.h"
#include "verify/models.h"
#include "verify/trace.h"
#include "x86/registers.h"

/* Unoptimised code takes many steps for one of the original's, and for a vector operation hundreds. */
enum { STEPS_PER_STEP = 300, SPARE_STEPS = 200000, DEEPEST_HELPER = 16 };

typedef struct {
    uint64_t original, rebuilt;
} Binding;

typedef struct {
    World world; /* first, so that its callbacks can find the rest */
    Subject *subject;
    const Trace *trace;
    VEC(Binding) bindings; /* sorted */
    uint32_t depth;
    uint64_t helper_steps, most_steps;
    Mismatch mismatch;
    Mismatch doubt; /* of the first call that had the right target, and was then taken for an inlined one */
} Replayer;

typedef struct {
    Value registers[R_IF_OVERFLOW];
    uint64_t stack; /* the address of the first stack argument */
} State;

static bool fail(Replayer *r, Mismatch mismatch) {
    if (r->mismatch.kind) return false;
    const Event *event = &r->trace->events.at[r->world.moment];
    r->mismatch = mismatch;
    r->mismatch.event = r->world.moment;
    r->mismatch.is_unmodelled = event->unmodelled != r->world.unmodelled;

    return false;
}

/* Locals. */

/* Which of the original's objects an address belongs to: an allocation, or one of the frame's. */
static const void *object_of(const Replayer *r, uint64_t address) {
    const Func *f = r->subject->versions[ORIGINAL].f;
    int64_t offset = (int64_t)(address - places_stack(r->world.places, ORIGINAL)) - FRAME_AT;
    return offset < ALLOCATIONS_AT && f->frame.count ? ir_frame_object(f, (int32_t)offset) : NULL;
}

/* An address goes with the nearest bound one below it in its object, or else above it. */
static uint64_t bound_address(const Replayer *r, uint64_t address) {
    uint32_t after = FIRST_AT_LEAST(&r->bindings, original, address + 1);
    const Binding *below = after ? &r->bindings.at[after - 1] : NULL;
    const Binding *above = after < r->bindings.count ? &r->bindings.at[after] : NULL;
    const void *object = object_of(r, address);
    const Binding *binding = below && object_of(r, below->original) == object   ? below
                             : above && object_of(r, above->original) == object ? above
                                                                                : below;
    return binding ? binding->rebuilt + (address - binding->original) : address;
}

static uint64_t localise(const World *world, Word *word) {
    return word->is_local_pointer ? bound_address((const Replayer *)world, word->bits) : word->bits;
}

/* The C may have cut one object of the original into several, so each address is bound on its own. */
static bool bind(Replayer *r, uint64_t original, uint64_t rebuilt) {
    if (!world_is_stack(&r->world, rebuilt)) return false;
    uint32_t at = FIRST_AT_LEAST(&r->bindings, original, original);
    if (at < r->bindings.count && r->bindings.at[at].original == original) return r->bindings.at[at].rebuilt == rebuilt;
    VEC_PUSH(r->world.arena, &r->bindings, (Binding){0});
    memmove(&r->bindings.at[at + 1], &r->bindings.at[at], (r->bindings.count - 1 - at) * sizeof(Binding));
    r->bindings.at[at] = (Binding){original, rebuilt};
    return true;
}

static Word *stack_word(World *w, const Reading *access, const Chunk *chunk, bool is_store) {
    (void)access;
    (void)is_store;
    Word *word = words_at(&w->memory, chunk->address);
    if (!word->valid) word_put(word, world_junk(w->junk, chunk->address), UINT64_MAX);
    return word;
}

/* The bytes of `seen`, moved to or from where this run has them, which need not be aligned alike. */
static uint64_t access_local(Replayer *r, const Seen *seen, const uint64_t *stored) {
    unsigned word = r->world.places->word, first = trailing_zeros(seen->mask) / 8 % word;
    uint64_t address = bound_address(r, seen->where + first) - first;
    Value value = {0};
    if (!world_is_stack(&r->world, address)) return ~seen->bits;
    world_load(&r->world, address, word, &value);
    if (stored) world_store(&r->world, address, word, &(Value){.u64 = {blend(value.u64[0], *stored, seen->mask)}});
    return value.u64[0];
}

/* Comparing. */

static bool compare_word(Replayer *r, const Seen *seen, uint64_t target, const Value *values) {
    unsigned word = r->world.places->word;
    Value actual = value_of(target);
    if (seen->kind == SEEN_VALUE)
        actual = value_extract(&values[seen->where / SLOT_SPACING], 8 * (seen->where % SLOT_SPACING), 8 * word);
    if (seen->kind == SEEN_LOCAL) actual = value_of(access_local(r, seen, NULL));
    if (seen->kind == SEEN_STORE) world_load(&r->world, seen->where, word, &actual);
    uint64_t bits = actual.u64[0] & seen->mask;
    if (bits == (seen->bits & seen->mask)) return true;
    if (seen->is_local_pointer ? bind(r, seen->bits, bits) : places_same_text(r->world.places, seen->bits, bits))
        return true;
    return fail(r, (Mismatch){MISMATCH_WORD, .seen = *seen, .actual = bits});
}

static bool compare_other_stores(Replayer *r, const Event *event) {
    VEC_EACH (seen, &event->seen)
        if (seen->kind == SEEN_STORE) words_at(&r->world.memory, seen->where)->dirty &= ~(seen->mask | seen->excused);
    VEC_EACH (each, &r->world.stored) {
        const Word *word = *each;
        Seen seen = {SEEN_STORE, word->address, word->before & word->dirty, word->dirty};
        if ((word->bits ^ word->before) & word->dirty)
            return fail(r, (Mismatch){MISMATCH_WORD, .seen = seen, .actual = word->bits & word->dirty});
    }
    return true;
}

/* Pointers go first, since they say where the locals are. `values` are the arguments or the results. */
static bool compare_event(Replayer *r, const Event *event, uint64_t target, const Value *values) {
    bool touched_null = r->world.touched_null;
    VEC_EACH (seen, &event->seen)
        if ((seen->kind == SEEN_TARGET || seen->is_local_pointer) && !compare_word(r, seen, target, values))
            return false;
    VEC_EACH (seen, &event->seen)
        if (!seen->is_local_pointer && !compare_word(r, seen, target, values)) return false;
    if (touched_null && !event->touched_null) return fail(r, (Mismatch){MISMATCH_NULL});
    if (!compare_other_stores(r, event)) return false;
    VEC_EACH (filled, &event->filled) {
        uint64_t bits = filled->is_local_pointer ? bound_address(r, filled->bits) : filled->bits;
        access_local(r, filled, &bits);
    }
    world_pass_event(&r->world, event->claim);
    return true;
}

/* Arguments and results. */

static State junk_state(const Replayer *r, uint64_t stack) {
    State state;
    memset(state.registers, (uint8_t)r->world.junk, sizeof state.registers);
    state.stack = stack;
    return state;
}

static State state_from(const Replayer *r, const Slot *slots, const Value *values, uint32_t count) {
    State state = junk_state(r, 0);
    for (uint32_t i = 0; i < count; i++) state.registers[slots[i].reg] = values[i];
    state.stack = state.registers[R_SP].u64[0];
    return state;
}

static bool is_stacked_float(Spot spot) { return spot.kind == SPOT_REGISTER && spot.reg >= R_ST0; }

static Value read_spot(Replayer *r, const State *state, uint64_t result_memory, Spot spot, const Slot *slot) {
    Value value = {0};
    if (spot.kind != SPOT_REGISTER) {
        world_load(&r->world, (spot.kind == SPOT_STACK ? state->stack : result_memory) + spot.offset,
                   claims_bytes(slot), &value);
        return value;
    }
    value = state->registers[spot.reg];
    if (is_stacked_float(spot) && slot->bits != 80) return value_from_real(value_to_real(&value, 80), slot->bits);
    if (claims_is_pair(r->world.claims, slot))
        value_insert(&value, slot->bits / 2, slot->bits / 2, &state->registers[R_DX]);
    return value_extract(&value, 8 * spot.offset, slot->bits);
}

static void write_spot(Replayer *r, State *state, uint64_t result_memory, Spot spot, const Slot *slot, Value value) {
    if (spot.kind != SPOT_REGISTER) {
        world_store(&r->world, (spot.kind == SPOT_STACK ? state->stack : result_memory) + spot.offset,
                    claims_bytes(slot), &value);
    } else if (is_stacked_float(spot) && slot->bits != 80) {
        state->registers[spot.reg] = value_from_real(value_to_real(&value, slot->bits), 80);
    } else {
        value_insert(&state->registers[spot.reg], 8 * spot.offset, slot->bits, &value);
        if (claims_is_pair(r->world.claims, slot))
            state->registers[R_DX] = value_extract(&value, slot->bits / 2, slot->bits / 2);
    }
}

static Slot pointer_slot(const Replayer *r) { return r->world.claims->abi->results[RESULT_INTEGER]; }

/* Calls. */

static bool call(void *context, const Func *f, Ref node, const Value *operands, Value *results, uint32_t count);

static bool allocate(void *context, uint64_t size, uint64_t *address) {
    *address = world_allocate(context, size);
    return *address != 0;
}

static Run run(Replayer *r, const Runnable *runnable, const State *state) {
    const Signature *entry = &r->world.claims->machine_entry;
    Value params[MOST_REGISTER_PARAMS];
    for (uint32_t i = 0; i < entry->param_count; i++) params[i] = state->registers[entry->params[i].reg];
    Machine machine = world_machine(&r->world);
    machine.allocate = allocate;
    machine.call = call;
    return interpreter_run(runnable->interpreter, &machine, params, entry->param_count, r->most_steps);
}

/* An interpreter serves one run at a time, so each depth has its own. */
static Runnable helper_at(const Replayer *r, const FunctionFacts *function) {
    Subject *subject = r->subject;
    uint32_t index = (uint32_t)(function - r->world.places->programs[REBUILT]->facts.functions.at);
    VEC_EACH (helper, &subject->helpers)
        if (helper->function == index && helper->depth == r->depth) return helper->runnable;
    const Func *f = claims_lift(subject->claims, subject->arena, REBUILT, index);
    VEC_PUSH(subject->arena, &subject->helpers, (Helper){index, r->depth, {f, interpreter_new(subject->arena, f)}});
    return VEC_LAST(&subject->helpers).runnable;
}

/* What only the rebuilt program has is run as a part of its caller. */
static bool call_helper(Replayer *r, const FunctionFacts *function, State *state) {
    if (r->depth == DEEPEST_HELPER || r->helper_steps > r->most_steps)
        return fail(r, (Mismatch){MISMATCH_END, .end = RUN_OUT_OF_STEPS});
    World *w = &r->world, outer = *w;
    Runnable helper = helper_at(r, function);
    w->frame = w->rest = state->stack;
    w->steering = NULL;
    r->depth++;
    Run inner = run(r, &helper, state);
    r->depth--;
    w->frame = outer.frame;
    w->rest = outer.rest;
    w->steering = outer.steering;
    r->helper_steps += inner.steps;
    if (w->moment == r->trace->events.count) return false;
    if (inner.end != RUN_RETURNED) return fail(r, (Mismatch){MISMATCH_END, .end = inner.end});
    *state = state_from(r, w->claims->machine_entry.results, inner.results, inner.result_count);
    return true;
}

static ModelEnd call_model(Replayer *r, uint64_t target, State *state) {
    const Abi *abi = r->world.claims->abi;
    Slot slot = pointer_slot(r);
    uint64_t words[LIBRARY_ARGUMENTS];
    for (unsigned i = 0; i < LIBRARY_ARGUMENTS; i++) {
        Spot spot =
            abi->integer_count ? (Spot){SPOT_REGISTER, abi->params[i].reg} : (Spot){SPOT_STACK, 0, i * abi->word};
        words[i] = read_spot(r, state, 0, spot, &slot).u64[0];
    }
    return models_library(&r->world, target, words, state->registers[slot.reg].u64);
}

static bool call_outside(Replayer *r, uint64_t target, State *state) {
    const Event *event = &r->trace->events.at[r->world.moment];
    if (event->is_return || event->intrinsic) return fail(r, (Mismatch){MISMATCH_EVENT, .actual = target});
    const Claim *claim = event->claim;
    const Signature *signature = claim->signature;
    Slot pointer = pointer_slot(r);
    uint64_t memory = claim->returns_in_memory ? read_spot(r, state, 0, claim->result_pointer, &pointer).u64[0] : 0;
    Value *arguments = NEW(r->world.arena, Value, signature->param_count);
    for (uint32_t i = 0; i < signature->param_count; i++)
        arguments[i] = read_spot(r, state, 0, claim->params[i], &signature->params[i]);
    if (!compare_event(r, event, target, arguments)) return false;

    *state = junk_state(r, 0);
    state->registers[R_AX] = value_of(memory ? memory : r->world.junk);
    for (uint32_t i = 0; i < signature->result_count; i++) {
        const Slot *slot = &signature->results[i];
        Value value = library_returns_first(signature) ? arguments[0]
                                                       : world_slot(&r->world, (Space){SPACE_RESULTS, r->world.moment},
                                                                    i, slot, i ? 0 : event->likely);
        write_spot(r, state, memory, claim->results[i], slot, value);
    }
    return !claim->struct_bytes || world_return_struct(&r->world, claim, arguments[0].u64[0]);
}

/* The C may call a function whose body the original has inlined. So a call that is not the next event is carried out.
 */
static bool call_or_enter(Replayer *r, uint64_t target, State *state) {
    if (call_outside(r, target, state)) return true;
    const FunctionFacts *callee = places_counterpart(r->world.places, target);
    if (!callee || !r->mismatch.kind) return false;
    bool has_other_target = r->mismatch.kind == MISMATCH_EVENT ||
                            (r->mismatch.kind == MISMATCH_WORD && r->mismatch.seen.kind == SEEN_TARGET);
    if (!has_other_target && !r->doubt.kind) r->doubt = r->mismatch;
    r->mismatch = (Mismatch){0};
    return call_helper(r, callee, state);
}

static bool call_function(Replayer *r, const Signature *signature, const Value *operands, Value *results,
                          uint32_t count) {
    uint64_t target = operands[0].u64[0];
    State state = state_from(r, signature->params, operands + 1, signature->param_count);
    const FunctionFacts *helper = places_helper(r->world.places, target);
    ModelEnd end = helper || !state.stack ? MODEL_NONE : call_model(r, target, &state);
    bool goes_on = helper              ? call_helper(r, helper, &state)
                   : end == MODEL_NONE ? call_or_enter(r, target, &state)
                                       : end == MODEL_DONE;
    for (uint32_t i = 0; i < count; i++) results[i] = state.registers[signature->results[i].reg];
    return goes_on;
}

static bool call_intrinsic(Replayer *r, const Intrinsic *intrinsic, const Value *arguments, Value *results) {
    ModelEnd end = models_intrinsic(&r->world, intrinsic, arguments, results);
    if (end != MODEL_NONE) return end == MODEL_DONE;
    const Event *event = &r->trace->events.at[r->world.moment];
    if (!event->intrinsic || strcmp(event->intrinsic->name, intrinsic->name) != 0 ||
        event->intrinsic->param_count != intrinsic->param_count)
        return fail(r, (Mismatch){MISMATCH_EVENT, .intrinsic = intrinsic});
    if (!compare_event(r, event, models_identity(intrinsic), arguments)) return false;
    for (uint32_t i = 0; i < intrinsic->result_count; i++) {
        Slot slot = trace_slot(&intrinsic->results[i]);
        results[i] = world_slot(&r->world, (Space){SPACE_RESULTS, r->world.moment}, i, &slot, 0);
    }
    return true;
}

static bool call(void *context, const Func *f, Ref node, const Value *operands, Value *results, uint32_t count) {
    Replayer *r = context;
    const Call *site = ir_call_of(f, node);
    if (r->world.work > r->most_steps) return fail(r, (Mismatch){MISMATCH_END, .end = RUN_OUT_OF_STEPS});
    bool goes_on = site->intrinsic ? call_intrinsic(r, site->intrinsic, operands + 1, results)
                                   : call_function(r, site->signature, operands, results, count);
    return goes_on && r->world.moment < r->trace->events.count;
}

/* The function itself. */

static void compare_return(Replayer *r, const Run *ended, uint64_t memory) {
    const Event *event = &r->trace->events.at[r->world.moment];
    if (!event->is_return) {
        fail(r, (Mismatch){MISMATCH_END, .end = RUN_RETURNED});
        return;
    }
    const Signature *signature = event->claim->signature;
    State state = state_from(r, r->world.claims->machine_entry.results, ended->results, ended->result_count);
    Value results[MOST_RESULTS];
    for (uint32_t i = 0; i < signature->result_count; i++)
        results[i] = read_spot(r, &state, memory, event->claim->results[i], &signature->results[i]);
    compare_event(r, event, 0, results);
}

Mismatch trace_replay(Arena *a, Subject *subject, Inputs *inputs, const Trace *trace, Steering *steering,
                      uint64_t *steps) {
    if (!trace->events.count) return (Mismatch){0};
    const Claim *claim = subject->claim;
    Replayer r = {world_open(a, subject->claims, REBUILT, inputs, claim), subject, trace,
                  .most_steps = STEPS_PER_STEP * trace->steps + SPARE_STEPS};
    World *w = &r.world;
    w->steering = steering;
    w->stack_word = stack_word;
    w->localise = localise;
    /* If it stayed the same, the search would find the inputs that equal it. */
    w->junk = inputs->fingerprint;

    State state = junk_state(&r, w->rest);
    Slot pointer = pointer_slot(&r);
    uint64_t memory = places_stack(w->places, REBUILT);
    if (claim->returns_in_memory) write_spot(&r, &state, 0, claim->result_pointer, &pointer, value_of(memory));
    for (uint32_t i = 0; i < claim->signature->param_count; i++) {
        const Slot *slot = &claim->signature->params[i];
        write_spot(&r, &state, 0, claim->params[i], slot, world_slot(w, (Space){SPACE_ARGUMENTS}, i, slot, 0));
    }
    Run ended = run(&r, &subject->versions[REBUILT], &state);
    *steps += ended.steps + r.helper_steps + w->work;
    if (w->moment < trace->events.count && ended.end == RUN_RETURNED) compare_return(&r, &ended, memory);
    if (w->moment < trace->events.count) fail(&r, (Mismatch){MISMATCH_END, .end = ended.end});
    return r.mismatch.kind && r.doubt.kind ? r.doubt : r.mismatch;
}

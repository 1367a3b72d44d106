/* Runs the original. Its frame is the objects that the SSA walk found. An access to the stack outside them is one that
 * C leaves undefined, as when a made-up index overruns an array, and ends the run. */
#include "verify/models.h"
#include "verify/trace.h"

enum { WORK_PER_EVENT = 10, JUST_BEFORE = 32, STEPS_PER_IDLE_EVENT = 400 };

typedef struct {
    uint64_t address, size;
    VEC(Word *) words;  /* that have been touched; one at its edge may be shared */
    uint32_t filled_by; /* the last call that could write it, counted from 1 */
    uint32_t shown_at;  /* the last event that saw it, likewise */
    bool is_kept;       /* the outside may hold on to its address */
} Local;

typedef struct {
    World world; /* first, so that its callbacks can find the rest */
    const Func *f;
    Junk junk;
    uint64_t most_work, arguments_end;
    VEC(Local) locals; /* by address */
    U32Vec shown;      /* at this event */
    Map listed;        /* pairs of a local and one of its words */
    Trace trace;
} Recorder;

static uint64_t unshifted(const Recorder *r, uint64_t word) {
    return places_in_stack(r->world.places, ORIGINAL, word - r->junk.shift) ? word - r->junk.shift : word;
}

/* The one that holds the address or ends there. */
static Local *local_at(const Recorder *r, uint64_t address) {
    uint32_t after = FIRST_AT_LEAST(&r->locals, address, address + 1);
    Local *local = after ? &r->locals.at[after - 1] : NULL;
    return local && address - local->address <= local->size ? local : NULL;
}

static uint64_t mask_within(const Recorder *r, const Local *local, const Word *word) {
    uint64_t first = MAX(local->address, word->address) - word->address;
    uint64_t end = MIN(local->address + local->size - word->address, r->f->word);
    return bits_mask(8 * (unsigned)end) & ~bits_mask(8 * (unsigned)first);
}

static bool is_shown(const Recorder *r, uint64_t address) {
    const Local *local = local_at(r, address);
    return local && local->shown_at;
}

/* The outside can only hand back an address that it has been given. */
static uint64_t localise(const World *world, Word *word) {
    const Recorder *r = (const Recorder *)world;
    if (!r->junk.shift) word->is_local_pointer |= is_shown(r, word->bits);
    return word->is_local_pointer && is_shown(r, word->bits + r->junk.shift) ? word->bits + r->junk.shift : word->bits;
}

static bool is_argument(const Event *event, uint64_t address, unsigned word) {
    VEC_EACH (seen, &event->seen) {
        if (seen->kind > SEEN_VALUE) break;
        if (seen->bits - address < word) return true;
    }
    return false;
}

/* As strtol does, a call may hand back a pointer into a local that it was given, and the caller subtract the two. Gives
 * such a pointer for some inputs, and otherwise 0. `place` is where it goes. */
static uint64_t handed_back(const Recorder *r, const Event *event, uint32_t call, uint64_t place) {
    uint64_t random = random_from(r->world.inputs->seed, call);
    VEC_EACH (seen, &event->seen) {
        if (seen->kind > SEEN_VALUE || random % 3) break;
        if (seen->is_local_pointer && seen->bits != place) return seen->bits + (random >> 8) % 8;
    }
    return 0;
}

static void fill_local(Recorder *r, const Local *local, Word *word, const Reading *access, Chunk chunk) {
    uint64_t missing = chunk.mask & ~word->valid;
    if (!missing) return;
    if (!local->filled_by) {
        word->bits = blend(word->bits, world_junk(r->junk.undefined, chunk.address), missing);
        return;
    }
    Reading reading = {{SPACE_MEMORY, local->filled_by}, access->address - r->junk.shift, access->size};
    chunk.address -= r->junk.shift;
    Event *event = &r->trace.events.at[local->filled_by - 1];
    if (is_argument(event, reading.address, 1))
        reading.likely = handed_back(r, event, local->filled_by, reading.address);
    word_put(word, world_input(&r->world, &reading, &chunk), missing);
    VEC_PUSH(r->world.arena, &event->filled,
             (Seen){SEEN_LOCAL, chunk.address, word->bits, missing,
                    .is_local_pointer = missing == bits_mask(8 * r->f->word) && is_shown(r, word->bits)});
}

static Word *stack_word(World *w, const Reading *access, const Chunk *chunk, bool is_store) {
    Recorder *r = (Recorder *)w;
    uint64_t start = chunk->address + chunk->skipped;
    if (start >= w->rest + (uint64_t)r->f->rest_from) return words_at(&w->memory, chunk->address);
    /* The entry puts the unclaimed arguments in their places. */
    if (is_store && start - r->arguments_end < (uint64_t)UNCLAIMED_STACK_WORDS * r->f->word)
        return words_at(&w->memory, chunk->address);
    Local *local = local_at(r, start);
    if (!local || start + chunk->size > local->address + local->size) return NULL;
    Word *word = words_at(&w->memory, chunk->address);
    uint64_t key = pair_key((uint64_t)(local - r->locals.at), chunk->address);
    if (!map_get(&r->listed, key)) {
        map_put(w->arena, &r->listed, key, 1);
        VEC_PUSH(w->arena, &local->words, word);
    }
    if (!is_store) fill_local(r, local, word, access, *chunk);
    return word;
}

static bool allocate(void *context, uint64_t size, uint64_t *address) {
    Recorder *r = context;
    *address = world_allocate(&r->world, size);
    if (*address) VEC_PUSH(r->world.arena, &r->locals, (Local){*address, size});
    return *address != 0;
}

/* Events. */

static void show_local(Recorder *r, Local *local) {
    if (local->shown_at == r->trace.events.count) return;
    local->shown_at = r->trace.events.count;
    VEC_PUSH(r->world.arena, &r->shown, (uint32_t)(local - r->locals.at));
}

static void see(Recorder *r, Seen seen, bool is_kept) {
    bool is_whole = seen.mask == bits_mask(8 * r->f->word);
    /* An address that is far from every local is junk, and is left to change with the shift. */
    Local *local = is_whole ? local_at(r, seen.bits) : NULL;
    if (is_whole && !local) local = local_at(r, seen.bits + JUST_BEFORE);
    if (local) {
        seen.is_local_pointer = true;
        seen.bits -= r->junk.shift;
        local->is_kept |= is_kept;
        show_local(r, local);
    }

    seen.bits &= seen.mask;
    VEC_PUSH(r->world.arena, &VEC_LAST(&r->trace.events).seen, seen);
}

static void see_value(Recorder *r, uint32_t index, const Slot *slot, const Value *value, bool is_kept) {
    const Claim *claim = VEC_LAST(&r->trace.events).claim;
    /* A variadic function saves the vector registers whole, whatever they hold. */
    bool is_surplus = claim && (index >= claim->exact_count || slot->kind == SLOT_VECTOR);
    EACH_CHUNK (chunk, r->f->word, (uint64_t)index * SLOT_SPACING, claims_bytes(slot))
        see(r, (Seen){SEEN_VALUE, chunk.address, chunk_read(&chunk, value->u8), chunk.mask, .is_surplus = is_surplus},
            is_kept);
}

static void see_stores(Recorder *r) {
    VEC_EACH (word, &r->world.stored) see(r, (Seen){SEEN_STORE, (*word)->address, (*word)->bits, (*word)->dirty}, true);
}

/* The list grows as pointers lead from one local to another. */
static void see_locals(Recorder *r) {
    VEC_EACH (local, &r->locals)
        if (local->is_kept) show_local(r, local);
    for (uint32_t i = 0; i < r->shown.count; i++) {
        const Local *local = &r->locals.at[r->shown.at[i]];
        r->world.work += local->words.count;
        VEC_EACH (each, &local->words) {
            const Word *word = *each;
            uint64_t mask = word->valid & mask_within(r, local, word);
            if (mask)
                see(r, (Seen){SEEN_LOCAL, word->address - r->junk.shift, word->bits, mask, .is_surplus = true}, true);
        }
    }
}

/* A call that keeps memory still fills in what its arguments point right at, and what was never set. No call changes a
 * pointer into the stack, which may be one that the compiler put there. */
static void let_call_write(Recorder *r) {
    const Event *event = &VEC_LAST(&r->trace.events);
    VEC_EACH (index, &r->shown) {
        Local *local = &r->locals.at[*index];
        local->filled_by = r->trace.events.count;
        VEC_EACH (each, &local->words) {
            Word *word = *each;
            if (!world_is_stack(&r->world, word->bits) &&
                (local->filled_by >= r->world.inputs->first_changing_call ||
                 is_argument(event, word->address - r->junk.shift, r->f->word)))
                word->valid &= ~mask_within(r, local, word);
        }
    }
}

static void open_event(Recorder *r, Event event) {
    event.unmodelled = r->world.unmodelled;
    event.course = r->world.course;
    event.cells_read = r->world.inputs->read.count;
    event.touched_null = r->world.touched_null;
    event.was_handed_local = r->world.was_handed_local;
    VEC_PUSH(r->world.arena, &r->trace.events, event);
    r->shown.count = 0;
    r->world.work += WORK_PER_EVENT;
}

static void close_call(Recorder *r) {
    see_stores(r);
    see_locals(r);
    let_call_write(r);
    world_pass_event(&r->world, VEC_LAST(&r->trace.events).claim);
}

/* Calls. */

static Value with_unclaimed(const Recorder *r, Value value, unsigned claimed_bytes, uint64_t where) {
    for (unsigned i = claimed_bytes / 8; i < COUNT_OF(value.u64); i++)
        value.u64[i] = blend(world_junk(r->junk.unclaimed, where * sizeof value + i), value.u64[i],
                             8 * i < claimed_bytes ? bits_mask(claimed_bytes % 8 * 8) : 0);
    return value;
}

/* The value for a slot of a widened signature. */
static Value slot_value(Recorder *r, Space space, uint32_t index, const Slot *claimed, uint32_t claimed_count) {
    uint64_t likely = space.call && !index ? VEC_LAST(&r->trace.events).likely : 0, where = pair_key(space.call, index);
    if (index >= claimed_count) return with_unclaimed(r, value_of(0), 0, where);
    return with_unclaimed(r, world_slot(&r->world, space, index, &claimed[index], likely),
                          claims_bytes(&claimed[index]), where);
}

static bool keeps_argument(const Signature *signature, uint32_t index) {
    const Prototype *prototype = signature->prototype;
    if (!prototype) return !signature->params[index].reach.bounded;
    return index < prototype->type->count && prototype->uses[index].kept && !prototype->uses[index].only_returned;
}

/* The caller of stpcpy may subtract the argument from the result, and that of malloc take the result for new. */
static uint64_t likely_result(const Recorder *r, const Signature *signature, const Value *arguments) {
    const Prototype *prototype = signature->prototype;
    if (!prototype || prototype->type->target->kind != CTYPE_POINTER) return 0;
    uint64_t random = random_from(r->world.inputs->seed, r->world.moment);
    for (uint32_t i = 0; i < MIN(prototype->type->count, signature->param_count); i++)
        if (prototype->uses[i].only_returned) return unshifted(r, arguments[i].u64[0]) + random % 8;
    return inputs_pointer(r->world.places, random);
}

static bool call_function(Recorder *r, const Signature *wide, const Value *operands, Value *results, uint32_t count) {
    uint64_t target = operands[0].u64[0], words[LIBRARY_ARGUMENTS] = {0};
    for (uint32_t i = 0; i < MIN(wide->param_count, LIBRARY_ARGUMENTS); i++) words[i] = operands[1 + i].u64[0];
    ModelEnd end = models_library(&r->world, target, words, results[0].u64);
    if (end != MODEL_NONE) return end == MODEL_DONE;

    const Claim *claim = claims_of_call(r->world.claims, r->world.arena, wide);
    const Signature *signature = claim->signature;
    open_event(r, (Event){claim, .likely = likely_result(r, signature, operands + 1)});
    see(r, (Seen){SEEN_TARGET, 0, target, bits_mask(8 * r->f->word)}, false);
    for (uint32_t i = claim->struct_bytes != 0; i < signature->param_count; i++)
        see_value(r, i, &signature->params[i], &operands[1 + i], keeps_argument(signature, i));
    Event *event = &VEC_LAST(&r->trace.events);
    if (!signature->prototype) event->likely = handed_back(r, event, r->trace.events.count, 0);
    close_call(r);
    for (uint32_t i = 0; i < count; i++)
        results[i] = library_returns_first(signature) ? operands[1]
                                                      : slot_value(r, (Space){SPACE_RESULTS, r->world.moment}, i,
                                                                   signature->results, signature->result_count);
    return world_return_struct(&r->world, claim, words[0]);
}

static bool call_intrinsic(Recorder *r, const Intrinsic *intrinsic, const Value *arguments, Value *results) {
    ModelEnd end = models_intrinsic(&r->world, intrinsic, arguments, results);
    if (end != MODEL_NONE) return end == MODEL_DONE;
    open_event(r, (Event){.intrinsic = intrinsic});
    see(r, (Seen){SEEN_TARGET, 0, models_identity(intrinsic), UINT32_MAX}, false);
    for (uint32_t i = 0; i < intrinsic->param_count; i++) {
        Slot slot = trace_slot(&intrinsic->params[i]);
        see_value(r, i, &slot, &arguments[i], false);
    }
    close_call(r);
    for (uint32_t i = 0; i < intrinsic->result_count; i++) {
        Slot slot = trace_slot(&intrinsic->results[i]);
        results[i] = world_slot(&r->world, (Space){SPACE_RESULTS, r->world.moment}, i, &slot, 0);
    }
    return true;
}

/* A loop of calls that has long done nothing new is not worth its replay. */
static bool is_exhausted(const Recorder *r) {
    const Steering *steering = r->world.steering;
    return r->world.work > r->most_work || (steering && steering->idle_events > r->most_work / STEPS_PER_IDLE_EVENT);
}

static bool call(void *context, const Func *f, Ref node, const Value *operands, Value *results, uint32_t count) {
    Recorder *r = context;
    const Call *site = ir_call_of(f, node);
    uint32_t before = r->trace.events.count;
    if (is_exhausted(r)) return false;
    bool goes_on = site->intrinsic ? call_intrinsic(r, site->intrinsic, operands + 1, results)
                                   : call_function(r, site->signature, operands, results, count);
    if (r->trace.events.count > before) VEC_LAST(&r->trace.events).call = node;
    return goes_on;
}

static const Value *receive_arguments(Recorder *r, const Signature *claimed) {
    const Signature *wide = r->f->signature;
    Value *params = NEW(r->world.arena, Value, wide->param_count);
    for (uint32_t i = 0; i < wide->param_count; i++) {
        const Slot *slot = &wide->params[i];
        params[i] = slot_value(r, (Space){SPACE_ARGUMENTS}, i, claimed->params, claimed->param_count);
        if (slot->reg == ON_STACK && slot->offset >= r->f->rest_from)
            world_store(&r->world, r->world.rest + (uint64_t)slot->offset, claims_bytes(slot), &params[i]);
    }
    return params;
}

/* An object among the arguments ends with those that are claimed. */
static void add_frame(Recorder *r, const Signature *claimed) {
    int64_t end = claimed->variadic ? INT32_MAX : claims_stack_end(claimed, r->f->word);
    r->arguments_end = r->world.frame + (uint64_t)end;
    VEC_EACH (object, &r->f->frame)
        if (object->offset < end)
            VEC_PUSH(
                r->world.arena, &r->locals,
                (Local){r->world.frame + (uint64_t)object->offset, (uint64_t)MIN(object->size, end - object->offset)});
}

Trace trace_record(Arena *a, const Subject *subject, Inputs *inputs, Junk junk, Steering *steering,
                   uint64_t most_steps) {
    const Runnable *original = &subject->versions[ORIGINAL];
    const Signature *claimed = subject->claim->signature;
    Recorder r = {world_open(a, subject->claims, ORIGINAL, inputs, subject->claim), original->f, junk, most_steps};
    World *w = &r.world;
    w->steering = steering;
    w->stack_word = stack_word;
    w->localise = localise;
    w->junk = junk.undefined;
    w->frame += junk.shift;
    w->next_allocation += junk.shift;
    add_frame(&r, claimed);

    Machine machine = world_machine(w);
    machine.allocate = allocate;
    machine.call = call;
    const Value *params = receive_arguments(&r, claimed);
    Run run = interpreter_run(original->interpreter, &machine, params, r.f->signature->param_count, most_steps);
    if (run.end == RUN_RETURNED) {
        open_event(&r, (Event){subject->claim, .is_return = true, .block = run.block});
        for (uint32_t i = 0; i < run.result_count; i++) see_value(&r, i, &claimed->results[i], &run.results[i], false);
        see_stores(&r);
    }
    r.trace.end = run.end == RUN_CALL_REFUSED && is_exhausted(&r) ? RUN_OUT_OF_STEPS : run.end;
    r.trace.steps = run.steps + w->work;
    return r.trace;
}

/* Compiled code is full of values that mean nothing: padding, the rest of a register, where the stack lies. The C need
 * not keep them. So after a mismatch the original runs again with other junk in all such places, and whatever changes
 * with it is left out of the comparison. */
#include "verify/trial.h"

#include "verify/needs.h"

enum { USUAL_UNCLAIMED = 1, PROBES = 64, PROBE_STEPS = 8000 };

static const Junk usual = {0, USUAL_UNCLAIMED};
static const Junk other_undefined[] = {
    {UINT64_MAX, USUAL_UNCLAIMED, 0x10130}, {2, USUAL_UNCLAIMED, 0x22040}, {3, USUAL_UNCLAIMED, STACK_BYTES}};
/* Only where the link passes more than it must may a register that it left out be seen. */
static const Junk other_unclaimed[] = {{0, 0}, {0, UINT64_MAX}};

static bool has_same_outline(const Event *x, const Event *y) {
    if (x->course != y->course || x->call != y->call || x->seen.count != y->seen.count) return false;
    for (uint32_t i = 0; i < x->seen.count; i++) {
        const Seen *first = &x->seen.at[i], *second = &y->seen.at[i];
        if (first->kind != second->kind || first->where != second->where ||
            (first->mask | first->excused) != second->mask ||
            (first->kind == SEEN_TARGET && first->bits != second->bits))
            return false;
    }
    return true;
}

/* A carry can take junk into any higher byte. */
static void excuse_word(Seen *seen, uint64_t changed) {
    uint64_t junk = seen->mask & ~bits_mask(trailing_zeros(changed) / 8 * 8);
    seen->is_local_pointer = false;
    seen->excused |= junk;
    seen->mask &= ~junk;
}

static bool is_same_trace(const Trace *x, const Trace *y) {
    for (uint32_t e = 0; e < MIN(x->events.count, y->events.count); e++) {
        const Event *first = &x->events.at[e], *second = &y->events.at[e];
        if (!has_same_outline(first, second)) return false;
        for (uint32_t i = 0; i < first->seen.count; i++)
            if (first->seen.at[i].bits != second->seen.at[i].bits) return false;
    }
    return true;
}

/* Whether a function acts on a parameter in any of a few runs. */
static bool heeds_parameter(Arena *a, const Subject *callee, uint32_t parameter) {
    const Places *places = callee->claims->places;
    for (uint64_t seed = 0; seed < PROBES; seed++) {
        Trace traces[2];
        for (unsigned i = 0; i < 2; i++) {
            Cell cell = {{SPACE_ARGUMENTS}, parameter * SLOT_SPACING, i ? hash_mix(seed + 1) >> seed % 64 | 1 : 0, 8};
            Inputs inputs = inputs_open(a, places, &(Input){seed, .chosen = {&cell, 1, 1}});
            traces[i] = trace_record(a, callee, &inputs, usual, NULL, PROBE_STEPS);
        }
        if (!is_same_trace(&traces[0], &traces[1])) return true;
    }
    return false;
}

/* A compiler may leave a variable unset on paths that never use it, and so seem to read a register on entry. */
static bool is_needed(Arena *a, const Claims *claims, uint32_t function, uint32_t parameter) {
    const Func *f = claims_lift(claims, a, ORIGINAL, function);
    Need need = needs_parameter(a, f, parameter);
    if (need != NEED_BY_PHI) return need == NEED_PLAIN;
    Subject callee = {a, claims, claims_of_function(claims, function), {{f, interpreter_new(a, f)}}};
    return heeds_parameter(a, &callee, parameter);
}

/* A function of the program may take a parameter only to keep the place of the next, or to hand it on. */
static bool is_surplus(Arena *a, Subject *subject, const Event *event, const Seen *seen) {
    if (seen->is_surplus || seen->kind != SEEN_VALUE || event->is_return) return seen->is_surplus;
    const Places *places = subject->claims->places;
    const FunctionFacts *callee = places_function(places, event->seen.at[0].bits);
    if (!callee || !callee->shape) return false;
    uint32_t index = (uint32_t)(callee - places->programs[ORIGINAL]->facts.functions.at);
    uint32_t parameter = (uint32_t)(seen->where / SLOT_SPACING);
    uint64_t key = pair_key(index, parameter);
    if (!map_get(&subject->needed, key))
        map_put(subject->arena, &subject->needed, key, 1 + is_needed(a, subject->claims, index, parameter));
    return map_get(&subject->needed, key) == 1;
}

/* Gives whether anything was excused. */
static bool excuse(Arena *a, Subject *subject, Trace *trace, const Trace *other, bool only_surplus) {
    bool is_excused = false;
    for (uint32_t e = 0; e < trace->events.count; e++) {
        Event *event = &trace->events.at[e];
        if (e == other->events.count || !has_same_outline(event, &other->events.at[e])) {
            if (only_surplus) break;
            trace->events.count = e;
            return true;
        }
        for (uint32_t i = 0; i < event->seen.count; i++) {
            Seen *seen = &event->seen.at[i];
            uint64_t changed = (seen->bits ^ other->events.at[e].seen.at[i].bits) & seen->mask;
            if (!changed || (only_surplus && !is_surplus(a, subject, event, seen))) continue;
            excuse_word(seen, changed);
            is_excused = true;
        }
    }
    return is_excused;
}

static bool excuse_junk(Arena *a, Subject *subject, Trial *trial) {
    bool is_excused = false;
    for (size_t i = 0; i < COUNT_OF(other_undefined) + COUNT_OF(other_unclaimed); i++) {
        bool is_unclaimed = i >= COUNT_OF(other_undefined);
        Junk junk = is_unclaimed ? other_unclaimed[i - COUNT_OF(other_undefined)] : other_undefined[i];
        Trace other = trace_record(a, subject, trial->inputs, junk, NULL, trial->most_steps);
        trial->steps += other.steps;
        is_excused |= excuse(a, subject, &trial->trace, &other, is_unclaimed);
    }
    return is_excused;
}

/* A call is only guessed to hand back a local's address. Where the original then makes nonsense of it, the guess was
 * wrong, and from there on all depends on where the stack lies, in more ways than a few other places can show. */
static uint32_t first_nonsense(const Trace *trace) {
    for (uint32_t e = 0; e < trace->events.count; e++) {
        const Event *event = &trace->events.at[e];
        if (!event->was_handed_local) continue;
        if (event->touched_null) return e;
        VEC_EACH (seen, &event->seen)
            if (seen->excused && seen->kind != SEEN_LOCAL && !seen->is_surplus) return e;
    }
    return trace->events.count;
}

Trial *trial_start(Arena *a, const Subject *subject, Inputs *inputs, Steering *steering, uint64_t most_steps) {
    Trial trial = {inputs, most_steps, trace_record(a, subject, inputs, usual, steering, most_steps)};
    trial.steps = trial.trace.steps;
    return COPY(a, &trial, 1);
}

void trial_compare(Arena *a, Subject *subject, Trial *trial, Steering *steering) {
    trial->mismatch = trace_replay(a, subject, trial->inputs, &trial->trace, steering, &trial->steps);
    if (trial->mismatch.kind && excuse_junk(a, subject, trial))
        trial->mismatch = trace_replay(a, subject, trial->inputs, &trial->trace, steering, &trial->steps);
    uint32_t event = trial->mismatch.event;
    if (trial->mismatch.kind &&
        (first_nonsense(&trial->trace) <= event || inputs_patch_is_one_sided(trial->inputs, event))) {
        trial->trace.events.count = event;
        trial->mismatch = (Mismatch){0};
    }
}

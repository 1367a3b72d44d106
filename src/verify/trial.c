/* Compiled code is full of values that mean nothing: padding, the rest of a register, where the stack lies. The C need
 * not keep them. So after a mismatch the original runs again with other junk in all such places, and whatever changes
 * with it is left out of the comparison. */
#include "verify/trial.h"

#include "verify/needs.h"

enum { USUAL_UNCLAIMED = 1 };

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
        map_put(subject->arena, &subject->needed, key,
                1 + needs_parameter(a, claims_lift(subject->claims, a, ORIGINAL, index), parameter));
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

static bool excuse_junk(Arena *a, Subject *subject, Trial *trial, uint64_t most_steps) {
    bool is_excused = false;
    for (size_t i = 0; i < COUNT_OF(other_undefined) + COUNT_OF(other_unclaimed); i++) {
        bool is_unclaimed = i >= COUNT_OF(other_undefined);
        Junk junk = is_unclaimed ? other_unclaimed[i - COUNT_OF(other_undefined)] : other_undefined[i];
        Trace other = trace_record(a, subject, &trial->inputs, junk, NULL, most_steps);
        trial->steps += other.steps;
        is_excused |= excuse(a, subject, &trial->trace, &other, is_unclaimed);
    }
    return is_excused;
}

Trial *trial_run(Arena *a, Subject *subject, const Input *input, Steering *steerings) {
    uint64_t most_steps = input->most_steps;
    Trial *trial = NEW(a, Trial, 1);
    trial->inputs = inputs_open(a, subject->claims->places, input);
    for (Side side = 0; side < SIDES; side++) steering_start(&steerings[side], &trial->inputs);
    trial->trace = trace_record(a, subject, &trial->inputs, usual, &steerings[ORIGINAL], most_steps);
    trial->steps = trial->trace.steps;
    trial->mismatch = trace_replay(a, subject, &trial->inputs, &trial->trace, &steerings[REBUILT], &trial->steps);
    if (trial->mismatch.kind && excuse_junk(a, subject, trial, most_steps))
        trial->mismatch = trace_replay(a, subject, &trial->inputs, &trial->trace, &steerings[REBUILT], &trial->steps);
    return trial;
}

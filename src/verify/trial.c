/* Compiled code is full of values that mean nothing: padding, the rest of a register, where the stack lies. The C need
 * not keep them. So after a mismatch the original runs again with other junk in all such places, and whatever changes
 * with it is left out of the comparison. */
#include "verify/trial.h"

enum { USUAL_UNCLAIMED = 1 };

static const Junk usual = {0, USUAL_UNCLAIMED};
static const Junk other_undefined[] = {
    {UINT64_MAX, USUAL_UNCLAIMED, 0x10130}, {2, USUAL_UNCLAIMED, 0x22040}, {3, USUAL_UNCLAIMED, 0x100000}};
/* Only where the link passes more than it must may a register that it left out be seen. */
static const Junk other_unclaimed[] = {{0, 0}, {0, UINT64_MAX}};

static bool has_same_outline(const Event *x, const Event *y) {
    if (x->is_return != y->is_return || x->call != y->call || x->seen.count != y->seen.count) return false;
    for (uint32_t i = 0; i < x->seen.count; i++) {
        const Seen *first = &x->seen.at[i], *second = &y->seen.at[i];
        if (first->kind != second->kind || first->where != second->where ||
            (first->mask | first->excused) != second->mask ||
            (first->kind == SEEN_TARGET && first->bits != second->bits))
            return false;
    }
    return x->touched_null == y->touched_null;
}

/* A carry can take junk into any higher byte. */
static bool excuse_word(Seen *seen, const Seen *other) {
    uint64_t changed = (seen->bits ^ other->bits) & seen->mask;
    if (!changed) return false;
    uint64_t junk = seen->mask & ~bits_mask(trailing_zeros(changed) / 8 * 8);
    seen->excused |= junk;
    seen->mask &= ~junk;
    return true;
}

/* Gives whether anything was excused. */
static bool excuse(Trace *trace, const Trace *other, bool only_surplus) {
    bool is_excused = false;
    for (uint32_t e = 0; e < trace->events.count; e++) {
        Event *event = &trace->events.at[e];
        if (e == other->events.count || !has_same_outline(event, &other->events.at[e])) {
            if (only_surplus) break;
            trace->events.count = e;
            return true;
        }
        for (uint32_t i = 0; i < event->seen.count; i++)
            if (!only_surplus || event->seen.at[i].is_surplus)
                is_excused |= excuse_word(&event->seen.at[i], &other->events.at[e].seen.at[i]);
    }
    return is_excused;
}

static bool excuse_junk(Arena *a, const Subject *subject, Trial *trial, uint64_t most_steps) {
    bool is_excused = false;
    for (size_t i = 0; i < COUNT_OF(other_undefined) + COUNT_OF(other_unclaimed); i++) {
        bool is_unclaimed = i >= COUNT_OF(other_undefined);
        Junk junk = is_unclaimed ? other_unclaimed[i - COUNT_OF(other_undefined)] : other_undefined[i];
        Trace other = trace_record(a, subject, &trial->inputs, junk, NULL, most_steps);
        trial->steps += other.steps;
        is_excused |= excuse(&trial->trace, &other, is_unclaimed);
    }
    return is_excused;
}

Trial *trial_run(Arena *a, Subject *subject, const Input *input, Steering *steerings, uint64_t most_steps) {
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

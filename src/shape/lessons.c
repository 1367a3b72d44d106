/* lessons.c: finds where a trail ran on after a call that does not return, or off the end of its function. */
#include "shape/tracer.h"

static void note(Tracer *t, Map *lessons, const Step *step) { map_put(t->arena, lessons, step->insn.address, 1); }

static bool may_be_fatal(const Step *step) {
    return (step->traits & (CALL_EXTERNAL | CALL_MUST_RETURN)) == CALL_EXTERNAL;
}

/* Compilers align only what is jumped to or called. So if the padding that starts at `first` leads to code that
 * nothing here jumps to, that code is another function. Unoptimised code has lone nops, before an epilogue or with a
 * frame pointer. */
static bool pads_for_another(const Trail *trail, const Step *first) {
    if (first->frame.base.origin || !insn_is_padding(&first->insn)) return false;
    const Step *step = first;
    do {
        if (step->next == NO_STEP) return false;
        step = &trail->steps.at[step->next];
    } while (!step->arrival && insn_is_padding(&step->insn));
    if (step->arrival || step->insn.flow != FLOW_NEXT || step->next == NO_STEP) return false;
    if (step->insn.address % FUNCTION_ALIGNMENT) return false;
    return trail->steps.at[step->next].frame.top.offset <= step->frame.top.offset;
}

static bool find_overruns_by_padding(Tracer *t) {
    const Trail *trail = &t->trail;
    bool found = false;
    for (uint32_t i = 1; i < trail->steps.count; i++) {
        const Step *step = &trail->steps.at[i], *before = &trail->steps.at[step->from];
        bool after_unknown_call = may_be_fatal(before);
        if (!after_unknown_call && before->end != END_SWITCH) continue;
        if (!tracer_at_home(t, step->insn.address) || !pads_for_another(trail, step)) continue;
        note(t, after_unknown_call ? &t->lessons.dead_ends : &t->lessons.false_labels,
             after_unknown_call ? before : step);
        found = true;
    }
    return found;
}

/* A return that finds the stack as deep as it was after some call or switch belongs to a function that starts there.
 * A call is only suspected, since on i386 it may have popped the difference. */
static bool find_overruns_by_depth(Tracer *t) {
    Trail *trail = &t->trail;
    uint32_t mark = ++trail->last_mark;
    bool found = false;
    VEC_EACH (end, &trail->steps) {
        if (end->end != END_RETURN || frame_is_empty(&end->frame)) continue;
        for (Step *step = end; step->mark != mark && step->from != NO_STEP; step = &trail->steps.at[step->from]) {
            step->mark = mark;
            Step *before = &trail->steps.at[step->from];
            if (!same_place(step->frame.top, end->frame.top)) continue;
            if (before->insn.flow == FLOW_CALL && !(before->traits & CALL_GIVES_PC)) {
                before->traits |= CALL_BEFORE_SEAM;
                break;
            }
            if (before->end != END_SWITCH) continue;
            note(t, &t->lessons.false_labels, step);
            found = true;
            break;
        }
    }
    return found;
}

/* The stack is aligned at one call of unknown code and not at the next, if a function starts between the two. */
static bool find_overruns_by_alignment(Tracer *t) {
    Trail *trail = &t->trail;
    unsigned word = trail->image->word;
    uint32_t mark = ++trail->last_mark;
    bool found = false;
    VEC_EACH (site, &t->calls) {
        Step *step = &trail->steps.at[site->step];
        if (!(step->traits & CALL_EXTERNAL) || !frame_is_misaligned(&step->frame, word)) continue;
        for (; step->mark != mark && step->from != NO_STEP; step = &trail->steps.at[step->from]) {
            step->mark = mark;
            if (step->insn.flow != FLOW_CALL || frame_is_misaligned(&step->frame, word)) continue;
            if (may_be_fatal(step)) note(t, &t->lessons.dead_ends, step);
            found |= may_be_fatal(step);
            break;
        }
    }
    return found;
}

static bool learn_from_balance(Tracer *t) {
    Balance balance = frame_balance(&t->trail, t->enclosed);
    VEC_EACH (site, &t->calls) {
        const Step *step = &t->trail.steps.at[site->step];
        if (balance.changed_pops && step->traits & CALL_POPS_UNKNOWN && step->next != NO_STEP)
            map_put(t->arena, &t->lessons.pops, step->insn.address, 1 + step->pops);
    }
    VEC_EACH (index, &balance.dead_ends) note(t, &t->lessons.dead_ends, &t->trail.steps.at[*index]);
    return balance.changed_pops || balance.dead_ends.count;
}

bool tracer_learn(Tracer *t) {
    if (!t->enclosed &&
        (find_overruns_by_padding(t) || (t->unbalanced && find_overruns_by_depth(t)) || find_overruns_by_alignment(t)))
        return true;
    bool in_doubt = t->unbalanced;
    VEC_EACH (site, &t->calls) in_doubt |= site->behaviour.traits & CALL_POPS_UNKNOWN;
    return in_doubt && learn_from_balance(t);
}

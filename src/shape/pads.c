/* pads.c: the landing pads at which an exception resumes a function, to catch it or to run destructors. */
#include "load/landing_pads.h"
#include "shape/tracer.h"

/* They come last, since on x86 the unwinder moves the stack pointer, which would mislead the lessons. */
bool tracer_add_pads(Tracer *t) {
    const GuardedRanges *guarded = &t->atlas->image->guarded;
    uint32_t first = t->calls_with_pads, count = t->calls_with_pads = t->calls.count;
    for (uint32_t i = first; guarded->count && i < count; i++) {
        uint32_t call = t->calls.at[i].step;
        const Step *step = &t->trail.steps.at[call];
        bool may_throw = step->insn.length && !(step->traits & CALL_GIVES_PC);
        uint64_t pad = may_throw ? landing_pad_of(guarded, insn_end(&step->insn) - 1) : 0;
        if (!pad || !atlas_extent(t->atlas, pad) || atlas_function(t->atlas, pad)) continue;
        uint32_t target = tracer_reach(t, call, pad, BY_JUMPING);
        t->trail.steps.at[call].target = target;
        t->trail.steps.at[call].end = t->trail.steps.at[call].next == NO_STEP ? END_JUMP : END_BRANCH;
    }
    if (t->atlas->image->format == FORMAT_PE || t->atlas->image->format == FORMAT_COFF) tracer_add_handlers(t);
    return t->pending.count;
}

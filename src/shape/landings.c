/* landings.c: labels that other functions jump to, with __builtin_longjmp or a nested function's goto. Such a jump
 * restores the frame and stack pointers that this function saved, so each place that saves them leads to the labels. */
#include "shape/lists.h"
#include "shape/tracer.h"
#include "x86/jump_buffers.h"

/* Compilers put a nested function next to the one around it. */
enum { NEIGHBOURHOOD = 1 << 14, MOST_LANDING_EDGES = 1 << 12 };

static U64Vec find_landings(Tracer *t) {
    journal_ask(t->atlas->image->journal, ASK_NEIGHBOURS, 0, 0);
    U64Vec mentions = {0}, labels = {0};
    Code around = code_from(t->region->code, t->entry - MIN(t->entry - t->region->code.address, NEIGHBOURHOOD));
    around.size = MIN(around.size, t->limit + NEIGHBOURHOOD - around.address);
    t->trail.searched += around.size;
    idiom_scan_mentions(t->arena, t->atlas->image, around, &mentions);
    VEC_EACH (address, &mentions)
        if (tracer_at_home(t, *address) && *address != t->entry) VEC_PUSH(t->arena, &labels, *address);
    list_sort_unique(&labels);
    return labels;
}

void tracer_add_landings(Tracer *t) {
    U32Vec saves = jump_buffer_saves(&t->trail, &t->stack_reads);
    t->stack_reads.count = 0;
    if (!t->enclosed || !saves.count) return;
    U64Vec labels = find_landings(t);
    if (!labels.count || (uint64_t)labels.count * saves.count > MOST_LANDING_EDGES) return;
    VEC_EACH (save, &saves) {
        IndirectJump jump = {*save, .is_landing = true};
        t->trail.steps.at[*save].end = END_SWITCH;
        VEC_PUSH(t->arena, &jump.targets, t->trail.steps.at[*save].next);
        VEC_EACH (label, &labels) VEC_PUSH(t->arena, &jump.targets, tracer_reach(t, *save, *label, BY_TABLE));
        VEC_PUSH(t->arena, &t->jumps, jump);
    }
}

/* After SAILR (Basque et al., USENIX Security 2024): lay the graph out, see which blocks needed gotos, undo around
 * them what the compiler did, and lay it out again. */
#include "cgen/structure/layout.h"
#include "cgen/structure/polish.h"

static void tidy(Flow *f) {
    for (uint32_t i = f->loops.count; i-- > 0;) flow_tidy(f, f->loops.order[i]);
}

static bool has_loops(const Flow *f) {
    for (uint32_t i = 0; i < f->loops.count; i++)
        if (f->loops.end[f->loops.order[i]]) return true;
    return false;
}

static void unrotate(Flow *f) {
    if (!has_loops(f)) return;
    flow_reorder(f);
    uint32_t count = f->blocks.count;
    unrotate_loops(f);
    if (f->blocks.count == count) return;
    flow_reorder(f);
    tidy(f);
}

static void mark_troubled(Flow *f, const Layout *l) {
    for (uint32_t i = 0; i < f->loops.count; i++)
        block_at(f, f->loops.order[i])->troubled = l->progress[f->loops.order[i]].is_troubled;
}

CStmtVec structure_graph(Arena *a, CGraph *graph, unsigned word) {
    Flow f = flow_from_graph(a, graph);
    tidy(&f);
    raise_switches(&f);
    choose_defaults(&f);
    hoist_updates(&f);
    tidy(&f);
    unrotate(&f);
    merge_conditions(&f);
    unrotate(&f);
    sink_returns(&f);
    Layout l = layout_of(&f);
    if (l.cost) {
        untangle(&l, word);
        mark_troubled(&f, &l);
        layout_discard(&l);
        peel_side_entries(&f);
        merge_threaded_tests(&f);
        flow_reorder(&f);
        drop_dead_copies(&f);
        merge_conditions(&f);
        sink_returns(&f);
        l = layout_of(&f);
        if (l.cost) layout_improve(&l);
    }
    CStmtVec statements = layout_build(&l);
    layout_discard(&l);
    DISCARD(f.blocks.at, f.blocks.cap);
    polish(a, &statements, l.labels);
    return statements;
}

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

static Layout try_layout(Flow *f) {
    flow_reorder(f);
    Layout l = layout_plan(f);
    layout_pass(&l);
    return l;
}

static void mark_troubled(Flow *f, const Layout *l) {
    for (uint32_t i = 0; i < f->blocks.count; i++) f->blocks.at[i].troubled = l->progress[i].is_troubled;
}

/* Tries the detours to each test together, and keeps them if the layout is cheaper. A test to which one has been
 * taken stays as it is, or two could come to send control round each other. */
static Layout take_detours(Flow *f, Layout l) {
    enum { MOST_TRIALS = 6 };
    mark_troubled(f, &l);
    Detours detours = find_detours(f);
    bool *is_tried = NEW(f->arena, bool, f->blocks.count), is_current = true;
    uint64_t cost = l.cost;
    for (uint32_t i = 0, trials = 0; i < detours.count && trials < MOST_TRIALS && cost; i++) {
        uint32_t test = detours.at[i].test;
        if (is_tried[test]) continue;
        is_tried[test] = true;
        trials++;
        Detours taken = {0};
        VEC_EACH (d, &detours) {
            uint32_t *next = &block_at(f, d->from)->succs.at[d->edge];
            if (d->test != test || *next != d->target || is_tried[d->from]) continue;
            *next = test;
            VEC_PUSH(f->arena, &taken, *d);
        }
        l = try_layout(f);
        is_current = l.cost < cost;
        cost = MIN(cost, l.cost);
        VEC_EACH (d, &taken) block_at(f, d->from)->succs.at[d->edge] = is_current ? test : d->target;
    }
    return is_current ? l : try_layout(f);
}

CStmtVec structure_graph(Arena *a, CGraph *graph, unsigned word) {
    (void)word;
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
    Layout l = try_layout(&f);
    if (l.cost) {
        l = take_detours(&f, l);
        mark_troubled(&f, &l);
        peel_side_entries(&f);
        merge_threaded_tests(&f);
        flow_reorder(&f);
        merge_conditions(&f);

        sink_returns(&f);
        l = try_layout(&f);
        if (l.cost) layout_improve(&l);
    }
    CStmtVec statements = layout_build(&l);
    polish(a, &statements, l.labels);
    return statements;
}

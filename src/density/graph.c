#include "density/graph.h"

static void visit(Arena *a, const RunGraph *g, JunctionSearch *search, U32Vec runs) {
    VEC_EACH (run, &runs) {
        if (search->seen_in[*run] == search->round) continue;
        search->seen_in[*run] = search->round;
        U32Vec *list = g->runs.at[*run].end == RUN_JUNCTION ? &search->pending : &search->found;
        VEC_PUSH(a, list, *run);
    }
}

const U32Vec *run_expand(Arena *a, const RunGraph *g, JunctionSearch *search, U32Vec runs) {
    if (!search->seen_in) search->seen_in = NEW(a, uint32_t, g->runs.count);
    search->round++;
    search->found.count = 0;
    visit(a, g, search, runs);
    while (search->pending.count) visit(a, g, search, run_successors(g, VEC_POP(&search->pending)));
    return &search->found;
}

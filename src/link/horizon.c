#include "link/horizon.h"

#include "link/flow.h"

/* The graph is reduced, so few vertices lie more than one edge from what they are made of, and those all count. */
static const bool *find_inherited(Arena *a, const Abi *abi, const FlowSummary *flow) {
    bool *leads_on = NEW(a, bool, flow->vertices.count), *is_inherited = NEW(a, bool, flow->vertices.count);
    for (uint32_t v = FIRST_PARAM; v < FIRST_PARAM + abi->param_count; v++) leads_on[v] = is_inherited[v] = true;
    VEC_EACH (edge, &flow->edges) leads_on[edge->user] = true;
    VEC_EACH (edge, &flow->edges) is_inherited[edge->user] |= leads_on[edge->source];
    return is_inherited;
}

void horizon_add_callees(Arena *a, const Abi *abi, const Summary *summary, U32Vec *callees) {
    const FlowSummary *flow = summary->flow;
    if (!flow) return;
    const bool *is_inherited = find_inherited(a, abi, flow);
    VEC_EACH (site, &flow->sites) {
        bool hands_on = site->is_tail;
        for (const SiteArgument *each = site->arguments; each < site->arguments + site->argument_count; each++)
            hands_on |= is_inherited[each->vertex] &&
                        (!each->deliberate || each->place >= abi->integer_count + abi->vector_count);
        if (hands_on && site->callee) VEC_PUSH(a, callees, site->callee - 1);
    }
}

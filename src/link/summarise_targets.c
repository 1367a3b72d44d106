/* What the link needs to bound the arguments of open calls: see limits.c. */
#include "link/summariser.h"

enum { DEEPEST_PATH = 3, UNUSUAL_OFFSET = 16 /* words */, MOST_SWEEPS = 4 };

/* Every element of a table has one type, so an index into one is left out. */
static Ref object_of(const Func *f, Ref load, int64_t *offset) {
    Ref base = ir_base(f, ir_input(f, load, 0), offset);
    for (unsigned side = 0; ir_op(f, base) == OP_ADD && side < 2; side++)
        if (ir_op(f, ir_input(f, base, side)) == OP_ADDR) return ir_input(f, base, side);
    return base;
}

static uint64_t holder_of(const Func *f, Ref r) {
    uint64_t hash = 0;
    for (unsigned depth = 0; depth < DEEPEST_PATH && ir_op(f, r) == OP_LOAD; depth++) {
        int64_t offset;
        r = object_of(f, r, &offset);
        if (ir_op(f, r) == OP_ADDR) return hash_mix(hash + ir_address(f, r) + (uint64_t)offset);
        hash = hash_mix(hash + (uint64_t)offset + 1);
    }
    return hash_mix(hash_mix(hash + f->address) + r);
}

/* Most structs have something at each small offset, and so do all tables of virtual functions. */
static uint64_t field_of(const Func *f, Ref target, Ref first_argument) {
    if (ir_op(f, target) != OP_LOAD) return 0;
    int64_t offset, outer = 0, sibling = 0;
    Ref object = object_of(f, target, &offset);
    if (ir_op(f, object) == OP_ADDR) return 0;
    bool takes_sibling = ir_op(f, first_argument) == OP_LOAD && object_of(f, first_argument, &sibling) == object;
    bool is_table = !takes_sibling && first_argument != object && ir_op(f, object) == OP_LOAD;
    if (is_table) object_of(f, object, &outer);
    if (is_table && !outer) return 0;
    if (!takes_sibling) sibling = first_argument == object ? -1 : -2;
    int64_t unusual = (int64_t)UNUSUAL_OFFSET * f->word;
    if (MAX(offset, outer) < unusual && !(takes_sibling && MAX(offset, sibling) >= unusual / 4)) return 0;
    return hash_mix(hash_mix(hash_mix((uint64_t)offset) + (uint64_t)outer) + (uint64_t)sibling);
}

void summarise_target(const Summariser *s, Site *site, Ref target, Ref first_argument) {
    site->holder = holder_of(s->f, target);
    site->field = field_of(s->f, target, first_argument);
    if (ir_op(s->f, target) != OP_LOAD) return;
    int64_t offset;
    site->slot =
        ir_op(s->f, object_of(s->f, target, &offset)) == OP_ADDR ? (uint32_t)site->holder : (uint32_t)offset + 1;
}

void summarise_live_params(Summariser *s) {
    FlowSummary *flow = &s->flow;
    bool *is_live = NEW(s->f->arena, bool, flow->vertices.count), changed = true;
    is_live[FIRST_RESULT + RESULT_INTEGER] = true;
    VEC_EACH (site, &flow->sites)
        for (uint32_t i = 0; i < site->argument_count; i++) is_live[site->arguments[i].vertex] = true;
    for (unsigned sweep = 0; changed && sweep < MOST_SWEEPS; sweep++) {
        changed = false;
        VEC_EACH (edge, &flow->edges) {
            if (!is_live[edge->user] || is_live[edge->source]) continue;
            changed = is_live[edge->source] = true;
        }
    }
    flow->live_params = flow->read_params = s->report->read_params;
    for (uint32_t place = 0; place < s->abi->param_count; place++)
        flow->live_params |= (uint32_t)(changed || is_live[FIRST_PARAM + place]) << place;
}

/* What a function does with the addresses of data, and with the pointers that it is given. */
#include "ir/uses.h"
#include "link/summariser.h"

enum { LARGEST_REACH = 1 << 24 };

/* False if the use is dead whatever the link finds. */
static bool find_condition(const Summariser *s, const PointerUseSite *use, Condition *when) {
    *when = (Condition){0};
    if (use->kind == USE_ARGUMENT && s->site_of[use->user]) {
        const Slot *slot = &ir_call_of(s->f, use->user)->signature->params[use->index];
        *when = (Condition){0, s->site_of[use->user], slot->offset, slot->reg};
    } else if (!use->user) {
        /* Only a return can have an address as its value. */
        when->vertex = FIRST_RESULT + use->index;
    } else if (!s->demand[use->user]) {
        when->vertex = s->vertex_of[use->user];
        return when->vertex;
    }
    return true;
}

static Reach reach_of(const Summariser *s, const PointerUseSite *use) {
    switch (use->kind) {
    case USE_LOAD:
    case USE_STORE: return (Reach){true, 0, (int32_t)use->size};
    case USE_COMPARED: return (Reach){true};
    case USE_ARGUMENT: {
        const Signature *signature = ir_call_of(s->f, use->user)->signature;
        return signature ? signature->params[use->index].reach : (Reach){0};
    }
    default: return (Reach){.low = use->backward ? -1 : 0};
    }
}

/* For each sum of an address and a variable, a load or store that goes through it. */
static Ref *find_accessors(const Summariser *s) {
    const Func *f = s->f;
    Ref *accessor = NEW(f->arena, Ref, f->nodes.count);
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements)
            if (ir_op(f, statement->node) == OP_LOAD || ir_op(f, statement->node) == OP_STORE)
                accessor[ir_input(f, statement->node, 0)] = statement->node;
    return accessor;
}

static DataUse data_use_of(const Summariser *s, const PointerUseSite *use, const Ref *accessor) {
    const Func *f = s->f;
    DataUse data = {ir_op(f, use->base) == OP_ADDR ? ir_anchor(f, use->base) : 0, ir_offset(f, use->base),
                    .kind = DATA_ESCAPES};
    Ref access = use->kind == USE_INDEXED ? accessor[use->user] : use->size ? use->user : 0;
    if (access) {
        Ref value = ir_op(f, access) == OP_LOAD ? access : ir_input(f, access, 1);
        data.size = (uint16_t)(ir_bits(f, value) / 8);
        data.is_float = s->is_float[value];
    }
    if (use->kind == USE_LOAD) data.kind = DATA_LOADED;
    if (use->kind == USE_STORE) data.kind = DATA_STORED;
    if (use->kind == USE_INDEXED) data.kind = DATA_INDEXED;
    if (use->kind == USE_COMPARED || ir_op(f, use->user) == OP_SUB) data.kind = DATA_COMPARED;
    if (use->kind == USE_ARGUMENT && ir_call_of(f, use->user)->signature) {
        uint32_t callee = summarise_callee(s, use->user);
        data = (DataUse){data.anchor, data.offset, (uint16_t)use->index, DATA_ARGUMENT,
                         .callee = callee ? s->facts->functions.at[callee - 1].address : 0};
    }
    return data;
}

/* Like uses that each wait for a vertex to be needed become one, which waits for a vertex that they all lead to. */
static void add_reach_use(Summariser *s, Map *earlier, ReachUse use) {
    Arena *a = s->f->arena;
    FlowSummary *flow = &s->flow;
    if (use.when.vertex < FIRST_PARAM || use.reach.bounded) {
        VEC_PUSH(a, &flow->reach_uses, use);
        return;
    }
    uint64_t key = (uint64_t)use.param << 32 | (use.reach.low + use.offset < 0);
    uint32_t user = use.when.vertex;
    if (!(use.when.vertex = map_get(earlier, key))) {
        map_put(a, earlier, key, use.when.vertex = flow->vertices.count);
        VEC_PUSH(a, &flow->vertices, (Vertex){0});
        VEC_PUSH(a, &flow->reach_uses, use);
    }
    VEC_PUSH(a, &flow->edges, (Edge){user, use.when.vertex, EDGE_IDENTITY});
}

void summarise_pointers(Summariser *s, Summary *summary) {
    const Func *f = s->f;
    PointerUseVec uses = ir_pointer_uses(f, s->uses, f->arena);
    const Ref *accessor = find_accessors(s);
    Map reaches = {0};

    VEC_EACH (use, &uses) {
        Op op = ir_op(f, use->base);
        Condition when;
        if (op == OP_FRAME || (op == OP_ADDR && use->kind == USE_CALLED) || !find_condition(s, use, &when)) continue;
        if (op != OP_PARAM) {
            VEC_PUSH(f->arena, &summary->data_uses, data_use_of(s, use, accessor));
            VEC_PUSH(f->arena, &s->flow.data_conditions, when);
        } else if (s->vertex_of[use->base] && ir_bits(f, use->base) == 8 * f->word) {
            bool is_near = use->offset > -LARGEST_REACH && use->offset < LARGEST_REACH;
            ReachUse reach = {s->vertex_of[use->base], when, (int32_t)use->offset, reach_of(s, use)};
            add_reach_use(s, &reaches, is_near ? reach : (ReachUse){reach.param});
        }
    }
}

/* Lifting along a route. The front end ends each block as it always does, and the exit is then redirected. */
#include "ssa/route.h"

#include "ssa/walk.h"

uint32_t route_block_under(const Route *route, uint32_t index) {
    for (; route; route = route->beneath) {
        if (route->steps.at[index].kind != ROUTE_BLOCK) return NO_VERTEX;
        index = route->steps.at[index].source;
    }
    return index;
}

const Route *route_finish(Arena *keep, Arena *scratch, const Route *route, bool is_linked) {
    Route *kept = (Route *)COPY(keep, route, 1);
    kept->steps.at = COPY(keep, route->steps.at, kept->steps.cap = route->steps.count);
    Map copies = {0};
    for (uint32_t i = 0; i < kept->steps.count; i++) {
        RouteStep *step = &kept->steps.at[i];
        step->ways.at = COPY(keep, step->ways.at, step->ways.cap = step->ways.count);
        if (is_linked) {
            step->copy = route->beneath ? route->beneath->steps.at[step->source].copy : 0;
            continue;
        }
        step->copy = map_get(&copies, route_block_under(route, i));
        map_put(scratch, &copies, route_block_under(route, i), step->copy + 1);
    }
    return kept;
}

const SsaSource *route_source(Arena *a, const SsaSource *source) {
    const Route *route = source->route;
    if (!route) return source;
    SsaSource *routed = (SsaSource *)COPY(a, source, 1);
    U32Vec *successors = NEW(a, U32Vec, route->steps.count);
    uint64_t *writes = NEW(a, uint64_t, route->steps.count);
    for (uint32_t i = 0; i < route->steps.count; i++) {
        VEC_EACH (way, &route->steps.at[i].ways) VEC_PUSH(a, &successors[i], way->target);
        uint32_t block = route_block_under(route, i);
        if (source->writes && block != NO_VERTEX) writes[i] = source->writes[block];
    }
    routed->block_count = route->steps.count;
    routed->successors = successors;
    routed->writes = writes;
    return routed;
}

uint32_t ssa_copy(const Ssa *s) { return s->source->route ? s->source->route->steps.at[s->block - s->blocks].copy : 0; }

static Ref address_of(Func *f, const StatePlace *place) {
    if (place->kind == PLACE_GLOBAL) return ir_addr(f, place->anchor, place->where);
    return ir_leaf(f, OP_FRAME, 8 * f->word, (uint32_t)place->where);
}

static uint32_t way_to(const RouteStep *step, uint32_t successor) {
    const Case *way = ir_find_case(step->ways.at, step->ways.count, successor);
    return (way ? way : step->ways.at)->target;
}

static void redirect(Ssa *s, const RouteStep *step) {
    Block *code = &s->block->code, old = *code;
    if (!old.succs.count) return;
    code->exit = EXIT_STOP;
    code->succs = (U32Vec){0};
    code->values.count = code->cases.count = code->cases.cap = 0;
    if (!step->ways.count) return;
    if (old.exit == EXIT_JUMP || step->ways.count == 1) {
        ssa_jump(s, way_to(step, old.succs.at[0]));
    } else if (old.exit == EXIT_BRANCH) {
        ssa_branch(s, old.values.at[0], way_to(step, old.succs.at[0]), way_to(step, old.succs.at[1]));
    } else {
        VEC_EACH (c, &old.cases) c->target = way_to(step, c->target);
        ssa_switch(s, old.values.at[0], old.cases.at, old.cases.count);
    }
}

static void pin(Ssa *s, const StatePlace *place, uint64_t value) {
    if (place->kind == PLACE_NONE) return;
    Ref known = ir_const(s->f, place->bits, value);
    /* In memory, this lets the store that chose among several values go. */
    if (place->kind == PLACE_FRAME_MEMORY ||
        (place->kind == PLACE_CELL && !frame_is_memory(s, place->where, place->bits / 8)))
        ssa_store(s, address_of(s->f, place), known);
    if (place->kind != PLACE_REGISTER) return;
    ssa_set(s, (uint32_t)place->where, known);
    ssa_mark_read(s, bit_at((unsigned)place->where));
}

void route_lift(Ssa *s, const Route *route, uint32_t index) {
    if (!route) {
        s->source->lift(s->source->context, s, index);
        return;
    }
    const RouteStep *step = &route->steps.at[index];
    const StatePlace *place = &step->place;
    ssa_at(s, step->origin);
    if (step->kind == ROUTE_BLOCK) {
        route_lift(s, route->beneath, step->source);
        redirect(s, step);
    } else if (step->kind == ROUTE_FORK) {
        Ref state = place->kind == PLACE_REGISTER ? ssa_get(s, (uint32_t)place->where)
                                                  : ssa_load(s, place->bits, address_of(s->f, place));
        ssa_switch(s, ir_resize(s->f, place->bits, state), step->ways.at, step->ways.count);
    } else {
        pin(s, place, step->ways.at[0].value);
        ssa_jump(s, step->ways.at[0].target);
    }
}

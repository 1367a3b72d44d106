/* Where both sides of a call are in view, need decides: an argument is what the callee reads, and a result is what a
 * caller reads. At an open call and in a visible function one side is missing. Passing or returning too much is
 * harmless and too little is wrong, so there we keep all that might be meant, and drop only garbage and leftovers. */
#include "link/linker.h"

static Level word_level(const Linker *l) { return level_of(8 * l->abi->word); }
static bool is_vector_place(const Linker *l, uint32_t place) { return l->abi->params[place].kind == SLOT_VECTOR; }
static Level natural_level(const Vertex *vertex) { return vertex->natural ? vertex->natural : level_of(64); }

static void queue_all(Linker *l, bool with_demand) {
    for (uint32_t v = 0; v < l->vertices.count; v++) {
        const Vertex *vertex = &l->vertices.at[v];
        if (with_demand ? vertex->demand : vertex->flags || vertex->natural) VEC_PUSH(l->scratch, &l->work, v);
    }
}

/* Which vector registers some open call of the program fills on purpose. Only those may be passed along untouched. */
static uint32_t vector_places_in_use(const Linker *l) {
    uint32_t places = 0;
    VEC_EACH (function, &l->functions) {
        if (!function->flow) continue;
        VEC_EACH (site, &function->flow->sites)
            for (uint32_t i = 0; !site->callee && i < site->argument_count; i++)
                places |= (uint32_t)site->arguments[i].deliberate << site->arguments[i].place;
    }
    return places;
}

static void mark_parameters(Linker *l, const Linked *function, uint32_t vectors_in_use) {
    for (uint32_t place = 0; place < l->abi->param_count + function->flow->stack_words; place++) {
        Vertex *param = link_vertex(l, function, FIRST_PARAM + place);
        param->refused = (uint8_t)~FLOW_LEFTOVER;
        if (place >= l->abi->param_count || param->demand) {
            param->flags = FLOW_MEANT;
            param->refused = UINT8_MAX;
        } else if (place >= l->abi->integer_count + l->abi->vector_count) {
            param->flags = function->facts->visible || param->flags ? FLOW_GARBAGE | FLOW_LEFTOVER : FLOW_MEANT;
        } else {
            param->flags |= FLOW_MEANT;
            if (function->facts->visible && is_vector_place(l, place) && !(vectors_in_use >> place & 1))
                param->flags |= FLOW_LEFTOVER;
        }
    }
}

static bool seems_meant(const Vertex *result, ResultPlace place) {
    if (place == RESULT_INTEGER) return result->flags & FLOW_MEANT || !(result->flags & FLOW_GARBAGE);
    if (result->flags & FLOW_GARBAGE || place == RESULT_PRIVATE) return false;
    if (place >= RESULT_STACKED_FLOAT) return true;
    return result->flags & FLOW_MEANT || (place == RESULT_FLOAT && result->flags & FLOW_SCALAR);
}

static void spread_flags(Linker *l) {
    uint32_t vectors_in_use = vector_places_in_use(l);
    for (uint32_t place = 0; place < RESULT_PLACES; place++) {
        Vertex *unknown = &l->vertices.at[FIRST_RESULT + place];
        if (place != RESULT_INTEGER && !unknown->demand) unknown->flags = FLOW_GARBAGE | FLOW_LEFTOVER;
    }
    VEC_EACH (function, &l->functions) {
        if (!function->flow) continue;
        mark_parameters(l, function, vectors_in_use);
        for (uint32_t place = 0; place < RESULT_PLACES; place++) {
            Vertex *result = link_vertex(l, function, FIRST_RESULT + place);
            result->refused |= FLOW_LEFTOVER;
            result->flags &= ~FLOW_LEFTOVER;
        }
    }
    queue_all(l, false);
    graph_spread_flags(l);

    VEC_EACH (function, &l->functions)
        for (uint32_t place = 0; function->flow && place < RESULT_PLACES; place++) {
            const Vertex *result = link_vertex(l, function, FIRST_RESULT + place);
            if (!result->demand && !seems_meant(result, place))
                graph_mark(l, function->first + FIRST_RESULT + place, FLOW_LEFTOVER);
        }
    graph_spread_flags(l);
}

static void demand_result(Linker *l, const Linked *function, ResultPlace place) {
    uint32_t vertex = function->first + FIRST_RESULT + place;
    const Slot *slot = &l->abi->results[place];
    Level asked = l->vertices.at[FIRST_RESULT + place].demand;
    graph_demand(l, vertex,
                 slot->kind == SLOT_VECTOR
                     ? MAX(natural_level(&l->vertices.at[vertex]), function->facts->shape->address_taken ? asked : 0)
                     : level_of(slot->bits));
}

static void demand_visible_results(Linker *l, const Linked *function) {
    const Shape *shape = function->facts->shape;
    const Vertex *results = link_vertex(l, function, FIRST_RESULT), *unknown = &l->vertices.at[FIRST_RESULT];
    if (!shape->returns) return;
    if (shape->role == ROLE_MAIN) {
        graph_demand(l, function->first + FIRST_RESULT, level_of(32));
        return;
    }
    bool wanted[RESULT_PLACES];
    for (uint32_t place = 0; place < RESULT_PLACES; place++) {
        bool asked = shape->address_taken && unknown[place].demand && !(results[place].flags & FLOW_GARBAGE);
        wanted[place] = asked || results[place].demand || seems_meant(&results[place], place);
    }
    /* A callback's floating result shows in its callers; only an export has callers that we cannot ask. */
    bool float_is_meant = results[RESULT_FLOAT].flags & FLOW_MEANT || results[RESULT_FLOAT].demand;
    if (l->abi->word == 4) wanted[RESULT_FLOAT] = wanted[RESULT_SECOND_FLOAT] = false;
    wanted[RESULT_SECOND_FLOAT] &= wanted[RESULT_FLOAT];
    wanted[RESULT_SECOND_INTEGER] &= wanted[RESULT_INTEGER];
    if (wanted[RESULT_FLOAT] && float_is_meant && !(results[RESULT_INTEGER].flags & FLOW_MEANT))
        wanted[RESULT_INTEGER] = false;
    if (wanted[RESULT_FLOAT]) wanted[RESULT_SECOND_INTEGER] = false;
    if (wanted[RESULT_SECOND_FLOAT]) wanted[RESULT_INTEGER] = false;
    for (uint32_t place = wanted[RESULT_STACKED_FLOAT] ? RESULT_STACKED_FLOAT : 0; place < RESULT_PRIVATE; place++)
        if (wanted[place]) demand_result(l, function, place);
}

static bool is_passed(const Linker *l, const Linked *caller, const SiteArgument *argument) {
    return argument->deliberate || !(link_vertex(l, caller, argument->vertex)->flags & FLOW_LEFTOVER);
}

OpenCall conventions_open_call(const Linker *l, const Linked *caller, const Site *site) {
    const Abi *abi = l->abi;
    const Linked *callee = link_callee(l, site);
    OpenCall call = {.words = site->is_tail ? MAX(site->word_count, caller->stack_words) : site->word_count,
                     .variadic = site->variadic,
                     .pops = site->pops};
    for (uint32_t i = 0; i < site->argument_count; i++) {
        const SiteArgument *argument = &site->arguments[i];
        if (argument->place >= abi->integer_count + abi->vector_count) continue;
        bool is_vector = is_vector_place(l, argument->place);
        uint32_t *count = is_vector ? &call.vectors : &call.integers,
                 index = argument->place - (is_vector ? abi->integer_count : 0);
        if (is_vector) call.vector_levels[index] = natural_level(link_vertex(l, caller, argument->vertex));
        /* Arguments fill the registers in order, so one that follows a gap was not meant, unless the code says so. */
        bool within_limit = is_vector || !callee || index < callee->integer_limit;
        if (argument->deliberate || (index == *count && within_limit && is_passed(l, caller, argument)))
            *count = index + 1;
    }
    for (uint32_t place = 0; place < RESULT_PLACES; place++)
        call.results[place] = site->results[place] ? link_vertex(l, caller, site->results[place])->demand : 0;
    return call;
}

/* Every call of one import passes the same number of arguments, unless it is variadic. */
static void limit_imports(Linker *l) {
    VEC_EACH (function, &l->functions) {
        if (!function->flow) continue;
        VEC_EACH (site, &function->flow->sites) {
            Linked *callee = link_callee(l, site);
            if (!callee || callee->flow || callee->facts->prototype) continue;
            callee->seen.variadic |= site->variadic;
            uint32_t defined = 0;
            for (uint32_t i = 0; i < site->argument_count && site->arguments[i].place < l->abi->integer_count; i++)
                defined = site->arguments[i].place + 1;
            callee->integer_limit = callee->seen.variadic ? UINT32_MAX : MIN(callee->integer_limit, defined);
        }
    }
}

static void demand_open_arguments(Linker *l, const Linked *caller, const Site *site) {
    const Abi *abi = l->abi;
    const Linked *callee = link_callee(l, site);
    OpenCall call = conventions_open_call(l, caller, site);
    const Signature *declared = callee ? callee->facts->signature : NULL;
    for (uint32_t i = 0; i < site->argument_count; i++) {
        uint32_t place = site->arguments[i].place, vector = place - abi->integer_count,
                 vertex = caller->first + site->arguments[i].vertex;
        uint32_t named = declared ? abi_find(declared->params, declared->param_count, abi->params[place].reg) : 0;
        if (declared && named < declared->param_count)
            graph_demand(l, vertex, level_of(declared->params[named].bits));
        else if (place < call.integers || (callee && callee->flow && place < callee->flow->named_integers))
            graph_demand(l, vertex, word_level(l));
        else if (place >= abi->integer_count && vector < call.vectors)
            graph_demand(l, vertex, MAX(call.vector_levels[vector], call.variadic ? level_of(64) : 0));
    }
    for (uint32_t i = 0; i < site->word_count; i++) graph_demand(l, caller->first + site->words[i], word_level(l));
}

static void demand_by_convention(Linker *l, const Linked *function) {
    const Vertex *results = link_vertex(l, function, FIRST_RESULT);
    bool passes_stack_on = false;
    VEC_EACH (site, &function->flow->sites) {
        if (!link_is_closed(l, site)) demand_open_arguments(l, function, site);
        passes_stack_on |= site->is_tail;
    }
    for (uint32_t i = 0; passes_stack_on && i < function->flow->stack_words; i++)
        graph_demand(l, function->first + FIRST_PARAM + l->abi->param_count + i, word_level(l));
    /* The x87 stack must be popped by whoever calls, so what is left on it is always a result. */
    for (uint32_t place = RESULT_STACKED_FLOAT; function->facts->shape->returns && place < RESULT_PRIVATE; place++)
        if (seems_meant(&results[place], place) && results[place].flags & FLOW_MEANT) demand_result(l, function, place);
    if (function->facts->visible) demand_visible_results(l, function);
}

void conventions_settle(Linker *l) {
    queue_all(l, true);
    graph_spread_demand(l);
    spread_flags(l);
    limit_imports(l);
    VEC_EACH (function, &l->functions)
        if (function->flow) demand_by_convention(l, function);
    graph_spread_demand(l);
    /* That may have shown a result of indirect calls to be needed, which their possible callees must then give. */
    VEC_EACH (function, &l->functions)
        if (function->flow && function->facts->visible) demand_visible_results(l, function);
    graph_spread_demand(l);
}

/* Where both sides of a call are in view, need decides: an argument is what the callee reads, and a result is what a
 * caller reads. At an open call and in a visible function one side is missing. Passing or returning too much is
 * harmless and too little is wrong, so there we keep all that might be meant, and drop only garbage and leftovers. */
#include "link/linker.h"

enum { MOST_ROUNDS = 8 };

static Level word_level(const Linker *l) { return level_of(8 * l->abi->word); }
static bool is_vector_place(const Linker *l, uint32_t place) { return l->abi->params[place].kind == SLOT_VECTOR; }
static Level natural_level(const Vertex *vertex) { return vertex->natural ? vertex->natural : level_of(64); }

/* Which vector registers some open call of the program fills on purpose. Only those may be passed along untouched. */
static uint32_t vector_places_in_use(const Linker *l) {
    uint32_t places = 0;
    VEC_EACH (open, &l->open_sites)
        if (!open->site->callee && !open->site->is_wild) places |= open->site->deliberate;
    return places;
}

static unsigned untouched_flag(ResultPlace place) {
    return place == RESULT_SECOND_INTEGER || place == RESULT_FLOAT ? FLOW_UNTOUCHED : FLOW_UNTOUCHED_LATER;
}

/* Where some callers are out of view every function counts as visible, though most are not. */
static bool may_be_private(const Linker *l, const Linked *function) {
    const Shape *shape = function->facts->shape;
    return !function->facts->visible || (l->is_partial && !shape->address_taken && !function->is_variadic);
}

static void mark_parameters(Linker *l, const Linked *function) {
    const Abi *abi = l->abi;
    for (uint32_t place = 0; place < abi->param_count + function->flow->stack_words; place++) {
        Vertex *param = link_vertex(l, function, FIRST_PARAM + place);
        bool in_register = place < abi->param_count;
        bool is_unset = in_register && place >= abi->integer_count + abi->vector_count && !param->demand &&
                        !microsoft_may_take_register(l, function, place) &&
                        (!may_be_private(l, function) || param->flags & FLOW_LEFTOVER);
        /* No compiler passes anything in rax, which is still as it came on the paths that give no result. */
        is_unset |= in_register && abi->word == 8 && abi->platform != PLATFORM_GO && !param->demand &&
                    abi->params[place].reg == abi->results->reg;
        uint32_t result = in_register ? abi_find(abi->results, RESULT_PLACES, abi->params[place].reg) : RESULT_PLACES;
        param->refused = (uint8_t)~FLOW_LEFTOVER;
        if (l->abi->word == 8 && !(in_register && is_vector_place(l, place))) param->natural = word_level(l);

        if (is_unset) param->flags |= FLOW_GARBAGE;
        if (result != RESULT_INTEGER && result != RESULT_PLACES) param->flags |= untouched_flag(result);
        param->ignored = is_unset ? FOUND | RELAYED : result != RESULT_PLACES ? RELAYED : 0;
    }
}

/* Until demand is known, `hopeful` gives the function the benefit of every doubt that demand could settle. */
static bool seems_meant(const Linker *l, const Linked *function, ResultPlace place, bool hopeful) {
    const Vertex *results = link_vertex(l, function, FIRST_RESULT);
    unsigned flags = results[place].flags;
    if (place == RESULT_INTEGER) return flags & FLOW_OWN || !(flags & FLOW_GARBAGE);
    if (flags & FLOW_GARBAGE) return false;
    bool untouched = flags & untouched_flag(place);
    if (place >= RESULT_PRIVATE && l->abi->platform != PLATFORM_GO) return hopeful && !untouched;
    if (place >= RESULT_STACKED_FLOAT && place < RESULT_PRIVATE) return true;
    /* Where some indirect call reads this register, any function whose address is taken may be the one to fill it. */
    bool asked = hopeful || (function->facts->shape->address_taken && l->vertices.at[FIRST_RESULT + place].demand);
    if (place != RESULT_FLOAT) return flags & FLOW_MEANT || (asked && !untouched);
    uint32_t param = abi_find(l->abi->params, l->abi->param_count, l->abi->results[place].reg);
    bool is_number = flags & FLOW_SCALAR, takes_one = link_vertex(l, function, FIRST_PARAM + param)->demand;
    if (untouched && !takes_one && !(is_number && (hopeful || flags & FLOW_MEANT))) return false;
    if (flags & FLOW_MEANT) return true;
    return (hopeful || !(results[RESULT_INTEGER].flags & FLOW_OWN)) && (is_number || (asked && !untouched));
}

/* What is no result of a function is garbage to its callers, which may then have no such result either. */
static void rule_out_results(Linker *l, bool hopeful) {
    for (unsigned round = 0; round < MOST_ROUNDS && (!round || l->work.count); round++) {
        graph_spread_flags(l);
        VEC_EACH (function, &l->functions)
            for (uint32_t place = RESULT_SECOND_INTEGER; function->flow && place < l->abi->result_count; place++) {
                Vertex *result = link_vertex(l, function, FIRST_RESULT + place);
                if (result->ruled_out || result->demand || seems_meant(l, function, place, hopeful)) continue;
                /* An optional value is set on some paths only, and may still come through a chain of callers. */
                result->ruled_out = true;
                result->ignored = result->flags & FLOW_MEANT ? FOUND : FOUND | RELAYED;
                graph_mark(l, function->first + FIRST_RESULT + place, FLOW_GARBAGE);
            }
    }
    graph_spread_flags(l);
}

/* What each value is made from, as far as that does not depend on what is needed. */
static void spread_origins(Linker *l) {
    VEC_EACH (function, &l->functions)
        if (function->flow) mark_parameters(l, function);
    /* Leftovers wait until it is known which parameters and results are real. */
    VEC_EACH (vertex, &l->vertices) vertex->refused |= FLOW_LEFTOVER;
    graph_queue_all(l, false);
    rule_out_results(l, true);
}

/* Code copies and clears memory through vector registers all the time. If no call of an unknown function sets one on
 * purpose, that is all they are. */
static void mark_vector_scratch(Linker *l) {
    VEC_EACH (open, &l->open_sites)
        if (link_is_unknown(l, open->site) && limits_deliberate(l, open->site, true)) return;
    VEC_EACH (value, &l->vertices)
        if (value->demand >= level_of(128) && (value->flags & (FLOW_OWN | FLOW_SCALAR)) == FLOW_OWN)
            value->flags |= FLOW_LEFTOVER;
}

static void mark_leftovers(Linker *l, const Linked *function, uint32_t vectors_in_use) {
    const Abi *abi = l->abi;

    for (uint32_t place = 0; place < abi->param_count; place++) {
        Vertex *param = link_vertex(l, function, FIRST_PARAM + place);
        bool never_passed = function->facts->visible && is_vector_place(l, place) && !(vectors_in_use >> place & 1);
        never_passed |= function->declared.has_all_params && !function->is_variadic &&
                        !placing_find(&function->declared, &abi->params[place]);
        if (never_passed) param->flags |= FLOW_LEFTOVER;
        if (!param->demand) continue;
        param->flags &= ~FLOW_LEFTOVER;
        param->refused |= FLOW_LEFTOVER;
    }
    for (uint32_t place = 0; place < l->abi->result_count; place++) {
        Vertex *result = link_vertex(l, function, FIRST_RESULT + place);
        result->refused |= FLOW_LEFTOVER;
        result->flags &= ~FLOW_LEFTOVER;
        if (!result->demand && !seems_meant(l, function, place, false)) result->flags |= FLOW_LEFTOVER;
    }
}

static void spread_leftovers(Linker *l) {
    uint32_t vectors_in_use = vector_places_in_use(l);
    for (uint32_t place = RESULT_SECOND_INTEGER; place < l->abi->result_count; place++)
        if (!l->vertices.at[FIRST_RESULT + place].demand) graph_mark(l, FIRST_RESULT + place, FLOW_GARBAGE);
    rule_out_results(l, false);
    VEC_EACH (vertex, &l->vertices) {
        vertex->refused &= ~FLOW_LEFTOVER;
        if (vertex->flags & FLOW_GARBAGE) vertex->flags |= FLOW_LEFTOVER;
    }
    if (l->abi->platform == PLATFORM_SYSTEM_V) mark_vector_scratch(l);
    VEC_EACH (function, &l->functions)
        if (function->flow) mark_leftovers(l, function, vectors_in_use);
    graph_queue_all(l, false);
    graph_spread_flags(l);
}

/* Zeros above the low half on every path do not show that callers out of view ignore that half. It takes a caller
 * in view that does, or an error code that only makes sense as an int. */
static bool gives_int(const Linker *l, const Linked *function) {
    const Vertex *result = link_vertex(l, function, FIRST_RESULT + RESULT_INTEGER);
    return result->natural == level_of(32) && result->demand <= level_of(32) &&
           (result->demand || result->flags & FLOW_NEGATIVE ||
            !(function->facts->shape->address_taken || l->is_partial));
}

static void demand_result(Linker *l, const Linked *function, ResultPlace place) {
    uint32_t vertex = function->first + FIRST_RESULT + place;
    const Slot *slot = &l->abi->results[place];
    Level asked = l->vertices.at[FIRST_RESULT + place].demand;
    graph_demand(l, vertex,
                 slot->kind == SLOT_VECTOR
                     ? MAX(natural_level(&l->vertices.at[vertex]), function->facts->shape->address_taken ? asked : 0)
                     : level_of(place == RESULT_INTEGER && gives_int(l, function) ? 32 : slot->bits),
                 FOUND);
}

static void demand_declared_result(Linker *l, const Linked *function) {
    const Signature *declared = function->declared.signature;
    if (!declared->result_count) return;
    const Slot *slot = declared->results;
    uint32_t vertex = function->first + FIRST_RESULT + abi_find(l->abi->results, RESULT_PLACES, slot->reg);
    bool is_pair = slot->kind == SLOT_INTEGER && slot->bits > 8 * l->abi->word;
    for (unsigned i = 0; i <= is_pair; i++) {
        l->vertices.at[vertex + i].ignored = 0;
        l->vertices.at[vertex + i].ruled_out = false;
        graph_demand(l, vertex + i, is_pair ? word_level(l) : level_of(slot->bits), FIRM);
    }
}

/* A parameter that is declared is there even if nothing reads it. */
static void demand_declared_params(Linker *l, Linked *function) {
    const Signature *declared = function->declared.signature;
    for (uint32_t i = 0; function->declared.has_all_params && i < declared->param_count; i++) {
        const Slot *slot = &declared->params[i];
        uint32_t place = abi_find(l->abi->params, l->abi->param_count, slot->reg);
        if (slot->reg != ON_STACK) graph_demand(l, function->first + FIRST_PARAM + place, level_of(slot->bits), FOUND);
    }
}

static void demand_visible_results(Linker *l, const Linked *function) {
    const Shape *shape = function->facts->shape;
    const Vertex *results = link_vertex(l, function, FIRST_RESULT);
    if (!shape->returns) return;
    if (shape->role == ROLE_MAIN) {
        graph_demand(l, function->first + FIRST_RESULT, level_of(32), FOUND);
        return;
    }
    if (function->declared.has_result) {
        demand_declared_result(l, function);
        return;
    }
    bool wanted[RESULT_PLACES] = {0};
    for (uint32_t place = 0; place < l->abi->result_count; place++)
        wanted[place] = results[place].demand || seems_meant(l, function, place, false);

    /* No path need show garbage on the x87 stack if none comes back, so something must be seen to fill it. */
    for (uint32_t place = RESULT_STACKED_FLOAT; place < RESULT_PRIVATE; place++)
        wanted[place] &= results[place].demand || results[place].natural || results[place].flags & FLOW_MEANT ||
                         l->vertices.at[FIRST_RESULT + place].demand;

    bool float_is_meant = results[RESULT_FLOAT].flags & FLOW_MEANT || results[RESULT_FLOAT].demand;
    /* Where a caller computes with the integer and none reads the number, that was left by an indirect call. */
    if (l->abi->word == 4 || (!float_is_meant && results[RESULT_INTEGER].conviction & FIRM))
        wanted[RESULT_FLOAT] = wanted[RESULT_SECOND_FLOAT] = false;
    /* An indirect call on the way may have left a number there, but not if the function goes on to compute its own. */
    if (results[RESULT_INTEGER].flags & FLOW_OWN && !(results[RESULT_STACKED_FLOAT].flags & FLOW_MEANT) &&
        !results[RESULT_STACKED_FLOAT].demand)
        wanted[RESULT_STACKED_FLOAT] = false;
    if (l->abi->by_position) wanted[RESULT_SECOND_INTEGER] = wanted[RESULT_SECOND_FLOAT] = false;
    wanted[RESULT_SECOND_FLOAT] &= wanted[RESULT_FLOAT];
    wanted[RESULT_SECOND_INTEGER] &= wanted[RESULT_INTEGER];
    if (wanted[RESULT_FLOAT] && float_is_meant && !(results[RESULT_INTEGER].flags & FLOW_MEANT))
        wanted[RESULT_INTEGER] = false;
    if (wanted[RESULT_FLOAT]) wanted[RESULT_SECOND_INTEGER] = false;
    if (wanted[RESULT_SECOND_FLOAT]) wanted[RESULT_INTEGER] = false;
    uint32_t end = l->abi->platform == PLATFORM_GO ? RESULT_PLACES : RESULT_PRIVATE;
    for (uint32_t place = wanted[RESULT_STACKED_FLOAT] ? RESULT_STACKED_FLOAT : 0; place < end; place++)
        if (wanted[place]) demand_result(l, function, place);
}

static bool is_passed(const Linker *l, const Linked *caller, const SiteArgument *argument) {
    return argument->deliberate || !(link_vertex(l, caller, argument->vertex)->flags & FLOW_LEFTOVER);
}

OpenCall conventions_open_call(const Linker *l, const Linked *caller, const Site *site) {
    const Abi *abi = l->abi;
    const Linked *callee = link_callee(l, site);
    OpenCall call = {.words = site->is_tail ? MAX(site->word_count, caller->stack_words) : site->word_count,
                     .integers =
                         abi->platform == PLATFORM_GO, /* only a closure has a context, so that gap means nothing */
                     .variadic = site->variadic,
                     .pops = site->pops};
    call.words = MIN(call.words, site->limits.most_words);
    for (uint32_t i = 0; i < site->argument_count; i++) {
        const SiteArgument *argument = &site->arguments[i];
        if (argument->place >= abi->integer_count + abi->vector_count) continue;
        bool is_vector = is_vector_place(l, argument->place);
        uint32_t *count = is_vector ? &call.vectors : &call.integers,
                 index = argument->place - (is_vector ? abi->integer_count : 0);
        if (is_vector) call.vector_levels[index] = natural_level(link_vertex(l, caller, argument->vertex));
        /* Arguments fill the registers in order, so one that follows a gap was not meant, unless the code says so. */
        bool within_limit = is_vector ? !site->variadic : !callee || index < callee->integer_limit;
        within_limit &= index < site->limits.most[is_vector];
        if (argument->deliberate || index < site->limits.least[is_vector] ||
            (index == *count && within_limit && is_passed(l, caller, argument)))
            *count = index + 1;
    }
    for (uint32_t place = 0; place < l->abi->result_count; place++)
        call.results[place] = site->results[place] ? link_vertex(l, caller, site->results[place])->demand : 0;
    if (abi->platform == PLATFORM_WINDOWS) microsoft_open_call(l, caller, site, &call);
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
            graph_demand(l, vertex, level_of(declared->params[named].bits),
                         site->arguments[i].deliberate ? FIRM : FOUND);
        else if (call.places >> place & 1)
            graph_demand(l, vertex,
                         is_vector_place(l, place) && !declared && !(callee && callee->flow)
                             ? MIN(call.vector_levels[vector], word_level(l))
                             : word_level(l),
                         site->arguments[i].deliberate ? FIRM : FOUND);
        else if (!is_passed(l, caller, &site->arguments[i]) &&
                 !(callee && callee->flow && place < callee->flow->named_integers))
            continue;
        else if (place < call.integers || (callee && callee->flow && place < callee->flow->named_integers))
            graph_demand(l, vertex, word_level(l), site->arguments[i].deliberate ? FIRM : FOUND);
        else if (place >= abi->integer_count && vector < call.vectors)
            graph_demand(l, vertex, MAX(call.vector_levels[vector], call.variadic ? level_of(64) : 0),
                         site->arguments[i].deliberate ? FIRM : FOUND);
    }
    /* A register that came in and is only pushed may be padding, and must not make a private parameter. */
    for (uint32_t i = 0; i < MIN(site->word_count, site->limits.most_words); i++)
        graph_demand(l, caller->first + site->words[i], word_level(l),
                     site->words[i] < FIRST_PARAM + l->abi->param_count ||
                             link_vertex(l, caller, site->words[i])->flags & FLOW_GARBAGE
                         ? FOUND
                         : FIRM);
}

static void demand_by_convention(Linker *l, const Linked *function) {
    const Vertex *results = link_vertex(l, function, FIRST_RESULT);
    bool passes_stack_on = false;
    VEC_EACH (site, &function->flow->sites) {
        if (!link_is_closed(l, site)) demand_open_arguments(l, function, site);
        passes_stack_on |= site->is_tail;
    }
    for (uint32_t i = 0; passes_stack_on && i < function->flow->stack_words; i++)
        graph_demand(l, function->first + FIRST_PARAM + l->abi->param_count + i, word_level(l), FOUND);
    /* The x87 stack must be popped by whoever calls, so what is left on it is always a result. */
    for (uint32_t place = RESULT_STACKED_FLOAT; function->facts->shape->returns && place < RESULT_PRIVATE; place++)
        if (seems_meant(l, function, place, false) && results[place].flags & FLOW_MEANT)
            demand_result(l, function, place);
    if (function->facts->visible) demand_visible_results(l, function);
}

/* What a caller sets on purpose, or a mangled name asks for, is needed whatever else the link finds, and shows which
 * results are real. */
static void demand_certain_arguments(Linker *l, const Linked *caller) {
    VEC_EACH (site, &caller->flow->sites) {
        const Linked *callee = link_callee(l, site);
        if (callee && (callee->flow || callee->facts->prototype)) continue;
        for (const SiteArgument *a = site->arguments; a < site->arguments + site->argument_count; a++)
            if (a->place < l->abi->integer_count ? a->deliberate
                                                 : a->place < l->abi->integer_count + site->limits.least[1])
                graph_demand(l, caller->first + a->vertex, word_level(l), FIRM);
    }
}

/* No function gives both a pair of integers and a number, so one whose pair is read gives nothing else. */
static void rule_out_imported_floats(Linker *l) {
    bool *gives_pair = NEW(l->scratch, bool, l->functions.count + 1);
    for (unsigned pass = 0; pass < 2; pass++)
        VEC_EACH (caller, &l->functions)
            for (uint32_t i = 0; caller->flow && i < caller->flow->sites.count; i++) {
                const Site *site = &caller->flow->sites.at[i];
                const uint32_t *results = site->results;
                if (site->callee && link_callee(l, site)->flow) continue;
                bool is_read = results[RESULT_SECOND_INTEGER] &&
                               link_vertex(l, caller, results[RESULT_SECOND_INTEGER])->conviction & FIRM;
                gives_pair[site->callee] = is_read || (site->callee && gives_pair[site->callee]);
                for (uint32_t place = RESULT_FLOAT; pass && place <= RESULT_SECOND_FLOAT; place++)
                    if (gives_pair[site->callee] && results[place])
                        graph_mark(l, caller->first + results[place], FLOW_GARBAGE);
            }
}

void conventions_settle(Linker *l) {
    spread_origins(l);
    graph_queue_all(l, true);
    VEC_EACH (function, &l->functions)
        if (function->flow) {
            demand_certain_arguments(l, function);
            demand_declared_params(l, function);
        }
    graph_spread_demand(l);
    rule_out_imported_floats(l);
    open_results_rule_out(l);
    spread_leftovers(l);
    limit_imports(l);
    limits_from_like_calls(l);
    VEC_EACH (function, &l->functions)
        if (function->flow) demand_by_convention(l, function);
    graph_spread_demand(l);
    /* That may have shown a result of indirect calls to be needed, which their possible callees must then give. */
    VEC_EACH (function, &l->functions)
        if (function->flow && function->facts->visible) demand_visible_results(l, function);
    graph_spread_demand(l);
}

/* The conventions of Windows. On x86-64 each of the first four arguments has one integer and one vector register, and
 * uses one of them. On x86 a function may pop its arguments, and may then also take the first in ecx and edx. */
#include "link/linker.h"
#include "x86/registers.h"

static bool has_place(const OpenCall *call, uint32_t place) { return call->places >> place & 1; }
static uint32_t place_of(const Linker *l, Register reg) { return abi_find(l->abi->params, l->abi->param_count, reg); }

static const SiteArgument *argument_at(const Site *site, uint32_t place) {
    for (uint32_t i = 0; i < site->argument_count; i++)
        if (site->arguments[i].place == place) return &site->arguments[i];
    return NULL;
}

typedef enum { ABSENT, HELD, COMPUTED, DELIBERATE } Likelihood;

static Likelihood likelihood(const Linker *l, const Linked *caller, const SiteArgument *argument) {
    if (!argument || argument->deliberate) return argument ? DELIBERATE : ABSENT;
    unsigned flags = link_vertex(l, caller, argument->vertex)->flags;
    if (flags & FLOW_LEFTOVER) return ABSENT;
    /* Code copies memory through vector registers all the time, and computes in them mostly to pass the number on. */
    if (l->abi->params[argument->place].kind == SLOT_VECTOR) return flags & FLOW_SCALAR ? COMPUTED : HELD;
    return flags & FLOW_OWN ? COMPUTED : HELD;
}

static void choose_positions(const Linker *l, const Linked *caller, const Site *site, OpenCall *call) {
    const Linked *callee = link_callee(l, site);
    uint32_t positions = l->abi->integer_count, count = 0, places = 0;
    for (uint32_t position = 0; position < positions; position++) {
        Likelihood integer = likelihood(l, caller, argument_at(site, position)),
                   vector = likelihood(l, caller, argument_at(site, positions + position));
        if (vector == HELD && position && !(places >> (positions + position - 1) & 1)) vector = ABSENT;
        Likelihood best = MAX(integer, vector);
        if (best == DELIBERATE || (best && count == position && (!callee || position < callee->integer_limit)))
            count = position + 1;
        /* If a later argument shows this one to be passed, it is where anything lies, such as a call's result. */
        bool only_vector = argument_at(site, positions + position) && !argument_at(site, position);
        places |= 1U << (vector > integer || only_vector ? positions + position : position);
    }
    if (call->words) count = positions;
    call->places = places & (uint32_t)(bits_mask(count) << positions | bits_mask(count));
}

static void choose_x86_registers(const Linker *l, const Site *site, OpenCall *call) {
    const Linked *callee = link_callee(l, site);
    if (callee && (callee->flow || callee->facts->prototype)) return; /* it is variadic, and so cdecl */
    const SiteArgument *first = argument_at(site, place_of(l, R_CX)), *second = argument_at(site, place_of(l, R_DX));
    if (second && second->deliberate) call->places |= 1U << second->place;
    if (call->places || (first && first->deliberate)) call->places |= 1U << place_of(l, R_CX);
    if (call->pops || (call->places && !site->is_tail)) call->words = call->pops / l->abi->word;
    if (site->is_tail && call->places) call->pops = (uint16_t)(call->words * l->abi->word);
}

static unsigned result_evidence(const Vertex *result) {
    if (!result || !result->demand) return 0;
    return 1 + (result->conviction & FIRM ? 8 : 0) + (result->flags & FLOW_OWN ? 4 : 0) +
           (result->flags & FLOW_GARBAGE ? 0 : 2) + (result->flags & FLOW_OWN && result->flags & FLOW_SCALAR);
}

void microsoft_keep_one_result(Level *levels, const Vertex *integer, const Vertex *number) {
    ResultPlace kept = result_evidence(number) > result_evidence(integer) ? RESULT_FLOAT : RESULT_INTEGER;
    for (ResultPlace place = 0; place < RESULT_PLACES; place++) levels[place] = place == kept ? levels[place] : 0;
}

static const Vertex *site_result(const Linker *l, const Linked *caller, const Site *site, ResultPlace place) {
    return site->results[place] ? link_vertex(l, caller, site->results[place]) : NULL;
}

void microsoft_open_call(const Linker *l, const Linked *caller, const Site *site, OpenCall *call) {
    call->integers = call->vectors = 0;
    if (!l->abi->by_position) {
        choose_x86_registers(l, site, call);
        return;
    }
    choose_positions(l, caller, site, call);
    microsoft_keep_one_result(call->results, site_result(l, caller, site, RESULT_INTEGER),
                              site_result(l, caller, site, RESULT_FLOAT));
}

void microsoft_add_open_params(const Linker *l, const OpenCall *call, SlotVec *params) {
    const Abi *abi = l->abi;
    if (!abi->by_position) {
        for (Register reg = R_CX; reg <= R_DX; reg++)
            if (has_place(call, place_of(l, reg))) VEC_PUSH(l->scratch, params, abi->params[place_of(l, reg)]);
        return;
    }
    uint32_t positions = abi->integer_count;
    uint32_t count = bit_length((call->places | call->places >> positions) & bits_mask(positions));
    bool is_unnamed = params->count;
    for (uint32_t position = params->count; position < count; position++) {
        Level level = is_unnamed || !call->vector_levels[position] ? level_of(64) : call->vector_levels[position];
        VEC_PUSH(l->scratch, params,
                 has_place(call, positions + position)
                     ? signatures_sized(abi->params[positions + position], MIN(level, level_of(64)))
                     : abi->params[position]);
    }
}

static const Vertex *param_vertex(const Linker *l, const Linked *function, uint32_t place) {
    return link_vertex(l, function, FIRST_PARAM + place);
}

void microsoft_add_positions(const Linker *l, const Linked *function, uint32_t least, uint32_t most, SlotVec *params) {
    const Abi *abi = l->abi;
    uint32_t positions = abi->integer_count, count = most;
    while (count > least && !param_vertex(l, function, count - 1)->demand &&
           !param_vertex(l, function, positions + count - 1)->demand)
        count--;
    for (uint32_t position = 0; position < count; position++) {
        const Vertex *integer = param_vertex(l, function, position),
                     *vector = param_vertex(l, function, positions + position);
        Slot as_integer = signatures_sized(abi->params[position], integer->demand),
             as_vector = abi->params[positions + position];
        if (!function->facts->visible) {
            if (integer->demand) VEC_PUSH(l->scratch, params, as_integer);
            if (vector->demand) VEC_PUSH(l->scratch, params, signatures_sized(as_vector, vector->demand));
        } else if (vector->demand && (vector->conviction & FIRM || !integer->demand)) {
            VEC_PUSH(l->scratch, params, signatures_sized(as_vector, MIN(vector->demand, level_of(64))));
        } else {
            VEC_PUSH(l->scratch, params, as_integer);
        }
    }
}

bool microsoft_may_take_register(const Linker *l, const Linked *function, uint32_t place) {
    if (!l->abi->callee_may_pop || (place != place_of(l, R_CX) && place != place_of(l, R_DX))) return false;
    const Shape *shape = function->facts->shape;
    return shape->role != ROLE_MAIN && (!shape->returns || shape->pops >= function->flow->stack_words * l->abi->word);
}

bool microsoft_add_x86_registers(const Linker *l, const Linked *function, SlotVec *params) {
    uint32_t count = 0;
    for (uint32_t place = 0; place < l->abi->param_count; place++) {
        if (!param_vertex(l, function, place)->demand) continue;
        if (!microsoft_may_take_register(l, function, place)) return false;
        count = l->abi->params[place].reg == R_DX ? 2 : MAX(count, 1);
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t place = place_of(l, R_CX + i);
        VEC_PUSH(l->scratch, params, signatures_sized(l->abi->params[place], param_vertex(l, function, place)->demand));
    }
    return true;
}

Convention microsoft_convention(const Signature *signature, uint32_t pops) {
    uint32_t registers = 0;
    for (uint32_t i = 0; i < signature->param_count; i++) {
        if (signature->params[i].reg == ON_STACK) continue;
        if (registers == 2 || signature->params[i].reg != R_CX + registers++) return CONVENTION_DEFAULT;
    }
    if (signature->variadic || (!registers && !pops)) return CONVENTION_DEFAULT;
    return registers == 2 ? CONVENTION_FASTCALL : registers ? CONVENTION_THISCALL : CONVENTION_STDCALL;
}

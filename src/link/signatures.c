/* Turns what the link found to be needed into lists of slots. */
#include "link/linker.h"
#include "x86/registers.h"

Slot signatures_sized(Slot slot, Level level) {
    if (slot.kind == SLOT_INTEGER) slot.bits = (uint16_t)(level ? MIN(level_bits(level), slot.bits) : slot.bits);
    if (slot.kind != SLOT_VECTOR) return slot;
    slot.bits = (uint16_t)(level ? MAX(level_bits(level), 32) : 64);
    slot.kind = slot.bits > 64 ? SLOT_VECTOR : SLOT_FLOAT;
    return slot;
}

static Slot stack_word(const Linker *l, uint32_t index) {
    return (Slot){ON_STACK, SLOT_INTEGER, (uint16_t)(8 * l->abi->word), abi_stack_offset(l->abi, index)};
}

/* In the platform's convention, a second register is used only after the first, and each holds eight bytes. */
static void add_results(const Linker *l, Signature *signature, const Level *demanded, bool conventional) {
    Level levels[RESULT_PLACES];
    memcpy(levels, demanded, sizeof levels);
    Level word = level_of(8 * l->abi->word);
    if (levels[RESULT_SECOND_INTEGER] && (conventional || l->abi->word == 4)) levels[RESULT_INTEGER] = word;
    if (conventional && l->abi->platform == PLATFORM_GO) {
        for (uint32_t place = RESULT_PLACES - 1; place >= RESULT_PRIVATE; place--)
            if (levels[place])
                levels[RESULT_INTEGER] = levels[place > RESULT_PRIVATE ? place - 1 : RESULT_SECOND_INTEGER] = word;
    } else if (conventional) {
        if (levels[RESULT_SECOND_FLOAT]) levels[RESULT_FLOAT] = levels[RESULT_SECOND_FLOAT] = level_of(64);
        if (levels[RESULT_SECOND_STACKED_FLOAT]) levels[RESULT_STACKED_FLOAT] = level_of(80);
        if (levels[RESULT_INTEGER] && levels[RESULT_FLOAT] && l->abi->word == 8) {
            levels[RESULT_INTEGER] = levels[RESULT_FLOAT] = word;
            levels[RESULT_SECOND_INTEGER] = levels[RESULT_SECOND_FLOAT] = 0;
        }
        if (levels[RESULT_STACKED_FLOAT]) memset(levels, 0, RESULT_STACKED_FLOAT);
        levels[RESULT_PRIVATE] = 0;
    }
    SlotVec results = {0};
    for (uint32_t place = 0; place < RESULT_PLACES; place++) {
        if (!levels[place]) continue;
        if (place == RESULT_SECOND_INTEGER && l->abi->word == 4)
            results.at[0].bits = 64;
        else
            VEC_PUSH(l->scratch, &results, signatures_sized(l->abi->results[place], levels[place]));
    }
    signature->results = COPY(l->arena, results.at, results.count);
    signature->result_count = results.count;
}

/* Only a struct result makes a System V function pop, and then it gives back the address that it popped. */
static uint16_t conventional_pops(const Linker *l, uint16_t pops, const Signature *signature) {
    bool fits = l->abi->word == 4 && !l->abi->callee_may_pop && pops == 4 && signature->param_count &&
                signature->params[0].reg == ON_STACK;
    return fits ? pops : 0;
}

static void set_params(const Linker *l, Signature *signature, SlotVec *params) {
    VEC_MOVE(l->arena, params);
    signature->params = params->at;
    signature->param_count = signature->named_count = params->count;
}

static bool has_register(const SlotVec *params, Slot slot) {
    return abi_find(params->at, params->count, slot.reg) < params->count;
}

/* `declared` gives the first parameters and the results, if it is not NULL. */
static Signature *open_signature(const Linker *l, const OpenCall *call, const Signature *declared) {
    const Abi *abi = l->abi;
    Signature *signature = NEW(l->arena, Signature, 1);
    SlotVec params = {0};
    uint32_t first_word = 0;
    for (uint32_t i = 0; declared && i < declared->named_count; i++) {
        const Slot *slot = &declared->params[i];
        VEC_PUSH(l->scratch, &params, *slot);
        if (slot->reg == ON_STACK)
            first_word =
                (uint32_t)align_up(slot->offset - abi_stack_offset(abi, 0) + slot->bits / 8, abi->word) / abi->word;
    }
    if (abi->platform == PLATFORM_WINDOWS) microsoft_add_open_params(l, call, &params);
    bool passes_struct =
        !declared && !call->variadic && aggregates_fill_stack(l, call->integers, call->vectors, call->words);
    bool fills_registers = call->words > first_word && !abi->by_position && !passes_struct;
    for (uint32_t i = 0; i < (fills_registers ? abi->integer_count : call->integers); i++)
        if (!has_register(&params, abi->params[i])) VEC_PUSH(l->scratch, &params, abi->params[i]);
    for (uint32_t i = 0; i < call->vectors; i++) {
        Slot slot = signatures_sized(abi->params[abi->integer_count + i],
                                     MAX(call->vector_levels[i], declared || call->variadic ? level_of(64) : 0));
        if (!has_register(&params, slot)) VEC_PUSH(l->scratch, &params, slot);
    }
    for (uint32_t i = first_word; i < call->words; i++) VEC_PUSH(l->scratch, &params, stack_word(l, i));
    if (passes_struct && params.at) params.at[params.count - call->words].parts = (uint8_t)call->words;
    if (declared) {
        *signature = *declared;
        signature->params = COPY(l->arena, params.at, params.count);
        signature->param_count = params.count;
        return signature;
    }
    set_params(l, signature, &params);
    signature->variadic = call->variadic && params.count;
    signature->pops = conventional_pops(l, call->pops, signature);
    if (abi->callee_may_pop) signature->convention = microsoft_convention(signature, call->pops);
    add_results(l, signature, call->results, true);
    return signature;
}

/* On x86-64, C puts a double on the stack only in a struct, or once the vector registers are full. */
static bool fits_stack(const Linker *l, const Linked *function, const WideArgument *number) {
    const Abi *abi = l->abi;
    if (abi->word == 4 || number->bits > 64) return abi->word == 4 || number->offset % 16 == 0;
    return abi->platform == PLATFORM_SYSTEM_V && !function->is_variadic &&
           link_vertex(l, function, FIRST_PARAM + abi->integer_count + abi->vector_count - 1)->demand;
}

static void add_stack_params(const Linker *l, const Linked *function, SlotVec *params, uint32_t count) {
    const FlowSummary *flow = function->flow;
    for (uint32_t i = 0; i < count;) {
        Slot slot = stack_word(l, i);
        if (i < flow->stack_words)
            slot = signatures_sized(slot, link_vertex(l, function, FIRST_PARAM + l->abi->param_count + i)->demand);
        VEC_EACH (number, &flow->wide_arguments) {
            bool fits = number->offset == slot.offset && fits_stack(l, function, number) &&
                        (uint32_t)slot.offset + number->bits / 8 <= count * l->abi->word;
            if (fits) slot = (Slot){ON_STACK, number->kind, number->bits, slot.offset};
        }
        VEC_PUSH(l->scratch, params, slot);
        i += (uint32_t)align_up(slot.bits / 8, l->abi->word) / l->abi->word;
    }
}

/* One past the last of `count` parameters from `first` that is needed. */
static uint32_t needed_prefix(const Linker *l, const Linked *function, uint32_t first, uint32_t count) {
    while (count && !link_vertex(l, function, FIRST_PARAM + first + count - 1)->demand) count--;
    return count;
}

static void add_register_params(const Linker *l, const Linked *function, SlotVec *params, uint32_t first, uint32_t end,
                                Level least) {
    for (uint32_t place = first; place < end; place++) {
        Level level = link_vertex(l, function, FIRST_PARAM + place)->demand;
        if (level || function->facts->visible)
            VEC_PUSH(l->scratch, params, signatures_sized(l->abi->params[place], least ? least : level));
    }
}

static bool takes_stack_integers(const Linker *l, const Linked *function, uint32_t words) {
    SlotVec params = {0};
    add_stack_params(l, function, &params, words);
    VEC_EACH (slot, &params)
        if (slot->kind == SLOT_INTEGER) return true;
    return false;
}

/* Registers that callers set on purpose count, even if the function ignores them. */
static bool takes_stack_struct(const Linker *l, const Linked *function, uint32_t integers, uint32_t vectors) {
    VEC_EACH (number, &function->flow->wide_arguments)
        if (number->bits > 64) return false;
    integers = MAX(integers, bit_length(function->given & bits_mask(l->abi->integer_count)));
    return !function->declared.has_all_params && aggregates_fill_stack(l, integers, vectors, function->stack_words);
}

static void add_stack_struct(const Linker *l, const Linked *function, SlotVec *params) {
    uint32_t first = params->count;
    for (uint32_t i = 0; i < function->stack_words; i++) {
        Slot slot = stack_word(l, i);
        VEC_EACH (number, &function->flow->wide_arguments)
            if (number->offset == slot.offset) slot.kind = number->kind;
        VEC_PUSH(l->scratch, params, slot);
    }
    params->at[first].parts = (uint8_t)function->stack_words;
}

/* gcc gives a static function its arguments in eax, edx and ecx, and clang in ecx and edx. */
static void order_private_registers(SlotVec *params) {
    if (params->count < 3 || params->at[0].reg != R_AX || params->at[1].reg != R_CX || params->at[2].reg != R_DX)
        return;
    Slot third = params->at[1];
    params->at[1] = params->at[2];
    params->at[2] = third;
}

static void add_fixed_params(const Linker *l, const Linked *function, SlotVec *params) {
    const Abi *abi = l->abi;
    uint32_t conventional = abi->integer_count + abi->vector_count, words = function->stack_words;
    /* A Go function spills its register arguments to room that follows those on the stack. */
    if (abi->platform == PLATFORM_GO) words = needed_prefix(l, function, abi->param_count, function->flow->stack_words);
    uint32_t integers = needed_prefix(l, function, 0, abi->integer_count);
    /* On x86-64 the first private register is the count of vector arguments, which C passes by itself. */
    bool is_private =
        needed_prefix(l, function, conventional, abi->param_count - conventional) > (abi->vector_count > 0);
    if (abi->callee_may_pop) {
        words = function->facts->shape->pops ? function->facts->shape->pops / abi->word : words;
        if (microsoft_add_x86_registers(l, function, params)) {
            add_stack_params(l, function, params,
                             params->count && function->facts->shape->returns ? function->facts->shape->pops / abi->word
                                                                              : words);
            return;
        }
    }
    if (is_private && (!function->facts->shape->address_taken || function->facts->shape->borrowed))
        function->facts->visible = false;
    function->facts->unmet_convention = is_private && function->facts->visible;
    uint32_t vectors = needed_prefix(l, function, abi->integer_count, abi->vector_count);
    bool takes_struct = takes_stack_struct(l, function, integers, vectors);
    if (function->facts->visible && !takes_struct && takes_stack_integers(l, function, words))
        integers = abi->integer_count;
    if (conventional_pops(l, function->facts->shape->pops, &(Signature){&(Slot){ON_STACK}, 1})) words = MAX(words, 1);
    if (abi->by_position) {
        microsoft_add_positions(l, function, integers, abi->integer_count, params);
    } else {
        add_register_params(l, function, params, 0, integers, 0);
        add_register_params(l, function, params, abi->integer_count, abi->integer_count + vectors, 0);
        if (!function->declared.signature) aggregates_join_pairs(l, function, params);
    }
    if (!function->facts->visible) add_register_params(l, function, params, conventional, abi->param_count, 0);
    if (abi->word == 4) order_private_registers(params);
    if (takes_struct)
        add_stack_struct(l, function, params);
    else
        add_stack_params(l, function, params, words);
}

/* Every register after the named ones is fetched with va_arg, which finds a named one just as well. */
static void add_variadic_params(const Linker *l, const Linked *function, Signature *signature, SlotVec *params) {
    const Abi *abi = l->abi;
    const FlowSummary *flow = function->flow;
    uint32_t words = (uint32_t)flow->open_arguments / abi->word;
    uint32_t integers = words ? abi->integer_count : flow->named_integers;
    signature->rest_from = words * abi->word;
    if (!integers) words = MAX(words, 1);
    signature->rest_offset = words * abi->word;
    if (abi->by_position) {
        signature->rest_from = signature->rest_offset = (integers + words) * abi->word;
        microsoft_add_positions(l, function, integers, integers, params);
    } else {
        add_register_params(l, function, params, 0, integers, 0);
    }
    add_stack_params(l, function, params, words);
    uint32_t named = params->count,
             vectors = abi->by_position ? 0 : needed_prefix(l, function, abi->integer_count, abi->vector_count);
    add_register_params(l, function, params, integers, needed_prefix(l, function, 0, abi->integer_count), level_of(64));
    add_register_params(l, function, params, abi->integer_count, abi->integer_count + vectors, level_of(64));
    set_params(l, signature, params);
    signature->named_count = named;
    signature->variadic = true;
}

static void type_main(const Linker *l, const Linked *function, SlotVec *params) {
    unsigned word = l->abi->word;
    const CType *strings = ctype_pointer(l->arena, ctype_pointer(l->arena, ctype_integer(8, true, word), word), word);
    uint32_t count = MIN(params->count, 3);
    params->count = 0;
    for (uint32_t i = 0; i < (count == 1 ? 2 : count); i++) {
        Slot slot = l->abi->integer_count ? l->abi->params[i] : stack_word(l, i);
        slot.type = i ? strings : ctype_integer(32, true, word);
        slot.bits = (uint16_t)(8 * slot.type->size);
        VEC_PUSH(l->scratch, params, slot);
    }
    function->facts->unmet_convention = false;
}

static const Signature *own_signature(const Linker *l, Linked *function) {
    const Shape *shape = function->facts->shape;
    Signature *signature = NEW(l->arena, Signature, 1);
    SlotVec params = {0};
    if (function->is_variadic && shape->role != ROLE_MAIN) {
        add_variadic_params(l, function, signature, &params);
    } else {
        add_fixed_params(l, function, &params);
        if (shape->role == ROLE_MAIN) type_main(l, function, &params);
        set_params(l, signature, &params);
    }
    function->params = params.at;
    Level levels[RESULT_PLACES] = {0};
    for (uint32_t place = 0; shape->returns && place < RESULT_PLACES; place++)
        levels[place] = link_vertex(l, function, FIRST_RESULT + place)->demand;
    /* The lifter puts zeros above a narrow result. */
    if (!function->facts->visible && link_vertex(l, function, FIRST_RESULT + RESULT_INTEGER)->natural == level_of(32))
        levels[RESULT_INTEGER] = MIN(levels[RESULT_INTEGER], level_of(32));
    if (l->abi->by_position && function->facts->visible)
        microsoft_keep_one_result(levels, link_vertex(l, function, FIRST_RESULT + RESULT_INTEGER),
                                  link_vertex(l, function, FIRST_RESULT + RESULT_FLOAT));
    if (l->abi->callee_may_pop && shape->role != ROLE_MAIN)
        signature->convention = microsoft_convention(signature, shape->pops);
    add_results(l, signature, levels, function->facts->visible);
    if (shape->role == ROLE_MAIN) {
        Slot *status = NEW(l->arena, Slot, 1);
        *status = signatures_sized(l->abi->results[RESULT_INTEGER], level_of(32));
        status->type = ctype_integer(32, true, l->abi->word);
        signature->results = status;
        signature->result_count = 1;
    }
    signature->pops = function->facts->visible ? conventional_pops(l, shape->pops, signature) : 0;
    signature->no_return = !shape->returns && shape->role != ROLE_MAIN;
    return signature;
}

static void widen(OpenCall *all, const OpenCall *one) {
    all->integers = MAX(all->integers, one->integers);
    all->vectors = MAX(all->vectors, one->vectors);
    all->words = MAX(all->words, one->words);
    all->pops = MAX(all->pops, one->pops);
    all->places |= one->places;
    for (uint32_t i = 0; i < (one->places ? MOST_REGISTER_PARAMS : one->vectors); i++)
        all->vector_levels[i] = MAX(all->vector_levels[i], one->vector_levels[i]);
    for (uint32_t i = 0; i < RESULT_PLACES; i++) all->results[i] = MAX(all->results[i], one->results[i]);
}

static bool has_own_signature(const Linker *l, const Site *site) {
    const Linked *callee = link_callee(l, site);
    return !callee || callee->facts->signature->variadic;
}

static int by_site(const void *x, const void *y) {
    return COMPARE(((const SiteFacts *)x)->site, ((const SiteFacts *)y)->site);
}

static void make_site_signatures(const Linker *l, Linked *caller) {
    VEC_EACH (site, &caller->flow->sites) {
        if (!has_own_signature(l, site)) continue;
        const Linked *callee = link_callee(l, site);
        const Signature *declared = callee ? callee->facts->signature : NULL;
        OpenCall call = conventions_open_call(l, caller, site);
        VEC_PUSH(l->scratch, &caller->facts->sites, (SiteFacts){site->site, open_signature(l, &call, declared)});
    }
    VEC_SORT(&caller->facts->sites, by_site);
    if (caller->facts->sites.count) VEC_MOVE(l->arena, &caller->facts->sites);
}

/* A note may give one 32-bit function a convention of the other platform. */
static Linker as_noted(const Linker *l, const Linked *function) {
    const Hint *hint = hints_find(&function->facts->hints, HINT_CONVENTION, function->facts->address);
    Linker view = *l;
    if (!hint || l->abi->word != 4) return view;
    Abi abi = *abi_of(hint->convention ? PLATFORM_WINDOWS : PLATFORM_SYSTEM_V, 4);
    abi.param_count = l->abi->param_count; /* which the summaries were made for */
    view.abi = COPY(l->scratch, &abi, 1);
    return view;
}

static void make_own_signature(const Linker *l, Linked *function) {
    Linker noted = as_noted(l, function);
    function->facts->signature = own_signature(&noted, function);
}

void signatures_make(Linker *l) {
    link_each(l, make_own_signature);
    VEC_EACH (function, &l->functions) {
        if (!function->flow) continue;
        VEC_EACH (site, &function->flow->sites) {
            Linked *callee = link_callee(l, site);
            if (!callee || callee->flow || callee->facts->prototype) continue;
            OpenCall call = conventions_open_call(l, function, site);
            widen(&callee->seen, &call);
        }
    }
    VEC_EACH (function, &l->functions) {
        if (function->facts->signature) continue;
        OpenCall *seen = &function->seen;
        if (l->abi->by_position && seen->results[RESULT_FLOAT]) seen->results[RESULT_INTEGER] = 0;
        Linker noted = as_noted(l, function);
        if (noted.abi->callee_may_pop && (seen->pops || seen->places)) seen->words = seen->pops / l->abi->word;
        Signature *signature = open_signature(&noted, seen, NULL);
        if (signature->variadic) signature->named_count = 1;
        signature->no_return = hints_find(&function->facts->hints, HINT_NO_RETURN, function->facts->address);
        function->facts->signature = signature;
    }
    link_each(l, make_site_signatures);
}

const Signature *signatures_of_site(const Linker *l, const Linked *caller, const Site *site) {
    return has_own_signature(l, site) ? facts_site(caller->facts, site->site) : link_callee(l, site)->facts->signature;
}

/* Entry values follow Callahan et al., "Interprocedural Constant Propagation" (1986), with pass-through parameters. */
#include "link/effects.h"

static Passed passed(const Func *f, Ref r) {
    if (ir_op(f, r) == OP_ZEXT && ir_op(f, ir_input(f, r, 0)) == OP_PARAM) r = ir_input(f, r, 0);
    switch (ir_op(f, r)) {
    case OP_CONST: return (Passed){PASSED_NUMBER, ir_value(f, r)};
    case OP_ADDR: return (Passed){PASSED_ADDRESS, ir_address(f, r)};
    case OP_PARAM: return (Passed){PASSED_PARAMETER, ir_input(f, r, 0)};
    default: return (Passed){PASSED_UNKNOWN};
    }
}

static bool is_in_frame(const Func *f, Ref address) {
    enum { MOST_TERMS = 4 };
    for (unsigned i = 0; i < MOST_TERMS && ir_op(f, address) == OP_ADD; i++)
        address = ir_input(f, address, ir_op(f, ir_input(f, address, 1)) == OP_FRAME);
    return ir_op(f, address) == OP_FRAME;
}

static void add_call(Arena *keep, OwnEffects *own, const Func *f, Ref node) {
    const Intrinsic *intrinsic = ir_call_of(f, node)->intrinsic;
    if (intrinsic) {
        if (ir_has_effect(f, node)) own->purity = PURITY_NONE;
        for (uint32_t i = 0; i < intrinsic->param_count; i++)
            if (strchr(intrinsic->params[i].type, '*')) own->purity = MAX(own->purity, PURITY_PURE);
        return;
    }
    uint32_t count;
    const Ref *operands = ir_operands(f, node, &count);
    Passed *arguments = NEW(keep, Passed, count - 1);
    for (uint32_t i = 1; i < count; i++) arguments[i - 1] = passed(f, operands[i]);
    VEC_PUSH(keep, &own->calls, (EffectCall){passed(f, operands[0]), arguments, count - 1});
}

OwnEffects effects_summarise(Arena *keep, const Func *f) {
    OwnEffects own = {true, f->warnings.count ? PURITY_NONE : PURITY_CONST};
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements) {
            Op op = ir_op(f, statement->node);
            if (op == OP_CALL) add_call(keep, &own, f, statement->node);
            if ((op == OP_LOAD || op == OP_STORE) && !is_in_frame(f, ir_input(f, statement->node, 0)))
                own.purity = MAX(own.purity, op == OP_LOAD ? PURITY_PURE : PURITY_NONE);
        }
    return own;
}

typedef struct {
    Arena *arena;
    const Facts *facts;
    const OwnEffects *own;
    Effects *effects;
    U32Vec work;
} Linking;

static uint32_t parameter_count(const Linking *l, uint32_t function) {
    const Signature *signature = l->facts->functions.at[function].signature;
    return signature ? signature->param_count : 0;
}

static uint32_t function_at(const Linking *l, Passed value) {
    return value.kind == PASSED_ADDRESS ? map_get(&l->facts->function_index, value.value) : 0;
}

static int compare_passed(const void *left, const void *right) {
    const Passed *x = left, *y = right;
    return x->kind != y->kind ? COMPARE(x->kind, y->kind) : COMPARE(x->value, y->value);
}

static bool add_value(Linking *l, EntryValues *entry, Passed value) {
    VEC_EACH (known, &entry->values)
        if (!compare_passed(known, &value)) return false;
    if (value.kind != PASSED_UNKNOWN && entry->values.count < MOST_ENTRY_VALUES) {
        VEC_PUSH(l->arena, &entry->values, value);
        VEC_SORT(&entry->values, compare_passed);
        return true;
    }
    bool is_news = !entry->has_others;
    entry->has_others = true;
    return is_news;
}

static EntryValues values_of(const Linking *l, uint32_t caller, Passed *value) {
    if (value->kind != PASSED_PARAMETER) return (EntryValues){{value, 1}, value->kind == PASSED_UNKNOWN};
    bool exists = value->value < parameter_count(l, caller);
    return exists ? l->effects[caller].parameters[value->value] : (EntryValues){.has_others = true};
}

static void pass_values(Linking *l, uint32_t caller, const EffectCall *call) {
    uint32_t callee = function_at(l, call->target);
    if (!callee--) return;
    bool changed = false;
    for (uint32_t i = 0; i < MIN(call->argument_count, parameter_count(l, callee)); i++) {
        Passed argument = call->arguments[i];
        EntryValues given = values_of(l, caller, &argument), *entry = &l->effects[callee].parameters[i];
        VEC_EACH (value, &given.values) changed |= add_value(l, entry, *value);
        if (given.has_others) changed |= add_value(l, entry, (Passed){PASSED_UNKNOWN});
    }
    if (changed) VEC_PUSH(l->arena, &l->work, callee);
}

static void distrust(Linking *l, uint32_t function) {
    for (uint32_t i = 0; i < parameter_count(l, function); i++) l->effects[function].parameters[i].has_others = true;
}

static void spread_values(Linking *l, const bool *is_live) {
    uint32_t count = l->facts->functions.count;
    for (uint32_t i = 0; i < count; i++) l->effects[i].parameters = NEW(l->arena, EntryValues, parameter_count(l, i));
    for (uint32_t i = count; i--;) {
        const FunctionFacts *function = &l->facts->functions.at[i];
        if (function->visible) distrust(l, i);
        if (is_live[i]) VEC_PUSH(l->arena, &l->work, i);
        for (uint32_t k = 0; function->shape && !l->own[i].is_known && k < function->shape->callees.count; k++) {
            uint32_t callee = map_get(&l->facts->function_index, function->shape->callees.at[k]);
            if (callee && is_live[i]) distrust(l, callee - 1);
        }
    }
    while (l->work.count) {
        uint32_t caller = VEC_POP(&l->work);
        VEC_EACH (call, &l->own[caller].calls) pass_values(l, caller, call);
    }
}

static void add_edge(Linking *l, uint32_t caller, uint32_t callee) {
    U32Vec *callers = &l->effects[callee].callers;
    if (!callers->count || VEC_LAST(callers) != caller) VEC_PUSH(l->arena, callers, caller);
}

static void add_edges(Linking *l, uint32_t caller) {
    const Shape *shape = l->facts->functions.at[caller].shape;
    if (!shape || shape->role == ROLE_STUB) return;
    VEC_EACH (call, &l->own[caller].calls) {
        Passed target = call->target;
        EntryValues targets = values_of(l, caller, &target);
        VEC_EACH (value, &targets.values)
            if (function_at(l, *value)) add_edge(l, caller, function_at(l, *value) - 1);
        l->effects[caller].unknown_calls +=
            !function_at(l, target) && (targets.has_others || !targets.values.count || target.kind != PASSED_PARAMETER);
    }
    VEC_EACH (address, &shape->callees) {
        uint32_t callee = map_get(&l->facts->function_index, *address);
        if (callee) add_edge(l, caller, callee - 1);
    }
}

static Purity purity_of_import(const Prototype *prototype) {
    static const char *const readers[] = {"bcmp",    "memchr",  "memcmp",  "memmem", "memrchr",     "strcasecmp",
                                          "strchr",  "strcmp",  "strcspn", "strlen", "strncasecmp", "strncmp",
                                          "strnlen", "strpbrk", "strrchr", "strspn", "strstr",      "tolower",
                                          "toupper", "wcscmp",  "wcslen"};
    for (size_t i = 0; prototype && i < COUNT_OF(readers); i++)
        if (!strcmp(prototype->name, readers[i])) return PURITY_PURE;
    return PURITY_NONE;
}

static bool shows_in_c(const Linking *l, uint32_t callee) {
    /* The stack protector's handler and the thunks that find the GOT are in the code, but do nothing in the C. */
    const FunctionFacts *function = &l->facts->functions.at[callee];
    return function->shape ? function->shape->role != ROLE_PC_THUNK : strcmp(function->name, "__stack_chk_fail") != 0;
}

static void spread_purity(Linking *l) {
    for (uint32_t i = 0; i < l->facts->functions.count; i++) {
        const FunctionFacts *function = &l->facts->functions.at[i];
        bool is_opaque = !l->own[i].is_known || l->effects[i].unknown_calls;
        l->effects[i].purity = !function->shape                         ? purity_of_import(function->prototype)
                               : is_opaque || !function->shape->returns ? PURITY_NONE
                                                                        : l->own[i].purity;
        if (shows_in_c(l, i)) VEC_PUSH(l->arena, &l->work, i);
    }
    while (l->work.count) {
        const Effects *callee = &l->effects[VEC_POP(&l->work)];
        VEC_EACH (caller, &callee->callers) {
            if (l->effects[*caller].purity >= callee->purity) continue;
            l->effects[*caller].purity = callee->purity;
            VEC_PUSH(l->arena, &l->work, *caller);
        }
    }
}

const Effects *effects_link(Arena *a, const Facts *facts, const OwnEffects *own, const bool *is_live) {
    Linking l = {a, facts, own, NEW(a, Effects, facts->functions.count)};
    spread_values(&l, is_live);
    for (uint32_t i = 0; i < facts->functions.count; i++) add_edges(&l, i);
    for (uint32_t i = 0; i < facts->functions.count; i++)
        VEC_EACH (caller, &l.effects[i].callers) VEC_PUSH(a, &l.effects[*caller].callees, i);
    spread_purity(&l);
    return l.effects;
}

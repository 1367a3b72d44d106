/* function.c: runs the stages of generator.h, and writes what happens on entry. */
#include "base/dictionary.h"
#include "cgen/generator.h"
#include "cgen/print.h"
#include "cgen/remarks.h"

static void initialise(Generator *g, Ref r, CExpr *value) {
    ValueInfo *web = web_of(g, r);
    if (!web->variable) web->variable = locals_add(g, web->type, web->name);
    value = convert_for(&g->make, value, ir_bits(g->f, r), web->type);
    statements_add_to_prologue(g, make_assignment(&g->make, make_variable(&g->make, web->variable), value));
}

/* A parameter serves as its web's variable unless a copy of another type saves casts. */
static bool serves_web(const Generator *g, const CType *declared, Ref r) {
    const CType *inferred = g->values[r].type;
    if (type_same(declared, inferred)) return true;
    if (declared->kind == CTYPE_BOOL && g->values[r].shares_variable) return false;
    if (type_is_integer(declared) && type_is_integer(inferred)) return true;
    if (type_is_pointer(inferred) && type_is_pointer(declared) && inferred->target->kind == CTYPE_VOID) return true;
    return !g->values[r].shares_variable && g->values[r].uses < 2;
}

static const char *parameter_name(Generator *g, uint32_t index, const Slot *slot, Ref r) {
    static const char *const of_main[] = {"argc", "argv", "envp"};
    const Shape *shape = g->function->shape;
    if (shape && shape->role == ROLE_MAIN && index < COUNT_OF(of_main)) return of_main[index];
    if (slot->name && !slot->parts) return slot->name;
    const char *name = r && !slot->parts ? web_of(g, r)->name : NULL;
    bool keeps_name = name && strcmp(name, "i") != 0 && serves_web(g, g->body.type->members[index].type, r);
    return keeps_name ? name : arena_format(g->arena, "arg%u", index + 1);
}

/* The unnamed arguments that came in registers are fetched in order; OP_REST points at the others. */
static void start_arguments(Generator *g, const Ref *params, const RefVec *areas) {
    Maker *m = &g->make;
    const Signature *signature = g->f->signature;
    uint32_t end = signature->param_count;
    while (end > signature->named_count && !params[end - 1]) end--;
    if (!areas->count && end == signature->named_count) return;
    REQUIRE(signature->named_count);

    CVariable *list = locals_add(g, &call_va_list, "args");
    list->in_memory = true;

    statements_add_to_prologue(g, call_va_start(g, make_variable(m, list)));
    VEC_EACH (rest, areas) {
        uint32_t number = ir_input(g->f, *rest, 0);
        CExpr *area = make_variable(m, list);
        const CMember member = {number ? "reg_save_area" : "overflow_arg_area", type_pointer(m, ctype_void())};
        bool is_struct = m->word == 8 && g->facts->facts->platform == PLATFORM_SYSTEM_V;
        area->type = is_struct ? type_pointer(m, &call_va_list) : type_pointer(m, type_integer(m, 8, true));
        if (is_struct) area = make_member(m, area, &member);
        initialise(g, *rest, number > 1 ? make_binary(m, C_ADD, area, make_number(m, number - 1)) : area);
    }
    for (uint32_t i = signature->named_count; i < end; i++) {
        const Slot *slot = &signature->params[i];
        const CType *type = slot->kind == SLOT_INTEGER ? type_integer(m, g->word_bits, true)
                            : slot->bits <= 64         ? ctype_float(64, m->word)
                                                       : call_slot_type(m, slot);
        CExpr *next = make_call(m, "__builtin_va_arg", type, make_variable(m, list),
                                make_node(m, (CExpr){EXPR_TYPE, .type = type}));
        if (slot->kind != SLOT_INTEGER && slot->bits < 64) next = convert_to_integer(m, next, 64);
        if (params[i])
            initialise(g, params[i], next);
        else
            statements_add_to_prologue(g, next);
    }
}

static void receive(Generator *g, CVariable *parameter, Ref r) {
    if (r && serves_web(g, parameter->type, r))
        web_of(g, r)->variable = parameter;
    else if (r)
        initialise(g, r, make_variable(&g->make, parameter));
}

/* Each member of a struct that comes by value is a variable of its own. */
static void receive_members(Generator *g, const CVariable *whole, const Ref *params) {
    for (uint32_t i = 0; i < whole->type->count; i++) {
        if (!params[i]) continue;
        CVariable *member = locals_add(g, whole->type->members[i].type, whole->type->members[i].name);
        member->is_parameter = true;
        member->whole = whole;
        receive(g, member, params[i]);
    }
}

static void declare_parameters(Generator *g) {
    const Func *f = g->f;
    const CType *type = g->body.type;
    Ref *params = NEW(g->arena, Ref, f->signature->param_count);
    RefVec areas = {0};
    for (Ref r = 1; r < f->nodes.count; r++) {
        if (g->values[r].form && ir_op(f, r) == OP_PARAM) params[ir_input(f, r, 0)] = r;
        if (g->values[r].form && ir_op(f, r) == OP_REST) VEC_PUSH(g->arena, &areas, r);
    }
    const Slot *slots = f->signature->params;
    for (uint32_t i = 0, at = 0; i < type->count; i++, at += MAX(slots[at].parts, 1))
        locals_add(g, type->members[i].type, parameter_name(g, i, &slots[at], params[at]))->is_parameter = true;
    for (uint32_t i = 0, at = 0; i < type->count; i++, at += MAX(slots[at].parts, 1)) {
        if (slots[at].parts)
            receive_members(g, g->body.variables.at[i], &params[at]);
        else
            receive(g, g->body.variables.at[i], params[at]);
    }
    if (f->signature->variadic) start_arguments(g, params, &areas);
}

static void declare_web(Generator *g, Ref r) {
    ValueInfo *web = web_of(g, r);
    if (g->values[r].uses && !web->variable) web->variable = locals_add(g, web->type, web->name);
}

static Ref undefined_operand(const Func *f, Ref phi) {
    uint32_t count;
    const Ref *operands = ir_operands(f, phi, &count);
    for (uint32_t i = 0; i < count; i++)
        if (ir_op(f, operands[i]) == OP_UNDEF) return operands[i];
    return 0;
}

/* A variable that some path leaves undefined starts as zero, since the compiler may delete a path that reads one. */
static void declare_webs(Generator *g) {
    const Func *f = g->f;
    bool *is_set = NEW(g->arena, bool, f->nodes.count);
    for (Ref r = 1; r < f->nodes.count; r++) is_set[r] = g->values[r].variable;
    for (uint32_t i = 0; i < g->loops.count; i++) {
        uint32_t b = g->loops.order[i];
        VEC_EACH (phi, &f->blocks.at[b].phis) {
            declare_web(g, *phi);
            Ref undefined = undefined_operand(f, *phi), web = g->values[*phi].web;
            if (!undefined || is_set[web]) continue;
            is_set[web] = true;
            initialise(g, *phi, value_any(g, undefined, g->values[web].type));
        }
        for (uint32_t step = g->ranges[b].first + 1; step < g->ranges[b].last; step++)
            declare_web(g, g->steps.at[step].node);
    }
}

static CGraph write_blocks(Generator *g) {
    g->body = (CBody){g->function->name, call_function_type(g, g->f->signature)};
    helper_need_integers(&g->make);
    prepare_function(g);
    schedule_function(g);
    call_warn_of_pops(g);
    remarks_add_comments(g);
    coalesce_values(g);
    infer_types(g);
    remarks_type_locals(g);
    locals_suggest_names(g);
    declare_parameters(g);
    frame_declare(g);
    declare_webs(g);
    CGraph graph = statements_write(g);
    locals_name(g);
    remarks_name_locals(g);
    return graph;
}

static SourceMap write_function(Generator *g, CGraph graph, Text *out) {
    g->body.statements = structure_graph(g->arena, &graph, g->f->word);
    substitution_apply(g);
    comparisons_restore(&g->make, &g->body.statements);

    CType *named = (CType *)COPY(g->arena, g->body.type, 1);
    CMember *params = (CMember *)COPY(g->arena, named->members, named->count);
    for (uint32_t i = 0; i < named->count; i++) params[i].name = g->body.variables.at[i]->name;
    named->members = params;
    g->body.type = named;
    print_declaration(out, named, g->function->name);
    text_char(out, ' ');
    SourceMap map = print_body(out, &g->body);
    VEC_EACH (warning, &g->f->warnings) VEC_PUSH(g->arena, &map.warnings, *warning);
    return map;
}

SourceMap cgen_function(Text *out, Func *f, FactReader *facts, const FunctionFacts *function, NeedVec *needs) {
    Generator g = {{f->arena, f->word, needs}, f->arena, f, facts, function, f->word * 8};
    CGraph graph = write_blocks(&g);
    DISCARD(g.values, f->nodes.count);
    ir_discard(f);
    return write_function(&g, graph, out);
}

/* Structuring may leave a variable with no mention, and then the text does not have it. */
LocalVec cgen_locals(Func *f, FactReader *facts, const FunctionFacts *function) {
    Generator g = {{f->arena, f->word, &(NeedVec){0}}, f->arena, f, facts, function, f->word * 8};
    SourceMap map = write_function(&g, write_blocks(&g), &(Text){f->arena});
    Dictionary declared = {0};
    VEC_EACH (variable, &map.variables) dictionary_put(f->arena, &declared, variable->name, 1);
    LocalVec all = remarks_list_locals(&g), shown = {0};
    VEC_EACH (local, &all)
        if (dictionary_get(&declared, local->name)) VEC_PUSH(f->arena, &shown, *local);
    return shown;
}

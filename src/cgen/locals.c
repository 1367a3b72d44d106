/* locals.c: the function's variables and their names. */
#include "cgen/generator.h"
#include "facts/data.h"
#include "types/evidence.h"

CVariable *locals_add(Generator *g, const CType *type, const char *wish) {
    if (type->kind == CTYPE_BOOL) helper_need(&g->make, NEED_HEADER, "stdbool.h");
    CVariable *variable = NEW(g->arena, CVariable, 1);
    *variable = (CVariable){wish, type, .index = g->body.variables.count};
    VEC_PUSH(g->arena, &g->body.variables, variable);
    return variable;
}

CExpr *locals_global(Generator *g, const char *name, const CType *type) {
    map_put(g->arena, &g->mentioned, helper_hash(name, strcspn(name, ".[")), 1);
    return make_text(&g->make, name, type);
}

static void suggest_from_call(Generator *g, Ref call) {
    const Func *f = g->f;
    const FunctionFacts *callee = call_callee(g, call);
    if (!callee) return;
    const Signature *signature = callee->signature;
    const char *result = callee->prototype              ? evidence_result_name(callee->prototype)
                         : signature->result_count == 1 ? signature->results->name
                                                        : NULL;
    if (result && g->values[call].uses) web_of(g, call)->name = result;
    uint32_t count;
    const Ref *operands = ir_operands(f, call, &count);
    for (uint32_t i = 1; i < count; i++) {
        ValueInfo *web = web_of(g, operands[i]);
        if (web->form != FORM_NAMED || web->name || i > signature->named_count) continue;
        web->name =
            callee->prototype ? evidence_parameter_name(callee->prototype, i - 1) : signature->params[i - 1].name;
    }
}

static bool is_errno_address(Generator *g, Ref r) {
    const Signature *signature = ir_op(g->f, r) == OP_CALL ? ir_call_of(g->f, r)->signature : NULL;
    return signature && signature->prototype && strcmp(signature->prototype->name, "__errno_location") == 0;
}

static bool is_counter(const Generator *g, Ref phi) {
    const Func *f = g->f;
    uint32_t count;
    const Ref *operands = ir_operands(f, phi, &count);
    for (uint32_t i = 0; i < count && g->loops.end[ir_input(f, phi, 2)]; i++) {
        int64_t step;
        if (ir_base(f, operands[i], &step) == phi && (step == 1 || step == -1)) return true;
    }
    return false;
}

/* A value that is written out at its uses has no variable, but it may be what a phi's is assigned. */
static void suggest_from_labels(Generator *g) {
    const Func *f = g->f;
    const char **names = NEW(g->arena, const char *, f->nodes.count);
    VEC_EACH (label, &f->labels) {
        Ref call = ir_op(f, label->value) == OP_RESULT ? ir_input(f, label->value, 0) : 0;
        names[call && ir_bits(f, call) ? call : label->value] = label->name;
    }
    names[0] = NULL;
    for (Ref r = 1; r < f->nodes.count; r++)
        if (g->values[r].form == FORM_NAMED && names[ir_without_resizing(f, r)])
            web_of(g, r)->name = names[ir_without_resizing(f, r)];
    VEC_EACH (block, &f->blocks)
        VEC_EACH (phi, &block->phis) {
            const char *name = names[*phi];
            for (uint32_t i = 0; !name && i < block->preds.count; i++) {
                Ref operand = ir_phi_operands(f, *phi)[i];
                if (g->values[operand].form == FORM_INLINE) name = names[ir_without_resizing(f, operand)];
            }
            if (name && g->values[*phi].form) web_of(g, *phi)->name = name;
        }
}

void locals_suggest_names(Generator *g) {
    for (Ref r = 1; r < g->f->nodes.count; r++) {
        if (!g->values[r].form) continue;
        if (ir_op(g->f, r) == OP_CALL) suggest_from_call(g, r);
        if (ir_op(g->f, r) == OP_LOAD && is_errno_address(g, ir_input(g->f, r, 0)))
            web_of(g, r)->name = evidence_error_name;
        if (ir_op(g->f, r) == OP_PHI && type_is_integer(g->values[r].type) && is_counter(g, r))
            web_of(g, r)->name = "i";
    }
    if (g->f->labels.count) suggest_from_labels(g);
}

static const char *stem_for(const CType *type) {
    switch (type->kind) {
    case CTYPE_BOOL: return "flag";
    case CTYPE_FLOAT: return "x";
    case CTYPE_VECTOR: return "vec";
    case CTYPE_STRUCT: return "results";
    case CTYPE_POINTER: return type->target->kind == CTYPE_FUNCTION ? "fn" : type->target->size == 1 ? "s" : "p";
    default: return type->size == 1 ? "c" : "v";
    }
}

/* The first is the stem itself; counters go on with j and k. */
static const char *numbered(Arena *a, const char *stem, uint32_t number) {
    if (number == 1) return stem;
    if (strcmp(stem, "i") == 0 && number <= 3) return number == 2 ? "j" : "k";
    Text name = {.arena = a};
    text_add(&name, stem);
    if (strcmp(stem, "i") == 0) text_char(&name, '_'); /* i386 is a macro */
    text_decimal(&name, number);
    return text_string(&name);
}

void locals_name(Generator *g) {
    Map last_number = {0};
    VEC_EACH (each, &g->body.variables) {
        CVariable *variable = *each;
        if (variable->whole) continue;
        const char *stem = variable->name ? variable->name : stem_for(variable->type);
        uint64_t stem_hash = helper_hash(stem, strlen(stem)), hash;
        uint32_t number = map_get(&last_number, stem_hash);
        do {
            variable->name = numbered(g->arena, stem, ++number);
            hash = helper_hash(variable->name, strlen(variable->name));
        } while (map_get(&g->mentioned, hash) || data_has_macro(g->facts->facts->data, variable->name) ||
                 facts_is_type_name(g->facts, variable->name));
        map_put(g->arena, &g->mentioned, hash, 1);
        map_put(g->arena, &last_number, stem_hash, number);
    }
}

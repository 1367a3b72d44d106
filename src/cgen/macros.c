/* macros.c: writes what a macro of the C library expanded to as that macro, which the file then defines. */
#include "types/macros.h"

#include "cgen/generator.h"

static CExpr *use_macro(Generator *g, const LibraryMacro *macro, const CType *result) {
    helper_need(&g->make, NEED_DEFINITION, library_macro_definition(g->arena, macro));
    return make_call(&g->make, macro->name, result, NULL, NULL);
}

/* Braces do not hide commas from the preprocessor. */
static bool has_braces(const CExpr *e) {
    return e && (e->kind == EXPR_COMPOUND || has_braces(e->a) || has_braces(e->b) || has_braces(e->c));
}

static bool fits_pattern(const CExprVec *arguments, const char *pattern) {
    for (uint32_t i = 0; pattern[i]; i++) {
        if (i == arguments->count) return false;
        const CExpr *e = arguments->at[i];
        if (pattern[i] == '.') return true;
        uint64_t wanted = pattern[i] == '-' ? UINT64_MAX : (uint64_t)(pattern[i] - '0');
        if (pattern[i] == 'x' ? has_braces(e) : e->kind != EXPR_INTEGER || e->value != wanted) return false;
    }
    return arguments->count == strlen(pattern);
}

CExpr *macros_for_call(Generator *g, const FunctionFacts *callee, CExpr *call) {
    if (call->a->kind != EXPR_TEXT) return call;
    if (library_macros[trailing_zeros(callee->macros)].class) g->classes = callee;
    for (uint32_t rest = callee->macros; rest; rest &= rest - 1) {
        const LibraryMacro *macro = &library_macros[trailing_zeros(rest)];
        if (!macro->arguments || !fits_pattern(&call->arguments, macro->arguments)) continue;
        CExpr *use = use_macro(g, macro, call->type);
        size_t length = strlen(macro->arguments);
        for (uint32_t i = 0; i < call->arguments.count; i++)
            if (i >= length || strchr("x.", macro->arguments[i]))
                VEC_PUSH(g->arena, &use->arguments, call->arguments.at[i]);
        return use;
    }
    return call;
}

CExpr *macros_for_class(Generator *g, CExpr *e) {
    if (!g->classes || e->kind != EXPR_BINARY || e->op != C_AND || e->b->kind != EXPR_INTEGER) return e;
    const CExpr *entry = e->a;
    if (entry->kind != EXPR_INDEX || entry->a->op != C_DEREFERENCE || has_braces(entry->b)) return e;
    const CExpr *call = entry->a->a;
    if (call->kind != EXPR_CALL || call->a->text != g->classes->name) return e;
    for (uint32_t rest = g->classes->macros; rest; rest &= rest - 1) {
        const LibraryMacro *macro = &library_macros[trailing_zeros(rest)];
        if (macro->class != e->b->value) continue;
        CExpr *use = use_macro(g, macro, type_integer(&g->make, 16, macro->class <= INT16_MAX));
        VEC_PUSH(g->arena, &use->arguments, entry->b);
        return use;
    }
    return e;
}

static bool is_file_mode(const CExpr *e) {
    return (e->kind == EXPR_MEMBER && strcmp(e->text, "st_mode") == 0) || type_is_mode(e->type);
}

void macros_spell_mode(Maker *m, const CExpr *mode, CExpr *number) {
    if (number->kind != EXPR_INTEGER) return;
    while (mode->kind == EXPR_BINARY && mode->op == C_AND) mode = mode->a;
    if (is_file_mode(mode)) helper_spell_octal(m, number);
}

CExpr *macros_for_file_type(Generator *g, COperator op, const CExpr *a, const CExpr *b) {
    enum { TYPE_BITS = 0xf000, TYPE_SHIFT = 12 };
    static const char *const names[16] = {[1] = "S_ISFIFO", [2] = "S_ISCHR",  [4] = "S_ISDIR",  [6] = "S_ISBLK",
                                          [8] = "S_ISREG",  [10] = "S_ISLNK", [12] = "S_ISSOCK"};
    if (a->kind != EXPR_BINARY || a->op != C_AND || a->b->kind != EXPR_INTEGER || a->b->value != TYPE_BITS) return NULL;
    if (b->kind != EXPR_INTEGER || b->value & ~(uint64_t)TYPE_BITS || !is_file_mode(a->a)) return NULL;
    const char *name = names[b->value >> TYPE_SHIFT];
    if (!name) return NULL;
    Maker *m = &g->make;
    helper_need(m, NEED_DEFINITION,
                arena_format(g->arena, "#define %s(mode) (((mode) & 0xf000) == 0x%x)", name, (unsigned)b->value));
    CExpr *test = make_call(m, name, ctype_bool(), a->a, NULL);
    test->is_pure = true;
    return op == C_EQ ? test : make_unary(m, C_NOT, test);
}

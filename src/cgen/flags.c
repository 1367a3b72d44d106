/* flags.c: a compiler keeps a test's outcome in whichever sense suits the processor. A bool that is mostly read as
 * `!flag` gets the opposite meaning. */
#include "cgen/generator.h"
#include "cgen/structure/rewrite.h"

typedef struct {
    int32_t gain;  /* how many fewer `!` the opposite needs */
    bool is_fixed; /* it is written in a way that has no short opposite */
} Flag;

typedef void Visit(const Maker *m, Flag *flags, CExpr **slot, bool is_statement);

static bool is_flag(const CVariable *v) {
    return v && v->type->kind == CTYPE_BOOL && !v->is_parameter && !v->in_memory;
}

static Flag *flag_of(Flag *flags, const CExpr *e) {
    return e && e->kind == EXPR_VARIABLE && is_flag(e->variable) ? &flags[e->variable->index] : NULL;
}

static void visit_operands(const Maker *m, Flag *flags, CExpr *e, Visit *visit) {
    if (e->a) visit(m, flags, &e->a, false);
    if (e->b) visit(m, flags, &e->b, false);
    if (e->c) visit(m, flags, &e->c, false);
    VEC_EACH (argument, &e->arguments) visit(m, flags, argument, false);
}

static void visit_list(const Maker *m, Flag *flags, const CStmtVec *list, Visit *visit) {
    VEC_EACH (item, list) {
        CStmt *s = *item;
        if (s->value) visit(m, flags, &s->value, s->kind == STMT_EXPRESSION);
        if (s->init) visit(m, flags, &s->init, true);
        if (s->step) visit(m, flags, &s->step, true);
        visit_list(m, flags, &s->body, visit);
        visit_list(m, flags, &s->otherwise, visit);
    }
}

static void weigh(const Maker *m, Flag *flags, CExpr **slot, bool is_statement) {
    CExpr *e = *slot;
    Flag *own = flag_of(flags, e), *operand = flag_of(flags, e->a);
    if (own) own->gain--;
    if (operand && e->kind == EXPR_ASSIGN) {
        bool is_equality = e->b->kind == EXPR_BINARY && (e->b->op == C_EQ || e->b->op == C_NE);
        operand->is_fixed |= !is_statement || e->op || !is_equality;
        weigh(m, flags, &e->b, false);
    } else if (operand && e->kind == EXPR_UNARY) {
        operand->is_fixed |= e->op != C_NOT;
        operand->gain++;
    } else {
        visit_operands(m, flags, e, weigh);
    }
}

static bool turns(const Flag *flag) { return flag && flag->gain > 0 && !flag->is_fixed; }

static void invert(const Maker *m, Flag *flags, CExpr **slot, bool is_statement) {
    CExpr *e = *slot;
    bool operand_turns = turns(flag_of(flags, e->a));
    if (operand_turns && is_statement && e->kind == EXPR_ASSIGN) {
        invert(m, flags, &e->b, false);
        e->b = negated(m->arena, e->b);
    } else if (operand_turns && e->kind == EXPR_UNARY) {
        *slot = e->a;
    } else if (operand_turns && e->kind == EXPR_CHOICE) {
        CExpr *if_set = e->b;
        e->b = e->c;
        e->c = if_set;
        invert(m, flags, &e->b, false);
        invert(m, flags, &e->c, false);
    } else if (turns(flag_of(flags, e))) {
        *slot = negated(m->arena, e);
    } else {
        visit_operands(m, flags, e, invert);
    }
}

void flags_prefer_positive(Generator *g) {
    bool has_flag = false;
    VEC_EACH (v, &g->body.variables) has_flag |= is_flag(*v);
    if (!has_flag) return;
    Flag *flags = NEW(g->arena, Flag, g->body.variables.count);
    visit_list(&g->make, flags, &g->body.statements, weigh);
    visit_list(&g->make, flags, &g->body.statements, invert);
}

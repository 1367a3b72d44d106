/* substitution.c: writes `v = x; use(v);` as `use(x);` where structuring has brought the two together, by making a ?:
 * or by copying a tail. It looks at runs: expression statements, and the test or return that follows them. */
#include "cgen/generator.h"
#include "cgen/structure/rewrite.h"

enum { FARTHEST_USE = 10, MOST_USES = 4, LARGEST_RESULT = 44, LONGEST_CONDITION = 60 };

typedef struct {
    uint32_t run;    /* the last one that assigned it */
    bool is_carried; /* from one run to another */
} VariableFacts;

/* What is done with an operand's value. */
typedef enum { USED_AS_IT_IS, CONVERTED, TESTED, COMPUTED_WITH } Role;

typedef struct {
    CExpr *mention, *parent;
    Role role;
    const CType *type; /* to which it is converted */
} Use;

typedef struct {
    Generator *g;
    VariableFacts *facts;
    uint32_t run;

    const CVariable *variable; /* that is to go */
    const CExpr *value;
    unsigned effects; /* of the value */
    Use uses[MOST_USES];
    unsigned use_count;
} Substituter;

static void note_reads(Substituter *s, const CExpr *e) {
    for (; e; e = e->a) {
        VariableFacts *facts = e->kind == EXPR_VARIABLE ? &s->facts[e->variable->index] : NULL;
        if (facts) facts->is_carried |= facts->run != s->run;
        if (e->b) note_reads(s, e->b);
        if (e->c) note_reads(s, e->c);
        VEC_EACH (argument, &e->arguments) note_reads(s, *argument);
    }
}

static bool ends_run(const CStmt *s) { return s->kind == STMT_IF || s->kind == STMT_SWITCH || s->kind == STMT_RETURN; }

static void survey(Substituter *s, const CStmtVec *list) {
    s->run++;
    VEC_EACH (item, list) {
        const CStmt *statement = *item;
        const CVariable *v = statement->kind == STMT_EXPRESSION ? assigned_variable(statement->value) : NULL;
        s->run += statement->kind != STMT_EXPRESSION && !ends_run(statement);
        note_reads(s, v ? statement->value->b : statement->value);
        if (v) s->facts[v->index].run = s->run;
        if (statement->kind == STMT_EXPRESSION) continue;
        s->run++;
        note_reads(s, statement->init);
        note_reads(s, statement->step);

        survey(s, &statement->body);
        survey(s, &statement->otherwise);
    }
    s->run++;
}

/* Whether the value may be evaluated after e, or at the same time. */
static bool can_pass(const Substituter *s, const CExpr *e) {
    return !e || s->value->kind == EXPR_INTEGER || !interferes(s->value, e);
}

/* The same for what it takes to find the place that an assignment writes. */
static bool can_pass_address(const Substituter *s, const CExpr *place) {
    while (place->kind == EXPR_MEMBER && !type_is_pointer(place->a->type)) place = place->a;
    return can_pass(s, place->a) && can_pass(s, place->b);
}

static Use use_of_argument(const CExpr *call, uint32_t index) {
    const CType *callee = type_is_pointer(call->a->type) ? call->a->type->target : call->a->type;
    bool is_declared = callee->kind == CTYPE_FUNCTION && index < callee->count;
    return is_declared ? (Use){.role = CONVERTED, .type = callee->members[index].type} : (Use){.role = COMPUTED_WITH};
}

static Use use_of_operand(CExpr *e, const CExpr *operand) {
    if (e->kind == EXPR_ASSIGN && !e->op && operand == e->b) return (Use){NULL, e, CONVERTED, e->a->type};
    if (e->op == C_NOT || is_logical(e) || (e->kind == EXPR_CHOICE && operand == e->a)) return (Use){NULL, e, TESTED};
    return (Use){NULL, e, e->b && (operand != e->a || e->kind == EXPR_BINARY) ? COMPUTED_WITH : USED_AS_IT_IS};
}

/* Lists the mentions in e. False if the value cannot be evaluated at one of them. */
static bool find_uses(Substituter *s, CExpr *e, Use use) {
    if (!count_mentions(e, s->variable)) return true;
    if (e->kind == EXPR_VARIABLE) {
        use.mention = e;
        if (s->use_count == MOST_USES) return false;
        s->uses[s->use_count++] = use;
        return true;
    }
    bool is_ordered = is_logical(e) || e->kind == EXPR_CHOICE || e->op == C_COMMA;
    bool is_store = e->kind == EXPR_ASSIGN && !e->op;
    CExpr *operands[] = {e->a, e->b, e->c};
    for (unsigned i = 0; i < COUNT_OF(operands); i++) {
        bool has_mention = count_mentions(operands[i], s->variable);
        if (has_mention && i && is_ordered && (s->effects & WRITES || !can_pass(s, e->a))) return false;
        if (has_mention && !find_uses(s, operands[i], use_of_operand(e, operands[i]))) return false;
        if (has_mention || is_ordered || (e->kind == EXPR_CALL && !i && e->a->type->kind == CTYPE_VOID)) continue;
        if (is_store && !i ? !can_pass_address(s, e->a) : !can_pass(s, operands[i])) return false;
    }
    for (uint32_t i = 0; i < e->arguments.count; i++) {
        CExpr *argument = e->arguments.at[i];
        Use passed = e->kind == EXPR_CALL ? use_of_argument(e, i) : (Use){0};
        if (count_mentions(argument, s->variable) ? !find_uses(s, argument, passed) : !can_pass(s, argument))
            return false;
    }
    return true;
}

static bool is_literal(const CExpr *e) { return e->kind == EXPR_INTEGER; }

/* Whether the use gives the same without the conversion to the variable's type, and reads well. */
static bool suits(const Substituter *s, const Use *use) {
    const Maker *m = &s->g->make;
    const CExpr *value = s->value, *parent = use->parent;
    const CType *own = s->variable->type;
    bool is_number = type_is_integer(own) && type_is_integer(value->type);
    bool keeps_value = is_number ? convert_fits(value, own->kind == CTYPE_BOOL ? 1 : type_bits(own), own->is_signed)
                                 : type_is_pointer(value->type) && type_is_pointer(own);
    if (use->role == CONVERTED)
        return type_same(own, use->type) || type_same(own, value->type) || (is_number && keeps_value) ||
               (is_number && own->kind == CTYPE_INTEGER && use->type->kind == CTYPE_INTEGER &&
                use->type->size <= own->size);
    if (use->role == TESTED) return !is_literal(value) && (keeps_value || type_same(own, value->type));
    if (value->kind == EXPR_CHOICE && parent) return false;
    if (is_literal(value) &&
        (use->role != COMPUTED_WITH || (parent && (is_literal(parent->a) || is_literal(parent->b)))))
        return false;
    if (is_literal(value) && parent && !value->value && !is_comparison(parent->op)) return false;
    return type_same(own, value->type) || (is_number && keeps_value && use->role == COMPUTED_WITH &&
                                           type_same(type_promoted(m, own), type_promoted(m, value->type)));
}

static bool has_update(const CExpr *e) {
    if (!e) return false;
    VEC_EACH (argument, &e->arguments)
        if (has_update(*argument)) return true;
    return e->kind == EXPR_ASSIGN || is_step(e->op) || has_update(e->a) || has_update(e->b) || has_update(e->c);
}

/* Finds all that reads what statement `at` assigns. False if there may be more, or one cannot take the value. */
static bool find_all_uses(Substituter *s, const CStmtVec *list, uint32_t at, bool ends_function) {
    bool can_reach = true, is_simple = !s->value->a && !s->effects && s->value->kind != EXPR_TEXT;
    s->use_count = 0;
    for (uint32_t i = at + 1, distance = 0; i < list->count; i++) {
        const CStmt *next = list->at[i];
        if (!next) continue;
        if (next->kind != STMT_EXPRESSION && !ends_run(next)) return !s->facts[s->variable->index].is_carried;
        CExpr *e = next->value;
        bool assigns = next->kind == STMT_EXPRESSION && assigned_variable(e) == s->variable;
        Use use = next->kind == STMT_RETURN ? (Use){.role = CONVERTED, .type = s->g->body.type->target}
                  : assigns                 ? use_of_operand(e, e->b)
                                            : (Use){.role = next->kind == STMT_IF ? TESTED : USED_AS_IT_IS};
        if (assigns) e = e->b;
        if (++distance > FARTHEST_USE) return false;
        if (count_mentions(e, s->variable)) {
            if (!can_reach || may_write(e, s->variable) || !find_uses(s, e, use)) return false;
            if (!is_simple && (s->use_count > 1 || expression_size(e) + expression_size(s->value) > LARGEST_RESULT))
                return false;
            if (s->value->variable && may_write(e, s->value->variable)) return false;
        }
        if (assigns || next->kind == STMT_RETURN || next->is_final) return true;
        if (ends_run(next)) return !s->facts[s->variable->index].is_carried;
        can_reach = can_reach && can_pass(s, e);
    }
    return ends_function || !s->facts[s->variable->index].is_carried;
}

static void put_value(const Substituter *s, const Use *use) {
    CExpr *parent = use->parent;
    *use->mention = *copy_expression(s->g->arena, s->value);
    if (parent && parent->kind == EXPR_ASSIGN && !parent->op && use->mention == parent->b)
        *parent = *make_assignment(&s->g->make, parent->a, parent->b);
    else if (parent && parent->op == C_DEREFERENCE && use->mention->op == C_ADDRESS_OF)
        *parent = *use->mention->a;
    else if (parent && parent->op == C_NOT && is_comparison(use->mention->op))
        *parent = *negated(s->g->arena, use->mention);
    else if (parent && is_comparison(parent->op) && is_literal(parent->a))
        *parent = *make_binary(&s->g->make, mirrored_comparison(parent->op), parent->b, parent->a);
}

static bool substitute(Substituter *s, const CStmtVec *list, uint32_t at, bool ends_function) {
    const CStmt *statement = list->at[at];
    const CVariable *v = statement->kind == STMT_EXPRESSION ? assigned_variable(statement->value) : NULL;
    if (!v || v->in_memory || v->type->is_volatile || (v->is_parameter && s->g->body.type->variadic)) return false;
    if (!type_is_scalar(v->type) && v->type->kind != CTYPE_FLOAT) return false;
    const CStmt *last = VEC_LAST(list);
    bool may_end = ends_function || !last || last->kind == STMT_RETURN || last->is_final;
    if (s->facts[v->index].is_carried && !(may_end && list->count - at <= FARTHEST_USE)) return false;
    s->variable = v;
    s->value = statement->value->b;
    s->effects = effects_of(s->value);
    if (!find_all_uses(s, list, at, ends_function)) return false;
    if (s->effects & WRITES && (!s->use_count || has_update(s->value))) return false;
    for (unsigned i = 0; i < s->use_count; i++)
        if (!suits(s, &s->uses[i])) return false;
    for (unsigned i = 0; i < s->use_count; i++) put_value(s, &s->uses[i]);
    return true;
}

/* Writes a conditional move, `v = c ? x : v;`, as `if (c) v = x;`. */
static void restore_condition(const Substituter *s, CStmt *statement) {
    const CVariable *v = statement->kind == STMT_EXPRESSION ? assigned_variable(statement->value) : NULL;
    const CExpr *choice = v ? statement->value->b : NULL;
    if (!choice || choice->kind != EXPR_CHOICE || !type_is_scalar(v->type) || v->type->is_volatile) return;
    bool keeps_if_true = choice->b->variable == v;
    CExpr *other = keeps_if_true ? choice->c : choice->b;
    if ((!keeps_if_true && choice->c->variable != v) || choice->type->size < v->type->size || may_write(choice->a, v))
        return;
    if (type_is_pointer(v->type) ? !type_same(choice->type, v->type) : !type_is_integer(other->type)) return;
    const Maker *m = &s->g->make;
    CStmt *inner =
        make_statement(m, STMT_EXPRESSION, make_assignment(m, statement->value->a, other), statement->origin);
    *statement = (CStmt){STMT_IF, statement->origin, .value = keeps_if_true ? negated(m->arena, choice->a) : choice->a};
    VEC_PUSH(m->arena, &statement->body, inner);
}

/* Once a temporary between them is gone, `if (a) if (b) x;` is `if (a && b) x;`. */
static void join_conditions(const Substituter *s, CStmt *outer) {
    const CStmt *inner =
        outer->kind == STMT_IF && !outer->otherwise.count && outer->body.count == 1 ? outer->body.at[0] : NULL;
    if (!inner || inner->kind != STMT_IF || inner->otherwise.count) return;
    if (expression_size(outer->value) + expression_size(inner->value) > LONGEST_CONDITION) return;
    outer->value = joined(s->g->arena, C_LOGICAL_AND, outer->value, inner->value);
    outer->body = inner->body;
}

static void substitute_in(Substituter *s, CStmtVec *list, bool ends_function) {
    uint32_t kept = 0;
    for (uint32_t i = list->count; i-- > 0;) {
        CStmt *statement = list->at[i];
        substitute_in(s, &statement->body, false);
        substitute_in(s, &statement->otherwise, false);
        join_conditions(s, statement);
        if (substitute(s, list, i, ends_function)) list->at[i] = NULL;
    }
    VEC_EACH (statement, list) {
        if (*statement) restore_condition(s, *statement);
        if (*statement) list->at[kept++] = *statement;
    }
    list->count = kept;
}

void substitution_apply(Generator *g) {
    if (g->has_assembly || g->f->returns_twice) return;
    Substituter s = {g, NEW(g->arena, VariableFacts, g->body.variables.count)};
    survey(&s, &g->body.statements);
    substitute_in(&s, &g->body.statements, true);
    flags_prefer_positive(g);
}

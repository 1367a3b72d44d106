#include "cgen/structure/rewrite.h"

static const CType *int_type(void) { return ctype_integer(32, true, 8); }

CExpr *new_expression(Arena *a, CExpr e) { return COPY(a, &e, 1); }
CStmt *new_statement(Arena *a, CStmt s) { return COPY(a, &s, 1); }

CExpr *copy_expression(Arena *a, const CExpr *e) {
    if (!e) return NULL;
    CExpr *copy = new_expression(a, *e);
    copy->a = copy_expression(a, e->a);
    copy->b = copy_expression(a, e->b);
    copy->c = copy_expression(a, e->c);
    copy->arguments = (CExprVec){0};
    VEC_EACH (argument, &e->arguments) VEC_PUSH(a, &copy->arguments, copy_expression(a, *argument));
    return copy;
}

static CStmtVec copy_without_labels(Arena *a, const CStmtVec *list) {
    CStmtVec copy = {0};
    VEC_EACH (s, list)
        if ((*s)->kind != STMT_LABEL) VEC_PUSH(a, &copy, copy_statement(a, *s));
    return copy;
}

CStmt *copy_statement(Arena *a, const CStmt *s) {
    CStmt *copy = new_statement(a, *s);
    copy->value = copy_expression(a, s->value);
    copy->init = copy_expression(a, s->init);
    copy->step = copy_expression(a, s->step);
    copy->body = copy_without_labels(a, &s->body);
    copy->otherwise = copy_without_labels(a, &s->otherwise);
    return copy;
}

static bool may_be_nan(const CExpr *e) { return !e->type || e->type->kind == CTYPE_FLOAT; }

CExpr *negated(Arena *a, CExpr *e) {
    static const COperator opposite[] = {
        [C_LT] = C_GE, [C_LE] = C_GT, [C_GT] = C_LE, [C_GE] = C_LT, [C_EQ] = C_NE, [C_NE] = C_EQ};
    if (e->op == C_NOT) return e->a;
    if (is_comparison(e->op) && (e->op >= C_EQ || !(may_be_nan(e->a) || may_be_nan(e->b)))) {
        e->op = opposite[e->op];
    } else if (is_logical(e)) {
        e->op = e->op == C_LOGICAL_AND ? C_LOGICAL_OR : C_LOGICAL_AND;
        e->a = negated(a, e->a);
        e->b = negated(a, e->b);
    } else if (e->op == C_COMMA) {
        e->b = negated(a, e->b);
        e->type = e->b->type;
    } else {
        return new_expression(a, (CExpr){EXPR_UNARY, C_NOT, int_type(), e});
    }
    return e;
}

CExpr *joined(Arena *a, COperator op, CExpr *x, CExpr *y) {
    return new_expression(a, (CExpr){EXPR_BINARY, op, op == C_COMMA ? y->type : int_type(), x, y});
}

static bool is_literal(const CExpr *e, uint64_t value) { return e->kind == EXPR_INTEGER && e->value == value; }

static bool is_truth_value(const CExpr *e) {
    return is_comparison(e->op) || is_logical(e) || e->op == C_NOT || (e->type && e->type->kind == CTYPE_BOOL);
}

static CExpr *as_truth_value(Arena *a, CExpr *e) {
    if (is_truth_value(e)) return e;
    CExpr *zero = new_expression(a, (CExpr){EXPR_INTEGER, .type = int_type()});
    return new_expression(a, (CExpr){EXPR_BINARY, C_NE, int_type(), e, zero});
}

static bool fits_int(const CExpr *e) {
    if (e->type->kind == CTYPE_BOOL) return true;
    return is_integer(e->type) && (e->type->size < 4 || (e->type->size == 4 && e->type->is_signed));
}

CExpr *choice_of_conditions(Arena *a, CExpr *condition, CExpr *x, CExpr *y) {
    return new_expression(
        a, (CExpr){EXPR_CHOICE, .type = int_type(), condition, as_truth_value(a, x), as_truth_value(a, y)});
}

static bool is_data_pointer(const CType *t) {
    return t->kind == CTYPE_POINTER && t->target->kind != CTYPE_FUNCTION && !t->target->is_volatile;
}

/* The type of a choice between x and y, or NULL if it would change a value as seen through `type`. */
static const CType *choice_type(const CExpr *x, const CExpr *y, const CType *type) {
    if (!x->type || !y->type) return NULL;
    if (fits_int(x) && fits_int(y)) return int_type();
    if (x->type->kind != CTYPE_ARRAY && x->type->kind != CTYPE_FUNCTION && ctype_equal(x->type, y->type))
        return x->type;
    if (x->type->kind == CTYPE_POINTER && is_literal(y, 0)) return x->type;
    if (y->type->kind == CTYPE_POINTER && is_literal(x, 0)) return y->type;
    if (type && is_data_pointer(type) && is_data_pointer(x->type) && is_data_pointer(y->type) &&
        (x->type->target->kind == CTYPE_VOID || y->type->target->kind == CTYPE_VOID))
        return x->type->target->kind == CTYPE_VOID ? x->type : y->type;
    if (!is_integer(x->type) || !is_integer(y->type)) return NULL;
    const CExpr *wide = x->type->size > y->type->size || (x->type->size == y->type->size && fits_int(y)) ? x : y;
    const CExpr *narrow = wide == x ? y : x;
    if (wide->type->size == narrow->type->size && wide->type->is_signed && !narrow->type->is_signed) {
        const CExpr *is_unsigned = narrow;
        narrow = wide;
        wide = is_unsigned;
    }
    bool keeps_value = wide->type->is_signed || !narrow->type->is_signed ||
                       (narrow->kind == EXPR_INTEGER && narrow->value <= INT8_MAX);
    return keeps_value || (is_integer(type) && type->size <= wide->type->size) ? wide->type : NULL;
}

CExpr *choice_between(Arena *a, CExpr *condition, CExpr *x, CExpr *y, const CType *type) {
    const CType *common = choice_type(x, y, type);
    if (!common) return NULL;
    if (is_integer(common)) {
        if (is_literal(x, 1) && is_literal(y, 0)) return as_truth_value(a, condition);
        if (is_literal(x, 0) && is_literal(y, 1)) return as_truth_value(a, negated(a, condition));
        if (is_truth_value(x) && (is_literal(y, 0) || is_literal(y, 1)))
            return y->value ? joined(a, C_LOGICAL_OR, negated(a, condition), x)
                            : joined(a, C_LOGICAL_AND, condition, x);
        if (is_truth_value(y) && (is_literal(x, 0) || is_literal(x, 1)))
            return x->value ? joined(a, C_LOGICAL_OR, condition, y)
                            : joined(a, C_LOGICAL_AND, negated(a, condition), y);
    }
    if (condition->op == C_NOT || (x->kind == EXPR_CHOICE && y->kind != EXPR_CHOICE))
        return new_expression(a, (CExpr){EXPR_CHOICE, .type = common, negated(a, condition), y, x});
    return new_expression(a, (CExpr){EXPR_CHOICE, .type = common, condition, x, y});
}

CExpr *assigned_value(Arena *a, const CExpr *assignment) {
    const CType *type = assignment->a->variable->type;
    CExpr *x = assignment->b;
    if (x->type && ctype_equal(x->type, type)) return x;
    if (x->kind == EXPR_INTEGER && !x->text && is_integer(type) && is_integer(x->type) && type->size <= 8)
        return new_expression(
            a, (CExpr){EXPR_INTEGER, .type = type, .value = extend_as(type, extend_as(x->type, x->value))});
    return new_expression(a, (CExpr){EXPR_CAST, .type = type, x, .is_implicit = true});
}

/* Where `update` can stand for the variable that it updates: a place that is always evaluated, and before or
 * independently of everything that the update affects. */
static CExpr **place_for(const CExpr *update, CExpr **place) {
    const CVariable *v = update->a->variable;
    bool steps = update->kind == EXPR_UNARY;
    for (;;) {
        CExpr *e = *place;
        if (e->kind == EXPR_VARIABLE) return e->variable == v ? place : NULL;
        if (is_logical(e) || e->kind == EXPR_CHOICE || e->kind == EXPR_CAST || e->op == C_NOT ||
            (e->op == C_DEREFERENCE && steps)) {
            place = &e->a;
        } else if (is_comparison(e->op) || is_operator(e, C_AND)) {
            bool is_left = count_mentions(e->a, v);
            if (interferes(update, is_left ? e->b : e->a)) return NULL;
            place = is_left ? &e->a : &e->b;
        } else {
            return NULL;
        }
    }
}

bool embed_update(Arena *a, CExpr *update, CExpr **test, bool keep_variable) {
    const CVariable *v = updated_variable(update);
    if (!v || v->type->is_volatile || (!keep_variable && !assigned_variable(update))) return false;
    CExpr **place = place_for(update, test);
    if (!place) return false;
    if (!keep_variable) {
        bool is_negated = (*test)->op == C_NOT && place == &(*test)->a;
        if (!is_truth_value(update->b) || !(place == test || is_negated))
            *place = assigned_value(a, update);
        else
            *test = is_negated ? negated(a, update->b) : update->b;
        return true;
    }
    if (update->op == C_POST_INCREMENT) update->op = C_PRE_INCREMENT;
    if (update->op == C_POST_DECREMENT) update->op = C_PRE_DECREMENT;
    update->type = v->type;
    *place = update;
    return true;
}

bool embed_in_return(Arena *a, const CStmt *last, CExpr **value) {
    if (!*value || last->kind != STMT_EXPRESSION) return false;
    const CVariable *v = assigned_variable(last->value);
    const CExpr *returned = (*value)->kind == EXPR_CAST ? (*value)->a : *value;
    if (!v || returned->kind != EXPR_VARIABLE || returned->variable != v || v->type->is_volatile) return false;
    CExpr *x = assigned_value(a, last->value);
    if (returned != *value) {
        CExpr *cast = new_expression(a, **value);
        cast->a = x;
        bool folds = x->kind == EXPR_INTEGER && is_integer(cast->type) && evaluate(cast, NULL, 0, &cast->value);
        x = folds ? new_expression(a, (CExpr){EXPR_INTEGER, .type = cast->type, .value = cast->value}) : cast;
    }
    *value = x;
    return true;
}

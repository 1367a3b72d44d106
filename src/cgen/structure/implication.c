#include "cgen/structure/implication.h"

enum { LESS = 1, SAME = 2, GREATER = 4, ANY_ORDER = 7, LONGEST_CONDITION = 64 };

/* `left` and `right` (or `constant`, if that is NULL) are in one of these orders. */
typedef struct {
    const CExpr *left, *right;
    uint64_t constant;
    unsigned orders;
    uint32_t size;
    bool is_signed;
} Comparison;

static bool is_ordinal(const CType *t) { return t && ((is_integer(t) && t->size <= 8) || t->kind == CTYPE_POINTER); }
static unsigned mirrored(unsigned orders) { return (orders & SAME) | (orders & LESS) << 2 | orders >> 2; }
static bool is_equality(unsigned orders) { return orders == mirrored(orders); }

static bool keeps_value(const CExpr *cast) {
    const CType *to = cast->type, *from = cast->a->type;
    if (to->kind != from->kind || to->size < from->size) return false;
    return to->is_signed == from->is_signed || (to->is_signed && to->size > from->size);
}

static const CExpr *without_casts(const CExpr *e, bool only_zero_matters) {
    while (e->kind == EXPR_CAST && is_ordinal(e->type) && is_ordinal(e->a->type) &&
           (only_zero_matters ? e->type->size >= e->a->type->size : keeps_value(e)))
        e = e->a;
    return e;
}

CExpr *without_idle_casts(CExpr *condition) {
    CExpr *e = (CExpr *)without_casts(condition, true);
    if (e->op == C_NOT || is_logical(e)) e->a = without_idle_casts(e->a);
    if (is_logical(e)) e->b = without_idle_casts(e->b);
    return e;
}

static bool constant_of(const CExpr *e, uint64_t *value) {
    if (e->type->kind != CTYPE_POINTER) return evaluate(e, NULL, 0, value);
    e = without_casts(e, true);
    *value = 0;
    return e->kind == EXPR_INTEGER && !e->value;
}

static bool read_comparison(const CExpr *e, Comparison *c) {
    static const unsigned orders[] = {[C_LT] = LESS,           [C_LE] = LESS | SAME, [C_GT] = GREATER,
                                      [C_GE] = GREATER | SAME, [C_EQ] = SAME,        [C_NE] = LESS | GREATER};
    unsigned flip = e->op == C_NOT ? ANY_ORDER : 0;
    if (flip) e = e->a;
    *c = (Comparison){e, NULL, 0, (LESS | GREATER) ^ flip};
    if (is_comparison(e->op)) *c = (Comparison){e->a, e->b, 0, orders[e->op] ^ flip};
    if (!is_ordinal(c->left->type) || (c->right && !is_ordinal(c->right->type))) return false;
    const CType *type = common_type(c->left->type, (c->right ? c->right : c->left)->type);
    c->size = type->size;
    c->is_signed = type->is_signed;
    if (c->right && constant_of(c->left, &c->constant)) {
        c->left = c->right;
        c->right = NULL;
        c->orders = mirrored(c->orders);
    } else if (c->right && constant_of(c->right, &c->constant)) {
        c->right = NULL;
    }
    if (!c->right && c->constant == 1 && c->orders == (GREATER | SAME)) {
        c->constant = 0;
        c->orders = GREATER;
    }
    bool with_zero = !c->right && !c->constant;
    if (with_zero && !c->is_signed && c->orders == GREATER) c->orders = LESS | GREATER;
    c->left = without_casts(c->left, with_zero && is_equality(c->orders));
    if (c->right) c->right = without_casts(c->right, false);
    return true;
}

Relation relation_between(const CExpr *known, const CExpr *claim) {
    if (same_expression(known, claim)) return EQUIVALENT;
    if (known->op == C_LOGICAL_AND && claim->op == C_LOGICAL_AND) {
        Relation first = relation_between(known->a, claim->a);
        Relation second = first ? relation_between(known->b, claim->b) : UNRELATED;
        if (second) return MIN(first, second);
    }
    if (known->op == C_LOGICAL_AND) return relation_between(known->b, claim) ? IMPLIED : UNRELATED;
    Comparison x, y;
    if (!read_comparison(known, &x) || !read_comparison(claim, &y)) return UNRELATED;
    if (y.right && !same_expression(x.left, y.left))
        y = (Comparison){y.right, y.left, 0, mirrored(y.orders), y.size, y.is_signed};
    if (!same_expression(x.left, y.left) || !same_expression(x.right, y.right)) return UNRELATED;
    if (!x.right && x.constant != y.constant) return UNRELATED;
    bool same_type = x.size == y.size && x.is_signed == y.is_signed;
    bool same_equality = x.size == y.size || (!x.right && !x.constant);
    if (!same_type && !(x.is_signed && y.is_signed) && !(is_equality(y.orders) && same_equality)) return UNRELATED;
    return x.orders == y.orders ? EQUIVALENT : x.orders & ~y.orders ? UNRELATED : IMPLIED;
}

static void substitute(Arena *a, CExpr **place, const CExpr *assignment) {
    CExpr *e = *place;
    if (!e) return;
    if (e->kind == EXPR_VARIABLE && e->variable == assignment->a->variable) {
        *place = copy_expression(a, assigned_value(a, assignment));
        return;
    }
    substitute(a, &e->a, assignment);
    substitute(a, &e->b, assignment);
    substitute(a, &e->c, assignment);
    VEC_EACH (argument, &e->arguments) substitute(a, argument, assignment);
}

bool move_condition_before(Arena *a, const CStmt *s, CExpr **condition) {
    if (s->kind != STMT_EXPRESSION) return s->kind == STMT_COMMENT;
    if (!interferes(s->value, *condition)) return true;
    const CVariable *v = assigned_variable(s->value);
    if (!v || v->in_memory || effects_of(s->value->b) & WRITES) return false;
    substitute(a, condition, s->value);
    return expression_size(*condition) <= LONGEST_CONDITION;
}

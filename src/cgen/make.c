#include "cgen/make.h"

const CType *type_integer(const Maker *m, unsigned bits, bool is_signed) {
    return bits == 1 ? ctype_bool() : ctype_sized(bits, is_signed, m->word);
}

const CType *type_qualified(const Maker *m, const CType *t, bool is_const, bool is_volatile) {
    if (t->is_const == is_const && t->is_volatile == is_volatile) return t;
    CType *copy = (CType *)COPY(m->arena, t, 1);
    copy->is_const = is_const;
    copy->is_volatile = is_volatile;
    return copy;
}

const CType *type_plain(const Maker *m, const CType *t) { return type_qualified(m, t, false, false); }

static bool same_qualifiers(const CType *x, const CType *y) {
    return x->is_const == y->is_const && x->is_volatile == y->is_volatile;
}

bool type_same(const CType *x, const CType *y) {
    if (x == y) return true;
    if (x->kind != y->kind) return false;
    if (x->kind == CTYPE_STRUCT) return x->name && y->name && strcmp(x->name, y->name) == 0;
    if (x->size != y->size) return false;
    switch (x->kind) {
    case CTYPE_INTEGER: return x->is_signed == y->is_signed;
    case CTYPE_FLOAT: return type_bits(x) == type_bits(y);
    case CTYPE_POINTER:
    case CTYPE_ARRAY:
    case CTYPE_VECTOR: return same_qualifiers(x->target, y->target) && type_same(x->target, y->target);
    case CTYPE_FUNCTION:
        if (x->count != y->count || x->variadic != y->variadic) return false;
        for (uint32_t i = 0; i < x->count; i++)
            if (!type_same(x->members[i].type, y->members[i].type)) return false;
        return type_same(x->target, y->target);
    default: return true;
    }
}

static const CType *type_int(const Maker *m) { return type_integer(m, 32, true); }

const CType *type_promoted(const Maker *m, const CType *t) {
    return type_is_integer(t) && t->size < 4 ? type_int(m) : t;
}

const CType *type_common(const Maker *m, const CType *x, const CType *y) {
    x = type_promoted(m, x);
    y = type_promoted(m, y);
    if (type_is_integer(x) != type_is_integer(y)) return type_is_integer(x) ? y : x;
    if (x->size != y->size) return x->size > y->size ? x : y;
    return type_is_integer(x) && x->is_signed ? y : x;
}

CExpr *make_node(const Maker *m, CExpr e) {
    CExpr *node = arena_reserve(m->arena, 1, sizeof e);
    *node = e;
    if (!e.origin) node->origin = m->origin;
    return node;
}

CExpr *make_variable(const Maker *m, CVariable *variable) {
    return make_node(m, (CExpr){EXPR_VARIABLE, .type = variable->type, .variable = variable});
}

CExpr *make_text(const Maker *m, const char *text, const CType *type) {
    return make_node(m, (CExpr){EXPR_TEXT, .type = type, .text = text});
}

static CExpr *literal(const Maker *m, uint64_t value, unsigned bits, bool is_signed) {
    return make_node(m, (CExpr){EXPR_INTEGER, .type = ctype_integer(bits, is_signed, m->word), .value = value});
}

CExpr *make_number(const Maker *m, int64_t value) {
    return literal(m, (uint64_t)value, value == (int32_t)value ? 32 : 64, true);
}

CExpr *make_unsigned(const Maker *m, uint64_t value) {
    if (value <= UINT32_MAX) return literal(m, value, 32, value <= INT32_MAX);
    return literal(m, value, 64, value <= INT64_MAX);
}

CExpr *make_null(Maker *m) {
    helper_need(m, NEED_HEADER, "stddef.h");
    return make_node(m, (CExpr){EXPR_INTEGER, .type = type_pointer(m, ctype_void()), .text = "NULL"});
}

CExpr *make_unary(const Maker *m, COperator op, CExpr *a) {
    if (op == C_DEREFERENCE && a->kind == EXPR_UNARY && a->op == C_ADDRESS_OF) return a->a;
    const CType *type = op == C_DEREFERENCE ? a->type->target : op == C_NOT ? type_int(m) : type_promoted(m, a->type);
    return make_node(m, (CExpr){EXPR_UNARY, op, type, a});
}

/* What is subtracted by adding e to a pointer, or NULL. */
static CExpr *backward_step(const Maker *m, CExpr *e) {
    if (e->kind == EXPR_UNARY && e->op == C_NEGATE && e->a->type->size == m->word) return e->a;
    bool is_negative =
        e->kind == EXPR_INTEGER && e->type->is_signed && (int64_t)e->value < 0 && (int64_t)e->value > INT32_MIN;
    return is_negative ? make_number(m, -(int64_t)e->value) : NULL;
}

CExpr *make_binary(const Maker *m, COperator op, CExpr *a, CExpr *b) {
    CExpr *step = op == C_ADD && type_is_pointer(a->type) ? backward_step(m, b) : NULL;
    if (step) op = C_SUB, b = step;
    const CType *type;
    if (is_comparison(op) || op == C_LOGICAL_AND || op == C_LOGICAL_OR)
        type = type_int(m);
    else if (op == C_SHL || op == C_SHR)
        type = type_promoted(m, a->type);
    else if (type_is_pointer(a->type) && type_is_pointer(b->type))
        type = type_integer(m, m->word * 8, true);
    else
        type = type_common(m, a->type, b->type);
    return make_node(m, (CExpr){EXPR_BINARY, op, type, a, b});
}

/* Whether casting the operand of `cast` straight to `type` gives the same as going through it. */
static bool is_needless_before(const CExpr *cast, const CType *type) {
    const CType *from = cast->a->type, *through = cast->type;
    if (type->kind == CTYPE_VECTOR) return from->kind == CTYPE_VECTOR;
    if (!type_is_scalar(from) || !type_is_scalar(through) || !type_is_scalar(type)) return false;
    if (through->kind == CTYPE_BOOL || type->kind == CTYPE_BOOL || through->size < type->size) return false;
    return (!type_is_pointer(from) && !type_is_pointer(type)) || from->size == type->size;
}

CExpr *make_cast(const Maker *m, const CType *type, CExpr *a) {
    if (a->kind == EXPR_CAST && is_needless_before(a, type)) a = a->a;
    if (type_same(a->type, type)) return a;
    if (a->kind == EXPR_INTEGER && type_is_integer(a->type) && type->kind == CTYPE_INTEGER &&
        (type->size == 4 || type->size == 8)) {
        unsigned bits = type->size * 8;
        uint64_t value = type->is_signed ? (uint64_t)sign_extend(a->value, bits) : a->value & bits_mask(bits);
        return literal(m, value, bits, type->is_signed);
    }
    return make_node(m, (CExpr){EXPR_CAST, .type = type_plain(m, type), .a = a});
}

CExpr *make_choice(const Maker *m, const CType *type, CExpr *condition, CExpr *yes, CExpr *no) {
    if (condition->kind == EXPR_UNARY && condition->op == C_NOT) return make_choice(m, type, condition->a, no, yes);
    if (condition->kind == EXPR_BINARY && condition->op == C_NE && type_is_scalar(condition->a->type) &&
        type_is_scalar(condition->b->type))
        return make_choice(m, type, make_binary(m, C_EQ, condition->a, condition->b), no, yes);
    return make_node(m, (CExpr){EXPR_CHOICE, .type = type, .a = condition, .b = yes, .c = no});
}

CExpr *make_index(const Maker *m, CExpr *a, CExpr *index) {
    return make_node(m, (CExpr){EXPR_INDEX, .type = a->type->target, .a = a, .b = index});
}

CExpr *make_member(const Maker *m, CExpr *a, const CMember *member) {
    const CType *type = member->type, *element = type->kind == CTYPE_ARRAY ? type->target : type;
    if (a->type->is_const || a->type->is_volatile) {
        element = type_qualified(m, element, element->is_const || a->type->is_const,
                                 element->is_volatile || a->type->is_volatile);
        type = type->kind == CTYPE_ARRAY ? ctype_array(m->arena, element, type->count) : element;
    }
    if (a->kind == EXPR_UNARY && a->op == C_DEREFERENCE) a = a->a;
    return make_node(m, (CExpr){EXPR_MEMBER, .type = type, .a = a, .text = member->name});
}

CExpr *make_address(const Maker *m, CExpr *place) {
    if (place->type->kind == CTYPE_ARRAY) {
        place->type = type_pointer(m, place->type->target);
        return place;
    }
    if (place->kind == EXPR_UNARY && place->op == C_DEREFERENCE) return place->a;
    if (place->kind != EXPR_INDEX)
        return make_node(m, (CExpr){EXPR_UNARY, C_ADDRESS_OF, type_pointer(m, place->type), place});
    CExpr *start = place->a->type->kind == CTYPE_ARRAY ? make_address(m, place->a) : place->a;
    return place->b->kind == EXPR_INTEGER && !place->b->value ? start : make_binary(m, C_ADD, start, place->b);
}

CExpr *make_call(const Maker *m, const char *name, const CType *result, CExpr *first, CExpr *second) {
    CExpr *call = make_node(m, (CExpr){EXPR_CALL, .type = result, .a = make_text(m, name, ctype_void())});
    if (first) VEC_PUSH(m->arena, &call->arguments, first);
    if (second) VEC_PUSH(m->arena, &call->arguments, second);
    return call;
}

/* Whether the two are the same text, and evaluating it once is as good as twice. */
static bool is_repeated(const CExpr *x, const CExpr *y) {
    if (!x || !y) return x == y;
    if (x->kind != y->kind || x->op != y->op || x->variable != y->variable || x->value != y->value) return false;
    if (x->kind == EXPR_CALL || x->kind == EXPR_COMPOUND || !type_same(x->type, y->type)) return false;
    if (x->text != y->text && (!x->text || !y->text || strcmp(x->text, y->text) != 0)) return false;
    return is_repeated(x->a, y->a) && is_repeated(x->b, y->b) && is_repeated(x->c, y->c);
}

static bool is_additive(const CExpr *e) { return e->kind == EXPR_BINARY && (e->op == C_ADD || e->op == C_SUB); }

/* Turns x + a + b into x + (a + b), where that is no narrower. */
static CExpr *regrouped(const Maker *m, const CExpr *place, CExpr *value) {
    if (!is_additive(value) || !is_additive(value->a) || !type_is_scalar(value->type)) return value;
    CExpr *inner = regrouped(m, place, value->a), *a = inner->b, *b = value->b;
    if (!is_repeated(place, inner->a) || !type_is_integer(a->type) || !type_is_integer(b->type)) return value;
    if (b->kind == EXPR_INTEGER && place->type->size == 8) b = convert_widened(m, b, 64);
    if (type_common(m, a->type, b->type)->size < place->type->size) return value;
    return make_binary(m, inner->op, inner->a, make_binary(m, inner->op == value->op ? C_ADD : C_SUB, a, b));
}

CExpr *make_assignment(const Maker *m, CExpr *place, CExpr *value) {
    value = regrouped(m, place, value);
    COperator op = value->kind == EXPR_BINARY ? value->op : C_NO_OPERATOR;
    bool is_bitwise = op == C_AND || op == C_XOR || op == C_OR;
    bool commutes = (is_bitwise || op == C_ADD || op == C_MUL) && type_is_integer(value->type);
    CExpr *operand = NULL;
    if ((is_bitwise || (op >= C_MUL && op <= C_SHR)) && is_repeated(place, value->a))
        operand = value->b;
    else if (commutes && is_repeated(place, value->b))
        operand = value->a;
    if (!operand) return make_node(m, (CExpr){EXPR_ASSIGN, .type = place->type, .a = place, .b = value});
    if ((op == C_ADD || op == C_SUB) && operand->kind == EXPR_INTEGER && operand->value == 1)
        return make_node(m, (CExpr){EXPR_UNARY, op == C_ADD ? C_POST_INCREMENT : C_POST_DECREMENT, place->type, place});
    return make_node(m, (CExpr){EXPR_ASSIGN, op, place->type, place, operand});
}

CStmt *make_statement(const Maker *m, CStmtKind kind, CExpr *value, uint32_t origin) {
    CStmt *statement = NEW(m->arena, CStmt, 1);
    *statement = (CStmt){kind, origin, .value = value};
    return statement;
}

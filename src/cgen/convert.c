/* convert.c: the casts that C needs, and no others. */
#include "cgen/make.h"

/* A value is below 2 to the `bits`, and not below its negation, or zero. */
typedef struct {
    unsigned bits;
    bool negative;
} Magnitude;

static Magnitude type_magnitude(const CType *t) {
    return t->kind == CTYPE_BOOL ? (Magnitude){1, false} : (Magnitude){t->size * 8 - t->is_signed, t->is_signed};
}

static bool is_within(Magnitude inner, Magnitude outer) {
    return inner.bits <= outer.bits && (outer.negative || !inner.negative);
}

static Magnitude either(Magnitude x, Magnitude y) { return (Magnitude){MAX(x.bits, y.bits), x.negative || y.negative}; }

static Magnitude magnitude(const CExpr *e);

/* Of the mathematical result, before it is cut to a type. */
static Magnitude result_magnitude(COperator op, const CExpr *a, const CExpr *b) {
    const Magnitude unbounded = {256, true};
    Magnitude x = magnitude(a), y = magnitude(b), both = either(x, y);
    unsigned count = b->kind == EXPR_INTEGER ? (unsigned)b->value & 127 : 0;
    switch (op) {
    case C_AND:
        if (x.negative && y.negative) return both;
        return x.negative || (!y.negative && y.bits < x.bits) ? y : x;
    case C_OR:
    case C_XOR: return both;
    case C_ADD: return (Magnitude){both.bits + 1, both.negative};
    case C_SUB: return (Magnitude){both.bits + both.negative, true};
    case C_MUL: return (Magnitude){x.bits + y.bits + both.negative, both.negative};
    case C_DIV: return both.negative ? unbounded : x;
    case C_REM: return both.negative ? unbounded : y;
    case C_SHR: return (Magnitude){x.bits - MIN(x.bits, count), x.negative};
    case C_SHL: return b->kind == EXPR_INTEGER ? (Magnitude){x.bits + count, x.negative} : unbounded;
    default: return unbounded;
    }
}

static Magnitude magnitude(const CExpr *e) {
    Magnitude most = type_magnitude(e->type), found = most;
    if (e->kind == EXPR_INTEGER) {
        bool negative = e->type->is_signed && (int64_t)e->value < 0;
        return (Magnitude){bit_length(negative ? ~e->value : e->value), negative};
    }
    if (e->kind == EXPR_BINARY || e->kind == EXPR_UNARY) {
        if (e->op == C_NOT || is_comparison(e->op) || e->op == C_LOGICAL_AND || e->op == C_LOGICAL_OR)
            return (Magnitude){1, false};
        if (e->kind == EXPR_BINARY && type_is_integer(e->a->type)) found = result_magnitude(e->op, e->a, e->b);
    }
    if (e->kind == EXPR_CHOICE) found = either(magnitude(e->b), magnitude(e->c));
    if (e->kind == EXPR_CAST && type_is_integer(e->a->type)) found = magnitude(e->a);
    return is_within(found, most) ? found : most;
}

bool convert_fits(const CExpr *e, unsigned bits, bool is_signed) {
    Magnitude range = {bits - is_signed, is_signed};
    return is_within(type_magnitude(e->type), range) || is_within(magnitude(e), range);
}

CExpr *convert_widened(const Maker *m, CExpr *e, unsigned bits) {
    if (MAX(e->type->size, 4) * 8 >= bits) return e;
    return make_cast(m, type_integer(m, bits, e->type->is_signed || e->type->kind == CTYPE_BOOL), e);
}

/* A literal takes a wider type with no cast. */
static void widen_one(const Maker *m, CExpr **a, CExpr **b, unsigned bits) {
    CExpr **chosen = (*b)->kind == EXPR_INTEGER ? b : a;
    *chosen = convert_widened(m, *chosen, bits);
}

void convert_balance(const Maker *m, CExpr **a, CExpr **b, unsigned bits) {
    const CType *common = type_common(m, (*a)->type, (*b)->type);
    if (common->size * 8 < bits && !common->is_signed && either(magnitude(*a), magnitude(*b)).negative)
        widen_one(m, a, b, bits);
}

CExpr *convert_arithmetic(const Maker *m, COperator op, CExpr *a, CExpr *b, unsigned bits) {
    if (op == C_AND && b->kind == EXPR_INTEGER && a->kind == EXPR_CAST && type_is_integer(a->a->type) &&
        convert_fits(b, a->type->size * 8, false))
        a = a->a;
    const CType *common = type_common(m, a->type, b->type);
    if (op == C_OR && b->kind == EXPR_INTEGER && !b->value) return a;
    if (common->size * 8 < bits && !is_within(result_magnitude(op, a, b), type_magnitude(common)))
        widen_one(m, &a, &b, bits);
    return make_binary(m, op, a, b);
}

CExpr *convert_offset(const Maker *m, CExpr *e, int64_t addend, unsigned bits) {
    uint64_t total = (uint64_t)addend;
    if (e->kind == EXPR_BINARY && (e->op == C_ADD || e->op == C_SUB) && e->b->kind == EXPR_INTEGER &&
        e->type->size * 8 >= bits && bits <= 64) {
        total += e->op == C_ADD ? e->b->value : -e->b->value;
        e = e->a;
    }
    addend = sign_extend(total, bits);
    if (!addend) return e;
    if (addend < 0 && addend > -0x10000000) return convert_arithmetic(m, C_SUB, e, make_number(m, -addend), bits);
    bool is_large = addend < 0 && bits <= 64;
    CExpr *number = is_large ? make_unsigned(m, total & bits_mask(bits)) : make_number(m, addend);
    return convert_arithmetic(m, C_ADD, e, number, bits);
}

CExpr *convert_to_integer(Maker *m, CExpr *e, unsigned bits) {
    if (type_is_integer(e->type)) return e;
    if (e->kind == EXPR_INTEGER) return make_number(m, 0);
    if (bits == 80 || bits > 16 * m->word)
        err_raise(ERR_UNSUPPORTED, "arithmetic on an integer that C has no type for");
    const CType *type = type_integer(m, type_is_pointer(e->type) ? m->word * 8 : bits, type_is_pointer(e->type));
    return e->type->kind == CTYPE_FLOAT ? helper_bit_cast(m, e, type) : make_cast(m, type, e);
}

/* The file turns off the warning about dropping const, which machine code does not show. */
static bool pointer_converts(const CType *from, const CType *to) {
    if (from->is_volatile && !to->is_volatile) return false;
    return from->kind == CTYPE_VOID || to->kind == CTYPE_VOID || type_same(from, to);
}

static CExpr *for_pointer(Maker *m, CExpr *e, unsigned bits, const CType *type) {
    if (!type_is_pointer(e->type)) {
        e = convert_to_integer(m, e, bits);
        if (e->kind == EXPR_INTEGER && !e->value) return make_null(m);
        if (e->type->size != m->word && !(e->kind == EXPR_INTEGER && e->type->is_signed))
            e = make_cast(m, type_integer(m, m->word * 8, true), e);
        e = make_cast(m, type, e);
    }
    if (e->kind == EXPR_CAST && type_is_pointer(e->a->type) && pointer_converts(e->a->type->target, type->target))
        return e->a;
    if (pointer_converts(e->type->target, type->target)) return e;
    return make_cast(m, type->target->kind == CTYPE_FUNCTION ? type_pointer(m, ctype_void()) : type, e);
}

/* Assignment converts between numbers by itself. */
static CExpr *without_cast(CExpr *e, const CType *type) {
    if (e->kind != EXPR_CAST) return e;
    const CType *from = e->a->type;
    if (type->kind == CTYPE_FLOAT) return type_same(e->type, type) ? e->a : e;
    return type->kind == CTYPE_INTEGER && type_is_integer(from) && e->type->size >= type->size ? e->a : e;
}

CExpr *convert_for(Maker *m, CExpr *e, unsigned bits, const CType *type) {
    switch (type->kind) {
    case CTYPE_POINTER: return for_pointer(m, e, bits, type);
    case CTYPE_INTEGER:
        if (!type->is_flags) helper_name_constant(m, type, e, false);
        return without_cast(convert_to_integer(m, e, bits), type);
    case CTYPE_BOOL:
        e = convert_to_integer(m, e, bits);
        if (e->kind == EXPR_INTEGER && e->value <= 1) {
            e->text = e->value ? "true" : "false";
            helper_need(m, NEED_HEADER, "stdbool.h");
        }
        return convert_fits(e, 8, false) ? e : make_cast(m, type_integer(m, 8, false), e);
    case CTYPE_FLOAT: return without_cast(convert_to(m, e, bits, type), type);
    default: return convert_to(m, e, bits, type);
    }
}

CExpr *convert_to(Maker *m, CExpr *e, unsigned bits, const CType *type) {
    if (type_same(e->type, type)) return e;
    if (type_is_pointer(type)) return make_cast(m, type, for_pointer(m, e, bits, type));
    if (type_is_integer(type)) return make_cast(m, type, convert_to_integer(m, e, bits));
    if (type_is_pointer(e->type)) e = convert_to_integer(m, e, bits);
    if (type_is_integer(e->type) && e->type->size * 8 != bits) e = make_cast(m, type_integer(m, bits, false), e);
    bool has_float = type->kind == CTYPE_FLOAT || e->type->kind == CTYPE_FLOAT;
    return has_float ? helper_bit_cast(m, e, type) : make_cast(m, type, e);
}

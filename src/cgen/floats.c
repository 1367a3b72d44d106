/* floats.c: scalar floating-point operations and literals. */
#include "cgen/generator.h"

#include <math.h>
#include <stdio.h>

static long double number_of(const Value *value, unsigned bits) {
    union {
        Value bits;
        float single;
        double twice;
    } as = {*value};
    if (bits != 80) return bits == 32 ? as.single : as.twice;
    int exponent = value->u16[4] & 0x7fff;
    long double size = exponent == 0x7fff ? value->u64[0] << 1 ? NAN : INFINITY
                                          : ldexpl((long double)value->u64[0], MAX(exponent, 1) - 16383 - 63);
    return value->u16[4] >> 15 ? -size : size;
}

/* The shortest decimal that reads back as the same number. */
static const char *decimal(Arena *a, long double number, unsigned bits) {
    char text[48];
    const char *suffix = bits == 32 ? "f" : bits == 80 ? "L" : "";
    if (number < 1e15L && number == floorl(number)) return arena_format(a, "%.1Lf%s", number, suffix);
    for (int digits = 1; digits <= 21; digits++) {
        (void)snprintf(text, sizeof text, "%.*Lg", digits, number);
        long double back = bits == 32 ? strtof(text, NULL) : bits == 64 ? strtod(text, NULL) : strtold(text, NULL);
        if (back == number) break;
    }
    return arena_format(a, "%s%s%s", text, strpbrk(text, ".e") ? "" : ".0", suffix);
}

const char *float_text(Arena *a, const Value *value, unsigned bits) {
    const char *size = decimal(a, fabsl(number_of(value, bits)), bits);
    return value->u8[bits / 8 - 1] >> 7 ? arena_format(a, "-%s", size) : size;
}

static CExpr *from_bits(Generator *g, const Value *value, const CType *type) {
    Maker *m = &g->make;
    unsigned bits = type_bits(type);
    if (bits == 80)
        return helper_bit_cast(m, vector_literal(g, value, helper_vector(m, 128, type_integer(m, 64, true))), type);
    return convert_to(m, make_unsigned(m, value->u64[0]), bits, type);
}

CExpr *float_literal(Generator *g, const Value *value, unsigned bits) {
    Maker *m = &g->make;
    const CType *type = ctype_float(bits, m->word);
    long double number = number_of(value, bits);
    uint64_t fraction = value->u64[0] << (bits == 32 ? 41 : bits == 64 ? 12 : 1);
    bool is_malformed = bits == 80 && value->u64[0] >> 63 != ((value->u16[4] & 0x7fff) != 0);
    if (is_malformed || (isnan(number) && fraction != bit_at(63))) return from_bits(g, value, type);
    const char *suffix = bits == 32 ? "f" : bits == 80 ? "l" : "";
    const char *text = isnan(number)   ? arena_format(g->arena, "__builtin_nan%s(\"\")", suffix)
                       : isinf(number) ? arena_format(g->arena, "__builtin_inf%s()", suffix)
                                       : decimal(g->arena, fabsl(number), bits);
    CExpr *size = make_text(m, text, type);
    return value->u8[bits / 8 - 1] >> 7 ? make_unary(m, C_NEGATE, size) : size;
}

static CExpr *operand(Generator *g, Ref r) { return value_typed(g, r, ctype_float(ir_bits(g->f, r), g->f->word)); }

/* Beside an operand of the full width, C converts a narrower one by itself. */
static CExpr *unwidened(CExpr *e) {
    if (e->kind != EXPR_CAST) return e;
    return type_is_integer(e->a->type) || e->a->type->size < e->type->size ? e->a : e;
}

static CExpr *binary(Generator *g, COperator op, Node n) {
    CExpr *a = operand(g, n.in[0]), *b = operand(g, n.in[1]);
    if (unwidened(b) != b)
        b = unwidened(b);
    else
        a = unwidened(a);
    if ((op == C_LT || op == C_LE) && ir_constant(g->f, n.in[0], &(Value){0}))
        return make_binary(&g->make, op == C_LT ? C_GT : C_GE, b, a);
    return make_binary(&g->make, op, a, b);
}

CExpr *float_operation(Generator *g, Ref r) {
    Maker *m = &g->make;
    Node n = ir_node(g->f, r);
    switch (n.op) {
    case OP_FADD: return binary(g, C_ADD, n);
    case OP_FSUB: return binary(g, C_SUB, n);
    case OP_FMUL: return binary(g, C_MUL, n);
    case OP_FDIV: return binary(g, C_DIV, n);
    case OP_FEQ: return binary(g, C_EQ, n);
    case OP_FLT: return binary(g, C_LT, n);
    case OP_FLE: return binary(g, C_LE, n);
    case OP_ITOF: return make_cast(m, ctype_float(n.bits, m->word), integer_exact(g, n.in[0], !n.in[2]));
    default: break;
    }
    CExpr *a = operand(g, n.in[0]);
    switch (n.op) {
    case OP_FUNORD:
        if (n.in[0] == n.in[1] && a->kind == EXPR_CAST && a->a->type->kind == CTYPE_FLOAT) a = a->a;
        if (n.in[0] == n.in[1] && a->kind == EXPR_VARIABLE) { /* the builtin may give any number for true */
            CExpr *test = make_call(m, "__builtin_isnan", type_integer(m, 32, true), a, NULL);
            test->is_pure = true;
            return make_binary(m, C_NE, test, make_number(m, 0));
        }
        return make_call(m, "__builtin_isunordered", ctype_bool(), a, operand(g, n.in[1]));
    case OP_FNEG: return make_unary(m, C_NEGATE, a);
    case OP_FCONV:
        /* The x87 holds any integer exactly, so going through it does not round twice. */
        if (a->kind == EXPR_CAST && type_is_extended(a->type) && type_is_integer(a->a->type) && a->a->type->size <= 8)
            a = a->a;
        return make_cast(m, ctype_float(n.bits, m->word), a);
    case OP_FTOI:
        /* Conversion to unsigned is built on what a number out of range gives, which a cast leaves undefined. */
        if (g->values[r].may_wrap && !n.in[2] && a->type->size * 8 == n.bits)
            return helper_operation(m, n.op, a->type, a, NULL);
        return make_cast(m, type_integer(m, n.bits, !n.in[2]), a);
    case OP_FABS:
        return make_call(m,
                         n.bits == 32   ? "__builtin_fabsf"
                         : n.bits == 64 ? "__builtin_fabs"
                                        : "__builtin_fabsl",
                         a->type, a, NULL);
    default: return helper_operation(m, n.op, a->type, a, NULL);
    }
}

/* integers.c: operations on scalar integers, and conditions. */
#include "cgen/generator.h"
#include "cgen/structure/rewrite.h"
#include "ir/eval.h"

static bool known_below(const Generator *g, Ref r, unsigned bits) {
    unsigned width = ir_bits(g->f, r);
    return width <= 64 && (bits >= 64 || !((~g->f->known[r].zeros & bits_mask(width)) >> bits));
}

/* Whether `e`, which is congruent to r, is equal to it. */
static bool is_exact(const Generator *g, Ref r, const CExpr *e, bool is_signed) {
    unsigned bits = ir_bits(g->f, r);
    return bits == 1 || convert_fits(e, bits, is_signed) ||
           (known_below(g, r, bits - 1) && convert_fits(e, bits, !is_signed));
}

static CExpr *exact_literal(Generator *g, Ref r, bool is_signed) {
    if (is_signed && ir_bits(g->f, r) <= 64) return make_number(&g->make, ir_signed(g->f, r));
    return make_unsigned(&g->make, ir_value(g->f, r));
}

/* As near to exact as costs no cast. */
static CExpr *preferably(Generator *g, Ref r, bool is_signed) {
    unsigned bits = ir_bits(g->f, r);
    if (ir_is_const(g->f, r)) return exact_literal(g, r, is_signed);
    if (!is_inline(g, r, OP_LOAD)) return value_integer(g, r);
    return convert_to_integer(&g->make, value_any(g, r, type_integer(&g->make, bits, is_signed)), bits);
}

static CExpr *made_exact(Generator *g, Ref r, CExpr *e, bool is_signed) {
    if (is_exact(g, r, e, is_signed)) return e;
    if (ir_bits(g->f, r) == 32 && convert_fits(e, 32, !is_signed) && signs_is_natural(g, r)) return e;
    return make_cast(&g->make, type_integer(&g->make, ir_bits(g->f, r), is_signed), e);
}

CExpr *integer_exact(Generator *g, Ref r, bool is_signed) {
    Ref wide = ir_input(g->f, r, 0);
    if (is_inline(g, r, OP_TRUNC) && known_below(g, wide, ir_bits(g->f, r) - is_signed))
        return integer_exact(g, wide, false);
    return made_exact(g, r, preferably(g, r, is_signed), is_signed);
}

static bool converts_exactly(const Generator *g, const CExpr *a, const CExpr *b, unsigned bits, bool is_signed) {
    const CType *common = type_common(&g->make, a->type, b->type);
    return common->size * 8 == bits && common->is_signed == is_signed;
}

/* Makes the operands such that C's own conversions leave them with the values of x and y. */
static void make_pair_exact(Generator *g, Ref x, Ref y, CExpr **a, CExpr **b, bool is_signed) {
    Maker *m = &g->make;
    unsigned bits = ir_bits(g->f, x);
    if (bits == 1 || converts_exactly(g, *a, *b, bits, is_signed)) return;
    const CType *type = type_integer(m, bits, is_signed);
    if (!is_exact(g, x, *a, is_signed) || !is_exact(g, y, *b, is_signed)) {
        CExpr **number = (*a)->kind == EXPR_INTEGER ? a : b, **other = number == a ? b : a;
        if ((*number)->kind == EXPR_INTEGER && bits >= 32 &&
            converts_exactly(g, &(CExpr){.type = type}, *other, bits, is_signed)) {
            *number = make_cast(m, type, *number);
            return;
        }
        *a = made_exact(g, x, *a, is_signed);
        if (converts_exactly(g, *a, *b, bits, is_signed)) return;
        *b = made_exact(g, y, *b, is_signed);
    }
    if (!is_signed || type_common(m, (*a)->type, (*b)->type)->is_signed) return;
    if (convert_fits(*a, bits, false) && convert_fits(*b, bits, false)) return;
    if (!type_promoted(m, (*a)->type)->is_signed) *a = make_cast(m, type, *a);
    if (!type_promoted(m, (*b)->type)->is_signed) *b = make_cast(m, type, *b);
}

static bool is_text(const Generator *g, Ref r) {
    int64_t offset;
    r = ir_base(g->f, r, &offset);
    while (ir_op(g->f, r) == OP_ZEXT || ir_op(g->f, r) == OP_SEXT) r = ir_input(g->f, r, 0);
    return !offset && (web_of(g, r)->is_text || (ir_op(g->f, r) == OP_LOAD && ir_bits(g->f, r) == 8));
}

/* Higher for the bounds that a person is likelier to write. */
static unsigned roundness(uint64_t n, bool as_text) {
    if (as_text && (n == '0' || n == '9' || n == 'a' || n == 'z' || n == 'A' || n == 'Z')) return 200;
    return !n ? 100 : n % 10 == 0 ? 5 : n == 1 ? 1 : 2 * trailing_zeros(n);
}

/* Whether r is a loop's variable that starts at 0, or its next value. */
static bool counts_from_zero(const Generator *g, Ref r) {
    int64_t step;
    Ref phi = ir_base(g->f, r, &step);
    uint32_t header = ir_op(g->f, phi) == OP_PHI ? ir_input(g->f, phi, 2) : 0;
    if (!header || !g->loops.end[header] || g->f->blocks.at[header].preds.count != 2) return false;
    const Ref *operands = ir_phi_operands(g->f, phi);
    bool zero_is_second = ir_is(g->f, operands[1], 0);
    return ir_is(g->f, operands[zero_is_second], 0) && ir_base(g->f, operands[!zero_is_second], &step) == phi &&
           step == 1;
}

/* Writes x > 9 as x >= 10, and a counter's i <= 16 as i < 17. */
static COperator with_round_bound(COperator op, CExpr *bound, bool as_text, bool is_count) {
    bool goes_up = op == C_GT || op == C_LE;
    uint64_t other = bound->value + (goes_up ? 1 : UINT64_MAX);
    bool is_small = bound->value + 1 <= 0x40000000 && other <= 0x40000000;
    bool is_better =
        is_count && MIN(other, bound->value) ? goes_up : roundness(other, as_text) > roundness(bound->value, as_text);
    if (!is_small || !is_better) return op;
    bound->value = other;
    return op == C_GT ? C_GE : op == C_GE ? C_GT : op == C_LT ? C_LE : C_LT;
}

/* Writes i - 1 == 2 as i == 3. */
static void move_addend(Generator *g, CExpr **a, CExpr **b, unsigned bits) {
    CExpr *e = *a;
    if (e->kind != EXPR_BINARY || (e->op != C_ADD && e->op != C_SUB) || e->b->kind != EXPR_INTEGER) return;
    if ((*b)->kind != EXPR_INTEGER || e->a->type->size * 8 != bits || bits < 32 || bits > 64) return;
    *a = e->a;
    *b = make_number(&g->make, sign_extend((*b)->value + (e->op == C_SUB ? e->b->value : -e->b->value), bits));
}

/* NULL unless both can be pointers at little cost. */
static CExpr *pointer_comparison(Generator *g, COperator op, CExpr *a, CExpr *b) {
    Maker *m = &g->make;
    bool is_equality = op == C_EQ || op == C_NE;
    if (type_is_pointer(a->type) && b->kind == EXPR_INTEGER && is_equality)
        return make_binary(m, op, a, convert_for(m, b, g->word_bits, a->type));
    if (!type_is_pointer(a->type) || !type_is_pointer(b->type)) return NULL;
    const CType *x = a->type->target, *y = b->type->target;
    bool has_function = x->kind == CTYPE_FUNCTION || y->kind == CTYPE_FUNCTION;
    if (has_function && !is_equality) return NULL;
    if (!type_same(x, y) && !(is_equality && (x->kind == CTYPE_VOID || y->kind == CTYPE_VOID)))
        b = make_cast(m, a->type, b);
    return make_binary(m, op, a, b);
}

/* Higher for what a person would put on the left. */
static unsigned prominence(const Generator *g, Ref r) {
    while (is_inline(g, r, OP_ZEXT) || is_inline(g, r, OP_SEXT) || is_inline(g, r, OP_TRUNC)) r = ir_input(g->f, r, 0);
    int64_t offset;
    r = ir_base(g->f, r, &offset);
    Op op = ir_op(g->f, r);
    if (op == OP_PHI) return g->loops.end[ir_input(g->f, r, 2)] ? 5 : 4;
    return op == OP_CONST ? 0 : is_object_address(op) ? 1 : op == OP_PARAM ? 2 : 3;
}

/* Its value is computed once for each mention, and is soon read. */
static bool is_cheap(const Generator *g, Ref r) {
    while (is_inline(g, r, OP_ZEXT) || is_inline(g, r, OP_SEXT)) r = ir_input(g->f, r, 0);
    if (is_inline(g, r, OP_LOAD)) {
        r = ir_input(g->f, r, 0);
        if (is_object_address(ir_op(g->f, r))) return true;
    }
    return g->values[r].form == FORM_NAMED && !g->values[r].stepped;
}

static CExpr *compared_with(Generator *g, Ref x, COperator op, int64_t bound) {
    CExpr *number = make_number(&g->make, bound);
    if (is_text(g, x) || (ir_bits(g->f, x) == 8 && roundness((uint64_t)bound, true) > 100))
        helper_spell_character(&g->make, number);
    CExpr *value = value_integer(g, x);
    if (!is_exact(g, x, value, false)) value = made_exact(g, x, value, true);
    helper_name_error(&g->make, value, number);
    return make_binary(&g->make, op, value, number);
}

/* Compilers test a range with one subtraction, and two values that differ in one bit with a mask. Small positive bounds
 * mean the same whether x is signed or not. NULL for any other comparison. */
static CExpr *range_test(Generator *g, Ref r, bool negated) {
    const Func *f = g->f;
    Node n = ir_node(f, r);
    bool is_outside = n.op == OP_NE || (n.op == OP_ULT && ir_is_const(f, n.in[0]));
    Ref sum = n.in[n.op == OP_ULT && is_outside], limit = n.in[n.op != OP_ULT || !is_outside];
    unsigned bits = ir_bits(f, sum);
    if (n.op > OP_ULT || bits > 64 || bits < 8 || !ir_is_const(f, limit)) return NULL;
    uint64_t span = ir_value(f, limit) - !is_outside;
    int64_t offset = 0;
    if (n.op != OP_ULT) {
        if (!is_inline(g, sum, OP_AND) || !ir_is_const(f, ir_input(f, sum, 1))) return NULL;
        span = ~ir_value(f, ir_input(f, sum, 1)) & bits_mask(bits);
        if (!is_power_of_two(span) || ir_value(f, limit) & span) return NULL;
        sum = ir_input(f, sum, 0);
        offset = (int64_t)-ir_value(f, limit);
    }
    Ref x = offset ? sum : is_inline(g, sum, OP_ADD) ? ir_base(f, sum, &offset) : 0;
    uint64_t most = bits_mask(MIN(bits, 32) - 1);
    if (x && n.op == OP_ULT && span > most) { /* the range wraps round, and is what a short one leaves out */
        offset = sign_extend((uint64_t)offset - span - 1, bits);
        span = (bits_mask(bits) - span - 1) & bits_mask(bits);
        is_outside = !is_outside;
    }
    if (!x || !is_cheap(g, x) || type_is_pointer(g->values[x].type) || offset >= 0 || span > most ||
        -(uint64_t)offset > most - span)
        return NULL;
    is_outside ^= negated;
    bool is_pair = n.op != OP_ULT || span == 1;
    CExpr *low = compared_with(g, x, is_pair ? is_outside ? C_NE : C_EQ : is_outside ? C_LT : C_GE, -offset);
    CExpr *high = compared_with(g, x, is_pair ? low->op : is_outside ? C_GT : C_LE, (int64_t)span - offset);
    return make_binary(&g->make, is_pair != is_outside ? C_LOGICAL_OR : C_LOGICAL_AND, low, high);
}

CExpr *integer_comparison(Generator *g, Ref r, bool negated) {
    static const COperator operators[][2] = {{C_EQ, C_NE}, {C_NE, C_EQ}, {C_LT, C_GE},
                                             {C_LE, C_GT}, {C_LT, C_GE}, {C_LE, C_GT}};
    Maker *m = &g->make;
    CExpr *range = range_test(g, r, negated);
    if (range) return range;
    Node n = ir_node(g->f, r);
    COperator op = operators[n.op - OP_EQ][negated];
    Ref x = n.in[0], y = n.in[1];
    CExpr *call = n.op <= OP_NE && ir_is(g->f, y, UINT16_MAX) ? comparisons_of_vector(g, x, y) : NULL;
    if (call) return make_binary(m, op, call, make_number(m, 0));
    if (prominence(g, x) < prominence(g, y)) x = n.in[1], y = n.in[0], op = mirrored_comparison(op);
    unsigned bits = ir_bits(g->f, x);
    bool is_equality = n.op <= OP_NE, is_signed = n.op >= OP_SLT;
    if (bits == 1 && is_signed) op = mirrored_comparison(op);
    CExpr *a, *b;
    if (!is_signed && (type_is_pointer(g->values[x].type) || type_is_pointer(g->values[y].type))) {
        a = value_any(g, x, type_is_pointer(g->values[y].type) ? g->values[y].type : NULL);
        b = value_any(g, y, type_is_pointer(a->type) ? a->type : NULL);
        CExpr *test = pointer_comparison(g, op, a, b);
        if (test) return test;
        a = type_is_pointer(a->type) ? make_cast(m, type_integer(m, bits, false), a) : convert_to_integer(m, a, bits);
        b = type_is_pointer(b->type) ? make_cast(m, type_integer(m, bits, false), b) : convert_to_integer(m, b, bits);
    } else {
        a = is_equality ? value_integer(g, x) : preferably(g, x, is_signed && bits > 1);
        if (is_equality && bits > 1)
            is_signed = a->type->is_signed ? !convert_fits(a, bits, false) : a->type->size * 8 > bits;
        bool as_written = is_equality && bits >= 32 && a->type->size * 8 == bits;
        b = as_written ? value_integer(g, y) : preferably(g, y, is_signed && bits > 1);
    }
    if (!is_equality || type_common(m, a->type, b->type)->size * 8 != bits) make_pair_exact(g, x, y, &a, &b, is_signed);
    if (is_equality) move_addend(g, &a, &b, bits);
    if (is_equality && a->type->kind == CTYPE_BOOL && b->kind == EXPR_INTEGER && b->value == 1)
        return make_binary(m, op == C_EQ ? C_NE : C_EQ, a, make_number(m, 0));
    if (is_equality) helper_name_error(m, a, b);
    CExpr *macro = is_equality ? macros_for_file_type(g, op, a, b) : NULL;
    if (macro) return macro;
    if (is_equality) macros_spell_mode(m, a, b);
    if (b->kind == EXPR_INTEGER) {
        if (!is_equality) op = with_round_bound(op, b, is_text(g, x), counts_from_zero(g, x));
        if (is_text(g, x) && (is_equality || roundness(b->value, true) > 100 || web_of(g, x)->is_text))
            helper_spell_character(&g->make, b);
        bool is_masked = a->kind == EXPR_BINARY && a->op == C_AND && a->b->kind == EXPR_INTEGER;
        if (is_equality && is_masked && !b->text && b->value >= 16 && b->value <= INT32_MAX)
            b->text = arena_format(g->arena, "0x%x", (unsigned)b->value);
    }
    return make_binary(m, op, a, b);
}

/* Writes x >> 8 & 4 as x & 0x400, which is as true. */
static CExpr *with_whole_mask(const Maker *m, CExpr *e) {
    if (e->kind != EXPR_BINARY || e->op != C_AND || e->b->kind != EXPR_INTEGER) return e;
    const CExpr *shift = e->a;
    if (shift->kind != EXPR_BINARY || shift->op != C_SHR || shift->b->kind != EXPR_INTEGER) return e;
    if (bit_length(e->b->value) + shift->b->value >= MIN(shift->type->size * 8, 64)) return e;
    return make_binary(m, C_AND, shift->a, make_unsigned(m, e->b->value << shift->b->value));
}

/* A flag at the top of a byte or a short is tested by that part's sign. Gives `x & 0x80` for `(char)x < 0` and for its
 * opposite; else NULL. */
static CExpr *tested_top_bit(const Maker *m, const CExpr *e) {
    if ((e->op != C_LT && e->op != C_GE) || e->b->kind != EXPR_INTEGER || e->b->value) return NULL;
    const CExpr *part = e->a;
    if (part->kind != EXPR_CAST || part->type->kind != CTYPE_INTEGER || !part->type->is_signed || part->type->size > 2)
        return NULL;
    CExpr *whole = part->a;
    if (whole->type->kind != CTYPE_INTEGER || whole->type->size <= part->type->size) return NULL;

    return with_whole_mask(m, make_binary(m, C_AND, whole, make_unsigned(m, bit_at(part->type->size * 8 - 1))));
}

static bool is_flag_set(const CExpr *e) {
    return e->kind == EXPR_INTEGER || (e->kind == EXPR_BINARY && (e->op == C_SHL || e->op == C_XOR));
}

/* Compilers join two tests for zero into one of `a | b`. A variable goes first, where its value may take its place. */
static CExpr *either_true(const Maker *m, CExpr *e) {
    if (e->kind != EXPR_BINARY || e->op != C_OR || is_flag_set(e->a) || is_flag_set(e->b)) return e;
    bool swaps = effects_of(e->b) & WRITES || (e->b->kind == EXPR_VARIABLE && !e->b->variable->is_parameter &&
                                               e->a->kind != EXPR_VARIABLE && !(effects_of(e->a) & WRITES));
    CExpr *first = swaps ? e->b : e->a, *second = swaps ? e->a : e->b;
    return effects_of(second) & WRITES ? e
                                       : make_binary(m, C_LOGICAL_OR, either_true(m, first), either_true(m, second));
}

static CExpr *opposite(const Maker *m, CExpr *e) {
    return is_logical(e) ? negated(m->arena, e) : make_unary(m, C_NOT, e);
}

CExpr *integer_condition(Generator *g, Ref r, bool negated) {
    Maker *m = &g->make;
    const Func *f = g->f;
    Node n = ir_node(f, r);
    if (is_inline(g, r, OP_NOT)) return integer_condition(g, n.in[0], !negated);
    if (is_inline(g, r, OP_AND) || is_inline(g, r, OP_OR)) {
        CExpr *first = integer_condition(g, n.in[0], negated), *second = integer_condition(g, n.in[1], negated);
        return make_binary(m, (n.op == OP_AND) != negated ? C_LOGICAL_AND : C_LOGICAL_OR, first, second);
    }
    CExpr *e;
    if (n.op >= OP_EQ && n.op <= OP_SLE && is_inline(g, r, n.op) && ir_bits(f, n.in[0]) <= 64) {
        e = integer_comparison(g, r, negated);
        CExpr *flag = tested_top_bit(m, e);
        if (flag) return e->op == C_LT ? flag : opposite(m, flag);
        if ((e->op != C_EQ && e->op != C_NE) || e->b->kind != EXPR_INTEGER || e->b->value) return e;
        negated = e->op == C_EQ;
        e = either_true(m, macros_for_class(g, with_whole_mask(m, e->a)));
    } else {
        e = value_integer(g, r);
        if (e->op == C_NE && e->a->kind == EXPR_CALL && e->b->kind == EXPR_INTEGER && !e->b->value) e = e->a;
    }
    return negated ? opposite(m, e) : e;
}

static CExpr *shift_count(Generator *g, Ref count, unsigned bits) {
    Maker *m = &g->make;
    if (ir_is_const(g->f, count)) return make_unsigned(m, ir_value(g->f, count) % bits);
    if (known_below(g, count, trailing_zeros(bits))) return integer_exact(g, count, false);
    return convert_arithmetic(m, C_AND, value_integer(g, count), make_number(m, bits - 1), 32);
}

static CExpr *shifted_left(Generator *g, CExpr *e, CExpr *count, unsigned bits) {
    CExpr *shift = make_binary(&g->make, C_SHL, e, count);
    unsigned own = shift->type->size * 8;
    bool fits = count->kind == EXPR_INTEGER && count->value + 1 < own &&
                convert_fits(e, own - 1 - (unsigned)count->value, false);
    return fits ? shift : make_binary(&g->make, C_SHL, convert_widened(&g->make, e, bits), count);
}

static CExpr *shifted_right(Generator *g, CExpr *e, CExpr *count, unsigned bits) {
    bool continues =
        e->kind == EXPR_BINARY && e->op == C_SHR && e->b->kind == EXPR_INTEGER && count->kind == EXPR_INTEGER;
    if (continues && e->b->value + count->value < (uint64_t)e->type->size * 8)
        return make_binary(&g->make, C_SHR, e->a, make_unsigned(&g->make, e->b->value + count->value));
    bool is_in_range = count->kind == EXPR_INTEGER && count->value < MAX(e->type->size, 4) * 8;
    return make_binary(&g->make, C_SHR, is_in_range ? e : convert_widened(&g->make, e, bits), count);
}

static CExpr *shift_left(Generator *g, Node n) {
    CExpr *a = value_integer(g, n.in[0]);
    return shifted_left(g, a, shift_count(g, n.in[1], n.bits), n.bits);
}

static CExpr *shift_or_product(Generator *g, Node n) {
    enum { LARGEST_PRODUCT = 6 };
    if (!ir_is_const(g->f, n.in[1]) || ir_value(g->f, n.in[1]) > LARGEST_PRODUCT) return shift_left(g, n);
    CExpr *factor = make_unsigned(&g->make, bit_at((unsigned)ir_value(g->f, n.in[1])));
    return convert_arithmetic(&g->make, C_MUL, value_integer(g, n.in[0]), factor, n.bits);
}

/* An operand of &, | or ^, where a shift is no product. */
static CExpr *bit_pattern(Generator *g, Ref r) {
    Node n = ir_node(g->f, r);
    if (is_inline(g, r, OP_SHL)) return shift_left(g, n);
    return n.bits < 32 ? preferably(g, r, false) : value_integer(g, r);
}

static bool is_last_digit(const Func *f, Ref r) {
    Node n = ir_node(f, ir_without_resizing(f, r));
    return (n.op == OP_UREM || n.op == OP_SREM) && ir_is(f, n.in[1], 10);
}

static CExpr *sum(Generator *g, Node n) {
    Maker *m = &g->make;
    if (n.op == OP_ADD && n.bits <= 64 && ir_is_const(g->f, n.in[1])) {
        CExpr *e = convert_offset(m, value_integer(g, n.in[0]), ir_signed(g->f, n.in[1]), n.bits);
        bool is_digit = e->kind == EXPR_BINARY && e->b->kind == EXPR_INTEGER && roundness(e->b->value, true) > 100;
        if (is_digit && (n.bits == 8 || is_text(g, n.in[0]) || is_last_digit(g->f, n.in[0])))
            helper_spell_character(&g->make, e->b);
        return e;
    }
    if (n.op == OP_SUB && type_is_pointer(g->values[n.in[0]].type) && type_is_pointer(g->values[n.in[1]].type)) {
        CExpr *a = value_any(g, n.in[0], g->values[n.in[1]].type), *b = value_any(g, n.in[1], g->values[n.in[0]].type);
        if (type_is_pointer(a->type) && type_is_pointer(b->type) && type_same(a->type->target, b->type->target) &&
            (a->type->target->size == 1 || a->type->target->kind == CTYPE_VOID))
            return make_binary(m, C_SUB, a, b);
        return convert_arithmetic(m, C_SUB, convert_to_integer(m, a, n.bits), convert_to_integer(m, b, n.bits), n.bits);
    }
    CExpr *a = value_integer(g, n.in[0]), *b = value_integer(g, n.in[1]);
    bool is_nested = n.op == OP_ADD && b->kind == EXPR_BINARY && (b->op == C_ADD || b->op == C_SUB);
    return convert_arithmetic(m, n.op == OP_ADD ? C_ADD : C_SUB, is_nested ? b : a, is_nested ? a : b, n.bits);
}

static CExpr *bitwise(Generator *g, Node n) {
    Maker *m = &g->make;
    COperator op = n.op == OP_AND ? C_AND : n.op == OP_OR ? C_OR : C_XOR;
    if (n.bits == 1 && op != C_XOR) {
        CExpr *first = integer_condition(g, n.in[0], false), *second = integer_condition(g, n.in[1], false);
        return make_binary(m, op == C_AND ? C_LOGICAL_AND : C_LOGICAL_OR, first, second);
    }
    CExpr *a = bit_pattern(g, n.in[0]), *b = bit_pattern(g, n.in[1]);
    bool is_narrow = a->type->kind == CTYPE_INTEGER && a->type->size < 4 && !a->type->is_signed;
    if (op == C_AND && is_narrow && n.bits <= 64 && ir_is_const(g->f, n.in[1]) && n.bits >= a->type->size * 8)
        b = make_unsigned(m, ir_value(g->f, n.in[1]) & bits_mask(a->type->size * 8));
    macros_spell_mode(m, a, b);
    return macros_for_class(g, convert_arithmetic(m, op, a, b, n.bits));
}

static CExpr *division(Generator *g, Node n) {
    Maker *m = &g->make;
    bool is_signed = n.op == OP_SDIV || n.op == OP_SREM;
    CExpr *a = preferably(g, n.in[0], is_signed), *b = preferably(g, n.in[1], is_signed);
    make_pair_exact(g, n.in[0], n.in[1], &a, &b, is_signed);
    /* The least int divided by -1 traps, but not as a long. */
    if (is_signed && !ir_safe_divisor(g->f, n.in[1]) && type_common(m, a->type, b->type)->size * 8 < n.bits)
        a = make_cast(m, type_integer(m, n.bits, true), a);
    return make_binary(m, n.op == OP_SDIV || n.op == OP_UDIV ? C_DIV : C_REM, a, b);
}

static CExpr *function_of(Generator *g, Node n) {
    Maker *m = &g->make;
    bool is_signed = n.op == OP_SMULH || n.op == OP_ABS || n.op == OP_SMIN || n.op == OP_SMAX;
    const CType *type = type_integer(m, n.bits, is_signed);
    if (n.bits > 64) err_raise(ERR_UNSUPPORTED, "an operation that has no form in C at this width");
    Ref count = n.op == OP_ROL ? n.in[1] : 0;
    while (is_inline(g, count, OP_ZEXT) && ir_bits(g->f, ir_input(g->f, count, 0)) >= 8)
        count = ir_input(g->f, count, 0);
    CExpr *a = value_for(g, n.in[0], type);
    if (is_inline(g, count, OP_NEG))
        return helper_operation(m, OP_SHR, type, a, value_integer(g, ir_input(g->f, count, 0)));
    CExpr *b = op_info[n.op].inputs == 2 ? value_for(g, n.in[1], type) : NULL;
    if (n.op == OP_BSWAP && n.bits > 8)
        return make_call(m, arena_format(g->arena, "__builtin_bswap%u", n.bits), type, a, NULL);
    return helper_operation(m, n.op, type, a, b);
}

static CExpr *piece(Generator *g, Node n) {
    Maker *m = &g->make;
    unsigned position = n.op == OP_EXTRACT ? n.in[2] : 0;
    CExpr *e = value_integer(g, n.in[0]);
    if (position) e = shifted_right(g, e, make_number(m, position), ir_bits(g->f, n.in[0]));
    return n.bits == 1 ? make_binary(m, C_AND, e, make_number(m, 1)) : e;
}

static CExpr *insertion(Generator *g, Node n) {
    Maker *m = &g->make;
    unsigned part_bits = ir_bits(g->f, n.in[1]), position = n.in[2];
    CExpr *part = integer_exact(g, n.in[1], false), *mask = make_unsigned(m, bits_mask(part_bits));
    if (position) part = shifted_left(g, part, make_number(m, position), n.bits);
    if (ir_op(g->f, n.in[0]) == OP_UNDEF) return part;
    if (position + part_bits <= 64)
        mask = make_unsigned(m, bits_mask(part_bits) << position);
    else
        mask = shifted_left(g, mask, make_number(m, position), n.bits);
    if (!mask->type->is_signed) mask = convert_widened(m, mask, n.bits);
    CExpr *rest = convert_arithmetic(m, C_AND, value_integer(g, n.in[0]), make_unary(m, C_COMPLEMENT, mask), n.bits);
    return convert_arithmetic(m, C_OR, rest, part, n.bits);
}

/* Whether r is computed from constants and one bit. Then values[b] is what it is for each value of *flag. */
static bool follows_flag(const Generator *g, Ref r, Ref *flag, Value values[2], unsigned depth) {
    const Func *f = g->f;
    Node n = ir_node(f, r);
    if (n.op == OP_CONST || n.bits == 1) {
        if (n.op != OP_CONST && *flag && *flag != r) return false;
        if (n.op != OP_CONST) *flag = r;
        for (unsigned b = 0; b < 2; b++) values[b] = (Value){.u64 = {n.op == OP_CONST ? ir_value(f, r) : b}};
        return true;
    }
    bool is_simple = (n.op >= OP_ADD && n.op <= OP_MUL) || (n.op >= OP_AND && n.op <= OP_SHL) ||
                     (n.op >= OP_SELECT && n.op <= OP_INSERT);
    if (!is_simple || n.lane || n.bits > 64 || (depth && g->values[r].form != FORM_INLINE)) return false;
    Value inputs[2][3], each[2];
    for (unsigned i = 0; i < op_info[n.op].inputs; i++) {
        if (!follows_flag(g, n.in[i], flag, each, depth + 1)) return false;
        inputs[0][i] = each[0];
        inputs[1][i] = each[1];
    }
    for (unsigned b = 0; b < 2; b++) values[b] = eval_node(f, n, inputs[b]);
    return true;
}

/* Writes (c != 0) * 4 + 9 as c ? 13 : 9. NULL if it is no such thing. */
static CExpr *choice_of_constants(Generator *g, Ref r) {
    Node n = ir_node(g->f, r);
    Ref flag = 0;
    Value values[2];
    bool has_constant = op_info[n.op].inputs == 2 && (ir_is_const(g->f, n.in[0]) || ir_is_const(g->f, n.in[1]));
    if (n.bits == 1 || !(has_constant || n.op == OP_INSERT) || !follows_flag(g, r, &flag, values, 0) || !flag)
        return NULL;
    CExpr *yes = value_literal(g, &values[1], n.bits, NULL), *no = value_literal(g, &values[0], n.bits, NULL);
    convert_balance(&g->make, &yes, &no, n.bits);
    return make_choice(&g->make, type_common(&g->make, yes->type, no->type), integer_condition(g, flag, false), yes,
                       no);
}

CExpr *integer_operation(Generator *g, Ref r) {
    Maker *m = &g->make;
    const Func *f = g->f;
    Node n = ir_node(f, r);
    Ref x = n.in[0], y = n.in[1];
    CExpr *choice = choice_of_constants(g, r);
    if (choice) return choice;
    if (n.bits == 1 && (n.op == OP_ADD || n.op == OP_SUB || n.op == OP_MUL)) n.op = n.op == OP_MUL ? OP_AND : OP_XOR;
    switch (n.op) {
    case OP_ADD:
    case OP_SUB: return sum(g, n);
    case OP_AND:
    case OP_OR:
    case OP_XOR: return bitwise(g, n);
    case OP_UDIV:
    case OP_SDIV:
    case OP_UREM:
    case OP_SREM: return division(g, n);
    case OP_EQ:
    case OP_NE:
    case OP_ULT:
    case OP_ULE:
    case OP_SLT:
    case OP_SLE: return integer_comparison(g, r, false);
    case OP_TRUNC:
    case OP_EXTRACT: return piece(g, n);
    case OP_INSERT: return insertion(g, n);
    case OP_ZEXT: return integer_exact(g, x, false);
    case OP_SEXT: return ir_bits(f, x) == 1 ? make_unary(m, C_NEGATE, value_integer(g, x)) : integer_exact(g, x, true);
    case OP_MUL: {
        CExpr *a = value_integer(g, x);
        return convert_arithmetic(m, C_MUL, a, value_integer(g, y), n.bits);
    }
    case OP_NOT:
    case OP_NEG: {
        if (n.bits == 1)
            return n.op == OP_NOT ? make_unary(m, C_NOT, integer_condition(g, x, false)) : value_integer(g, x);
        CExpr *a = value_integer(g, x);
        bool is_safe = type_promoted(m, a->type)->is_signed && (n.op == OP_NOT || convert_fits(a, 31, true));
        return make_unary(m, n.op == OP_NOT ? C_COMPLEMENT : C_NEGATE, is_safe ? a : convert_widened(m, a, n.bits));
    }
    case OP_SHL: return shift_or_product(g, n);
    case OP_SHR:
    case OP_SAR: {
        if (n.op == OP_SHR && is_inline(g, x, OP_NOT) && n.bits <= 64 && ir_is(f, y, n.bits - 1U))
            return make_binary(m, C_GE, integer_exact(g, ir_input(f, x, 0), true), make_number(m, 0));
        CExpr *a = integer_exact(g, x, n.op == OP_SAR);
        return shifted_right(g, a, shift_count(g, y, n.bits), n.bits);
    }
    case OP_CONCAT: {
        CExpr *high = shifted_left(g, value_integer(g, x), make_number(m, ir_bits(f, y)), n.bits);
        return convert_arithmetic(m, C_OR, high, integer_exact(g, y, false), n.bits);
    }
    default: return function_of(g, n);
    }
}

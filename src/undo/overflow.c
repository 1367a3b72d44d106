/* The lifter spells out the overflow flag. Where code tests it, the source had __builtin_add_overflow or its kin. */
#include "undo/editor.h"

enum { HALF = 32 };

typedef struct {
    Op op; /* OP_ADD, OP_SUB or OP_MUL; OP_NONE if there is no such check */
    bool is_signed;
    Ref x, y;
} Check;

/* The operands of `result`, which on i386 may be only the upper half, if their tops are x and y. */
static Check sum_check(Func *f, Op op, Ref result, Ref x, Ref y) {
    Node part = ir_node(f, result);
    if (part.op != OP_EXTRACT) return ir_binary(f, op, x, y) == result ? (Check){op, true, x, y} : (Check){0};
    Node whole = ir_node(f, part.in[0]);
    if (whole.op != op || whole.lane || whole.bits != 2 * HALF || part.bits != HALF || part.in[2] != HALF)
        return (Check){0};
    Ref first = ir_extract(f, HALF, whole.in[0], HALF), second = ir_extract(f, HALF, whole.in[1], HALF);
    bool is_same = (first == x && second == y) || (op == OP_ADD && first == y && second == x);
    return is_same ? (Check){op, true, whole.in[0], whole.in[1]} : (Check){0};
}

/* `(x ^ sum) & (y ^ sum)` and `(x ^ difference) & (x ^ y)` are negative on overflow. */
static Check sign_check(Func *f, Ref r) {
    Node both = ir_node(f, r);
    if (both.op != OP_AND || ir_op(f, both.in[0]) != OP_XOR || ir_op(f, both.in[1]) != OP_XOR) return (Check){0};
    Node first = ir_node(f, both.in[0]), second = ir_node(f, both.in[1]);
    for (unsigned i = 0; i < 4; i++) {
        Ref shared = first.in[i & 1], a = first.in[!(i & 1)], b = second.in[!(i >> 1)];
        if (shared != second.in[i >> 1]) continue;
        /* `s = x + y` may as well be read as `x = s - y`. The result is what was made last. */
        Check check = shared > MAX(a, b) ? sum_check(f, OP_ADD, shared, a, b)
                                         : sum_check(f, OP_SUB, MAX(a, b), shared, MIN(a, b));
        if (!check.op) check = sum_check(f, OP_ADD, shared, a, b);
        return check.op ? check : sum_check(f, OP_SUB, MIN(a, b), shared, MAX(a, b));
    }
    return (Check){0};
}

/* The upper half of a product that fits only extends the lower. */
static Check product_check(Func *f, Ref high, Ref expected) {
    Node n = ir_node(f, high);
    if ((n.op != OP_SMULH && n.op != OP_UMULH) || n.lane) return (Check){0};
    bool is_signed = n.op == OP_SMULH;
    Ref extension =
        is_signed ? ir_with(f, OP_SAR, ir_binary(f, OP_MUL, n.in[0], n.in[1]), n.bits - 1U) : ir_const(f, n.bits, 0);
    return expected == extension ? (Check){OP_MUL, is_signed, n.in[0], n.in[1]} : (Check){0};
}

static Check check_of(Func *f, Node test) {
    if (test.op == OP_SLT || test.op == OP_SLE)
        return ir_is(f, test.in[test.op == OP_SLT], 0) ? sign_check(f, test.in[test.op == OP_SLE]) : (Check){0};
    Check check = product_check(f, test.in[0], test.in[1]);
    return check.op ? check : product_check(f, test.in[1], test.in[0]);
}

/* The result goes to an unnamed variable: the code computes it again where it needs it. */
static const Intrinsic *builtin_for(const Func *f, Check check) {
    static const IntrinsicOperand truth = {1, "bool"};
    unsigned bits = ir_bits(f, check.x);
    const char *type = ctype_integer(bits, check.is_signed, f->word)->name;
    IntrinsicOperand params[] = {
        {(uint16_t)bits, type},
        {(uint16_t)bits, type},
        {(uint16_t)(8 * f->word), "void *", .literal = arena_format(f->arena, "&(%s){0}", type)}};
    const char *name = check.op == OP_ADD   ? "__builtin_add_overflow"
                       : check.op == OP_SUB ? "__builtin_sub_overflow"
                                            : "__builtin_mul_overflow";
    Intrinsic builtin = {name, .params = COPY(f->arena, params, 3), &truth, 3, 1, .is_generic = true};
    return COPY(f->arena, &builtin, 1);
}

/* Where in its home block a value is first known. Nodes come after their operands, and statements are in order. */
static uint32_t first_place(const Editor *e, uint32_t b, Ref r) {
    const StatementVec *all = &editor_block(e, b)->statements;
    uint32_t place = 0;
    for (uint32_t i = 0; i < all->count; i++)
        if (all->at[i].node && all->at[i].node <= r) place = i + 1;
    return place;
}

static void restore_check(Editor *e, Ref test, Check check) {
    Func *f = e->f;
    uint32_t b = editor_home(e, test);
    if ((e->steps_left -= editor_block(e, b)->statements.count) < 0) return;
    if (ir_is_const(f, check.x) && check.op != OP_SUB) check = (Check){check.op, check.is_signed, check.y, check.x};
    VEC_PUSH(f->arena, &f->calls, (Call){.intrinsic = builtin_for(f, check)});
    Ref operands[] = {0, check.x, check.y, ir_const(f, 8 * f->word, 0)};
    Ref call = editor_insert(e, b, first_place(e, b, test), ir_pooled(f, OP_CALL, 0, operands, 4, f->calls.count - 1));
    Ref overflows = ir_result(f, 1, call, 0);
    editor_replace(e, test,
                   ir_op(f, test) == OP_SLT || ir_op(f, test) == OP_NE ? overflows : ir_unary(f, OP_NOT, overflows));
}

void undo_overflow_checks(Editor *e) {
    for (Ref r = 1; r < e->original; r++) {
        Node n = ir_node(e->f, r);
        if (n.op < OP_EQ || n.op > OP_SLE || n.op == OP_ULT || n.op == OP_ULE || n.lane || !e->uses[r]) continue;
        Check check = editor_is_replaced(e, r) ? (Check){0} : check_of(e->f, n);
        if (check.op && ir_bits(e->f, check.x) >= 16 && ir_bits(e->f, check.x) <= 64) restore_check(e, r, check);
    }
}

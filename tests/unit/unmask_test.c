/* Random expressions, with and without identities mixed in, must keep their values when they are rewritten. */
#include "ir/eval.h"
#include "opt/unmask/exposure.h"
#include "opt/unmask/rewrite.h"
#include "opt/unmask/serial.h"
#include "support/behaviour.h"
#include "support/ir_checks.h"
#include "support/toy_program.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { PARAMS = 3, SAMPLES = 48 };

static const Image no_image = {.word = 8};

typedef struct {
    Func *f;
    Random *r;
    unsigned bits;
} Maker;

static Maker maker(Arena *a, Random *r) { return (Maker){ir_new(a, 8, 0, 0), r, 8U << random_below(r, 4)}; }

static Ref param(const Maker *m, uint32_t index) {
    return ir_resize(m->f, m->bits, ir_leaf(m->f, OP_PARAM, 64, index));
}

static Ref constant(const Maker *m) {
    return ir_const(m->f, m->bits, random_below(m->r, 2) ? random_below(m->r, 9) : random_edgy(m->r));
}

/* Over few values, so that much of it cancels or nearly does. */
static Ref tangled(const Maker *m) {
    static const Op ops[] = {OP_ADD, OP_SUB, OP_AND, OP_OR,  OP_XOR,  OP_AND,  OP_OR,    OP_XOR,  OP_ADD,
                             OP_SUB, OP_MUL, OP_NOT, OP_NEG, OP_SHL,  OP_SHR,  OP_SAR,   OP_UREM, OP_SREM,
                             OP_EQ,  OP_NE,  OP_ULT, OP_SLE, OP_ZEXT, OP_SEXT, OP_SELECT};
    Func *f = m->f;
    Ref pool[16] = {param(m, 0), param(m, random_below(m->r, PARAMS))};
    unsigned count = 2, end = 5 + random_below(m->r, 11);
    for (; count < end; count++) {
        Op op = ops[random_below(m->r, random_below(m->r, 2) ? 12 : COUNT_OF(ops))];
        Ref x = pool[count - 1 - random_below(m->r, 2)],
            y = random_below(m->r, 4) ? pool[random_below(m->r, count)] : constant(m);
        if (op == OP_SHL || op == OP_SHR || op == OP_SAR || op == OP_UREM || op == OP_SREM)
            x = ir_with(f, op, x, 1 + random_below(m->r, 7));
        else if (op == OP_ZEXT || op == OP_SEXT)
            x = ir_convert(f, op, m->bits, ir_resize(f, MAX(8, m->bits >> random_below(m->r, 3)), x));
        else if (op == OP_SELECT)
            x = ir_select(f, ir_binary(f, OP_SLT, x, y), constant(m), constant(m));
        else
            x = op_info[op].inputs == 1 ? ir_unary(f, op, x) : ir_binary(f, op, x, y);
        pool[count] = ir_resize(f, m->bits, x);
    }
    return pool[count - 1];
}

static Func *returning(Func *f, Ref value) {
    ir_add_block(f);
    Block *block = f->blocks.at;
    block->exit = EXIT_RETURN;
    VEC_PUSH(f->arena, &block->values, value);
    return f;
}

static Ref result_of(const Func *f) { return f->blocks.at[0].values.at[0]; }

static uint64_t value_at(const Func *f, Ref r, const uint64_t *params, Value *values, bool *is_done) {
    Node n = ir_node(f, r);
    if (n.op == OP_CONST || n.op == OP_PARAM) return n.op == OP_CONST ? ir_value(f, r) : params[n.in[0]];
    Value inputs[3];
    for (unsigned i = 0; !is_done[r] && i < op_info[n.op].inputs; i++)
        inputs[i] = value_of(value_at(f, n.in[i], params, values, is_done));
    if (!is_done[r]) values[r] = eval_node(f, n, inputs);
    is_done[r] = true;
    return values[r].u64[0];
}

static const char *difference(Random *r, const Func *before, const Func *after) {
    Arena *a = before->arena;
    Value *values = NEW(a, Value, after->nodes.count);
    for (unsigned i = 0; i < SAMPLES; i++) {
        uint64_t params[PARAMS];
        for (unsigned k = 0; k < PARAMS; k++) params[k] = i % 2 ? random_edgy(r) : random_next(r);
        bool *is_done = NEW(a, bool, after->nodes.count);
        if (value_at(after, result_of(before), params, values, is_done) !=
            value_at(after, result_of(after), params, values, is_done))
            return arena_format(a, "%sbecame\n%s", printed(before), printed(after));
    }
    return NULL;
}

static Func *rewritten(Func *f) { return rewrite_expressions(f, &no_image, REWRITE_TO_READ, &(Rewrites){0}); }

static const char *tangle_keeps_its_value(Arena *a, Random *r) {
    Maker m = maker(a, r);
    Func *f = returning(m.f, tangled(&m));
    return difference(r, f, rewritten(f));
}

static Ref masked(const Maker *m, Op op, Ref x, Ref y, unsigned depth) {
    Func *f = m->f;
    if (!depth--) return ir_binary(f, op, x, y);
    Ref both = masked(m, OP_AND, x, y, op == OP_AND ? 0 : depth),
        either = masked(m, OP_OR, x, y, op == OP_OR ? 0 : depth);
    switch (op) {
    case OP_ADD: return masked(m, OP_ADD, either, both, depth);
    case OP_XOR: return masked(m, OP_SUB, either, both, depth);
    case OP_AND: return masked(m, OP_SUB, masked(m, OP_ADD, x, y, depth), either, depth);
    case OP_OR: return masked(m, OP_ADD, masked(m, OP_XOR, x, y, depth), both, depth);
    default: return masked(m, OP_SUB, masked(m, OP_XOR, x, both, depth), masked(m, OP_XOR, y, both, depth), depth);
    }
}

static const char *nested_identities_come_apart(Arena *a, Random *r) {
    static const Op ops[] = {OP_ADD, OP_SUB, OP_AND, OP_OR, OP_XOR};
    Maker m = maker(a, r);
    Op op = ops[random_below(r, COUNT_OF(ops))];
    Ref x = param(&m, 0), y = param(&m, 1), plain = ir_binary(m.f, op, x, y);
    const Func *after = rewritten(returning(m.f, masked(&m, op, x, y, 1 + random_below(r, 4))));
    return result_of(after) == plain ? NULL : arena_format(a, "%s became\n%s", op_info[op].name, printed(after));
}

static const char *masked_tangle_keeps_its_value(Arena *a, Random *r) {
    Maker m = maker(a, r);
    Ref x = tangled(&m), y = random_below(r, 2) ? tangled(&m) : constant(&m), both = ir_binary(m.f, OP_AND, x, y);
    Ref value = masked(&m, random_below(r, 2) ? OP_ADD : OP_XOR, x, y, 1 + random_below(r, 2));
    if (!random_below(r, 3))
        value = ir_binary(m.f, OP_ADD, ir_binary(m.f, OP_MUL, both, ir_binary(m.f, OP_OR, x, y)),
                          ir_binary(m.f, OP_MUL, ir_binary(m.f, OP_XOR, x, both),
                                    ir_binary(m.f, OP_XOR, y, random_below(r, 4) ? both : x)));
    Func *f = returning(m.f, value);
    return difference(r, f, rewritten(f));
}

/* The sign of a comparison's formula, or of one with an operation changed, which is then seldom a comparison. */
static const char *sign_keeps_its_value(Arena *a, Random *r) {
    static const Op ops[] = {OP_SUB, OP_XOR, OP_AND, OP_OR, OP_ADD};
    static const Op formulas[][5] = {{OP_SUB, OP_XOR, OP_XOR, OP_AND, OP_XOR},
                                     {OP_SUB, OP_SUB, OP_SAR, OP_XOR, OP_SUB}};
    Maker m = maker(a, r);
    Func *f = m.f;
    Op op[5];
    memcpy(op, formulas[random_below(r, COUNT_OF(formulas))], sizeof op);
    if (random_below(r, 4)) op[random_below(r, COUNT_OF(op))] = ops[random_below(r, COUNT_OF(ops))];
    Ref x = param(&m, 0), y = random_below(r, 3) ? param(&m, 1) : constant(&m), first = ir_binary(f, op[0], x, y);
    Ref third = op[2] == OP_SAR ? ir_with(f, OP_SAR, first, m.bits - 1) : ir_binary(f, op[2], first, x);
    Ref fourth = ir_binary(f, op[3], ir_binary(f, op[1], x, y), third);
    returning(f, ir_with(f, OP_SHR, ir_binary(f, op[4], op[2] == OP_SAR ? third : first, fourth), m.bits - 1));
    return difference(r, f, rewritten(f));
}

/* At eight bits, few values can tell two expressions apart. */
static const char *serial_proof_is_right(Arena *a, Random *r) {
    Maker m = {ir_new(a, 8, 0, 0), r, 8};
    Ref x = tangled(&m), y = random_below(r, 2) ? tangled(&m) : param(&m, random_below(r, 2));
    uint64_t positions = random_below(r, 2) ? 0x80 : bits_mask(1 + random_below(r, 3));
    if (serial_agree(m.f, x, y, (Ref[]){y, 0}, positions) != SERIAL_AGREE) return NULL;
    Value *values = NEW(a, Value, m.f->nodes.count);
    bool *is_done = NEW(a, bool, m.f->nodes.count);
    for (unsigned i = 0; i < 1024; i++) {
        uint64_t params[PARAMS] = {i % 256, random_next(r), random_edgy(r)};
        memset(is_done, 0, m.f->nodes.count);
        if ((value_at(m.f, x, params, values, is_done) ^ value_at(m.f, y, params, values, is_done)) & positions)
            return printed(returning(m.f, ir_concat(m.f, x, y)));
    }
    return NULL;
}

static const char *program_keeps_its_behaviour(Arena *a, Random *r) {
    Func *f = ir_new(a, 8, 0, 0);
    SsaSource source = toy_program(f, random_next(r));
    ssa_build(f, &source, false);
    const Func *after = rewritten(f);
    const char *fault = fault_in(after);
    return fault ? fault : behaviour_differs(&(Comparison){TOY_OBJECT_BYTES, true}, r, f, after);
}

static void values_are_kept(void **state) {
    (void)state;
    run_trials(tangle_keeps_its_value, 6000);
    run_trials(masked_tangle_keeps_its_value, 2000);
    run_trials(sign_keeps_its_value, 1000);
    run_trials(serial_proof_is_right, 3000);
    run_trials(program_keeps_its_behaviour, 150);
}

static void identities_are_undone(void **state) {
    (void)state;
    run_trials(nested_identities_come_apart, 100);
}

/* The loop carries x and x - 1 in two phis. `step` is what it adds to the new x for the second. */
static uint32_t predicates_in_loop(Arena *a, int step) {
    Func *f = parsed(a, arena_format(a,
                                     "function 0 word 8\n"
                                     "b0:\n %%x:32 = load addr(0x100)\n %%less:32 = add %%x, -1\n"
                                     " %%p:32 = mul %%x, %%less\n store addr(0x200), %%p\n jump b1\n"
                                     "b1: from b0, b2\n %%a:32 = phi %%x, %%y\n %%b:32 = phi %%less, %%next\n"
                                     " %%product:32 = mul %%a, %%b\n %%low:32 = and %%product, 1\n"
                                     " %%even:1 = eq %%low, 0\n branch %%even, b2, b3\n"
                                     "b2:\n call addr(0x300)\n %%y:32 = load addr(0x100)\n"
                                     " %%next:32 = add %%y, %d\n jump b1\n"
                                     "b3:\n return\n",
                                     step));
    Rewrites found = {0};
    if (rewrite_is_worthwhile(f, &no_image)) rewrite_expressions(f, &no_image, REWRITE_TO_ANALYSE, &found);
    return found.predicates;
}

static void predicates_are_proved_through_phis(void **state) {
    (void)state;
    Arena a = {0};
    assert_int_equal(predicates_in_loop(&a, -1), 1);
    assert_int_equal(predicates_in_loop(&a, -2), 0);
    arena_free(&a);
}

/* How many of two stores to a cell are left, with `before` ahead of them and `between` between them. */
static unsigned stores_left(Arena *a, const char *before, const char *between) {
    Func *f = parsed(a, arena_format(a,
                                     "function 0 word 8\nb0:\n %s\n store frame(-16), 1:32\n jump b1\n"
                                     "b1: from b0\n %s\n store frame(-16), 2:32\n return\n",
                                     before, between));
    exposure_drop_stores(f);
    unsigned count = 0;
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements)
            count += ir_op(f, statement->node) == OP_STORE && ir_op(f, ir_input(f, statement->node, 0)) == OP_FRAME;
    return count;
}

static void only_unread_stores_go(void **state) {
    (void)state;
    Arena a = {0};
    const char *call = "call addr(0x300)", *capture = "store addr(0x200), frame(-64)";
    assert_int_equal(stores_left(&a, "", call), 0);
    assert_int_equal(stores_left(&a, capture, ""), 0);
    assert_int_equal(stores_left(&a, capture, call), 1);
    assert_int_equal(stores_left(&a, "", "%low:8 = load frame(-15)\n store addr(0x100), %low"), 1);
    assert_int_equal(
        stores_left(&a, "", "%p:64 = add param(0):64, frame(-64)\n %x:8 = load %p\n store addr(0x100), %x"), 1);
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(values_are_kept), cmocka_unit_test(identities_are_undone),
                                       cmocka_unit_test(predicates_are_proved_through_phis),
                                       cmocka_unit_test(only_unread_stores_go)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

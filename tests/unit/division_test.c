/* Divisions by a constant are recovered from the compilers' sequences, and never from a near miss. */
#include "ir/eval.h"
#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef struct {
    unsigned bits, shift;
    bool is_signed;
    uint64_t divisor;
    unsigned __int128 multiplier; /* may be one bit wider than `bits` */
} Sequence;

/* The choice of Granlund and Montgomery that works for every divisor. */
static Sequence sequence_for(unsigned bits, bool is_signed, uint64_t divisor) {
    unsigned shift = bit_length(divisor - 1) - is_signed;
    return (Sequence){bits, shift, is_signed, divisor, ((unsigned __int128)1 << (bits + shift)) / divisor + 1};
}

static Ref build(Func *f, const Sequence *s, Ref x) {
    Ref high = ir_with(f, s->is_signed ? OP_SMULH : OP_UMULH, x, (uint64_t)s->multiplier);
    if (s->is_signed)
        return ir_binary(f, OP_SUB, ir_with(f, OP_SAR, ir_binary(f, OP_ADD, high, x), s->shift),
                         ir_with(f, OP_SAR, x, s->bits - 1));
    Ref half = ir_with(f, OP_SHR, ir_binary(f, OP_SUB, x, high), 1);
    return ir_with(f, OP_SHR, ir_binary(f, OP_ADD, half, high), s->shift - 1);
}

static uint64_t random_divisor(Random *random, unsigned bits) {
    uint64_t divisor;
    do divisor = random_next(random) & bits_mask(2 + random_below(random, bits / 2));
    while (divisor < 3 || is_power_of_two(divisor));
    return divisor;
}

static void recovers_quotients_and_remainders(void **state) {
    (void)state;
    Random random = {1};
    Arena arena = {0};
    for (unsigned i = 0; i < 2000; i++) {
        unsigned bits = 16U << i % 3;
        Sequence s = sequence_for(bits, i % 2, random_divisor(&random, bits));
        Func *f = ir_new(&arena, 8, 0, 0);
        Ref x = ir_leaf(f, OP_PARAM, bits, 0), quotient = build(f, &s, x);
        assert_int_equal(quotient, ir_with(f, s.is_signed ? OP_SDIV : OP_UDIV, x, s.divisor));
        assert_int_equal(ir_binary(f, OP_SUB, x, ir_with(f, OP_MUL, quotient, s.divisor)),
                         ir_with(f, s.is_signed ? OP_SREM : OP_UREM, x, s.divisor));
        arena_reset(&arena);
    }
    arena_free(&arena);
}

/* With a constant for x, the sequence folds step by step to what the machine would compute. */
static void accepts_a_nearby_multiplier_only_if_it_divides(void **state) {
    (void)state;
    Random random = {2};
    Arena arena = {0};
    unsigned accepted = 0, refused = 0;
    for (unsigned i = 0; i < 120; i++) {
        Sequence s = sequence_for(16, i % 2, random_divisor(&random, 16));
        s.multiplier += random_below(&random, 4);
        s.multiplier--;
        Func *f = ir_new(&arena, 8, 0, 0);
        Node folded = ir_node(f, build(f, &s, ir_leaf(f, OP_PARAM, 16, 0)));
        bool is_division = folded.op == OP_SDIV || folded.op == OP_UDIV;
        accepted += is_division;
        refused += !is_division;
        for (uint64_t x = 0; is_division && x <= UINT16_MAX; x++)
            assert_int_equal(ir_value(f, build(f, &s, ir_const(f, 16, x))),
                             eval_integer(folded.op, 16, 16, x, ir_value(f, folded.in[1])));
        arena_reset(&arena);
    }
    assert_true(accepted > 20 && refused > 20);
    arena_free(&arena);
}

static void recognises_every_test_for_a_multiple_and_nothing_else(void **state) {
    (void)state;
    Arena arena = {0};
    unsigned accepted = 0;
    for (uint64_t factor = 3; factor < 256; factor += 2) {
        Func *f = ir_new(&arena, 8, 0, 0);
        Ref product = ir_with(f, OP_MUL, ir_leaf(f, OP_PARAM, 8, 0), factor);
        for (uint64_t each = 0; each < 4 * 43 * 87UL; each++) {
            uint64_t rotation = (8 - each % 4) % 8, bias = each / 4 % 43, bound = each / 4 / 43;
            Node test =
                ir_node(f, ir_with(f, OP_ULT, ir_with(f, OP_ROL, ir_with(f, OP_ADD, product, bias), rotation), bound));
            Node remainder = ir_node(f, test.op == OP_EQ ? test.in[0] : 0);
            if (remainder.op != OP_UREM && remainder.op != OP_SREM) continue;
            accepted++;
            for (uint64_t x = 0; x < 256; x++)
                assert_int_equal(eval_integer(OP_ROL, 8, 8, (x * factor + bias) & 255, rotation) < bound,
                                 !eval_integer(remainder.op, 8, 8, x, ir_value(f, remainder.in[1])));
        }
        arena_reset(&arena);
    }
    assert_true(accepted > 150);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(recovers_quotients_and_remainders),
                                       cmocka_unit_test(accepts_a_nearby_multiplier_only_if_it_divides),
                                       cmocka_unit_test(recognises_every_test_for_a_multiple_and_nothing_else)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

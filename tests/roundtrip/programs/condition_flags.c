/* Flags that outlive an instruction, and conditions made of flags from two instructions. */
#include <stdint.h>
#include <stdio.h>

/* Runs `code` on x, y and a count in cl, and gives x with the answer to one condition. */
#define PROBE(name, code, condition)                                                                                   \
    __attribute__((noinline)) static uint32_t name(uint32_t x, uint32_t y) {                                           \
        uint8_t answer;                                                                                                \
        __asm__(code "; set" condition " %1" : "+a"(x), "=&d"(answer) : "c"(y) : "cc");                                \
        return x * 2 + answer;                                                                                         \
    }

PROBE(borrow_mask, "cmp %2, %0; sbb %0, %0", "b")
PROBE(carry_survives_inc, "cmp %2, %0; inc %0", "be")
PROBE(carry_survives_dec, "add %2, %0; dec %0", "a")
PROBE(zero_survives_bt, "cmp %2, %0; bt %2, %0", "be")
PROBE(sign_survives_rol, "cmp %2, %0; rol $1, %0", "le")
PROBE(shift_by_zero_keeps_zero, "cmp %2, %0; shl %%cl, %0", "e")
PROBE(shift_by_zero_keeps_carry, "cmp %2, %0; shr %%cl, %0", "be")
PROBE(rotate_by_zero_keeps_carry, "cmp %2, %0; ror %%cl, %0", "b")
PROBE(double_shift, "cmp %2, %0; shld %%cl, %2, %0", "b")
PROBE(through_carry, "cmp %2, %0; rcr $1, %0", "b")
PROBE(far_through_carry, "cmp %2, %0; rcl %%cl, %0", "b")
PROBE(carry_chain, "add %2, %0; adc %2, %0", "b")
PROBE(borrow_chain, "cmp %0, %2; sbb %2, %0", "l")
PROBE(sum_is_less, "add %2, %0", "le")
PROBE(sum_overflows, "add %2, %0", "o")
PROBE(product_overflows, "imul %2, %0", "o")
PROBE(negation_borrows, "neg %0; cmc", "b")
PROBE(even_parity, "xor %2, %0", "p")
PROBE(flags_to_register, "cmp %2, %0; lahf", "l")
PROBE(flags_from_register, "cmp %2, %0; sahf", "le")

static uint32_t (*const probes[])(uint32_t, uint32_t) = {
    borrow_mask,
    carry_survives_inc,
    carry_survives_dec,
    zero_survives_bt,
    sign_survives_rol,
    shift_by_zero_keeps_zero,
    shift_by_zero_keeps_carry,
    rotate_by_zero_keeps_carry,
    double_shift,
    through_carry,
    far_through_carry,
    carry_chain,
    borrow_chain,
    sum_is_less,
    sum_overflows,
    product_overflows,
    negation_borrows,
    even_parity,
    flags_to_register,
    flags_from_register,
};

static const uint32_t edges[] = {0, 1, 2, 15, 31, 32, 0x4100, 0x7fffffff, 0x80000000, 0xfffffffe, 0xffffffff};

int main(void) {
    enum { EDGES = sizeof edges / sizeof edges[0] };
    for (unsigned p = 0; p < sizeof probes / sizeof probes[0]; p++) {
        uint32_t digest = 0;
        for (unsigned i = 0; i < EDGES * EDGES; i++)
            digest = digest * 31 + probes[p](edges[i / EDGES], edges[i % EDGES]);
        printf("%u %08x\n", p, digest);
    }
    return 0;
}

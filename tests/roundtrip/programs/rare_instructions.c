/* Instructions that the lifter lacks keep their true inputs, outputs and flags. */
#include <stdint.h>
#include <stdio.h>

#define KEEP __attribute__((noinline))

KEEP static uint32_t saturated_sum(uint32_t x, uint32_t y) {
    __asm__("movd %0, %%mm0; movd %1, %%mm1; paddusb %%mm1, %%mm0; movd %%mm0, %0; emms" : "+r"(x) : "r"(y));
    return x;
}

KEEP static uint32_t code_segment(void) {
    uint32_t selector;
    __asm__("mov %%cs, %0" : "=r"(selector));
    return selector;
}

KEEP static uint32_t decimal_sum(uint32_t x, uint32_t y) {
#ifdef __i386__
    __asm__("add %b1, %b0; daa; adc %h1, %h0" : "+a"(x) : "c"(y) : "cc");
#endif
    return x ^ y;
}

KEEP static int negate_atomically(int16_t *cell) {
    uint8_t less;
    __asm__("lock negw %1; setl %0" : "=q"(less), "+m"(*cell) : : "cc");
    return less;
}

int main(void) {
    static int16_t cell = 3;
    for (uint32_t i = 1; i < 4; i++) {
        printf("%x %x %d ", saturated_sum(0x10f080ff, 0x30303030 * i), decimal_sum(0x1259, 0x19 * i),
               negate_atomically(&cell));
        printf("%d %u\n", cell, code_segment() & 3);
    }
    return 0;
}

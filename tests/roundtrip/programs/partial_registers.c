/* A write of 32 bits clears the upper half of a register; a narrower one keeps the rest. */
#include <stdint.h>
#include <stdio.h>

#define KEEP __attribute__((noinline))

static volatile unsigned long pattern = (unsigned long)0xfedcba9876543210ULL;

KEEP static unsigned long write_ax(unsigned long x, uint16_t y) {
    __asm__("mov %w1, %w0" : "+a"(x) : "c"(y));
    return x;
}

KEEP static unsigned long write_ah(unsigned long x, uint8_t y) {
    __asm__("add %b1, %h0" : "+a"(x) : "c"(y) : "cc");
    return x;
}

KEEP static unsigned long exchange_and_add(unsigned long x, uint32_t *cell) {
    __asm__("xadd %k0, %1" : "+r"(x), "+m"(*cell) : : "cc");
    return x;
}

KEEP static unsigned long load_string(unsigned long x, const uint32_t *cell) {
    __asm__("lodsl" : "+a"(x), "+S"(cell) : : "memory");
    return x;
}

__attribute__((target("sse2"))) KEEP static unsigned long extract_word(unsigned long x) {
    __asm__("movd %k0, %%xmm1; pextrw $1, %%xmm1, %k0" : "+r"(x) : : "xmm1");
    return x;
}

KEEP static unsigned long move_if_zero(unsigned long x, uint32_t y) {
    __asm__("test %1, %1; cmovz %1, %k0" : "+r"(x) : "r"(y) : "cc");
    return x;
}

KEEP static unsigned long shift_low_half(unsigned long x, uint8_t count) {
    __asm__("shl %%cl, %k0" : "+r"(x) : "c"(count) : "cc");
    return x;
}

KEEP static unsigned long shift_byte(unsigned long x, uint8_t count) {
    __asm__("sar %%cl, %h0; shr %%cl, %b0" : "+a"(x) : "c"(count) : "cc");
    return x;
}

KEEP static unsigned long divide_by_byte(unsigned long x, uint8_t divisor) {
    __asm__("div %b1" : "+a"(x) : "c"(divisor) : "cc");
    return x;
}

KEEP static unsigned long swap_if_equal(unsigned long x, uint32_t *cell) {
    __asm__("cmpxchg %2, %1" : "+a"(x), "+m"(*cell) : "r"(7) : "cc");
    return x;
}

int main(void) {
    uint32_t cell = 0x80000001;
    printf("%lx %lx\n", write_ax(pattern, (uint16_t)~pattern), write_ah(pattern, (uint8_t)~pattern));
    printf("%lx ", exchange_and_add(pattern, &cell));
    printf("%lx %lx\n", load_string(pattern, &cell), extract_word(pattern));
    for (uint32_t y = 0; y < 2; y++) printf("%lx\n", move_if_zero(pattern, y));
    for (uint8_t count = 0; count < 40; count += 4)
        printf("%lx %lx\n", shift_low_half(pattern, count), shift_byte(~pattern, count));
    printf("%lx\n", divide_by_byte(pattern, (uint8_t)~pattern));
    printf("%lx ", swap_if_equal(pattern, &cell));
    cell = (uint32_t)pattern;
    printf("%lx ", swap_if_equal(pattern, &cell));
    printf("%x\n", cell);
    return 0;
}

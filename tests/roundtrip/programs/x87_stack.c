/* Extended precision: comparisons with NaN, each way of rounding, and what only the x87 computes. */
#include <stdint.h>
#include <stdio.h>

#define KEEP __attribute__((noinline))

static volatile long double samples[] = {0.0L, -0.0L, 0.5L, -0.7L, 2.5L, -3.5L, 1e9L + 0.75L, __builtin_nanl("")};

KEEP static int relations(long double x, long double y) {
    return (x < y) | (x <= y) << 1 | (x == y) << 2 | (x != y) << 3 | !(x > y) << 4 | (x != x) << 5;
}

KEEP static long double larger(long double x, long double y) { return x > y ? x : y; }
KEEP static long double mixed(long double x, double y, float z, int n) { return (y - x) / (z + 3) - n / (x + 9); }
KEEP static long long truncated(long double x) { return x == x ? (long long)x + (short)(x / 1e6L) + (int)x : 0; }

KEEP static int status_word(long double x, long double y) {
    uint16_t status;
    __asm__("fucom %2; fnstsw %0" : "=a"(status) : "t"(x), "u"(y));
    return status & 0x4500;
}

KEEP static int class_of(long double x) {
    uint16_t status;
    __asm__("fxam; fnstsw %0" : "=a"(status) : "t"(x));
    return status & 0x4700;
}

KEEP static int nearest(long double x) {
    int result;
    __asm__ volatile("fistl %0" : "=m"(result) : "t"(x));
    return result;
}

#define ROUNDER(name, direction)                                                                                       \
    KEEP static long double name(long double x) {                                                                      \
        uint16_t saved;                                                                                                \
        __asm__ volatile("fnstcw %0" : "=m"(saved));                                                                   \
        uint16_t changed = (saved & ~0xc00) | (direction);                                                             \
        __asm__ volatile("fldcw %1; frndint; fldcw %2" : "+t"(x) : "m"(changed), "m"(saved));                          \
        return x;                                                                                                      \
    }
ROUNDER(down, 0x400)
ROUNDER(up, 0x800)
ROUNDER(inward, 0xc00)

KEEP static uint16_t swap_control(uint16_t control) {
    uint16_t saved;
    __asm__ volatile("fnstcw %0; fldcw %1" : "=m"(saved) : "m"(control));
    return saved;
}

KEEP static long double modulo(long double x, long double y) {
    __asm__("1: fprem; fnstsw %%ax; test $4, %%ah; jnz 1b" : "+t"(x) : "u"(y) : "ax", "cc");
    return x;
}

KEEP static long double angle_and_back(long double y, long double x) {
    long double angle, sine, cosine;
    __asm__("fpatan" : "=t"(angle) : "0"(x), "u"(y) : "st(1)");
    __asm__("fsincos" : "=t"(cosine), "=u"(sine) : "0"(angle));
    return sine - 2 * cosine;
}

/* For an angle that is too large, fptan pushes nothing. */
KEEP static long double scaled_tangent(long double x, long double scale) {
    __asm__("fptan; fnstsw %%ax; test $4, %%ah; jnz 1f; fstp %%st(0); 1: fmul %%st(1), %%st"
            : "+t"(x)
            : "u"(scale)
            : "ax", "cc");
    return x;
}

int main(void) {
    static volatile int count = sizeof samples / sizeof samples[0];
    for (int i = 0; i < count; i++) {
        long double x = samples[i];
        for (int j = 0; j < count; j++)
            printf("%x %x %La ", relations(x, samples[j]), status_word(x, samples[j]), larger(x, samples[j]));
        printf("\n%lld %x %d %La %La %La\n", truncated(x), class_of(x), nearest(x), down(x), up(x), inward(x));
        if (x == x) printf("%La %La %La\n", mixed(x, i, 0.1F, i), modulo(x * 1e30L, 7), angle_and_back(x, i));
    }
    printf("%La %La\n", scaled_tangent(samples[2], samples[4]), scaled_tangent(samples[2] * 1e30L, samples[5]));
    uint16_t saved = swap_control(0xb7f);
    int upward = nearest(samples[4]);
    printf("%x %x %d\n", saved, swap_control(saved), upward);
    return 0;
}

/* Variadic definitions and calls, with more arguments than there are registers. */
#include <stdarg.h>
#include <stdio.h>

#define APART __attribute__((noinline))

static volatile int seed = 4;

static APART double sum(const char *kinds, ...) {
    va_list arguments;
    va_start(arguments, kinds);
    double total = 0;
    for (; *kinds; kinds++) {
        if (*kinds == 'i') total = total * 2 + va_arg(arguments, int);
        if (*kinds == 'q') total = total * 2 + (double)va_arg(arguments, long long);
        if (*kinds == 'd') total = total * 2 + va_arg(arguments, double);
        if (*kinds == 'L') total = total * 2 + (double)va_arg(arguments, long double);
    }
    va_end(arguments);
    return total;
}

static APART void report(double weight, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    printf("%g %d ", weight, vsnprintf(NULL, 0, format, arguments));
    vprintf(format, again);
    va_end(again);
    va_end(arguments);
}

/* The compiler turns this one's va_arg into a plain read. */
static APART int optional(int has_one, ...) {
    va_list arguments;
    va_start(arguments, has_one);
    int value = has_one ? va_arg(arguments, int) : -1;
    va_end(arguments);
    return value;
}

static APART long after_the_registers(long a, long b, long c, long d, long e, long f, long g, ...) {
    va_list arguments;
    va_start(arguments, g);
    long total = a + b + c + d + e + f;
    while (g--) total = total * 3 + va_arg(arguments, long);
    va_end(arguments);
    return total;
}

/* Two jumps to one variadic function, with different numbers of arguments. */
static APART void either(int which) {
    if (puts("either") && which)
        report(2.5, "%s\n", "one more");
    else
        report(3.5, "no more\n");
}

static double (*volatile sum_pointer)(const char *, ...) = sum;

int main(void) {
    int s = seed;
    printf("%g %g\n", sum("i", s), sum("idqdiiiiiiL", s, 1.5, 1LL << 33, 2.5, 1, 2, 3, 4, 5, s, 0.5L));
    printf("%g\n", sum_pointer("dddddddddi", 1., 2., 3., 4., 5., 6., 7., 8., (double)s, s));
    report(0.5, "%s %d %d %d %d %d %d %.2f %lld\n", "text", 1, 2, 3, 4, 5, s, 2.25, -5LL);
    report(1.5, "none\n");
    either(s);
    either(s - 4);
    printf("%d %d\n", optional(s, 42), optional(s - 4));
    printf("%ld %ld\n", after_the_registers(1, 2, 3, 4, 5, s, 2, 10L, 20L), after_the_registers(s, 0, 0, 0, 0, 0, 0));
    printf(s > 2 ? "%d %g %s\n" : "%d\n", s, s * 0.25, "chosen");
    printf("%2$s %1$d\n", s, "numbered");
    int whole = 0;
    short part = 0;
    char word[8];
    printf("%d ", sscanf("12 34 ab", "%d %hd %7s", &whole, &part, word)); // NOLINT(cert-err34-c)
    printf("%d %d %s\n", whole, part, word);
    return 0;
}

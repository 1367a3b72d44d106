// flags: -lm
/* Values whose C needs care: promotions, shifts, conversions, wide and floating types, frames and calls. */
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT static __attribute__((noinline))

struct node {
    struct node *next;
    short weight;
    char tag[6];
    double score;
};

struct triple {
    long a, b, c;
};

static volatile int zero;
static jmp_buf escape;

KEPT uint64_t promotions(uint8_t a, int8_t b, uint16_t c, int d, unsigned e) {
    return (uint8_t)(a * b) + (uint64_t)(uint16_t)(c << 9) * e + (d < (int)e) + (e > (unsigned)d) + (int64_t)b * d / 3;
}

KEPT uint64_t shifts(uint64_t x, unsigned n) {
    return (x << n % 64) ^ (uint64_t)((int64_t)x >> n % 61) ^ (x >> 7 | x << 57);
}
KEPT int64_t quotients(int64_t x, int64_t y) { return x / y + x % 10 + (int64_t)((uint64_t)x / 7); }
KEPT uint64_t to_unsigned(double x) { return (uint64_t)x; }
KEPT double from_unsigned(uint64_t x) { return (double)x; }
KEPT int unordered(double x, float y) { return (x != x) + 2 * !(x < y) + 4 * (x == y); }
KEPT long double extended(long double x, int n) { return n ? x * 0.1L + extended(-x, n - 1) : fabsl(x); }
KEPT float with_sign(float x, float y) { return copysignf(sqrtf(x), y); }

KEPT uint32_t float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

KEPT double average(int count, ...) {
    va_list arguments;
    va_start(arguments, count);
    double sum = 0;
    for (int i = 0; i < count; i++) sum += i % 2 ? va_arg(arguments, double) : va_arg(arguments, int);
    va_end(arguments);
    return sum / count;
}

KEPT void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
}

KEPT unsigned swapping(unsigned a, unsigned b, unsigned c, int rounds) {
    while (rounds--) {
        unsigned first = a;
        a = b;
        b = c ^ first;
        c = first;
    }
    return a * 9 + b * 3 + c;
}

KEPT struct node *reversed(struct node *list) {
    struct node *done = NULL;
    while (list) {
        struct node *next = list->next;
        list->next = done;
        list->score += list->weight++ * list->tag[1];
        done = list;
        list = next;
    }
    return done;
}

KEPT char *copy_word(char *to, const char *from) {
    while (*from && *from != ' ') *to++ = *from++;
    *to = 0;
    return to;
}

KEPT int unaligned_sum(const char *bytes, int count) {
    int sum = 0, word;
    for (int i = 0; i < count; i++) sum += *(int *)memcpy(&word, bytes + 4 * i, 4);
    return sum;
}

KEPT struct triple spread(long x) { return (struct triple){x, x * 2, x * 3}; }

KEPT int squares(int count) {
    int table[count];
    for (int i = 0; i < count; i++) table[i] = i * i;
    return table[count / 2] + table[count - 1];
}

/* The store writes 10 bytes, and leaves the mark in what C would call padding. */
KEPT int beside_extended(long double x, char mark) {
    char bytes[16] = "";
    bytes[11] = mark;
    __asm__("fstpt %0" : "+m"(bytes) : "t"(x) : "st");
    return unaligned_sum(bytes, zero + 4);
}

KEPT void leave(int code) { longjmp(escape, code); }

KEPT int retry(int limit) {
    volatile int tries = 0;
    if (setjmp(escape) < limit) leave(++tries);
    return tries + limit;
}

int main(void) {
    int z = zero;
    for (int i = z - 2; i < 3; i++) {
        uint64_t x = 0x9e3779b97f4a7c15 * (uint64_t)i;
        say("%llx %llx %lld\n", (unsigned long long)promotions(x, x >> 8, x >> 16, x >> 24, x >> 32),
            (unsigned long long)shifts(x, x >> 20), (long long)quotients(x, i * 2 + 1));
        say("%llu %g %u\n", (unsigned long long)to_unsigned(1e19 + i * 4e18), from_unsigned(x),
            swapping(1, 2, 4, i + 2));
    }
    say("%d %d %Lg\n", unordered(NAN + z, 1), unordered(z, z), extended(z + 2.5L, z + 3));
    say("%x %g\n", float_bits(with_sign(z + 2, z - 1)), average(z + 4, 1, 2.5, 3, 4.25));
    struct node nodes[3] = {{nodes + 1, 1, "ab"}, {nodes + 2, -2, "cd"}, {NULL, 3, "ef"}};
    for (struct node *n = reversed(nodes + z); n; n = n->next) say("%s %d %g\n", n->tag, n->weight, n->score);
    char text[80] = "";
    say("%d %s\n", (int)(copy_word(text + 1, "unaligned_bytes here" + z) - text), text + 1);
    struct triple t = spread(z + 5);
    ldiv_t parts = ldiv(t.c + 2, t.a);
    say("%d %ld %ld %d %d\n", unaligned_sum(text + 1, z + 17), parts.quot, parts.rem, squares(z + 9), retry(z + 3));
    say("%d\n", beside_extended(z + 1.5L, z + 7));
    errno = 0;
    say("%ld", strtol("99999999999999999999" + z, NULL, 10));
    say(" %d\n", errno == ERANGE);
    return 0;
}

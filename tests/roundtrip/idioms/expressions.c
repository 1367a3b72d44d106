/* Expressions that the compiler rewrites for speed, and the assignments that its registers leave behind. */
// builds: gcc,-O2,-m64 clang,-O2,-m64 gcc,-O2,-m32
#include <setjmp.h>

#include "idioms.h"

// lower_case has: >= ('a'|97) && \w+ <= ('z'|122)|< ('a'|97) \|\| \w+ > ('z'|122)
KEPT void lower_case(int c) {
    if (c >= 'a' && c <= 'z') putchar(c);
}

// either has: \? 13 : 9|\? 9 : 13
KEPT int either(int x) { return x > 5 ? 13 : 9; }

// show_ratio lacks gcc -m64: >> 1|& 1
KEPT void show_ratio(unsigned long count, double whole) { printf("%g ", count / whole); }

// turn_right has: rotate_right
KEPT unsigned turn_right(unsigned x, int n) { return x >> (n & 31) | x << (-n & 31); }

struct record {
    long words[8];
};

// copy_record has -m64: mem(cpy|move)\w*\(\w+, \w+, 64\)
KEPT void copy_record(struct record *to, const struct record *from) { *to = *from; }

/* Each early way sets the result, and one assignment before them all can stand for these. */
KEPT int classify(const int *a, int n) {
    int kind = 0;
    if (n > 2 && a[0] > 0 && (a[1] & 1 || a[2] & 2)) kind = printf("%d ", a[1]);
    for (int i = 0; i < n && kind; i++)
        if (a[i] % 5 == 0) kind = a[i] & 8 ? 0 : printf("five ");
    printf("%d ", kind);
    return kind + n;
}

/* The buffer is walked down from its end, above the slots of spilled values. */
KEPT int show_digits(unsigned long x, unsigned base, int a, int b, int c, int d) {
    char buffer[72], *p = buffer + sizeof buffer;
    *--p = 0;
    do *--p = "0123456789abcdef"[x % base], printf("%d", a++ + b-- * c++ + d--);
    while (x /= base);
    return printf(" %s %d %d %d %d ", p, a, b, c, d);
}

static jmp_buf again;

// retry lacks: \bframe\b
KEPT int retry(int times, int step) {
    volatile int total = 0;
    if (setjmp(again) < times) {
        total += step;
        longjmp(again, total / step);
    }
    return total;
}

int main(void) {
    static struct record records[2];
    static int ints[8];
    for (volatile int i = 0; i < 200; i++) {
        unsigned long x = (unsigned long)next_random() >> i % 3;
        ints[i % 8] = (int)x >> 20, records[0].words[i % 8] = (long)x;
        lower_case(i + 60);
        show_ratio(x, 3);
        copy_record(records + 1, records);
        show_digits(x, 8 + i % 9, i, 2, 3, 4);
        printf("%d %u %u", either(i % 11), turn_right(x, i), digest(records, sizeof records));
        printf(" %d", classify(ints, i % 9));
        printf(" %d\n", retry(i % 4, 3));
    }
    return 0;
}

/* Tests, masks and indices as a person writes them. */
// builds: gcc,-O2,-m64 clang,-O2,-m64 gcc,-O2,-m32
#include <limits.h>
#include <math.h>
#include <stdbool.h>

#include "idioms.h"

struct stack {
    int *top;
    long size;
};

struct options {
    long size;
    int flags;
};

static const char *names[8] = {"a", "b", "c", "d", "e", "f", "g", "h"};

// name_of lacks: \[\(uint32_t\)
KEPT const char *name_of(const char **all, int count, int i) {
    if (i < 0) return "below";
    if (i >= count) return "above";
    return all[i];
}

// sequence_length has: & 0xe0\) [=!]= 0xc0
// sequence_length lacks: ~0x
KEPT int sequence_length(const unsigned char *s) {
    if ((*s & 0xe0) == 0xc0) return printf("two");
    if ((*s & 0xf0) == 0xe0) return puts("three");
    return 1;
}

// exponent has: == 'E' \|\| \S+ == 'e'
KEPT void exponent(const char *s) {
    char c = *s;
    if (c == 'e' || c == 'E') printf("%c!", c);
}

// is_valid has: >= 0
// is_valid lacks: >> 31
KEPT int is_valid(int descriptor) { return descriptor >= 0; }

// pop lacks: --\[-1\]
KEPT int pop(struct stack *s) { return *--s->top; }

// is_whole has: \(int\)
// is_whole lacks: _mm_
KEPT double is_whole(double x) { return (double)(int)x; }

// check_number has: isnan
KEPT void check_number(double x) {
    if (isnan(x)) puts("not a number");
}

// count_words lacks: = -1
KEPT long count_words(const char **words) {
    long n = 0;
    while (words[n]) n++;
    return n;
}

// drop has: if \(\w+\)\s+free
KEPT int drop(char *text, char *other) {
    printf("%s", other);
    if (text) free(text);
    return 7;
}

// show_primes has: < 17|!= 17
KEPT void show_primes(const int *numbers) {
#pragma GCC unroll 1
    for (int i = 0; i < 17; i++) printf("%d,", numbers[i]);
}

// mark_all lacks: !flag
KEPT void mark_all(int how) {
    bool is_marked = how & 1;
    if (puts("one") && is_marked) printf("1");
    if (puts("two") && is_marked) printf("2");
    if (puts("three") && is_marked) printf("3");
    if (puts("four") && is_marked) printf("4");
}

// show_kind has: & 0x8000
// show_kind lacks: < 0|>= 0
KEPT void show_kind(struct options *o) {
    if (o->flags & 0x8000) puts("imported");
    o->flags += 3;
}

int main(void) {
    show_primes((const int[17]){2, 3, 5});
    static const int edges[] = {INT_MIN, -1, 0, 1, 7, 8, INT_MAX};
    static const char *words[] = {"one", "two", "three", NULL};
    for (volatile int i = 0; i < 256; i++) {
        int values[2] = {i, -i};
        struct stack s = {values + 2, 2};
        unsigned char byte = (unsigned char)i;
        char letter = (char)i;
        exponent(&letter);
        mark_all(i);
        show_kind(&(struct options){0, i * 333});
        check_number(i % 16 ? i : NAN);
        printf("%s %d ", name_of(names, 8, edges[i % 7]), is_valid(edges[i % 7]));
        printf("%d ", sequence_length(&byte));
        printf("%d %g %ld ", pop(&s), is_whole(i / -7.0), count_words(words + i % 4));
        printf("%d\n", drop(i % 2 ? strdup("x") : NULL, "y"));
    }
    return 0;
}

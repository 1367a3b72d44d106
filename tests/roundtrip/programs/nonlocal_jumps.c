// only: gcc
/* Jumps into another function's frame, and the trampoline through which a nested function finds its parent's. */
#include <stdio.h>

#define APART __attribute__((noinline, noclone))

static volatile int depth = 3;
static void *buffer[5];

static APART void descend(int n) {
    if (!n) __builtin_longjmp(buffer, 1);
    descend(n - 1);
    puts("not reached");
}

static APART int first_over(int limit) {
    __label__ found;
    int total = 0;
    APART void add(int n) {
        total += n;
        if (total > limit) goto found;
    }
    for (int i = 1; i < 10; i++) add(i);
    return -1;
found:
    return total;
}

static APART int twice(int (*function)(int), int value) { return function(function(value)); }

int main(void) {
    int step = depth;
#ifdef __x86_64__
    int advance(int value) { return value + step++; }
#else
    int advance(int value) { return value + 1; } /* an i386 trampoline holds a distance, which is not recognised */
#endif
    printf("%d %d %d\n", first_over(depth * 4), first_over(99), twice(advance, 10));
    if (__builtin_setjmp(buffer)) return !puts("landed");
    descend(depth);
    return 1;
}

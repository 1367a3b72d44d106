// library:
/* Structs that travel in two registers, between a library and a program that knows nothing of each other's code. */
#include <stdio.h>

typedef struct {
    long first, second;
} Pair;

Pair make(long value);
Pair handed_back(long unused, long count, Pair pair);
Pair checked(long limit, Pair pair);
double chosen(double first, double second);
double applied(double (*function)(double), double value);

#ifdef LIBRARY
Pair make(long value) { return (Pair){value, ~value}; }

/* Its second result arrives in another register that may hold a result. */
Pair handed_back(long unused, long count, Pair pair) {
    while (count--) printf("%ld\n", unused);
    return pair;
}

/* On one path, the second result is where it arrived. */
Pair checked(long limit, Pair pair) { return pair.first > limit ? make(limit) : pair; }

double chosen(double first, double second) {
    if (second < 0) puts("negative");
    return second;
}

/* A compiler that sees which function this calls matches the arguments by position. */
static double square(double value) { return value * value; }
static __attribute__((noinline)) double apply(double (*function)(double), double value) { return function(value); }
double applied(double (*function)(double), double value) { return apply(function ? function : square, value); }
#else
int main(void) {
    Pair pairs[] = {handed_back(1, 2, make(3)), checked(9, make(4)), checked(2, make(4))};
    for (int i = 0; i < 3; i++) printf("%ld %ld\n", pairs[i].first, pairs[i].second);
    printf("%g %g\n", chosen(1, 2), applied(NULL, 3));
    return 0;
}
#endif

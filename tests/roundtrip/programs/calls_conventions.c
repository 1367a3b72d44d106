/* Arguments and results in every place that a convention puts them, in direct and indirect calls. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

struct pair {
    long first, second;
};
struct point {
    double x, y;
};
struct mixed {
    long count;
    double mean;
};
struct large {
    char tag;
    long items[9];
    short last;
};
struct tiny {
    short value;
};

static volatile long seed = 3;

static APART int leaves_registers_alone(int x) { return x * 5 + 1; }
static APART long relies_on_them(long a, long b, long c) { return leaves_registers_alone((int)a) + b * c + a; }
static APART long ignores_some(long unused, long b, long also_unused, long d) {
    return (void)unused, (void)also_unused, b - d;
}
static APART long many(long a, long b, long c, long d, long e, long f, long g, char h, long i) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8L * h + 9 * i;
}
static APART long hands_on(long a, long b, long c, long d, long e, long f, long g, char h, long i) {
    return many(b, a, c, d, e, f, g, h, i);
}
static APART struct pair make_pair(long x) { return (struct pair){x + 1, x * 7}; }
static APART struct pair forward_pair(long x) { return make_pair(x + 2); }
static APART struct point make_point(double x, float y) { return (struct point){x / 2, y * 3}; }
static APART struct mixed make_mixed(long count) { return (struct mixed){count + 1, (double)count / 4}; }
static APART long long make_wide(long long x, int shift) { return x << shift; }
static APART long double make_extended(long double x, int n) { return x * n + 0.25L; }
static APART float make_single(float x) { return x * 1.5F; }
static APART double keep_and_return(double x, double *kept) { return *kept = x * x; }
static APART struct large make_large(long x) { return (struct large){'t', {x, x + 1, [8] = x + 8}, 77}; }
static APART long sum_large(int scale, struct large l) {
    long sum = l.tag + l.last;
    for (int i = 0; i < 9; i++) sum += l.items[i] * scale;
    return sum;
}
static APART int tinies(int unused, struct tiny a, struct tiny b, long c) {
    return (void)unused, a.value * b.value + (int)c;
}
static APART long third(long a, long b, long c) { return a * 100 + b * 10 + c; }
static APART double scaled(double x, double by) { return x * by; }

static long (*volatile many_pointer)(long, long, long, long, long, long, long, char, long) = many;
static long (*volatile third_pointer)(long, long, long) = third;
static double (*volatile scaled_pointer)(double, double) = scaled;
static double (*volatile keep_pointer)(double, double *) = keep_and_return;
static struct pair (*volatile pair_pointer)(long) = make_pair;
static struct point (*volatile point_pointer)(double, float) = make_point;
static struct large (*volatile large_pointer)(long) = make_large;
static long (*volatile sum_pointer)(int, struct large) = sum_large;
static long double (*volatile extended_pointer)(long double, int) = make_extended;
static long long (*volatile wide_pointer)(long long, int) = make_wide;

/* These touch none of the arguments that they pass on. */
static APART long passes_integers(long a, long b, long c) { return third_pointer(a, b, c); }
static APART double passes_floats(double x, double by) { return scaled_pointer(x, by); }
static APART long passes_result(long a) {
    struct pair p = make_pair(a);
    return third_pointer(a, p.first, p.second);
}

int main(void) {
    long s = seed;
    double kept = 0;
    printf("%ld %ld\n", relies_on_them(s, s + 1, s + 2), ignores_some(s, s * 9, s, s + 1));
    printf("%ld %ld\n", hands_on(s, 2, 3, 4, 5, 6, s * 2, (char)-s, s + 9), many_pointer(1, 2, 3, 4, 5, 6, 7, 8, s));
    struct pair p = forward_pair(s), q = pair_pointer(s);
    printf("%ld %ld %ld %ld\n", p.first, p.second, q.first, q.second);
    struct point u = make_point((double)s, (float)s), v = point_pointer(1.0, (float)s);
    struct mixed m = make_mixed(s);
    printf("%g %g %g %g %ld %g\n", u.x, u.y, v.x, v.y, m.count, m.mean);
    printf("%lld %lld\n", make_wide(s, 35), wide_pointer(-s, 40));
    for (int i = 0; i < 20; i++) extended_pointer(s, i); /* the x87 stack must not fill up */
    printf("%Lg %Lg %g\n", make_extended(s, 3), extended_pointer(s, 5), make_single((float)s));
    printf("%g\n", scaled_pointer(keep_pointer((double)s, &kept), 2));
    printf("%ld %ld %g\n", sum_large(2, make_large(s)), sum_pointer(3, large_pointer(s)), kept);
    printf("%d\n", tinies(0, (struct tiny){(short)s}, (struct tiny){11}, s));
    printf("%ld %g %ld\n", passes_integers(s, 4, 5), passes_floats((double)s, 0.5), passes_result(s));
    ldiv_t d = ldiv(s * 50, 7);
    printf("%ld %ld\n", d.quot, d.rem);
    return 0;
}

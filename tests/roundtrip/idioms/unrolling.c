/* Unrolled, peeled and vectorised loops, on every small count and with arrays that overlap. */
// builds: gcc,-O3,-m64 clang,-O2,-m64 clang,-O3,-m32
// flags: -msse2
#include "idioms.h"

enum { SIZE = 1000 };
int first[SIZE], second[SIZE], third[SIZE];

// add,scale,fill,copy,count_up,flip,sum,wide_sum,greatest,byte_sum,dot,hash,ordered_sum has: for \(\w+ i = 0; [^;]*i < [^;]*; i\+\+\) [^{]
// add,scale,fill,copy,count_up,flip,sum,wide_sum,greatest,byte_sum,dot,hash,ordered_sum lacks: x[248]\b|while|goto|for.*for
// add has: \[i\] = .*\[i\] \+ .*\[i\];
KEPT void add(int *to, const int *a, const int *b, int n) {
    for (int i = 0; i < n; i++) to[i] = a[i] + b[i];
}

// scale has -m64: \[i\] \*= \w+;
KEPT void scale(float *a, float factor, size_t n) {
    for (size_t i = 0; i < n; i++) a[i] *= factor;
}

KEPT void fill(short *to, short value, unsigned n) {
    for (unsigned i = 0; i < n; i++) to[i] = value;
}

KEPT void copy(char *to, const char *from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i];
}

// count_up has: \[i\] = i;
KEPT void count_up(int *to, int n) {
    for (int i = 0; i < n; i++) to[i] = i;
}

KEPT void flip(unsigned char *a, unsigned char key, size_t n) {
    for (size_t i = 0; i < n; i++) a[i] ^= key;
}

// sum has: \+= .*\[i\];
KEPT unsigned sum(const unsigned *a, int n, unsigned total) {
    for (int i = 0; i < n; i++) total += a[i];
    return total;
}

KEPT long wide_sum(const int *a, long n) {
    long total = 0;
    for (long i = 0; i < n; i++) total += a[i] >> 8;
    return total;
}

// greatest has: max
KEPT int greatest(const int *a, int n) {
    int most = 0;
    for (int i = 0; i < n; i++) most = a[i] > most ? a[i] : most;
    return most;
}

KEPT int byte_sum(const unsigned char *a, int n) {
    int total = 0;
    for (int i = 0; i < n; i++) total += a[i];
    return total;
}

KEPT unsigned dot(const unsigned *a, const unsigned *b, int n) {
    unsigned total = 0;
    for (int i = 0; i < n; i++) total += a[i] * b[i];
    return total;
}

KEPT unsigned hash(const unsigned char *a, size_t n) {
    unsigned h = 5381;
    for (size_t i = 0; i < n; i++) h = h * 33 ^ a[i];
    return h;
}

KEPT double ordered_sum(const double *a, int n) {
    double total = 0;
    for (int i = 0; i < n; i++) total += a[i];
    return total;
}

// globals has: for \(int i = 0; i < 1000; i\+\+\) [^{]
KEPT void globals(void) {
    for (int i = 0; i < 1000; i++) first[i] = second[i] * 3 + third[i];
}

/* Nothing in the code says that these are apart, so loading ahead matters, and main makes them overlap. */
// by_hand has: x[24]\b
typedef int Four __attribute__((vector_size(16), aligned(4)));
KEPT void by_hand(int *to, const int *from, int n) {
    int i = 0;
    for (; i + 4 <= n; i += 4) *(Four *)(to + i) = *(const Four *)(from + i) + 1;
    for (; i < n; i++) to[i] = from[i] + 1;
}

/* Its remainder does something else. */
// uneven has: x[24]\b
KEPT void uneven(int *a, int n) {
    if (n <= 0) return;
    int i = 0;
    for (; i < (n & -4); i += 4) *(Four *)(a + i) += 1;
    for (; i < n; i++) a[i] += (n & 3) == 3 ? 2 : 1;
}

int main(void) {
    static float floats[SIZE];
    static double doubles[SIZE];
    for (volatile int n = -1; n < 140; n++) {
        for (volatile int i = 0; i < 200; i++) {
            first[i] = (int)next_random() >> 4, second[i] = (int)next_random() >> 4;
            doubles[i] = floats[i] = (float)(first[i] >> 12);
        }
        int shift = n % 11 + 1, count = abs(n);
        add(first + shift, first + 6, second, n);
        add(third, first, second, n);
        scale(floats, (float)shift, count);
        fill((short *)second + shift, (short)n, count);
        copy((char *)first + n % 37 + 1, (char *)first + 3, n);
        count_up(third + shift, n);
        flip((unsigned char *)first, (unsigned char)n, count);
        by_hand(first + shift, first + 2, n);
        uneven(second, n);
        printf("%x %x %x %x", digest(first, sizeof first), digest(second, sizeof second), digest(third, sizeof third),
               digest(floats, sizeof floats));
        printf(" %u %ld %d %d", sum((unsigned *)first, n, n), wide_sum(first, n), greatest(first, n),
               byte_sum((unsigned char *)first, n));
        printf(" %u %u %f", dot((unsigned *)first, (unsigned *)second, n), hash((unsigned char *)first, count),
               ordered_sum(doubles, n));
        globals();
        printf(" %x\n", digest(first, sizeof first));
    }
    return 0;
}

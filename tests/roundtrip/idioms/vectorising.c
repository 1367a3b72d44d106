/* Vector loops that go backward, start anywhere, walk pointers or change the width of their elements. */
// builds: gcc,-O3,-m64 clang,-O2,-m64
// flags: -msse2
#include "idioms.h"

enum { SIZE = 400 };

// back_map,back_fill,back_copy,back_sum,range_map,range_sum,up_to,line_of,fill_to,sum_to,widen,narrow,least,add_fresh lacks: x(2|4|8|16|32)\b|goto|(for|while) .*(for|while) \(
// back_map has gcc: for \(int i = \w+ - 1; i >= 0; i--\) \w+\[i\] \*= 5;
KEPT void back_map(int *a, int n) {
    for (int i = n - 1; i >= 0; i--) a[i] *= 5;
}

KEPT void back_fill(int *a, int value, size_t n) {
    while (n--) a[n] = value;
}

KEPT void back_copy(int *to, const int *from, int n) {
    for (int i = n - 1; i >= 0; i--) to[i] = from[i] + 1;
}

KEPT unsigned back_sum(const unsigned *a, int n) {
    unsigned total = 0;
    for (int i = n - 1; i >= 0; i--) total += a[i];
    return total;
}

// reverse lacks gcc: x[248]\b|goto
KEPT void reverse(int *to, const int *from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[n - 1 - i];
}

KEPT void range_map(int *a, long low, long high) {
    for (long i = low; i < high; i++) a[i] += 3;
}

KEPT unsigned range_sum(const unsigned *a, int low, int high) {
    unsigned total = 0;
    for (int i = low; i < high; i++) total += a[i];
    return total;
}

KEPT void up_to(int *a, int last) {
    for (int i = 0; i <= last; i++) a[i] += 9;
}

KEPT int line_of(const signed char *steps, int at, int goal, int line) {
    while (at++ < goal) line += steps[at];
    return line;
}

// fill_to has gcc: while \(\w+ < \w+\) \*\w+\+\+ = \w+;
KEPT void fill_to(long *p, const long *end, long value) {
    for (; p < end; p++) *p = value;
}

KEPT unsigned sum_to(const unsigned *p, const unsigned *end) {
    unsigned total = 0;
    for (; p != end; p++) total += *p;
    return total;
}

KEPT void widen(int *to, const unsigned char *from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i];
}

KEPT void narrow(char *to, const int *from, int n) {
    for (int i = 0; i < n; i++) to[i] = (char)from[i];
}

KEPT int least(const int *a, int n) {
    int found = 1 << 22;
    for (int i = 0; i < n; i++) found = a[i] < found ? a[i] : found;
    return found;
}

/* It has no guard. */
// slide lacks gcc: x[248]\b|goto
KEPT void slide(unsigned short *p, unsigned n, unsigned by) {
    p += n;
    do {
        unsigned old = *--p;
        *p = (unsigned short)(old >= by ? old - by : 0);
    } while (--n);
}

/* These have no check for overlap. New memory needs none. */
KEPT int *add_fresh(const int *a, int n) {
    int *sum = malloc(SIZE * sizeof *sum);
    for (int i = 0; i < n; i++) sum[i] = a[i] + 7;
    return sum;
}

// scale_in_place lacks: x[248]\b|goto
KEPT void scale_in_place(int *restrict a, const int *restrict factor, int n) {
    for (int i = 0; i < n; i++) a[i] += *factor;
}

int main(void) {
    static int first[SIZE], second[SIZE];
    static long wide[SIZE];
    for (volatile int n = -1; n < 150; n++) {
        for (volatile int i = 0; i < 200; i++) first[i] = (int)next_random() >> 6, second[i] = (int)next_random() >> 6;
        int shift = n % 19 + 1, count = abs(n), *fresh = add_fresh(first, n);
        printf("%x %u %u", digest(fresh, n < 0 ? 0 : n * sizeof *fresh), back_sum((unsigned *)first, n),
               range_sum((unsigned *)first + 30, -shift, n - shift));
        printf(" %d %u %d", line_of((signed char *)first + 30, -shift, n - shift, 1),
               sum_to((unsigned *)first, (unsigned *)first + count), least(first, n));
        free(fresh);
        back_map(first, n);
        back_fill(second + shift, n, count / 2);
        back_copy(first + 9, first + shift, n);
        back_copy(second, first, n);
        reverse(first + 10, first + shift * 7, n);
        reverse(second + 200, second, n);
        range_map(first + 30, -shift, n - shift);
        up_to(second, n);
        fill_to(wide, (long *)((char *)wide + count * 7), n);
        widen(first + 50, (unsigned char *)first + shift * 40, n);
        narrow((char *)second + shift * 37, second + 40, n);
        slide((unsigned short *)second, count + 1, 30000);
        scale_in_place(first, second, n);
        printf(" %x %x %x\n", digest(first, sizeof first), digest(second, sizeof second), digest(wide, sizeof wide));
    }
    return 0;
}

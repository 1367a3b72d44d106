/* Strength reduction: products, quotients, remainders, and pointers that walk where the source had an index. */
// builds: gcc,-O2,-m64 clang,-O2,-m64 gcc,-O2,-m32
// flags: -fno-tree-vectorize -fno-unroll-loops
#include "idioms.h"

#define DEFINE(name, Type, expression) KEPT Type name(Type x) { return expression; }

// times has: \w+ \* 15\b
DEFINE(times, unsigned, x * 15)
// quotient,unsigned_quotient has: \w+ / 7U?\)?;
DEFINE(quotient, int, x / 7)
DEFINE(unsigned_quotient, unsigned, x / 7)
// negative_quotient has: / -7\)?;
DEFINE(negative_quotient, int, x / -7)
// last_digit,unsigned_digit has: \w+ % 10U?\)?;
DEFINE(last_digit, int, x % 10)
DEFINE(unsigned_digit, unsigned, x % 10)
// is_multiple,is_unsigned_multiple has: % 12U?\b
DEFINE(is_multiple, int, x % 12 == 0)
DEFINE(is_unsigned_multiple, unsigned, x % 12 == 0)
// wide_quotient has: / 1000L?;
DEFINE(wide_quotient, long, x / 1000)
// wide_remainder has: % 100U?L?;
DEFINE(wide_remainder, unsigned long, x % 100)
// wide_low_bits has: % 8L?;
DEFINE(wide_low_bits, long, x % 8)

// show_all has: for \(int i = 0; i < \w+; i\+\+\) printf\("%d ", \w+\[i\]\);
KEPT void show_all(const int *a, int n) {
    for (int i = 0; i < n; i++) printf("%d ", a[i]);
}

// find has: for \(int i = 0; i < \w+; i\+\+\) {? ?if \((\w+\[i\] == \w+|\w+ == \w+\[i\])\) return
KEPT int find(const long *a, int n, long wanted) {
    for (int i = 0; i < n; i++)
        if (a[i] == wanted) return i;
    return -1;
}

// show_range has gcc: (\w+) < \w+; \1\+\+\) printf\("%ld ", \w+\[\1\]\);
KEPT void show_range(const long *a, int from, int to) {
    for (int i = from; i < to; i++) printf("%ld ", a[i]);
}

int main(void) {
    static int ints[20];
    static long longs[20];
    for (volatile int i = 0; i < 300; i++) {
        long x = (long)next_random() >> i % 31;
        ints[i % 20] = (int)x, longs[i % 20] = x % 5;
        printf("%u %d %u %d %d %u", times(x), quotient(x), unsigned_quotient(x), negative_quotient(x), last_digit(x),
               unsigned_digit(x));
        printf(" %d %u %ld %lu %ld", is_multiple(x), is_unsigned_multiple(x), wide_quotient(x), wide_remainder(x),
               wide_low_bits(x));
        show_all(ints, i % 7 - 1);
        show_range(longs + 5, i % 9 - 4, i % 5);
        printf("%d\n", find(longs, i % 21, 2));
    }
    return 0;
}

/* Numbers that take two registers: 64 bits on i386, and 128 on x86-64. */
#include <stdint.h>
#include <stdio.h>

#define KEEP __attribute__((noinline))

#ifdef __x86_64__
typedef unsigned __int128 Wide;
typedef __int128 SignedWide;
#else
typedef uint64_t Wide;
typedef int64_t SignedWide;
#endif

enum { BITS = 8 * sizeof(Wide), HALF = BITS / 2 };

KEEP static Wide shifts(Wide x, unsigned count) {
    return (x << count) ^ (x >> count) * 3 ^ (Wide)((SignedWide)x >> count) * 5;
}
KEEP static Wide fixed_shifts(Wide x) { return (x << 5) - (x >> 7) + (Wide)((SignedWide)x >> (HALF + 3)); }
KEEP static Wide arithmetic(Wide x, Wide y) { return x * y - (x + y) + -x; }
KEEP static Wide division(Wide x, Wide y) { return x / y + x % y * 3 + x % 10; }
KEEP static SignedWide signed_remainder(SignedWide x, SignedWide y) { return y == -1 ? 0 : x % y; }

KEEP static int relations(Wide x, Wide y) {
    return (x < y) | (x == y) << 1 | ((SignedWide)x <= (SignedWide)y) << 2 | (x > 1000) << 3 |
           ((SignedWide)x < -5) << 4;
}

int main(void) {
    static volatile Wide one = 1;
    Wide edges[] = {0, one, (one << HALF) - 1, one << HALF, one << (BITS - 1), -one, -one / 7, -one / 11 * 9},
         digest = 0;
    enum { EDGES = sizeof edges / sizeof edges[0] };
    for (unsigned i = 0; i < EDGES; i++) {
        Wide x = edges[i];
        for (unsigned count = 0; count < BITS; count++) digest = digest * 33 + shifts(x, count);
        for (unsigned j = 0; j < EDGES; j++) {
            digest = digest * 33 + arithmetic(x, edges[j]) + (Wide)relations(x, edges[j]);
            if (j) digest += division(x, edges[j]) ^ (Wide)signed_remainder((SignedWide)x, (SignedWide)edges[j]);
        }
        digest += fixed_shifts(x);
        printf("%lx %lx\n", (unsigned long)(digest >> HALF), (unsigned long)digest);
    }
    return 0;
}

/* 64-bit integers, which i386 keeps in two registers. */
// builds: gcc,-O2,-m32 clang,-O2,-m32 gcc,-O0,-m32
#include "idioms.h"

// add,shift,compare,sum,update,greater lacks: << 32|>> 32|mul_high
// mix lacks gcc: << 32|>> 32|mul_high
// add has: ^\([^,]*,[^,]*\) { return \w+ \+ \w+ \* 3;
KEPT uint64_t add(uint64_t a, uint64_t b) { return a + b * 3; }

KEPT uint64_t shift(uint64_t a) { return (a << 9) * 7; }

// by_variable has: >> \(\w+ & 0x3f\)
KEPT uint64_t by_variable(uint64_t a, int n) {
    uint64_t shifted = a >> n;
    return puts("") + shifted + a;
}

// compare has: \w+ [=!]= \w+\)
KEPT int compare(int64_t a, int64_t b) {
    if (a < b) return puts("less");
    if (a == b) return puts("equal");
    return 0;
}

// sum has: \w+ \+= 
KEPT uint64_t sum(const uint64_t *a, int n) {
    uint64_t total = 0;
    for (int i = 0; i < n; i++) total += a[i];
    return total;
}

// update has: = -\w+;
KEPT void update(uint64_t *pair, uint64_t x) {
    pair[0] += x;
    pair[1] = -x;
}

// greater has: max
KEPT int64_t greater(int64_t a, int64_t b) { return a > b ? a : b; }

KEPT uint64_t mix(const uint64_t *a, int n) {
    uint64_t h = 0xcbf29ce484222325;
    while (n--) h = (h ^ *a++) * 0x100000001b3 + 1;
    return h;
}

int main(void) {
    uint64_t all[12];
    for (volatile int i = 0; i < 200; i++) {
        for (volatile int k = 0; k < 12; k++) all[k] = next_random() >> (i % 3 * 20) << (i % 5 * 8);
        update(all + 4, all[2]);
        compare(all[0], all[i % 2]);
        printf("%llx %llx %llx\n", (unsigned long long)add(all[0], all[1]), (unsigned long long)shift(all[2]),
               (unsigned long long)by_variable(all[3], i % 64));
        printf("%llx %llx %llx\n", (unsigned long long)sum(all, i % 13), (unsigned long long)greater(all[0], all[1]),
               (unsigned long long)mix(all, i % 13));
    }
    return 0;
}

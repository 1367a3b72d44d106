/* 64-bit division, abs, rotations and byte swaps on i386. */
// builds: gcc,-O2,-m32 clang,-O2,-m32 gcc,-O0,-m32
#include "idioms.h"

// quotient,signed_quotient has: \w+ / (\(long long\))?\w+ \+ 1;
KEPT uint64_t quotient(uint64_t a, uint64_t b) { return a / b + 1; }
KEPT int64_t signed_quotient(int64_t a, int64_t b) { return a / b + 1; }

// rest,signed_rest has: \w+ % (\(long long\))?\w+ \+ 1;
KEPT uint64_t rest(uint64_t a, uint64_t b) { return a % b + 1; }
KEPT int64_t signed_rest(int64_t a, int64_t b) { return a % b + 1; }

// both,signed_both lacks: di[34]|local
KEPT uint64_t both(uint64_t a, uint64_t b) { return a / b ^ a % b; }
KEPT int64_t signed_both(int64_t a, int64_t b) { return a / b ^ a % b; }

// tenth,signed_tenth has: return [^;*]* / 10(ULL)?;
KEPT uint64_t tenth(uint64_t a) { return a / 10; }
KEPT int64_t signed_tenth(int64_t a) { return a / 10; }

// weekday,signed_weekday has: return [^;&]* % 7(ULL)?;
KEPT uint64_t weekday(uint64_t a) { return a % 7; }
KEPT int64_t signed_weekday(int64_t a) { return a % 7; }

// eighth has -O2: / 8;
KEPT int64_t eighth(int64_t a) { return a / 8; }

// nibble has -O2: % 16;
KEPT int64_t nibble(int64_t a) { return a % 16; }

// magnitude has -O2: abs_i64
KEPT int64_t magnitude(int64_t a) { return llabs(a); }

// least has: min_i64
KEPT int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

// turn has -O2: rotate_left_u64\(\w+, 45\)
KEPT uint64_t turn(uint64_t a) { return a << 45 | a >> 19; }

// turn_left has -O2: rotate_left_u64
KEPT uint64_t turn_left(uint64_t a, int n) { return a << (n & 63) | a >> (-n & 63); }

// turn_right has -O2: rotate_right_u64
KEPT uint64_t turn_right(uint64_t a, int n) { return a >> (n & 63) | a << (-n & 63); }

// swap,swap_stored has: bswap64
KEPT uint64_t swap(uint64_t a) { return __builtin_bswap64(a); }
KEPT void swap_stored(uint64_t *a) { a[1] = __builtin_bswap64(a[0]); }

static void show(uint64_t x) { printf("%llx ", (unsigned long long)x); }

int main(void) {
    for (volatile int i = 0; i < 400; i++) {
        uint64_t pair[2] = {(uint64_t)((int64_t)next_random() >> i % 64)}, a = pair[0];
        uint64_t b = (uint64_t)((int64_t)next_random() >> i % 61) | 2;
        swap_stored(pair);
        show(quotient(a, b)), show(signed_quotient(a, b)), show(rest(a, b)), show(signed_rest(a, b));
        show(both(a, b)), show(signed_both(a, b)), show(tenth(a)), show(signed_tenth(a));
        show(weekday(a)), show(signed_weekday(a)), show(eighth(a)), show(nibble(a)), show(magnitude(a));
        show(least(a, b)), show(turn(a)), show(turn_left(a, i)), show(turn_right(a, i)), show(swap(a)), show(pair[1]);
        puts("");
    }
    return 0;
}

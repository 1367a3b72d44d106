/* Checks for overflow, and comparisons with short literals. */
// builds: gcc,-O2,-m64 clang,-O2,-m64 gcc,-O2,-m32
#include "idioms.h"

// add,add_wide has: __builtin_add_overflow\(\w+, \w+,
KEPT int add(int a, int b, int *sum) { return __builtin_add_overflow(a, b, sum); }
KEPT int add_wide(long long a, long long b) {
    long long sum;
    if (__builtin_add_overflow(a, b, &sum)) return puts("too far");
    return printf("%lld ", sum);
}

// subtract has: __builtin_sub_overflow\(arg1, arg2,
KEPT int subtract(long a, long b) {
    long difference;
    if (__builtin_sub_overflow(a, b, &difference)) return puts("too low");
    return printf("%ld ", difference);
}

// multiply has: __builtin_mul_overflow\(.*&\(int\)
KEPT int multiply(int a, int b) {
    int product;
    return __builtin_mul_overflow(a, b, &product) ? -1 : product;
}

// room_for has: __builtin_mul_overflow\(.*24.*&\(unsigned
KEPT size_t room_for(size_t count) {
    size_t size;
    return __builtin_mul_overflow(count, 24, &size) ? (size_t)puts("too many") : size;
}

// is_gif has: cmp\(\w+, "GIF89a", 6\)
KEPT void is_gif(const char *s) {
    if (!memcmp(s, "GIF89a", 6)) puts(s);
}

// is_tagged has: cmp\(\w+ \+ 3, "89a and", 7\)
KEPT void is_tagged(const char *s) {
    if (memcmp(s + 3, "89a and", 7)) puts(s);
    puts("tested");
}

// is_database has -m64: cmp\(\w+, "SQLite format 3", 16\)
KEPT void is_database(const char *s) {
    if (!memcmp(s, "SQLite format 3", 16)) puts(s);
}

// ends_options,is_dashes has: strcmp\([^,]+, "--"\)
KEPT void ends_options(const char *s) {
    if (!strcmp(s, "--")) puts(s);
}

KEPT int is_dashes(const char *s) { return strcmp(s, "--") == 0; }

int main(void) {
    static const char texts[][20] = {"GIF89a and more", "GIF89b and", "SQLite format 3", "SQLite format 33", "--", "-", "---", ""};
    for (volatile int i = 0; i < 200; i++) {
        long long a = (long long)next_random() >> i % 5 * 12, b = (long long)next_random() >> i % 3 * 24;
        int sum = 0, overflows = add((int)a, (int)b, &sum);
        add_wide(a, b), subtract((long)a, (long)b);
        printf("%d %d %d %zu\n", overflows, sum, multiply((int)a, (int)b), room_for((size_t)a));
        const char *s = texts[i % 8];
        is_gif(s), is_tagged(s), is_database(s), ends_options(s);
        printf("%d\n", is_dashes(s));
    }
    return 0;
}

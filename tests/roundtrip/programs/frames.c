// flags: -fwrapv
/* Locals whose addresses escape, pointers that walk either way, and stack that is allocated while running. */
#include <alloca.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

struct link {
    struct link *next;
    int value;
};

static volatile int seed = 5;
static int *remembered;
static jmp_buf recovery;

static APART void fill(int *out) { *out = seed * 2; }
static APART void remember(int *p) { remembered = p; }
static APART void bump_remembered(void) { ++*remembered; }
static APART int before(const int *p) { return p[-1] + p[-2]; }
static APART char *digits(char *end, unsigned n) {
    do *--end = (char)('0' + n % 10);
    while (n /= 10);
    return end;
}

static APART int through_parameter(int x, int y) {
    int *p = seed > 2 ? &x : &y;
    *p += 10;
    return x * 100 + y;
}

static APART int out_parameters(void) {
    int value = 1, kept = 7;
    int earlier = value;
    fill(&value);
    remember(&kept);
    kept += value;
    bump_remembered();
    return earlier + value * 10 + kept * 1000;
}

static APART int backward(void) {
    int values[4] = {seed, seed + 1, seed + 2, seed + 3};
    char buffer[16];
    buffer[15] = 0;
    puts(digits(buffer + 15, (unsigned)seed * 4321));
    int total = values[0] + before(&values[2]);
    for (const int *p = values + 4; p != values;) total = total * 3 + *--p;
    return total;
}

static APART int overlapping(void) {
    union {
        long long whole;
        int halves[2];
        unsigned char bytes[8];
    } u = {0x0102030405060708LL * seed};
    for (int i = 0; i < seed; i++) {
        if (i & 1)
            u.bytes[1] ^= (unsigned char)i;
        else
            u.halves[1] += u.bytes[0];
    }
    return (int)(u.whole >> 20);
}

static APART int variable_length(int n) {
    int total = 0;
    for (int round = 1; round <= n; round++) {
        char text[round * 8 + 1];
        memset(text, 'a' + round, sizeof text - 1);
        text[sizeof text - 1] = 0;
        total += printf("%s %d %d %d %d %d %d\n", text, 1, 2, 3, 4, 5, round);
    }
    return total;
}

/* Each array must be given back before the next is made. */
static APART int many_arrays(int n) {
    int total = 0;
    for (int round = 0; round < 20000; round++) {
        int values[n + round % 3];
        fill(&values[n - 1]);
        total += values[n - 1];
    }
    return total;
}

static APART int allocated_list(int n) {
    struct link *head = NULL;
    for (int i = 0; i < n; i++) {
        struct link *link = alloca(sizeof *link);
        *link = (struct link){head, i};
        head = link;
    }
    int total = 0;
    for (; head; head = head->next) total = total * 10 + head->value;
    return total;
}

static APART int aligned(void) {
    _Alignas(64) int block[16];
    remember(block);
    return (int)((unsigned long)remembered % 64);
}

static APART void give_up(int code) { longjmp(recovery, code); }

static APART int recovers(int n) {
    volatile int attempts = 0;
    int code = setjmp(recovery);
    attempts++;
    if (code < n) give_up(code + 1);
    return attempts * 100 + code + n;
}

static APART int forks(int code) {
    int status = 0;
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (!child) _exit(code);
    waitpid(child, &status, 0);
    return WEXITSTATUS(status) + code;
}

/* The pointer starts in the middle of the array, and the first half is read at a distance behind it. */
static APART long halves(long x) {
    long v[16], *p = v + 8, total = 0;
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++) v[i] = x *= seed;
    total = *(volatile long *)&v[7];
#pragma GCC unroll 1
    for (; p != v + 16; p++) total = total * 3 + (p[-8] ^ *p);
    return total;
}

int main(void) {
    printf("%d %d\n", through_parameter(seed, 2), out_parameters());
    printf("%d %d\n", backward(), overlapping());
    printf("%d\n", variable_length(seed - 2));
    printf("%d %d %d\n", many_arrays(seed * 100), allocated_list(seed), aligned());
    printf("%d %d %ld\n", recovers(seed), forks(seed), halves(seed));
    return 0;
}

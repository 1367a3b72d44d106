#include <stdio.h>
#include <stdlib.h>

int table[64] = {1, 2, 3, [40] = 9, [63] = 4}, shared_count = 3;
int common_block[100];
_Thread_local int per_thread = 4;
static _Thread_local int calls;

__attribute__((noinline)) static int helper(int x) { return x + common_block[1] + common_block[99]++ + calls++; }
__attribute__((weak)) int overridden(void) { return 1; }
__attribute__((section("plugins"), used)) static const char *const plugin = "from parts";
__attribute__((constructor(200))) static void first(void) { puts("first"); }

int apply(int (*operation)(int), int value) { return operation(value) + helper(value) + overridden(); }
int scale(int value, int factor) { return value * factor + 1; }
int peek(void) { return shared_count; }

_Noreturn void fail(const char *why) {
    fprintf(stderr, "failed: %s\n", why);
    exit(9);
}

const char *weekday(int day) {
    switch (day) {
    case 0: return "Monday";
    case 1: return "Tuesday";
    case 2: return "Wednesday";
    case 3: return "Thursday";
    case 4: return "Friday";
    default: return "weekend";
    }
}

static int chosen_plainly(int x) {
    switch (x) {
    case 0: return helper(3);
    case 1: return x + shared_count;
    case 2: return table[2];
    case 3: return scale(shared_count, 10);
    case 4: return shared_count++;
    default: return 0;
    }
}
static void *choose(void) { return chosen_plainly; }
int chosen(int x) __attribute__((ifunc("choose")));

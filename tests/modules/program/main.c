#include <stdio.h>
#include <stdlib.h>

extern int table[64], shared_count, from_archive(int), optional(void) __attribute__((weak));
extern const char *const __start_plugins[], *const __stop_plugins[];
extern _Thread_local int per_thread;
extern char **environ;
int apply(int (*operation)(int), int value), scale(int value, int factor), overridden(void), chosen(int);
const char *weekday(int day);
_Noreturn void fail(const char *why);
int common_block[2];

static int helper(int x) { return 3 * x + shared_count; }
int twice(int x) { return 2 * x; }
int overridden(void) { return 2; }
int never_called(void) { return puts("dead code"); }
__attribute__((section("plugins"), used)) static const char *const plugin = "from main";
__attribute__((constructor(300))) static void second(void) { puts("second"); }

int main(int argc, char **argv) {
    if (argc > 5) fail(argv[1]);
    long sum = 0;
    for (long i = argc; i <= 64; i++) sum += table[i - 1] * i;
    table[40] = 7;
    common_block[1] = 5;
    per_thread += argc;
    printf("%ld %d %d %d\n", sum, table[40], apply(twice, 4), apply(helper, 5));
    printf("%d %d %d %d\n", scale(argc, 10), overridden(), optional ? optional() : -1, from_archive(argc));
    for (const char *const *p = __start_plugins; p < __stop_plugins; p++) puts(*p);
    for (int day = 0; day < 8; day++) printf("%s %d\n", weekday(day), chosen(day));
    return per_thread + (environ != NULL);
}

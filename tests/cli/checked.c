/* What test_verify.py decompiles and edits. Each function has one thing that a check has to follow. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

struct item {
    struct item *next;
    int weight;
};

int total = 77;
const int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

APART int needle(const struct item *item, int key) {
    if (key == 123456 && item->next && item->next->weight == key + 4321) return puts("found") + 1001;
    return 0;
}

APART void add_up(const struct item *item) {
    for (; item; item = item->next) total += item->weight * 1003;
}

APART int fills_buffer(int number) {
    char text[40] = "number ";
    char *end;
    text[7] = (char)(number ^ 85);
    long value = strtol(text, &end, 10);
    return (int)(value + (end - text));
}

APART int says(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vfprintf(stdout, format, arguments);
    va_end(arguments);
    return length;
}

APART int on_the_stack(unsigned length, const char *from) {
    char text[length + 1];
    memcpy(text, from, length);
    text[length] = 0;
    return printf("%s %d %d %d %d %d %d\n", text, 1, 2, 3, 4, 5, 1006);
}

APART double scales(double x, float y) { return x > y ? x * 2.5 : y; }

APART int looks_up(unsigned index) { return primes[index & 7]; }

APART int compares(const char *name) { return strcmp(name, "secret") ? 1007 : puts(name); }

APART void spins(volatile int *flag) {
    for (;;) *flag += 1;
}

int main(int argc, char **argv) {
    struct item last = {NULL, argc}, first = {&last, 1};
    if (getenv("VERIFY_MARK")) fclose(fopen(getenv("VERIFY_MARK"), "w"));
    if (argc > 9) spins(&total);
    add_up(&first);
    return says("%d %d %d %g %d %d\n", needle(&first, argc), fills_buffer(argc), on_the_stack(argc, argv[0]),
                scales(argc, (float)total), looks_up(argc), compares(argv[0]));
}

/* What test_verify.py needs more than plain inputs for, and what once raised false alarms. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

const unsigned char actions[16] = {1, 0, 1, 1, 0, 1};

/* Only another entry in the table leads to the call. */
APART int acts(unsigned state) { return actions[state & 15] == 77 ? printf("%d\n", 2001) : 0; }

APART int counts_runs(const short *items, int count) {
    int score = 0;
    for (int i = 1, run = 0; i < count; i++) {
        run = items[i] == items[i - 1] ? run + 1 : 0;
        if (run > 5) score += 2003;
    }
    return score;
}

APART int finds_class(const char *text) {
    const char *end = strchr(text, ':');
    return end && end - text == 37 && end[1] == ']' ? puts(end) + 2005 : 0;
}

void *checked_alloc(size_t size) {
    void *block = malloc(size);
    if (!block) {
        fputs("no memory\n", stderr);
        exit(3);
    }
    return block;
}

APART long *makes_node(long value) {
    long *node = checked_alloc(48);
    node[1] = value;
    return node;
}

APART char *appends(char *to, const char *from, size_t size) { return (char *)memcpy(to, from, size) + size; }

APART char *searches(const char *text, size_t *length) { return strndup(text, *length = strlen(text)); }

APART double measures(const char *text) {
    size_t length;
    return (double)(searches(text, &length) - text) + (double)length;
}

struct page {
    long words[300];
};

APART int assigns(struct page *to, const struct page *from) {
    *to = *from;
    return (char *)to - (const char *)from == 24 ? puts("close") : 0;
}

static void *landing[5];

APART void jumps(void) { __builtin_longjmp(landing, 1); }

APART int awaits(void) {
    if (__builtin_setjmp(landing)) return puts("landed");
    jumps();
    return 0;
}

int main(int argc, char **argv) {
    return acts(argc) + counts_runs((short *)argv, argc) + finds_class(*argv) + !makes_node(argc) +
           !appends(*argv, argv[1], argc) + (int)measures(*argv) + awaits() + assigns((void *)argv, (void *)*argv);
}

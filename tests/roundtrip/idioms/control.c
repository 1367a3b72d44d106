/* Rotated loops, hoisted and repeated values, copied tests, and lowered switches. */
// builds: gcc,-O2,-m64 clang,-O2,-m64
// flags: -fno-unroll-loops
#include "idioms.h"

struct Node { struct Node *next; int value; };
struct Stack { int count; char *items; char *last; };

// total has: { \w+ \w+ = 0; for \([^{]*->[^{]*\) \w+ \+= [^{]*; return [^;]*;$
KEPT int total(const struct Node *node) {
    int sum = 0;
    for (; node; node = node->next) sum += node->value;
    return sum;
}

// release has: (for|while) \(
// release lacks: while \(1\)|break
KEPT void release(struct Node *node) {
    while (node) {
        struct Node *next = node->next;
        free(node);
        node = next;
    }
}

// push has: \[\w+->\w+\+\+\] = \w+;
KEPT void push(struct Stack *s, char c) { s->items[s->count++] = c; }

// grow has: (\w+->\w+) = malloc\(9\); if \(!?\1\)
KEPT void grow(struct Stack *s) {
    s->last = malloc(9);
    if (!s->last) puts("no room");
}

/* The compiler reloads the count only after the call. */
// recount has: { if \(!\w+->\w+\) puts\("empty"\); printf\("%d\\n", [^;]*\w+->\w+\);$
KEPT void recount(struct Stack *s) {
    if (!s->count) puts("empty");
    printf("%d\n", s->count);
}

// scaled has: printf\("%d ", [^;]*\w+ \+ 7
KEPT void scaled(const int *a, int n, int k) {
    for (int i = 0; i < n; i++) printf("%d ", a[i] ^ (k + 7));
}

// is_operator has: case '\+':.*case '/':
// is_operator lacks: >>|<<
KEPT void is_operator(int c) {
    if (c == '+' || c == '-' || c == '*' || c == '/' || c == '%' || c == '<') puts("operator");
}

// compare has: &&|\|\|
// compare lacks: goto|isunordered
KEPT int compare(double x, double y, int strict) {
    if (x == y && strict) return puts("same");
    if (x != 0.5) return puts("other");
    return -1;
}

// interpret has: switch
// interpret lacks: switch.*switch|goto
KEPT int interpret(const unsigned char *code) {
    static const void *const handlers[] = {&&stop, &&add, &&show, &&twice};
    int value = 0;
    goto *handlers[*code++ & 3];
add:
    value += *code++;
    goto *handlers[*code++ & 3];
show:
    printf("%d\n", value);
    goto *handlers[*code++ & 3];
twice:
    value *= 2;
    goto *handlers[*code++ & 3];
stop:
    return value;
}

int main(void) {
    static char items[16];
    static const int numbers[] = {4, 5, 6, 7};
    struct Stack stack = {0, items};
    struct Node *list = NULL;
    for (volatile int i = 0; i < 64; i++) {
        printf("%d\n", total(list));
        struct Node *node = malloc(sizeof *node);
        *node = (struct Node){list, i};
        list = node;
        recount(&stack);
        if (i < 9) push(&stack, (char)('a' + i));
        scaled(numbers, i % 5, i);
        is_operator(i);
        compare(i % 3 ? i % 4 / 2.0 : __builtin_nan(""), 0.5, i & 8);
    }
    grow(&stack);
    release(list);
    printf("%s %d\n", items, interpret((const unsigned char[]){1, 5, 2, 3, 2, 1, 7, 2, 0}));
    return 0;
}

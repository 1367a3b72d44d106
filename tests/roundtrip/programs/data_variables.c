/* Writable data: neighbours that pointers reach, biased bases, ends of arrays, and pointers among the data. */
#include <stdio.h>

#define OPAQUE __attribute__((noinline))

static int counter = 3;
static float ratio = 1.5f;
static struct node {
    struct node *next;
    short value;
} third = {0, 30}, second = {&third, 20}, first = {&second, 10};
static struct {
    int cells[5];
    int total;
} record;
static struct __attribute__((packed)) {
    char tag;
    const char *text;
} packed = {'p', "packed text"};
static char digits[24];
static int letters[26];
static long last[6] = {1, 2, 3, 4, 5, 6};
static long *volatile last_end = last + 6;
static volatile int zero;

OPAQUE static void fill(int *cells, int count) {
    for (int i = 0; i < count; i++) cells[i] = i * i;
}

OPAQUE static const char *decimal(unsigned value) {
    char *p = digits + sizeof digits - 1;
    do *--p = (char)('0' + value % 10);
    while (value /= 10);
    return p;
}

OPAQUE static void count_letter(long c) { letters[c - 'a']++; }
OPAQUE static long from_one(long i) { return last[i - 1]; }

int main(void) {
    counter += zero;
    ratio *= 2;
    first.value++;
    for (struct node *n = &first; n; n = n->next) printf("%d\n", n->value);
    fill((int *)&record, 6 + zero);
    printf("%d %d %f %s\n", record.total, counter, ratio, decimal(90210 + zero));
    for (const char *c = "abacuz"; *c; c++) count_letter(*c);
    printf("%d %d\n", letters[0], letters[25]);
    last[zero] = 7;
    for (long *p = last_end; p != last;) printf("%ld %ld\n", *--p, from_one(1 + zero));
    if (zero) packed.text = 0;
    printf("%c %s\n", packed.tag, packed.text);
    return 0;
}

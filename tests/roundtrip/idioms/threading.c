/* Block reordering, jump threading, tail duplication, cross-jumping and rotated loops. */
// builds: gcc,-O2,-m64 gcc,-O3,-m64 clang,-O2,-m64
#include "idioms.h"

struct Machine { long registers[8]; volatile int hooked; long *frame; };

KEPT int hook(struct Machine *m, const unsigned *next) {
    printf("at %x\n", *next);
    m->frame = m->registers + (*next >> 8 & 1);
    return *next & 1;
}

#define NEXT                                                                                                           \
    if (__builtin_expect(hooked, 0)) hooked = hook(m, next), frame = m->frame;                                         \
    instruction = *next++;                                                                                             \
    goto *handlers[instruction & 7]

/* Each case has its own copy of the ending. */
// run lacks: hook\(.*hook\(.*hook\(|goto
KEPT long run(struct Machine *m, const unsigned *next) {
    static const void *const handlers[] = {&&stop, &&add, &&skip, &&show, &&twice, &&poll, &&negate, &&wide};
    int hooked = m->hooked;
    long *frame = m->frame;
    unsigned instruction;
    NEXT;
add:
    frame[0] += instruction >> 8;
    NEXT;
skip:
    if (frame[0] & 1) next++;
    NEXT;
show:
    printf("%ld\n", frame[0]);
    NEXT;
twice:
    frame[1] = frame[0] * 2;
    NEXT;
poll:
    hooked = m->hooked;
    NEXT;
negate:
    frame[2] = -frame[1];
    NEXT;
wide:
    frame[0] ^= *next++;
    NEXT;
stop:
    return frame[0] + frame[2];
}

/* Too long to copy. */
#define REPORT(x) printf("%d %d %d\n", x, 1, 2), printf("%d %d %d\n", x, 3, 4), printf("%d %d %d\n", x, 5, 6), printf("%d %d %d\n", x, 7, 8)

// search,twice,refill,classify,chain,drain lacks: goto
/* The break is threaded past the test after the loop. */
KEPT void search(const int *a, int n, int wanted) {
    int i = 0;
    while (i < n && abs(a[i]) != wanted) puts("no"), i++;
    if (i >= n) REPORT(wanted);
    REPORT(a[0]);
}

/* Where the first test fails, the second is known. */
KEPT void twice(int mode, int extra) {
    if (mode > 3) puts("large");
    if (mode > 3 || extra) REPORT(mode);
    REPORT(extra);
}

/* With no bits, control goes straight into the loop. */
// refill has: (while|for) \([^;]*;? ?\w+ < 24
KEPT unsigned refill(const unsigned char *in, unsigned bits, int resets) {
    if (resets) puts("reset"), bits = 0;
    for (; bits < 24; bits += *in++ % 7 + 1) REPORT(bits);
    return bits;
}

/* A tree of comparisons, whose cases end alike. */
// classify has: switch .*case 5:.*case 70:.*case 900:.*case 4000:
KEPT int classify(int code) {
    switch (code) {
    case 5: puts("five"); break;
    case 70: printf("%d\n", code); break;
    case 900: return putchar('9');
    case 4000: puts("many"); break;
    default: return -1;
    }
    return puts("done");
}

// chain has: &&|\|\|
KEPT int chain(const int *a, int n) {
    if (!a || n < 2) return -1;
    if (a[0] > 0 && puts("first") > 0 && a[1] > 0) return puts("both");
    return 0;
}

/* Rotated, with a guard and a test at the bottom. */
// drain lacks gcc: do |while \(1\)|if \(
KEPT void drain(const char *text) {
    while (*text) putchar(*text++);
}

// count_out has: { for \(int i = 0; i < \w+; i\+\+\) printf
KEPT void count_out(int n) {
    for (int i = 0; i < n; i++) printf("%d\n", i);
}

struct Cell { long value; unsigned char tag; };
struct Cells { long count; struct Cell spare, *all; };

// show_cell lacks: == 69[\s\S]*[=!]= 69|!= 69[\s\S]*[=!]= 69|'E'[\s\S]*'E'|goto
KEPT void show_cell(struct Cells **cells, long i, int depth) {
    struct Cell *c = i < (*cells)->count ? &(*cells)->all[i] : &cells[1]->spare;
    if (c->tag == 69) {
        for (int k = 0; k < depth; k++) printf("%ld %d\n", c->value++, k);
        if (c->value & 1) return;
    }
    printf("%d %ld\n", depth, c->value);
    printf("%d\n", c->tag++);
}

int main(void) {
    static unsigned code[44];
    for (volatile int round = 0; round < 40; round++) {
        struct Machine m = {{round}, round & 1};
        m.frame = m.registers;
        for (volatile int i = 0; i < 40; i++) code[i] = (unsigned)next_random() | (i < 30);
        printf("%ld\n", run(&m, code));
        search((const int[]){4, -5, 6, 7}, round % 5, round % 9);
        twice(round % 7, round & 1);
        printf("%u\n", refill((const unsigned char *)code, (unsigned)round, round % 3));
        printf("%d\n", classify((const int[]){5, 70, 900, 4000, 6}[round % 5]));
        printf("%d\n", chain(round % 8 ? (const int *)code + round : NULL, round % 4));
        count_out(round % 4 - 1);
        struct Cells cells = {2, {round, 68 + round % 2}, (struct Cell[]){{1, 69}, {2, 3}}};
        show_cell((struct Cells *[]){&cells, &cells}, round % 3, round % 5);
        drain("drained\n" + round % 9);
    }
    return 0;
}

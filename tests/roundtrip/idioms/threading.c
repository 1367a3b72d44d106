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

int main(void) {
    static unsigned code[44];
    for (volatile int round = 0; round < 40; round++) {
        struct Machine m = {{round}, round & 1};
        m.frame = m.registers;
        for (volatile int i = 0; i < 40; i++) code[i] = (unsigned)next_random() | (i < 30);
        printf("%ld\n", run(&m, code));
    }
    return 0;
}

// only: no-pie
/* Without relocations, numbers that look like addresses and addresses that look like text. */
#include <stdio.h>

static volatile int zero;

/* Large enough that, at a fixed address, the program reaches past 0x414141 on x86-64 and past 0x08080909 on i386. */
static char space[0x48000];

static const unsigned char lengths[64] = {[0 ... 31] = 8, [32 ... 63] = 9};
static const volatile struct {
    char before[8];
    char *pointer;
} after_text = {{'u', 'n', 'e', 'n', 'd', 'i', 'n', 'g'}, space + 0x10101};

/* On i386 the middle one falls at an odd place in `space`. */
static const unsigned noise[200] = {[0] = 1, [99] = 3, [100] = 0x806ca67, [199] = 2};

int main(void) {
    int total = 0;
    for (int i = zero; i < 64; i++) total = total * 3 % 1000 + lengths[i];
    for (int i = zero; i < 200; i += 50) printf("%x\n", noise[i]);
    *after_text.pointer = 7;
    printf("%d %d\n", total, space[zero + 0x10101]);
    return 0;
}

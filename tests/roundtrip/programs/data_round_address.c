/* An array at an address that looks like a mask. The code adds to that address before it first reads there. */
// only: -m32 no-pie
#include <stdio.h>

static const char filler[70000] __attribute__((used)) = {1};
static _Alignas(65536) const int squares[] = {0, 1, 4, 9, 16, 25, 36, 49};

__attribute__((noinline)) static int twice(int i) {
    const int *next;
    int own;
    __asm__ volatile("lea %c1(%2), %0" : "=r"(next) : "i"(squares), "r"(4 * i + 4));
    __asm__ volatile("mov %c1(,%2,4), %0" : "=r"(own) : "i"(squares), "r"(i));
    return own + *next;
}

int main(void) {
    for (int i = 0; i < 7; i++) printf("%d\n", twice(i));
    return 0;
}

/* Does some ordinary work; then, if it has an argument, returns through a chain of its own stubs, which do nothing.
 * They are padded to one return in four instructions: 8 in 32, under the universal threshold. */
#include "bare.h"

#ifdef __x86_64__
#define STACK "%rsp"
#else
#define STACK "%esp"
#endif

__asm__(".globl _start, stub\n"
        "_start: mov (" STACK "), %eax\n"
        "    mov %eax, argument_count\n"
        "    call work\n"
        "    hlt\n"
        ".type stub, @function\n"
        "stub: nop; nop; nop; ret\n"
        ".size stub, 4");

void stub(void);
int argument_count;
static volatile int total;

static __attribute__((noinline)) void add(int amount) {
    total += amount;
    total *= 3;
    total -= 1;
}

static void finish(void) { leave(0); }

void work(void) {
    for (int i = 0; i < 20; i++) add(i);
    if (argument_count < 2) finish();
    static void (*chain[64])(void);
    for (int i = 48; i < 63; i++) chain[i] = stub;
    chain[63] = finish;
    __asm__ volatile("mov %0, %" STACK "; ret" : : "r"(chain + 48) : "memory");
}

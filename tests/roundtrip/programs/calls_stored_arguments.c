/* Unoptimised clang stores arguments in the frame, through a copy of a stack pointer that may stand a word under it. */
// only: -m32
#include <stdio.h>

static int weigh(int a, int b, int c) { return a * 100 + b * 10 + c; }

__attribute__((visibility("hidden"))) int call_twice(int (*callback)(int, int, int));
__asm__(".text\n"
        ".type call_twice, @function\n"
        "call_twice:\n"
        "    sub $28, %esp\n"
        "    movl $7, (%esp)\n"
        "    movl $8, 4(%esp)\n"
        "    movl $9, 8(%esp)\n"
        "    call *32(%esp)\n"
        "    mov %eax, %edx\n"
        "    sub $4, %esp\n"
        "    mov %esp, %eax\n"
        "    movl $1, (%eax)\n"
        "    movl $2, 4(%eax)\n"
        "    mov %edx, 8(%eax)\n"
        "    call *36(%esp)\n"
        "    add $32, %esp\n"
        "    ret\n"
        ".size call_twice, . - call_twice\n");

int main(void) {
    printf("%d\n", call_twice(weigh));
    return 0;
}

/* Calls over junk and over text, whose targets pop the return address. */
#include <stdio.h>

__attribute__((noinline)) static int work(int number) {
    const char *text;
    for (int i = 0; i < 3; i++) {
        __asm__ volatile("call 1f; .byte 0xe8, 0x0f; 1: pop %0" : "=r"(text));
        printf("%d\n", number = number * 3 + i);
    }
    __asm__ volatile("call 1f; .asciz \"called over\"; 1: pop %0" : "=r"(text));
    puts(text);
    __asm__ volatile("call 1f; .byte 0xe9; 1: pop %0" : "=r"(text));
    puts("done");
    return number;
}

int main(int argc, char **argv) { return work(argc); }

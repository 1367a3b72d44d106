/* Calls over junk and over text, whose targets drop the return address. */
#include <stdio.h>

#define APART __attribute__((noinline)) static
#ifdef __x86_64__
#define SP "%%rsp"
#define CX "%%rcx"
#define WORD "8"
#define WIDE "q"
#else
#define SP "%%esp"
#define CX "%%ecx"
#define WORD "4"
#define WIDE "l"
#endif

APART int work(int number) {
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

/* Each calls printf, so that it keeps nothing below the stack pointer. */
#define CASE(name, code)                                                                                               \
    APART int name(int number) {                                                                                       \
        __asm__ volatile(code : "+a"(number) : : "ecx", "cc", "memory");                                               \
        return number + printf(#name " %d\n", number);                                                                 \
    }

CASE(far_off, "call 1f; .fill 5000, 1, 0xe8; 1: pop " CX "; add $3, %0")
CASE(backward, "jmp 2f; 1: pop " CX "; add $5, %0; jmp 3f; 2: call 1b; .byte 0xe8, 0xc3; 3:")
CASE(kept_past_branch, "call 1f; .byte 0xe9; 1: pop " CX "; test $1, %0; jz 2f; add $7, %0; 2:")
CASE(behind_jump, "call 1f; .byte 0xc3; 1: inc %0; jmp 2f; .byte 0xc3; 2: pop " CX)
CASE(behind_branch, "call 1f; .byte 0xe8; 1: test $1, %0; jz 2f; pop " CX "; inc %0; jmp 3f; 2: pop " CX "; 3:")
CASE(behind_pair, "call 1f; .byte 0xe8; 1: test %0, %0; jz 2f; jnz 2f; .byte 0xc3; 2: pop " CX)
CASE(behind_loop, "call 1f; .byte 0xe8; 1: add $9, %0; cmp $500, %0; jl 1b; pop " CX)
CASE(added_away, "call 1f; .fill 300, 1, 0xff; 1: inc %0; add $" WORD ", " SP)
CASE(with_another, "push " CX "; call 1f; .byte 0xe8; 1: lea 2*" WORD "(" SP "), " SP)
CASE(nested, "call 1f; .byte 0xe8; 1: call 2f; .byte 0xe9; 2: pop " CX "; pop " CX)
CASE(next_one, "call 1f; 1: inc %0; pop " CX)
CASE(moved, "call 1f; 2: .byte 0xe8; 1: add" WIDE " $3f - 2b, (" SP "); ret; .byte 0xe9; 3:")
CASE(out_of_line, "call 1f; .byte 0xe8; 2: .subsection 1; 1: pop " CX "; inc %0; jmp 2b; .subsection 0")

int main(int argc, char **argv) {
    int number = behind_jump(kept_past_branch(backward(far_off(work(argc)))));
    number = behind_loop(behind_pair(behind_branch(behind_branch(number) | 1) & ~1));
    return out_of_line(moved(next_one(nested(with_another(added_away(number)))))) & 63;
}

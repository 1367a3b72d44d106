/* Obfuscation as a source-to-source tool writes it, for any compiler; and look-alikes that must be left alone. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

unsigned x, y;
struct pair {
    unsigned a, b;
};

APART unsigned sum_in_memory(struct pair *p) { return (p->a ^ p->b) + 2 * (p->a & p->b); }

APART unsigned linear(unsigned a, unsigned b) {
    return 0x3779b1 * (a | b) - 0x3779b0 * (a & b) - 0x3779b1 * (a ^ b) + (a & ~b) + (~a & b);
}

APART unsigned product(unsigned a, unsigned b) { return (a | b) * (a & b) + (a & ~b) * (~a & b); }

APART unsigned computed_constant(unsigned a) { return ((a | 0x1234) - (a & ~0x1234)) + ((a * a + a) & 1); }

APART void opaque(unsigned a) {
    if (7 * x * x - 1 == y * y) puts("bogus");
    if (x * (x - 1) % 2 == 0 || y < 10) printf("%u\n", a);
    else puts("bogus");
}

APART unsigned flattened(unsigned a, unsigned b) {
    unsigned next = 4, t = 0;
    while (1) {
        switch (next) {
        case 4: next = b ? 1 : 6; break;
        case 1: t = a % b; next = 3; break;
        case 3: a = b; next = 0; break;
        case 0: b = t; next = 4; break;
        case 6: return a;
        }
    }
}

/* Comparisons as signs, from "Hacker's Delight". */
APART int less_by_sign(unsigned a, unsigned b) { return ((a - b) ^ ((a ^ b) & ((a - b) ^ a))) >> 31; }

APART int unequal_by_sign(unsigned a, unsigned b) { return ((((int)(a - b) >> 31) & ((a - b) << 1)) - (a - b)) >> 31; }

APART unsigned by_labels(unsigned a, unsigned b) {
    void *labels[] = {&&swap, &&divide, &&done, &&shift, &&test};
    unsigned long next = 4;
    unsigned t = 0;
    goto *labels[next];
test:
    if (b) next = 1;
    else next = 2;
    goto *labels[next];
divide:
    t = a % b, next = 3;
    goto *labels[next];
swap:
    b = t, next = 4;
    goto *labels[next];
shift:
    a = b, next = 0;
    goto *labels[next];
done:
    return a;
}

APART void count_up(unsigned *count) { ++*count; }

/* Only the link shows that the callee stays below the state. */
APART unsigned above_counter(void) {
    struct {
        unsigned count, state;
    } m = {0, 0x1b7e44d2};
    while (1) {
        switch (m.state) {
        case 0x1b7e44d2: count_up(&m.count); m.state ^= 0x1b7e44d2 ^ 0x6a09e667; break;
        case 0x6a09e667: m.state ^= 0x6a09e667 ^ (m.count < y ? 0x1b7e44d2 : 0x3c6ef372); break;
        case 0x3c6ef372: count_up(&m.count); m.state ^= 0x3c6ef372 ^ 0x510e527f; break;
        case 0x510e527f: return m.count;
        }
    }
}

APART void stack_string(void) {
    volatile char p[12];
    p[3] = 'd', p[0] = 'h', p[5] = 'n', p[1] = 'i', p[6] = 0, p[2] = 'd', p[4] = 'e';
    puts((char *)p);
}

/* Jumps to an address that was just set or pushed: over a byte that starts a call, and out of the function. */
APART void computed_jumps(void);
__asm__(".text\n.type computed_jumps, @function\ncomputed_jumps:\n.cfi_startproc\n"
        "lea 1f(%rip), %rax; jmp *%rax; .byte 0xe8\n"
        "1: lea 1f(%rip), %rax; push %rax; mov %rdi, %rax; ret; .byte 0xe8\n"
        "1: push %rax; lea 1f(%rip), %rax; xchg %rax, (%rsp); ret; .byte 0xe8\n"
        "1: lea stack_string(%rip), %rax; jmp *%rax\n.cfi_endproc");

/* Calls that never come back: over junk, over text that is then read, and to a jump that is relative to the call. */
APART long false_calls(long index);
__asm__(".text\n.type false_calls, @function\nfalse_calls:\n.cfi_startproc\n"
        "call 1f; .byte 0xe8, 0x0f\n"
        "1: pop %rax; lea 1(%rdi), %rax; call 1f; .byte 0xc3\n"
        "1: add $8, %rsp; call 1f; .asciz \"inline\"\n"
        "1: pop %rdx; movzbl (%rdx,%rdi), %edx; add %rdx, %rax; call 1f\n"
        "2: .byte 0xe9\n"
        "1: pop %rcx; add $1f - 2b, %rcx; jmp *%rcx; .byte 0xe8\n"
        "1: ret\n.cfi_endproc");

/* Three allocations in a loop, each reached from the stack pointer as it was before. */
APART long allocated_in_a_row(long count);
__asm__(".text\n.type allocated_in_a_row, @function\nallocated_in_a_row:\n.cfi_startproc\n"
        "push %rbp; mov %rsp, %rbp; xor %eax, %eax\n"
        "1: mov %rsp, %r8; lea -16(%r8), %rdx; mov %rdx, %rsp; mov %rsp, %rcx; lea -16(%rcx), %rsp\n"
        "mov %rsp, %rsi; lea -16(%rsi), %r9; mov %r9, %rsp\n"
        "mov %rdi, (%rdx); mov %rdi, -16(%rcx); mov %rax, (%r9)\n"
        "mov -16(%rsi), %rax; add -16(%r8), %rax; add -16(%rcx), %rax; dec %rdi; jg 1b\n"
        "leave; ret\n.cfi_endproc");

/* Each of these is nearly always true. */
APART void writable_global(void) {
    if (y >= 10) puts("kept: y");
}

APART void rarely_false(unsigned a) {
    if ((a * (a - 1) & 0xfffff) == 0x5a5a6) puts("kept: product");
    if ((a ^ x) + (a & x) == 0x7654321) puts("kept: sum");
    if ((a * a * a - a) % 3) puts("kept: overflow");
}

APART void bump(void) { x++; }

APART void changed_between(void) {
    unsigned before = x;
    bump();
    if (before * (x + 1) % 2) puts("kept: changed");
}

struct machine {
    unsigned count, state;
};

APART void steer(struct machine *m) {
    if (++m->count == 3) m->state = 0x5f3c9a17;
}

APART void show(const struct machine *m) { printf("%x\n", m->state); }

APART void steered_by_callee(void) {
    struct machine m = {0, 0x1b7e44d2};
    while (1) {
        switch (m.state) {
        case 0x1b7e44d2: m.state = 0x6a09e667; break;
        case 0x6a09e667: m.state = 0x3c6ef372; steer(&m); break;
        case 0x3c6ef372: puts("round"); m.state = 0x510e527f; break;
        case 0x510e527f: m.state = 0x1b7e44d2; break;
        case 0x5f3c9a17: return;
        }
    }
}

APART void read_by_callee(void) {
    struct machine m = {0, 0x1b7e44d2};
    while (1) {
        switch (m.state) {
        case 0x1b7e44d2: show(&m); m.state = 0x6a09e667; break;
        case 0x6a09e667: show(&m); m.state = 0x3c6ef372; break;
        case 0x3c6ef372: show(&m); m.state = 0x510e527f; break;
        case 0x510e527f: return;
        }
    }
}

/* Nothing shows how far these two read, and the second has the address from an earlier call. */
const unsigned *remembered;
APART void show_word(const unsigned *words) { printf("%x\n", (remembered = words)[x != 77]); }
APART void show_again(void) { printf("%x\n", remembered[x != 77]); }

APART void read_past_array(void) {
    unsigned words[2] = {0, 0x1b7e44d2};
    while (1) {
        switch (words[1]) {
        case 0x1b7e44d2: words[1] = 0x6a09e667; break;
        case 0x6a09e667: show_word(words); words[1] = 0x3c6ef372; break;
        case 0x3c6ef372: show_again(); words[1] = 0x510e527f; break;
        case 0x510e527f: return;
        }
    }
}

/* The pointer is unknown until the dispatcher has gone, since `where` may be either. */
APART unsigned stored_by_pointer(void) {
    unsigned state = 0x1b7e44d2, spare = 0, *where = &spare, rounds = 0;
    while (1) {
        switch (state) {
        case 0x1b7e44d2: where = &state; state = 0x6a09e667; break;
        case 0x6a09e667: state = 0x3c6ef372; *where = 0x510e527f; break;
        case 0x3c6ef372: rounds += 10; state = 0x510e527f; break;
        case 0x510e527f: rounds++; state = 0x5f3c9a17; break;
        case 0x5f3c9a17: return rounds + spare;
        }
    }
}

APART int counting_loop(const short *counts) {
    int i = 15;
    while (i > 0 && !counts[i]) i--;
    return i;
}

unsigned char bytecode[] = {0, 7, 1, 2, 3, 5, 4, 5, 2, 6};

APART int virtualised(int a) {
    const unsigned char *pc = bytecode;
    int r = 0;
    while (1) {
        switch (*pc) {
        case 0: r = pc[1]; pc += 2; break;
        case 1: r += a; pc++; break;
        case 2: r *= 3; pc++; break;
        case 3: r ^= pc[1]; pc += 2; break;
        case 4: a = r; pc++; break;
        case 5: r -= a / 2; pc++; break;
        default: return r;
        }
    }
}

APART void packed(void) {
    for (volatile unsigned char *p = (unsigned char *)bump; p < (unsigned char *)bump + 8; p++) *p ^= 0x5a;
}

/* It only seems to return, which must not change how it or its callers are called. */
APART void gives_up(int code) {
    if (x * (x - 1) % 2 == 0) exit(printf("%d\n", code) != 3);
}

APART void gives_up_later(int code) { gives_up(code + 1); }

APART double halved(int number) {
    if (number >= 0) return number / 2.0;
    gives_up(number);
    __asm__ volatile("");
}

void (*volatile finish)(int) = gives_up_later;
double (*volatile halve)(int) = halved;

int main(int argc, char **argv) {
    static const short counts[16] = {1, 2, 3};
    if (argc > 9) packed();
    for (unsigned i = 0; i < 3; i++) {
        struct pair p = {0x9e3779b9 * (i + argc), 77 + i};
        printf("%x %x %x %x\n", sum_in_memory(&p), linear(p.a, p.b), product(p.a, p.b), computed_constant(p.a));
        opaque(flattened(p.a, 84));
        printf("%d %d\n", less_by_sign(p.a, p.b), unequal_by_sign(i, argc));
        writable_global();
        changed_between();
        y += 6;
    }
    x = 0;
    for (unsigned a = 0x7654321 - 0x100000; a <= 0x7654321; a++)
        if ((a * (a - 1) & 0xfffff) == 0x5a5a6 || a == 0x7654321) rarely_false(a);
    stack_string();
    computed_jumps();
    printf("%ld %ld\n", false_calls(argc), false_calls(argc + 3));
    steered_by_callee();
    read_by_callee();
    read_past_array();
    printf("%ld\n", allocated_in_a_row(argc + 2));
    printf("%u %u %u\n", by_labels(argc + 62, 84), above_counter(), stored_by_pointer());
    printf("%d %d\n", counting_loop(counts), virtualised(argc));
    printf("%g\n", halve(argc + 4));
    finish(argc + 40);
    return 1;
}

/* The start and the end of a test program that has no C library, and so takes few steps to trace. */
#pragma once

static inline long system_call(long wide_number, long narrow_number, long a, long b, long c) {
    long result;
#ifdef __x86_64__
    register long d __asm__("r10") = 8;
    __asm__ volatile("syscall" : "=a"(result) : "a"(wide_number), "D"(a), "S"(b), "d"(c), "r"(d) : "rcx", "r11", "memory");
#else
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(narrow_number), "b"(a), "c"(b), "d"(c), "S"(8) : "memory");
#endif
    return result;
}

static inline _Noreturn void leave(long status) {
    system_call(60, 1, status, 0, 0);
    __builtin_trap();
}

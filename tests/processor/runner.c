/* runner.c: runs single instructions on the real processor, for the tests that generate them.
 * Standard input is a file of Trial records (support/cpu_trial.h); each is replaced by its outcome.
 * Given a library (see support/cpu_wrap.h), it calls that library's functions in place of the instructions.
 * Build with -m64 or -m32, and -fno-pie -no-pie: the assembly below has no register to spare for addressing. */
#include "support/cpu_trial.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

_Alignas(16) CpuState state;
uintptr_t saved_stack, entry = TRIAL_CODE;
int has_avx;
static sigjmp_buf recovery;

_Static_assert(offsetof(CpuState, ymm_high) == 512 && offsetof(CpuState, general) == 768 &&
                   offsetof(CpuState, flags) == 896,
               "the assembly knows these");

/* clang-format off */
#ifdef __x86_64__
#define GENERAL "rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15"
#define VECTORS "0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15"
#define SAVE    "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15; mov %rsp, saved_stack\n"
#define RESTORE "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
#define STACK   "%rsp"
#else
#define GENERAL "eax, ecx, edx, ebx, esp, ebp, esi, edi"
#define VECTORS "0, 1, 2, 3, 4, 5, 6, 7"
#define SAVE    "push %ebx; push %ebp; push %esi; push %edi; mov %esp, saved_stack\n"
#define RESTORE "pop %edi; pop %esi; pop %ebp; pop %ebx\n"
#define STACK   "%esp"
#endif
#define EACH_GENERAL(line) ".set at, state + 768\n.irp r, " GENERAL "\n" line "\n.set at, at + 8\n.endr\n"
#define EACH_UPPER_HALF(line) "cmpl $0, has_avx; je 1f\n.irp n, " VECTORS "\n" line "\n.endr\n1:\n"

/* Loads all of `state` and jumps to the instruction, which comes back at `finish` to have it stored again. */
void start(void);
void finish(void);
__asm__(".text\n.globl start, finish\n"
        "start:\n" SAVE
        "fxrstor state\n"
        EACH_UPPER_HALF("vinsertf128 $1, state + 512 + 16 * \\n, %ymm\\n, %ymm\\n")
        "push state + 896; popf\n"
        EACH_GENERAL("mov at, %\\r")
        "jmp *entry\n"
        "finish:\n"
        EACH_GENERAL("mov %\\r, at")
        "mov saved_stack, " STACK "; pushf; pop state + 896; cld\n"
        "fxsave state; fninit\n"
        EACH_UPPER_HALF("vextractf128 $1, %ymm\\n, state + 512 + 16 * \\n")
        RESTORE "ret\n");
/* clang-format on */

static uint8_t *put(uint8_t *at, const void *bytes, size_t size) { return (uint8_t *)memcpy(at, bytes, size) + size; }
static uint8_t *put_word(uint8_t *at, uintptr_t word) { return put(at, &(uint32_t){(uint32_t)word}, 4); }

/* The instruction; `movb $1, state.fell_through`, which a taken branch skips; and `jmp finish`. */
static void place(uint8_t *code, const Trial *trial) {
    uint8_t *at = put(code, trial->code, trial->length);
    at = put(put_word(put(at, "\xc6\x04\x25", 3), (uintptr_t)&state.fell_through), "\x01\xe9", 2);
    put_word(at, (uintptr_t)finish - (uintptr_t)(at + 4));
}

static void recover(int signal) { siglongjmp(recovery, signal); }

static void catch_faults(void) {
    static char stack[1 << 17];
    static const int faults[] = {SIGILL, SIGFPE, SIGSEGV, SIGBUS, SIGTRAP};
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++)
        sigaction(faults[i], &(struct sigaction){.sa_handler = recover, .sa_flags = SA_ONSTACK | SA_NODEFER}, NULL);
}

static void call(void *library, const Trial *trial, uint8_t *memory) {
    char name[32];
    snprintf(name, sizeof name, "form_%u", (unsigned)trial->function);
    void (*function)(void) = (void (*)(void))dlsym(library, name);
    uint8_t *shared = memory + (TRIAL_STATE - TRIAL_MEMORY);
    memcpy(shared, &state, sizeof state);
    __asm__ volatile("fninit");
    function();
    memcpy(&state, shared, sizeof state);
}

static void run(Trial *trial, void *library, uint8_t *code, uint8_t *memory) {
    place(code, trial);
    state = trial->state;
    memcpy(memory, state.memory, sizeof state.memory);
    switch (sigsetjmp(recovery, 0)) {
    case 0: library ? call(library, trial, memory) : start(); break;
    case SIGILL: trial->signal = SIGILL; break;
    case SIGFPE: trial->signal = SIGFPE; break;
    default: trial->signal = SIGSEGV;
    }
    memcpy(state.memory, memory, sizeof state.memory);
    trial->state = state;
}

static uint8_t *page_at(uintptr_t address, int access) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is agreed with the test
    return mmap((void *)address, 4096, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

int main(int argc, char **argv) {
    struct stat file;
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (fstat(0, &file) || (argc > 1 && !library)) return 1;
    Trial *trials = mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, 0, 0);
    uint8_t *code = page_at(TRIAL_CODE, PROT_READ | PROT_WRITE | PROT_EXEC);
    uint8_t *memory = page_at(TRIAL_MEMORY, PROT_READ | PROT_WRITE);
    if (trials == MAP_FAILED || code == MAP_FAILED || memory == MAP_FAILED) return 1;
    has_avx = __builtin_cpu_supports("avx");
    catch_faults();
    for (size_t i = 0; i < (size_t)file.st_size / sizeof(Trial) && trials[i].length; i++)
        run(&trials[i], library, code, memory);
    return 0;
}

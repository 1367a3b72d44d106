/* Each mode, picked by the number of arguments, reaches 16 returns in 32 instructions somewhere that a tracer could
 * miss: in a child, in a thread, in a signal handler, or after exec. */
#include "bare.h"

__asm__(".globl _start\n"
        "_start: mov %rsp, %rdi\n"
        "    call work\n"
        "    hlt\n"
        "descend: dec %edi\n"
        "    jz 1f\n"
        "    call descend\n"
        "    nop\n"
        "1:  ret\n"
        "restore: mov $15, %eax\n"
        "    syscall\n"
        "    hlt\n"
        "spawn: mov $56, %eax\n"
        "    syscall\n"
        "    test %eax, %eax\n"
        "    jz dive_and_leave\n"
        "    ret");

enum { FORK = 57, EXECVE = 59, SIGACTION = 13, KILL = 62, GETPID = 39, USER_SIGNAL = 10, TRAP_SIGNAL = 5 };
enum { THREAD_FLAGS = 0x10f00, HAS_RESTORER = 0x4000000 };

void descend(int depth);
void restore(void);
void spawn(long flags, void *stack);

static void dive(void) { descend(20); }

void dive_and_leave(void) {
    dive();
    leave(0);
}

static void raise_handled(long signal) {
    long action[] = {(long)dive, HAS_RESTORER, (long)restore, 0};
    system_call(SIGACTION, 0, signal, (long)action, 0);
    system_call(KILL, 0, system_call(GETPID, 0, 0, 0, 0), signal, 0);
}

void work(long *stack) {
    static long thread_stack[256];
    long count = stack[0] - 1;
    char *place = (char *)thread_stack;
    long length = sizeof thread_stack;
    __asm__ volatile("rep stosb" : "+D"(place), "+c"(length) : "a"(0) : "memory");
    if (count == 1 && !system_call(FORK, 0, 0, 0, 0)) dive_and_leave();
    if (count == 2) spawn(THREAD_FLAGS, thread_stack + 256);
    if (count == 3) raise_handled(USER_SIGNAL);
    if (count == 4) raise_handled(TRAP_SIGNAL);
    if (count == 5) system_call(EXECVE, 0, stack[2], (long)(stack + 5), 0);
    leave(count == 2 ? 0 : 7);
}

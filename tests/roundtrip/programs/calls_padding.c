/* A variadic function that also reads a dead register, as gcc -Os makes one do by pushing it to align the stack. */
// only: -m32
#include <stdarg.h>
#include <stdio.h>

__attribute__((used, noinline)) static int say(const char *format, va_list rest) { return vprintf(format, rest); }



__attribute__((used, noinline)) static void keep(int value) {
    static volatile int kept;
    kept = value;
}

__attribute__((visibility("hidden"))) int report(const char *format, ...);
__asm__(".text\n"
        ".type report, @function\n"
        "report:\n"
        "    push %eax\n"
        "    test %eax, %eax\n"
        "    jz 1f\n"
        "    push $1\n"
        "    call keep\n"
        "    add $4, %esp\n"
        "1:\n"
        "    lea 12(%esp), %eax\n"
        "    push %eax\n"
        "    push 12(%esp)\n"
        "    call say\n"
        "    add $12, %esp\n"
        "    ret\n"
        ".size report, . - report\n");

int main(int argc, char **argv) {
    report("none\n");
    report("%d\n", argc);
    report("%d %s %d\n", argc + 1, "and", argc + 2);
    return 0;
}

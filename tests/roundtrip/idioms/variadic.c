/* A variadic function shows neither the registers that it saves nor their copies. */
// builds: gcc,-O2,-m64 clang,-O2,-m64 gcc,-O0,-m64
#include "idioms.h"

#include <stdarg.h>

// say has: va_start\(args, \w+\);
// say lacks -O2: va_arg|reg_save_area
KEPT void say(const char *format, ...) {
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
}

// total lacks: va_arg.*va_arg.*va_arg
KEPT double total(int count, ...) {
    va_list args;
    va_start(args, count);
    double sum = 0;
    while (count--) {
        sum += va_arg(args, int);
        sum *= va_arg(args, double);
    }
    va_end(args);
    return sum;
}

int main(void) {
    say("%d %s %f\n", 1, "two", 3.0);
    say("%f %f\n", total(1, 2, 1.5), total(9, 1, .5, 2, 1.5, 3, 2., 4, .5, 5, 1., 6, 3., 7, .25, 8, 2., 9, 4.));
    return 0;
}

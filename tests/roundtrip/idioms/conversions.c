/* Between unsigned integers and floating point, for which the processor has no instruction. */
// builds: gcc,-O2,-m64 clang,-O2,-m64 gcc,-O2,-m32 clang,-O2,-m32
#include "idioms.h"

// to_double,to_float,to_extended,from_double,from_float,from_extended,word_to_double,word_from_double lacks: \bif\b|[?|^&+]|>>
KEPT double to_double(uint64_t a) { return (double)a; }
KEPT float to_float(uint64_t a) { return (float)a; }
KEPT long double to_extended(uint64_t a) { return (long double)a; }
KEPT uint64_t from_double(double a) { return (uint64_t)a; }
KEPT uint64_t from_float(float a) { return (uint64_t)a; }
KEPT uint64_t from_extended(long double a) { return (uint64_t)a; }
KEPT double word_to_double(uint32_t a) { return a; }
KEPT uint32_t word_from_double(double a) { return (uint32_t)a; }

// show_share lacks: \bif\b|[?|^+]|>>
KEPT void show_share(const uint64_t *counts) { printf("%g ", (double)counts[0] / 3), puts("of all"); }

int main(void) {
    for (volatile int i = 0; i < 200; i++) {
        uint64_t a = next_random() >> i % 4 * 15, small = a & ~(UINT64_C(1) << 62);
        printf("%a %a %La %a ", to_double(a), to_float(a), to_extended(a), word_to_double((uint32_t)a));
        printf("%llx %llx ", (unsigned long long)from_double(to_double(small)), (unsigned long long)from_float(to_float(small)));
        printf("%llx %x\n", (unsigned long long)from_extended(to_extended(a)), word_from_double(word_to_double((uint32_t)a)));
        show_share(&a);
    }
    return 0;
}

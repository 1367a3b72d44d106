// library:
/* A function that reads only the low byte of an int must not assume that its caller extended that byte. */
#include <stdio.h>

int as_signed(int x);
long as_unsigned(int x);

#ifdef LIBRARY
int as_signed(int x) { return (signed char)x; }
long as_unsigned(int x) { return (unsigned short)x; }
#else
int main(void) {
    printf("%d %ld\n", as_signed(0x1234f0), as_unsigned(-2));
    return 0;
}
#endif

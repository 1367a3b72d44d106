/* Clang counts up to zero from the end of an array, which is also where the next section starts. */
#include <stdio.h>

static volatile long double samples[] = {1, 2, 3, 4, 5, 6, 7, 8};

int main(void) {
    for (int i = 0; i < 8; i++) printf("%Lg\n", samples[i]);
    return 0;
}

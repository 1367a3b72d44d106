/* Compresses and restores a buffer at each level, with nothing but zlib's functions for memory. */
#include <stdio.h>
#include <string.h>
#include <zlib.h>

enum { SIZE = 300000 };
static unsigned char text[SIZE], packed[2 * SIZE], restored[SIZE];

int main(void) {
    for (unsigned i = 0, state = 1; i < SIZE; i++) {
        state = state * 1103515245 + 12345;
        text[i] = i > 999 && state >> 29 ? text[i - 1 - i / 64 % 999] : state >> 16 & 63;
    }
    for (int level = 0; level <= 9; level++) {
        uLongf size = sizeof packed, length = sizeof restored;
        if (compress2(packed, &size, text, SIZE, level) || uncompress(restored, &length, packed, size)) return 1;
        if (length != SIZE || memcmp(text, restored, SIZE)) return 2;
        printf("%d %lu %lx %lx\n", level, size, crc32(0, packed, size), adler32(1, packed, size));
    }
    return 0;
}

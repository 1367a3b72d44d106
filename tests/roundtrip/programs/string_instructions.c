/* Repeated string instructions stop where they should, and move element by element in either direction. */
#include <stdint.h>
#include <stdio.h>

#define KEEP __attribute__((noinline))

static char text[] = "the quick brown fox jumps over the lazy dog";

KEEP static char *copy_up(char *to, const char *from, size_t count) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    return to + count;
}

KEEP static char *copy_down(char *to, const char *from, size_t count) {
    __asm__ volatile("std; rep movsw; movsb; cld" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    return to;
}

KEEP static char *fill(char *to, uint32_t value, size_t count) {
    __asm__ volatile("rep stosl; stosb" : "+D"(to), "+c"(count) : "a"(value) : "memory");
    return to;
}

/* With a count of zero, the flags are those of the `stc`. */
KEEP static int compare(const char *x, const char *y, size_t count) {
    uint8_t above, below;
    __asm__("test %4, %4; stc; repe cmpsb; seta %0; setb %1"
            : "=a"(above), "=d"(below), "+S"(x), "+D"(y), "+c"(count)
            :
            : "cc", "memory");
    return (int)count * 4 + above - below;
}

KEEP static size_t length(const char *string) {
    size_t count = SIZE_MAX;
    __asm__("repne scasb" : "+D"(string), "+c"(count) : "a"(0) : "cc", "memory");
    return ~count - 1;
}

KEEP static const char *find(const char *string, char wanted, size_t count) {
    __asm__("test %0, %0; repne scasb; je 1f; xor %k0, %k0; 1:"
            : "+D"(string), "+c"(count)
            : "a"(wanted)
            : "cc", "memory");
    return string;
}

KEEP static size_t skip(const char *string, char skipped, size_t count) {
    __asm__("repe scasb" : "+D"(string), "+c"(count) : "a"(skipped) : "cc", "memory");
    return count * 100 + (size_t)(string - text);
}

int main(void) {
    for (size_t count = 0; count < 8; count++) {
        const char *found = find(text, 'q', count);
        printf("%d %d %d\n", compare(text, text + 31, count), compare(text + 31, text, count),
               found ? (int)(found - text) : -1);
    }
    printf("%zu %zu\n", length(text), length(text + sizeof text - 1));
    for (size_t count = 0; count < 6; count += 5) {
        printf("%d ", (int)(copy_up(text + 2, text, count) - text));
        printf("%d ", (int)(copy_down(text + 24, text + 21, count) - text));
        printf("%d ", (int)(fill(text + 27, 0x2d2d2d2d, count / 2) - text));
        printf("%zu %s\n", skip(text + 27, '-', 12), text);
    }
    return 0;
}

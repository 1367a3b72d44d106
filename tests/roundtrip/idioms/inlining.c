/* Functions that are inlined and also kept, and small operations that C has no operator for. */
// builds: gcc,-O2,-m64 clang,-O2,-m64 gcc,-O3,-m32
#include "idioms.h"

struct Buffer { char *data; int length, room, flushes; };

unsigned mix(unsigned a, unsigned b) { return (a ^ b >> 7) * 2654435761U + (a >> 13); }

void release(struct Buffer *b) {
    if (b->data) {
        free(b->data);
        b->data = NULL;
        b->room = 0;
    }
}

char *duplicate(const char *text) {
    char *copy = malloc(strlen(text) + 9);
    puts(text);
    return strcpy(copy, text);
}

int room_left(const struct Buffer *b) { return (b->room - b->length) * 3 / 4 - b->flushes; }

// hash_three has: mix\(mix\(\w+, \w+\), \w+\)
KEPT unsigned hash_three(unsigned a, unsigned b, unsigned c) { return mix(mix(a, b), c); }

// release_both has: release\([^;]*; [^;]*puts\("between"\); release\(
KEPT void release_both(struct Buffer *a, struct Buffer *b) {
    release(a);
    puts("between");
    release(b);
    puts("after");
}

// start has: = duplicate\(
KEPT void start(struct Buffer *b, const char *text) {
    b->data = duplicate(text);
    b->length = 3;
}

// report has: room_left\(
KEPT void report(const struct Buffer *b) { printf("%d\n", room_left(b)); }

/* Nearly the same as `release`. */
// forget lacks: release\(
KEPT void forget(struct Buffer *b) {
    if (b->data) {
        free(b->data);
        b->data = NULL;
        b->room = 1;
    }
    puts("forgotten");
}

// operators has: (?=.*abs)(?=.*min)(?=.*max)(?=.*rotate_left)(?=.*bswap32)
KEPT void operators(int a, int b, unsigned c) {
    printf("%d %d %d\n", abs(a), a < b ? a : b, (int)c > b ? (int)c : b);
    printf("%x %x\n", c << 5 | c >> 27, __builtin_bswap32(c));
}

int main(void) {
    unsigned (*volatile by_pointer)(unsigned, unsigned) = mix;
    void (*volatile cleaner)(struct Buffer *) = release;
    char *(*volatile copier)(const char *) = duplicate;
    int (*volatile measurer)(const struct Buffer *) = room_left;
    for (volatile int i = 0; i < 8; i++) {
        struct Buffer a = {NULL, 1, 50 + i, i}, b = {i & 2 ? copier("b") : NULL, 2, 60, 0}, c = {copier("c")};
        if (i & 1) start(&a, "a");
        report(&a);
        release_both(&a, &b);
        forget(&c);
        cleaner(&c);
        printf("%d %d %d %d\n", a.room, b.room, c.room, measurer(&b));
        printf("%x\n", hash_three((unsigned)next_random(), by_pointer(i, 999), 77777));
        operators((int)next_random() >> 1, (int)next_random(), (unsigned)next_random());
    }
    return 0;
}

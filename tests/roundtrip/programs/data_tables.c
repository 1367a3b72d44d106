/* Constant data: literals, what only looks like one, and tables of pointers. */
#include <stdio.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))

static const char days[][4] = {"Mon", "Tue", "Wed", "Thu"};
static const char padded[][8] = {"one", "two", "three"};
static const int like_text[] = {'A', 0, 'B', 7};
static const char pool[] = "first\0second\0third\0";
static const double weights[] = {0.1, -2.5e300, 3, 1e-310};
static const struct {
    const char *name;
    int value;
    int (*print)(const char *);
} rows[] = {{"alpha", 1, puts}, {"beta", -2, 0}, {"gamma", 3, puts}};

static const unsigned char classes[40] = {[12] = 8, [13] = 4, [39] = 1}; /* starts as an empty string does */

static volatile int zero;

OPAQUE static int class_of(int c) { return c < 0 ? classes[0] : classes[c + 1]; }

OPAQUE static const char *colour(int i) {
    switch (i) {
    case 0: return "red";
    case 1: return "green";
    case 2: return "blue";
    case 3: return "";
    case 4: return "dark green";
    default: return "none";
    }
}

OPAQUE static long sum(const int *from, const int *to) {
    long total = 0;
    while (from != to) total = total * 3 + *from++;
    return total;
}

int main(void) {
    for (int i = zero; i < 4; i++) printf("%s %a %c\n", days[i], weights[i], "0123456789abcdef"[i * 5]);
    for (int i = zero; i < 3; i++) {
        printf("%s %s %d\n", padded[i], rows[i].name, rows[i].value);
        if (rows[i].print) rows[i].print(padded[1]);
    }
    for (int i = zero; i < 6; i++) puts(colour(i));
    for (const char *p = pool + zero; *p; p += strlen(p) + 1) puts(p);
    printf("%ld\n", sum(like_text + zero, like_text + 4));
    puts(days[2]);
    for (int i = zero - 1; i < 39; i++) printf("%d", class_of(i));
    puts("quotes \" and \\ and */ and ??/ and \377");
    return 0;
}

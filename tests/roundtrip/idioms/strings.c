/* The C library's functions that compilers write out in place. */
// builds: gcc,-O2,-m64 clang,-O2,-m64 gcc,-Os,-m64 gcc,-O2,-m32
#include "idioms.h"

struct Record { int numbers[10]; char name[40]; };
struct Large { long numbers[80]; };

// clear has: ^\([^{]*{ \w*memset\([^;]*, 0, 80\);$
KEPT void clear(struct Record *r) { memset(r, 0, sizeof *r); }

// clear_large has: ^\([^{]*{ \w*memset\([^;]*, 0, (320|640)\);$
KEPT void clear_large(struct Large *r) { memset(r, 0, sizeof *r); }

// fill has: ^\([^{]*{ \w*memset\([^;]*, ('x'|120), 37\);$
KEPT void fill(char *to) { memset(to, 'x', 37); }

// assign has: ^\([^{]*{ \w*memcpy\w*\([^;]*, 80\);$
KEPT void assign(struct Record *to, const struct Record *from) { *to = *from; }

// assign_large has: ^\([^{]*{ \w*memcpy\([^;]*, (320|640)\);$
KEPT void assign_large(struct Large *to, const struct Large *from) { *to = *from; }

// copy_odd has: ^\([^{]*{ \w*mem(cpy|move)\([^;]*, 27\);$
KEPT void copy_odd(char *to, const char *from) { memcpy(to, from, 27); }

// greet has: strcpy\([^;]*, "hello, wide world"\);
KEPT void greet(char *to) { strcpy(to, "hello, wide world"); }

// append has: str(cpy|cat)\([^;]*, "\.txt"\);
KEPT void append(char *to) { strcat(to, ".txt"); }

// padded has gcc -O2: strncpy\([^;]*, "a somewhat longer string, really", 64\);
KEPT void padded(void) {
    char text[64] = "a somewhat longer string, really";
    printf("%x\n", digest(text, sizeof text));
}

/* As older compilers wrote strlen. */
// length has: return [^;?]*strlen\(\w+\);$
KEPT size_t length(const char *text) {
    size_t left = (size_t)-1;
    __asm__("repnz scasb" : "+D"(text), "+c"(left) : "a"(0) : "cc", "memory");
    return ~left - 1;
}

/* main makes the ranges overlap, as a decompressor does. */
KEPT void repeat(char *to, const char *from) {
    for (int i = 0; i < 3; i++) memcpy(to + 16 * i, from + 16 * i, 16);
}

int main(void) {
    static union { struct Record records[2]; struct Large large[2]; char text[2 * sizeof(struct Large)]; } u;
    for (volatile int step = 0; step < 9; step++) {
        for (volatile size_t i = 0; i < sizeof u; i++) u.text[i] = (char)(next_random() | 1);
        u.text[step + 20] = 0;
        switch (step) {
        case 0: clear(u.records + 1); break;
        case 1: clear_large(u.large); break;
        case 2: fill(u.text + 3); break;
        case 3: assign(u.records, u.records + 1); break;
        case 4: assign_large(u.large + 1, u.large); break;
        case 5: copy_odd(u.text + 1, u.text + 99); break;
        case 6: greet(u.text + 5); break;
        case 7: append(u.text); break;
        default: repeat(u.text + 16, u.text);
        }
        printf("%x %zu\n", digest(&u, sizeof u), length(u.text));
    }
    padded();
    return 0;
}

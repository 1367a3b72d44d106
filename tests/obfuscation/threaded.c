/* Interpreters with computed gotos. There are many, since each function draws its own kind of dispatcher. */
#include <stdio.h>

#define INTERPRETER(name)                                        \
    static int name(const char *code, int value) {               \
        static void *const labels[] = {&&add, &&halve, &&stop};  \
        goto *labels[*code++ - '0'];                             \
    add:                                                         \
        value += 7;                                              \
        goto *labels[*code++ - '0'];                             \
    halve:                                                       \
        if (value % 2 == 0) value /= 2;                          \
        goto *labels[*code++ - '0'];                             \
    stop:                                                        \
        return value;                                            \
    }
#define RUN(name) printf("%d\n", name("0101102", argc));
#define EACH(X) X(a) X(b) X(c) X(d) X(e) X(f) X(g) X(h) X(i) X(j) X(k) X(l)

EACH(INTERPRETER)

int main(int argc, char **argv) {
    EACH(RUN)
    return 0;
}

/* A small program for the commands to describe. It is compiled, and never run. */
#include <stdio.h>
#include <stdlib.h>

#define KEPT __attribute__((noinline))

const char *farewell = "goodbye by way of a pointer";
const char unused[] = "nothing refers to this";

KEPT void greet(const char *name) { fprintf(stderr, "hello, %s: %d\n", name, rand()); }

KEPT void leave(void) { puts(farewell); }

KEPT int choose(int n) {
    switch (n) {
    case 0: return puts("zero") + 1;
    case 1: return putchar('1') + 2;
    case 2: return rand() + 3;
    case 3: return getchar() + 4;
    case 4: return puts("ab") + 5;
    default: return 0;
    }
}

/* The tests overwrite this name in the file with a hostile one. */
KEPT void name_that_is_replaced_with_something_worse(void) { puts("\033[2J\033[1;1H\"*/ caf\303\251\r"); }

int main(int count, char **arguments) {
    greet(arguments[0]);
    name_that_is_replaced_with_something_worse();
    leave();
    return choose(count) * 3;
}

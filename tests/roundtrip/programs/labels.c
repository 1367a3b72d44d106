/* Computed gotos: tables of labels, distances between labels, and a stack pointer that the handlers move both ways. */
#include <stdio.h>

#define APART __attribute__((noinline))

static volatile int zero;
static short distances[3];

static APART void spell(const short *program, char *out) {
    static void *const handlers[] = {&&x, &&y, &&end};
    char *base = &&x;
    if (!program) {
        for (int i = zero; i < 3; i++) distances[i] = (short)((char *)handlers[i] - base);
        return;
    }
x:
    *out++ = 'x';
    goto *(base + *program++);
y:
    *out++ = 'y';
    goto *(base + *program++);
end:
    *out = 0;
}

static APART void run(const unsigned char *program, int *top) {
    static void *const handlers[] = {&&push, &&add, &&stop};
    goto *handlers[*program++];
push:
    *++top = *program++;
    goto *handlers[*program++];
add:
    top--;
    *top += top[1];
    goto *handlers[*program++];
stop:;
}

int main(void) {
    char text[8];
    spell(NULL, NULL);
    spell((short[]){distances[1], distances[0], distances[1], distances[2]}, text);
    int stack[4] = {7, 8, 9, 10};
    run((const unsigned char[]){1, 0, 5, 2}, stack + 1);
    printf("%s %d %d %d\n", text, stack[0], stack[1], stack[2]);
    return 0;
}

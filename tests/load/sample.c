/* Holds one of each thing that the loader must understand. It is compiled in many ways, and never run. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static int hidden[8] = {1, 2, 3, 4, 5, 6, 7, 8};
int table[8] = {9, 10};
int zeroed[100];
const int constant = 0x1234;
int *into_hidden = &hidden[3];
int *into_table = &table[2];
int *const fixed_pointer = &hidden[1];
int (*to_import)(const char *) = puts;

__thread int first_local = 5;
__thread int second_local;

extern void optional(void) __attribute__((weak));

int plain(int x) { return x + first_local + second_local; }
extern __typeof__(plain) __plain_alias __attribute__((alias("plain")));

static int chosen(int x) { return 3 * x; }
static void *choose(void) { return chosen; }
static int picked(int x) __attribute__((ifunc("choose")));

__attribute__((constructor)) static void before(void) { zeroed[0] = 1; }
__attribute__((destructor)) static void after(void) { zeroed[1] = 1; }

static void release(char **memory) { free(*memory); }

int guarded(void (*may_throw)(char *)) {
    __attribute__((cleanup(release))) char *memory = malloc(8);
    may_throw(memory);
    return 1;
}

/* A part that is entered with a frame already built, as a compiler's .cold parts are. */
__asm__(".text\n.type inside_frame, @function\ninside_frame:\n.cfi_startproc\n.cfi_def_cfa_offset 48\n"
        "ud2\n.cfi_endproc\n.size inside_frame, 2\n");

int main(int count, char **arguments) {
    if (optional) optional();
    fputs(arguments[0], stderr);
    return picked(count) + errno;
}

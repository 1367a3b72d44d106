/* A shared library keeps its exports: functions, data, aliases, names that C reserves, and their versions. */
// library: -Wl,--version-script=$DIR/data_library.map
#include <stdio.h>

int keyword(void) __asm__("while");

#ifdef LIBRARY
int shared_count = 4;
const char *shared_names[] = {"left", "right"};
_Thread_local int shared_local = 9;

int step(int by) { return shared_count += by + shared_local++; }
int same_step(int by) __attribute__((alias("step")));
int keyword(void) { return 11; }
int old_answer(void) { return 1; }
int new_answer(void) { return 2; }
__asm__(".symver old_answer, answer@SAMPLE_1\n.symver new_answer, answer@@SAMPLE_2");
__attribute__((constructor)) static void start(void) { puts(shared_names[1]); }
#else
extern int shared_count;
extern const char *shared_names[2];
extern _Thread_local int shared_local;
int step(int by), same_step(int by), answer(void), first_answer(void);
__asm__(".symver first_answer, answer@SAMPLE_1");

int main(void) {
    shared_count++;
    shared_local++;
    step(2);
    printf("%d\n", same_step(3));
    printf("%d %d %s %d %d %d\n", shared_count, shared_local, shared_names[0], keyword(), answer(), first_answer());
    return 0;
}
#endif

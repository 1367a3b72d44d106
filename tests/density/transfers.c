/* Takes every kind of indirect branch that C offers, with addresses that travel in many ways. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define STEP(name, amount)                                                                                             \
    static APART int name(int x) { return x * (amount) + 1; }

typedef int Step(int);

STEP(in_heap, 2)
STEP(in_frame, 3)
STEP(in_table, 5)
STEP(last_in_table, 7)
STEP(in_variable, 11)
STEP(as_variadic, 13)
STEP(as_result, 17)
STEP(in_thread_data, 19)
STEP(as_late_argument, 23)
STEP(by_resolver, 29)

typedef struct {
    const char *name;
    Step *step;
} Entry;

const Entry table[] = {{"a", in_table}, {"b", in_table}, {"c", in_table}, {"d", in_table}, {"e", last_in_table}};
Step *volatile variable;
_Thread_local Step *volatile per_thread = in_thread_data;
volatile int total = 4;
static jmp_buf context;

static Step *resolve(void) { return by_resolver; }
int chosen(int x) __attribute__((ifunc("resolve")));

APART int run_entry(const Entry *entry) { return entry->step(total); }
APART Step *give(void) { return total ? as_result : NULL; }
APART int run_late(int a, int b, int c, int d, int e, int f, int g, Step *step) { return step(a + b + c + d + e + f + g); }

APART int run_variadic(int count, ...) {
    va_list steps;
    va_start(steps, count);
    int result = va_arg(steps, Step *)(count);
    va_end(steps);
    return result;
}

APART int pick(int choice) {
    switch (choice) {
    case 0: return puts("zero");
    case 1: return total++;
    case 2: return total * 9;
    case 3: return total--;
    case 4: return total / 3;
    case 5: return total ^ 6;
    default: return 0;
    }
}

APART void jump_back(void) { longjmp(context, 1); }
static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static void on_signal(int signal) { total += signal; }
static void on_leaving(void) { total = 0; }
static void *in_thread(void *argument) { return per_thread(total) ? argument : NULL; }

int main(int count, char **arguments) {
    Entry *copy = malloc(2 * sizeof *copy);
    copy[0] = (Entry){arguments[0], in_heap};
    memmove(copy + count, copy, count * sizeof *copy);
    Entry local = {"local", in_frame};
    variable = in_variable;
    int sum = run_entry(copy + 1) + run_entry(&local) + table[total].step(1) + table[count].step(1) + variable(1);
    sum += run_variadic(1, as_variadic) + give()(1) + run_late(1, 2, 3, 4, 5, 6, count, as_late_argument) + chosen(1);
    for (int choice = 0; choice < 6; choice++) sum += pick(choice);
    int numbers[] = {3, sum, 1};
    qsort(numbers, 3, sizeof numbers[0], compare);
    if (!setjmp(context)) jump_back();
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    free(copy);
    return atexit(on_leaving);
}

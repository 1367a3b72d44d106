/* One function for each kind of shape. tests/unit/shape_test.c builds this in many ways and never runs it. */
#include <error.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#define SEPARATE __attribute__((noinline, used))
#else
#define SEPARATE __attribute__((noipa, used))
#endif

volatile int sink;

/* A call of `note` marks code that discovery must reach, and the compiler cannot merge two cases that differ. */
SEPARATE void note(int n) { sink = n; }

#define CASE(n)                                                                                                        \
    case n:                                                                                                            \
        note(n);                                                                                                       \
        __asm__ volatile("# case " #n);                                                                                \
        break;
#define SEVEN_CASES CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6)

SEPARATE void switch_compared(int x) {
    switch (x) { SEVEN_CASES }
}

SEPARATE void switch_masked(unsigned x) {
    switch (x & 7) { SEVEN_CASES CASE(7) }
}

SEPARATE void switch_remainder(unsigned x) {
    switch (x % 7) { SEVEN_CASES }
}

/* Two tables with nothing to bound them lie side by side, and each has a hole for a case that cannot happen. */
SEPARATE void switch_unbounded(int x, int y) {
    switch (x) { SEVEN_CASES CASE(8) default : __builtin_unreachable(); }
    switch (y) { SEVEN_CASES CASE(9) default : __builtin_unreachable(); }
}

/* This lands where gcc puts the empty cold part of the function above. */
__attribute__((cold)) SEPARATE void after_empty_cold_part(void) { sink = 3; }

/* The table's address is hoisted out of the loop, and the index is a constant on the way in. */
SEPARATE void switch_in_loop(const unsigned char *text) {
    for (unsigned state = sink; *text; state = *text++) {
        switch (state) { SEVEN_CASES }
    }
}

SEPARATE void computed_goto(const unsigned char *code) {
    static const void *const labels[] = {&&first, &&second, &&third, &&fourth, &&done};
#define DISPATCH goto *labels[*code++ & 0x7f]
    DISPATCH;
first:
    note(1);
    DISPATCH;
second:
    note(2);
    DISPATCH;
third:
    note(3);
    DISPATCH;
fourth:
    note(4);
    DISPATCH;
done:
    note(5);
}

SEPARATE void two_label_tables(const unsigned char *code) {
    static const void *const quiet[] = {&&skip, &&skip, &&done, &&skip};
    static const void *const loud[] = {&&speak, &&shout, &&done, &&speak};
    const void *const *labels = quiet;
    if (sink) {
        note(0);
        labels = loud;
    }
skip:
    note(1);
    goto *labels[*code++];
speak:
    note(2);
    goto *labels[*code++];
shout:
    note(3);
    goto *labels[*code++];
done:
    note(4);
}

SEPARATE void label_in_variable(int x) {
    void *volatile where = x ? &&one : &&other;
    note(0);
    goto *where;
one:
    note(1);
    sink = 5;
    return;
other:
    note(2);
    sink = 6;
}

SEPARATE static int tail_callee(int x) { return sink * x; }
SEPARATE int tail_caller(int x) { return tail_callee(x + 1); }
SEPARATE int indirect_tail_caller(int (*function)(int), int x) { return function(x); }

SEPARATE static int in_table_0(int x) { return x + sink; }
SEPARATE static int in_table_1(int x) { return x - sink; }
SEPARATE static int in_table_2(int x) { return x ^ sink; }
SEPARATE static int in_table_3(int x) { return x | sink; }
SEPARATE int calls_through_table(unsigned x) {
    static int (*const table[])(int) = {in_table_0, in_table_1, in_table_2, in_table_3};
    return table[x & 3](x);
}

SEPARATE static int passed_as_pointer(int x) { return x & sink; }

SEPARATE void dies(void) { exit(sink); }
SEPARATE void dies_in_turn(int x);
SEPARATE void dies_by_recursion(int x) {
    if (x) dies();
    dies_in_turn(x + 1);
    sink = 1;
}
SEPARATE void dies_in_turn(int x) {
    dies_by_recursion(x - sink);
    sink = 2;
}

SEPARATE void fatal_error(void) {
    error(1, 0, "fatal");
    sink = 1;
}
SEPARATE void mild_error(void) {
    error(0, 0, "mild");
    note(1);
}
SEPARATE void either_error(int x) {
    error(x ? 1 : 0, 0, "either");
    note(1);
}

/* Only the stack, or the end of the function, shows that the handler does not come back. */
SEPARATE int gives_up(void (*handler)(int, int), int x) {
    if (x == 3) {
        handler(x, sink);
        __builtin_unreachable();
    }
    return x + sink;
}
SEPARATE void always_gives_up(void (*handler)(int)) {
    handler(1);
    __builtin_unreachable();
}

__attribute__((cold, noinline)) void complain(int x) { printf("%d\n", x); }
SEPARATE int has_cold_part(int x) {
    note(x);
    if (sink == 7) {
        complain(x);
        note(8);
    }
    if (sink == 9) abort();
    return x * sink;
}

typedef struct {
    long parts[5];
} Large;

SEPARATE Large returns_struct(int x) { return (Large){{x, sink}}; }
SEPARATE long calls_for_struct(Large (*make)(int), void (*use)(long)) {
    use(1);
    long part = make(2).parts[1];
    use(part);
    return part + sink;
}

SEPARATE int uses_alloca(int x, void (*use)(char *)) {
    if (x) use(__builtin_alloca(40));
    note(1);
    return sink;
}

SEPARATE int leaf(void) { return 42; }
SEPARATE int calls_leaf(void) { return leaf() + 1; }
SEPARATE int calls_import(void) { return getchar() + 1; }

SEPARATE static int nothing_refers_to_this(int x) { return printf("%d\n", x) + 1; }

int main(int argc, char **argv) {
    (void)argv;
    switch_compared(argc);
    after_empty_cold_part();
    return indirect_tail_caller(passed_as_pointer, tail_caller(argc)) + calls_leaf();
}

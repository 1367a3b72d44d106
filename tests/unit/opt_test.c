/* Runs the cases of tests/opt/cases.txt. The text pins the shape, and running both versions checks the meaning. */
#include "opt/opt.h"
#include "support/behaviour.h"
#include "support/ir_checks.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static const char case_mark[] = "\n=== ", output_mark[] = "\n---\n";

static const char *case_fault(Arena *a, const char *input, const char *expected) {
    const Func *after = opt_function(parsed(a, input));
    const char *fault = fault_in(after);
    if (!fault) fault = behaviour_differs(&(Comparison){.callee_reach = 16}, &(Random){1}, parsed(a, input), after);
    if (fault || strcmp(printed(after), expected) != 0) return fault ? fault : printed(after);
    return strcmp(printed(opt_function(parsed(a, expected))), expected) == 0 ? NULL : "it changes again";
}

static void each_case_comes_out_as_written(void **state) {
    (void)state;
    static char text[1 << 16];
    FILE *file = fopen("tests/opt/cases.txt", "r");
    assert_non_null(file);
    assert_in_range(fread(text, 1, sizeof text, file), 1, sizeof text - 1);
    fclose(file);
    Arena a = {0};
    unsigned cases = 0, failures = 0;
    for (const char *title = strstr(text, case_mark), *next; title; title = next, cases++) {
        title += strlen(case_mark);
        next = strstr(title, case_mark);
        const char *input = strchr(title, '\n'), *input_end = strstr(title, output_mark);
        const char *output = input_end + strlen(output_mark), *end = next ? next + 1 : strchr(output, 0);
        const char *fault = case_fault(&a, arena_string(&a, input, (size_t)(input_end - input)),
                                       arena_string(&a, output, (size_t)(end - output)));
        if (fault) fprintf(stderr, "=== %.*s\n%s", (int)(input - title), title, fault);
        failures += fault != NULL;
    }
    arena_free(&a);
    assert_true(cases > 0 && failures == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_case_comes_out_as_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

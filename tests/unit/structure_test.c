/* Each case in tests/structure/cases.txt is a title, a graph (see support/c_graph.h) and the C that it must become. */
#include "cgen/print.h"
#include "support/c_graph.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { LARGE = 5000, LARGE_BUDGET = 256 << 20, DEEPEST_INDENT = 4 * 70 };

static const char *structured(Arena *a, const char *graph) {
    CExample example = c_parse_graph(a, graph);
    example.body.statements = structure_graph(a, &example.graph, 8);
    Text printed = {a};
    print_body(&printed, &example.body);
    return text_string(&printed);
}

static void each_construct_reads_as_expected(void **state) {
    (void)state;
    Arena a = {0};
    FILE *file = fopen("tests/structure/cases.txt", "r");
    assert_non_null(file);
    char *text = NULL;
    size_t capacity = 0;
    unsigned cases = 0, failures = 0;
    for (; getdelim(&text, &capacity, '#', file) > 0; cases++) {
        if (!cases) continue;
        const char *graph = strchr(text, '\n') + 1, *expected = strchr(text, '{');
        const char *actual = structured(&a, arena_string(&a, graph, (size_t)(expected - graph)));
        if (strncmp(actual, expected, strlen(actual)) == 0) continue;
        print_error("#%.*s%s\n\n", (int)(expected - text), text, actual);
        failures++;
    }
    free(text);
    assert_int_equal(fclose(file), 0);
    arena_free(&a);
    assert_true(cases > 1);
    assert_int_equal(failures, 0);
}

/* The arena's budget would stop a pass that used quadratic space. */
static void check_large(void (*add_blocks)(Text *text), bool needs_gotos) {
    Arena a = {.budget = LARGE_BUDGET};
    Text text = {&a};
    add_blocks(&text);
    CExample before = c_parse_graph(&a, text_string(&text)), after = c_parse_graph(&a, text_string(&text));
    after.body.statements = structure_graph(&a, &after.graph, 8);
    for (uint64_t seed = 0; seed < 4; seed++) {
        CTrace expected = c_run_graph(&a, &before.graph, seed, 100);
        CTrace actual = c_run_statements(&a, &after.body.statements, seed, 40 * LARGE);
        assert_true(actual.events.count >= expected.events.count);
        for (uint32_t i = 0; i < expected.events.count; i++)
            assert_int_equal(actual.events.at[i], expected.events.at[i]);
    }
    Text printed = {&a};
    print_body(&printed, &after.body);
    assert_null(strstr(text_string(&printed), arena_format(&a, "%*s", DEEPEST_INDENT, "")));
    if (!needs_gotos) assert_null(strstr(text_string(&printed), "goto"));
    arena_free(&a);
}

static void add_diamonds(Text *text) {
    for (unsigned i = 0; i < 3 * LARGE; i += 3)
        text_format(text, "if (f(%u)) %u %u\na = 1; goto %u\na = b; goto %u\n", i, i + 1, i + 2, i + 3, i + 3);
    text_add(text, "return a\n");
}

static void add_cases(Text *text) {
    text_format(text, "if (u >= %u) %u 1\nswitch (u)", LARGE, LARGE + 2);
    for (unsigned i = 0; i < LARGE; i++) text_format(text, " %u:%u", i, i + 2);
    for (unsigned i = 0; i < LARGE; i++) text_format(text, "\nf(%u); goto %u", i, LARGE + 2);
    text_add(text, "\ng(); return\n");
}

static void add_early_returns(Text *text) {
    for (unsigned i = 0; i < LARGE; i++) text_format(text, "g(); if (f(%u) < 3) %u %u\n", i, i + 1, LARGE);
    text_add(text, "return a\n");
}

static void add_nested_loops(Text *text) {
    for (unsigned i = 0; i < LARGE; i++) text_format(text, "f(%u); goto %u\n", i, i + 1);
    for (unsigned i = 0; i < LARGE; i++) text_format(text, "if (g()) %u %u\n", LARGE - 1 - i, LARGE + i + 1);
    text_add(text, "return\n");
}

static void add_nested_ifs(Text *text) {
    for (unsigned i = 0; i < LARGE; i++) text_format(text, "g(); if (f(%u)) %u %u\n", i, i + 1, 2 * LARGE - i);
    for (unsigned i = 0; i < LARGE; i++) text_format(text, "g(%u); goto %u\n", i, LARGE + i + 1);
    text_add(text, "return\n");
}

static void large_graphs_stay_shallow(void **state) {
    (void)state;
    check_large(add_diamonds, false);
    check_large(add_cases, false);
    check_large(add_early_returns, true);
    check_large(add_nested_loops, true);
    check_large(add_nested_ifs, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_construct_reads_as_expected),
                                       cmocka_unit_test(large_graphs_stay_shallow)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

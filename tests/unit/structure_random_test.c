/* Random graphs must make the same calls and give the same result before and after structuring. */
#include "cgen/print.h"
#include "support/c_graph.h"
#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { GRAPHS = 6000, RUNS = 6, STEPS = 60 };

static const char *const statements[] = {"f(1)",  "f(2)",      "g(a)",      "g(i, b)", "a = f(3)", "a = 0",
                                         "a = 1", "b = a",     "b = a < c", "c = m",   "m = a",    "m = f(4)",
                                         "i = 0", "i = n",     "i++",       "i++",     "i--",      "i += 2",
                                         "n = 3", "u = a - 1", "k = a",     "l = u",   "l = a"};
static const char *const conditions[] = {"a",
                                         "!a",
                                         "!b",
                                         "a == 1",
                                         "a == 2",
                                         "a == 3",
                                         "a != 0",
                                         "a > 1",
                                         "a < 0",
                                         "(unsigned)(a - 1) <= 1",
                                         "b < c",
                                         "m",
                                         "m == a",
                                         "f(5)",
                                         "f(6) > a",
                                         "i < n",
                                         "i < n",
                                         "i != n",
                                         "n > 0",
                                         "n",
                                         "i",
                                         "i != 3",
                                         "x < y",
                                         "x >= y",
                                         "x == y",
                                         "u > 2",
                                         "k == 255",
                                         "k < 2",
                                         "l < 0",
                                         "(char)(a + 1) > 2",
                                         "5 >> (a & 3) & 1",
                                         "a && b",
                                         "a < 1 || a > 2",
                                         "(long)a",
                                         "!(char)a"};
static const char *const endings[] = {"return a", "return a",    "return 0",   "return 1",
                                      "return l", "return g(b)", "die(); stop"};

#define PICK(random, table) (table)[random_below(random, COUNT_OF(table))]

typedef struct {
    Random random;
    Text text;
    uint32_t count, backwards; /* blocks, and how many edges in 16 may go back */
} Generator;

static uint32_t pick_target(Generator *g, uint32_t from) {
    uint32_t kind = random_below(&g->random, 16);
    if (kind < g->backwards) return from - random_below(&g->random, MIN(from + 1, 5));
    uint32_t target = from + 1 + random_below(&g->random, kind > 12 ? g->count : 3);
    return MIN(target, g->count - 1);
}

static void add_block(Generator *g, uint32_t index) {
    Random *r = &g->random;
    while (random_below(r, 5) < 2) text_format(&g->text, "%s; ", PICK(r, statements));
    uint32_t kind = random_below(r, 20), first = pick_target(g, index), second = pick_target(g, index);
    if (index + 1 == g->count || (kind == 0 && index)) {
        text_format(&g->text, "%s\n", PICK(r, endings));
    } else if (kind < 7) {
        text_format(&g->text, "goto %u\n", first);
    } else if (kind < 19) {
        text_format(&g->text, "if (%s) %u %u\n", PICK(r, conditions), first, second);
    } else {
        text_add(&g->text, "switch (a & 3)");
        for (int value = 0; value < 4; value++) text_format(&g->text, " %d:%u", value, pick_target(g, index));
        text_char(&g->text, '\n');
    }
}

static bool agree(const CTrace *before, const CTrace *after) {
    if (before->finished && (!after->finished || before->events.count != after->events.count)) return false;
    if (after->events.count < before->events.count) return false;
    for (uint32_t i = 0; i < before->events.count; i++)
        if (before->events.at[i] != after->events.at[i]) return false;
    return true;
}

static void check_graph(Arena *a, const char *text, uint64_t seed) {
    CExample before = c_parse_graph(a, text), after = c_parse_graph(a, text);
    after.body.statements = structure_graph(a, &after.graph, 8);
    for (uint64_t run = RUNS * seed; run < RUNS * (seed + 1); run++) {
        CTrace expected = c_run_graph(a, &before.graph, run, STEPS);
        CTrace actual = c_run_statements(a, &after.body.statements, run, 8 * STEPS);
        if (agree(&expected, &actual)) continue;
        Text printed = {a};
        print_body(&printed, &after.body);
        fputs(text_string(&printed), stderr); /* too long for a cmocka message */
        fail_msg("that came from\n%s", text);
    }
}

static void random_graphs_keep_their_behaviour(void **state) {
    (void)state;
    Arena a = {0};
    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        Generator g = {{seed}, {&a}, 3 + (uint32_t)(seed * 30 / GRAPHS), seed % 5};
        for (uint32_t i = 0; i < g.count; i++) add_block(&g, i);
        check_graph(&a, text_string(&g.text), seed);
        arena_reset(&a);
    }
    arena_free(&a);
}

/* A guard, some preparation, and a loop that is tested at the bottom. */
static void rotated_loops_keep_their_behaviour(void **state) {
    (void)state;
    static const char *const tests[] = {"i < n", "i != n", "n > 0", "n >= 1", "n",      "i",
                                        "i < 3", "i != 3", "u > i", "u",      "i != u", "(long)n != l",
                                        "l < n", "i != m", "m > 0", "f(1)"};
    static const char *const starts[] = {"i = 0", "i = 0", "i = 1", "i = n", "l = 0", "a = 0", "n = i", "i = f(2)"};
    static const char *const steps[] = {"i++", "i++", "l++", "i--", "i += 2"};
    Arena a = {0};
    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        Random r = {seed};
        Text text = {&a};
        text_format(&text, "%s; if (%s) 1 %u\n", PICK(&r, starts), PICK(&r, tests), 5 + random_below(&r, 2));
        text_format(&text, "%s; %s; goto 2\n", PICK(&r, starts), PICK(&r, starts));
        text_format(&text, "g(i); if (%s) 3 %u\n", PICK(&r, conditions), 4 + random_below(&r, 3));
        text_format(&text, "%s; goto 4\n", PICK(&r, statements));
        text_format(&text, "%s; if (%s) 2 6\n", PICK(&r, steps), PICK(&r, tests));
        text_format(&text, "%s; goto 6\nreturn %s\n", PICK(&r, starts), seed % 2 ? "a" : "i");
        check_graph(&a, text_string(&text), seed);
        arena_reset(&a);
    }
    arena_free(&a);
}

/* Two ways that jump past a test, or have a copy of it. Few statements and conditions are used, so that many graphs are
 * what jump threading makes, and many nearly are. The long blocks are too long to copy. */
static void threaded_jumps_keep_their_behaviour(void **state) {
    (void)state;
    static const char *const tests[] = {"a",     "!a",     "a == 1", "a > 1", "a < 3",  "m",      "m == 1", "m != a",
                                        "a < b", "b <= a", "k > 1",  "u < 2", "a && m", "a == b", "x < y",  "f(1)"};
    static const char *const steps[] = {"",        "",        "",        "",        "a = 0; ",
                                        "a = 1; ", "m = 1; ", "m = a; ", "a = m; ", "b = a; ",
                                        "a--; ",   "k = a; ", "u = a; ", "f(2); ",  "c = 1; "};
    static const char *const long_block = "g(a, b, 1); g(c, 2, 3); g(4, 5, 6); g(7, 8, 9); g(1, 2, 3); ";
    Arena a = {0};
    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        Random r = {seed};
        Text text = {&a};
        const char *test = PICK(&r, tests), *other = seed % 3 ? PICK(&r, tests) : test;
        text_format(&text, "%sif (%s) 1 3\n", PICK(&r, steps), PICK(&r, tests));
        text_format(&text, "%sif (%s) 2 %u\n", PICK(&r, steps), other, 4 + random_below(&r, 3));
        text_format(&text, "%s%sgoto %u\n", PICK(&r, steps), PICK(&r, steps), 4 + random_below(&r, 3));
        text_format(&text, "%sif (%s) %s\n", PICK(&r, steps), test, seed % 2 ? "4 5" : "5 4");
        text_format(&text, "%s%sgoto %u\n", long_block, PICK(&r, steps), 5 + random_below(&r, 2));
        text_format(&text, "%s%sif (%s) %u 6\n", long_block, PICK(&r, steps), PICK(&r, tests), random_below(&r, 7));
        text_format(&text, "%sreturn a\n", long_block);
        check_graph(&a, text_string(&text), seed);
        arena_reset(&a);
    }
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_graphs_keep_their_behaviour),
                                       cmocka_unit_test(rotated_loops_keep_their_behaviour),
                                       cmocka_unit_test(threaded_jumps_keep_their_behaviour)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

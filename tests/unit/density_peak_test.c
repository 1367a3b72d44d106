/* The polynomial search for the peak, against the exhaustive one of Tymburibá et al. on random graphs. */
#include "density/peak.h"
#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { GRAPHS = 6000, MOST_RUNS = 14, LONGEST_PATH = 14, NOWHERE = MOST_RUNS };

typedef struct {
    uint32_t at[LONGEST_PATH];
    unsigned depth;
} CallStack;

/* Where a path may go from the end of a run. */
typedef struct {
    uint32_t runs; /* one bit each, with no junctions */
    CallStack stack;
} Choices;

static RunGraph random_graph(Arena *a, Random *r) {
    static const RunEnd ends[] = {RUN_JUNCTION, RUN_JUMP, RUN_JUMP, RUN_CALL, RUN_CALL, RUN_RETURN, RUN_RETURN};
    RunGraph g = {0};
    uint32_t count = 1 + random_below(r, MOST_RUNS);
    for (uint32_t i = 0; i < count; i++) {
        Run run = {.first_edge = g.edges.count, .end = ends[random_below(r, COUNT_OF(ends))]};
        run.edge_count = random_below(r, 8) ? 1 + random_below(r, 2) : 0;
        if (run.end == RUN_CALL) run.edge_count = random_below(r, 8) ? 2 : 1;
        if (run.end != RUN_JUNCTION) {
            run.length = 1 + random_below(r, 3);
            run.is_return = run.end == RUN_RETURN || (run.end == RUN_JUMP && !random_below(r, 16));
            run.is_indirect = run.is_return || !random_below(r, 3);
            run.forgets_calls = run.end != RUN_CALL && !random_below(r, 10);
        }
        for (uint32_t edge = 0; edge < run.edge_count; edge++) VEC_PUSH(a, &g.edges, random_below(r, count));
        VEC_PUSH(a, &g.runs, run);
    }
    return g;
}

static uint32_t runs_behind(const RunGraph *g, uint32_t run, uint32_t *seen) {
    if (run == NOWHERE || *seen >> run & 1) return 0;
    *seen |= 1U << run;
    if (g->runs.at[run].end != RUN_JUNCTION) return 1U << run;
    uint32_t runs = 0;
    U32Vec next = run_successors(g, run);
    VEC_EACH (to, &next) runs |= runs_behind(g, *to, seen);
    return runs;
}

static Choices choices_after(const RunGraph *g, uint32_t index, CallStack stack) {
    const Run *run = &g->runs.at[index];
    U32Vec next = run_successors(g, index);
    Choices choices = {.stack = stack};
    if (run->forgets_calls) choices.stack.depth = 0;
    uint32_t caller;
    if (run->end == RUN_CALL) {
        choices.stack.at[choices.stack.depth++] = next.count > 1 ? next.at[1] : NOWHERE;
        next.count = 1;
    } else if (run->end == RUN_RETURN && choices.stack.depth) {
        caller = choices.stack.at[--choices.stack.depth];
        next = (U32Vec){&caller, 1};
    }
    uint32_t seen = 0;
    VEC_EACH (to, &next) choices.runs |= runs_behind(g, *to, &seen);
    return choices;
}

static unsigned weight(const Run *run, Counted counted) {
    return counted == COUNT_RETURNS ? run->is_return : run->is_indirect;
}

typedef struct {
    const RunGraph *graph;
    Counted counted;
    unsigned window;
    unsigned best[LONGEST_PATH + 1];
} Oracle;

/* The path has `length` instructions, up to the end of `run`. Gives the most that it can come to. */
static unsigned explore(Oracle *o, uint32_t run, unsigned length, unsigned count, CallStack stack) {
    count += weight(&o->graph->runs.at[run], o->counted);
    for (unsigned window = length; window <= o->window; window++) o->best[window] = MAX(o->best[window], count);
    Choices choices = choices_after(o->graph, run, stack);
    unsigned most = count;
    for (uint32_t next = 0; next < o->graph->runs.count; next++) {
        unsigned longer = length + o->graph->runs.at[next].length;
        if (!(choices.runs >> next & 1) || longer > o->window) continue;
        unsigned reached = explore(o, next, longer, count, choices.stack);
        most = MAX(most, reached);
    }
    return most;
}

static void check_witness(const Oracle *o, const U32Vec *witness) {
    Choices choices = {UINT32_MAX};
    unsigned length = 0;
    unsigned count = 0;
    VEC_EACH (run, witness) {
        assert_true(choices.runs >> *run & 1);
        length += length ? o->graph->runs.at[*run].length : 1;
        assert_in_range(length, 1, o->window);
        count += weight(&o->graph->runs.at[*run], o->counted);
        choices = choices_after(o->graph, *run, choices.stack);
    }
    assert_int_equal(count, o->best[o->window]);
    assert_true(!length || o->best[length - 1] < count);
}

static void equals_the_exhaustive_search(void **state) {
    (void)state;
    Arena arena = {0};
    Random r = {8};
    for (unsigned i = 0; i < GRAPHS; i++) {
        arena_reset(&arena);
        RunGraph g = random_graph(&arena, &r);
        for (Counted counted = COUNT_INDIRECT; counted <= COUNT_RETURNS; counted++) {
            Oracle o = {&g, counted, 1 + random_below(&r, LONGEST_PATH)};
            Peak peak = peak_find(&arena, &arena, &g, o.window, counted);
            for (uint32_t run = 0; run < g.runs.count; run++)
                if (g.runs.at[run].end != RUN_JUNCTION)
                    assert_int_equal(peak.from_run[run], explore(&o, run, 1, 0, (CallStack){0}));
            assert_memory_equal(peak.by_window, o.best, (o.window + 1) * sizeof o.best[0]);
            check_witness(&o, &peak.witness);
        }
    }
    arena_free(&arena);
}

/* void f(void) { if (more) { f(); f(); } } has far too many paths of this length to list. */
static void handles_recursion_in_the_widest_window(void **state) {
    (void)state;
    Run runs[] = {
        {1, 0, 2, RUN_JUMP},
        {1, 2, 2, RUN_CALL},
        {1, 4, 2, RUN_CALL},
        {2, 6, 2, RUN_RETURN, true, true},
    };
    uint32_t edges[] = {1, 3, 0, 2, 0, 3, 2, 3};
    Arena arena = {0};
    Peak peak = peak_find(&arena, &arena, &(RunGraph){{runs, 4}, {edges, 8}}, DECANT_WIDEST_WINDOW, COUNT_RETURNS);
    assert_int_equal(peak.by_window[DECANT_WIDEST_WINDOW], DECANT_WIDEST_WINDOW / 2);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equals_the_exhaustive_search),
        cmocka_unit_test(handles_recursion_in_the_widest_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

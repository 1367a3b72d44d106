/* Tymburibá et al. (CGO 2016) search every path with a call stack, which is exponential in the window. But a valid path
 * is some unmatched returns, then some unmatched calls, with balanced calls between. So three tables, filled one length
 * at a time, give the same answer; a call combines its callee's table with its continuation's by max-plus convolution.
 */
#include "density/peak.h"

typedef enum {
    TO_RETURN,  /* paths that end with the return that matches the call that they start under */
    UNDER_CALL, /* paths that end at that return or before it */
    NO_CALLER,  /* paths that start with an empty stack */
    TABLE_COUNT,
} Table;

enum { NO_PATH = -1024 }; /* stays negative whatever a window adds to it */

typedef struct {
    int16_t length, count;
} Passage; /* through a callee, from its entry to its return */

typedef VEC(Passage) PassageVec;
typedef int16_t Counts __attribute__((vector_size(8))); /* by Table */

typedef struct {
    Arena *arena;
    const RunGraph *graph;
    Counted counted;
    Counts *rows[DECANT_WIDEST_WINDOW + 1]; /* [most instructions, from the run's first one on][run] */
    PassageVec *passages;                   /* for each callee, those that no shorter one equals */
    U32Vec callees, junctions, risen;
    U32Vec *junctions_before;
    JunctionSearch search;
} Solver;

static const Counts empty_path = {NO_PATH, 0, 0};

static int weight(const Solver *s, const Run *run) {
    return s->counted == COUNT_RETURNS ? run->is_return : run->is_indirect;
}

static Counts entering(const Solver *s, uint32_t run, int length) { return s->rows[length][run]; }

static Counts higher(Counts a, Counts b) {
    Counts is_a = a > b;
    return (a & is_a) | (b & ~is_a);
}

static Counts plus(Counts counts, int added) { return counts + ((counts >= 0) & (int16_t)added); }

static bool raise_to(Counts *best, Counts other) {
    bool rises = (uint64_t)(other > *best);
    *best = higher(*best, other);
    return rises;
}

static Counts best_of(const Solver *s, U32Vec runs, int length) {
    const Counts *row = s->rows[length];
    Counts best = empty_path;
    for (uint32_t i = 0; i < runs.count; i++) best = higher(best, row[runs.at[i]]);
    return best;
}

static Counts after_call(const Solver *s, U32Vec next, int length) {
    REQUIRE(next.at);
    int16_t inside = entering(s, next.at[0], length)[UNDER_CALL];
    Counts best = {NO_PATH, inside, inside};
    if (next.count < 2) return best;
    VEC_EACH (passage, &s->passages[next.at[0]])
        if (passage->length <= length)
            best = higher(best, plus(entering(s, next.at[1], length - passage->length), passage->count));
    return best;
}

/* For the paths that start at a run's last instruction. */
static Counts from_end(const Solver *s, uint32_t index, int length) {
    const Run *run = &s->graph->runs.at[index];
    U32Vec next = run_successors(s->graph, index);
    Counts rest = run->end == RUN_CALL ? after_call(s, next, length - 1) : best_of(s, next, length - 1);
    if (run->forgets_calls)
        rest = (Counts){NO_PATH, rest[NO_CALLER], rest[NO_CALLER]};
    else if (run->end == RUN_RETURN)
        rest = (Counts){0, 0, rest[NO_CALLER]};
    return plus(rest, weight(s, run));
}

/* Junctions may form cycles, as mutual tail calls do. Starting from the row before, each rises only a few times. */
static void settle_junctions(Solver *s, int length) {
    Counts *row = s->rows[length];
    VEC_EACH (junction, &s->junctions) row[*junction] = s->rows[length - 1][*junction];
    VEC_EACH (junction, &s->junctions)
        if (raise_to(&row[*junction], best_of(s, run_successors(s->graph, *junction), length)))
            VEC_PUSH(s->arena, &s->risen, *junction);
    while (s->risen.count) {
        uint32_t junction = VEC_POP(&s->risen);
        VEC_EACH (before, &s->junctions_before[junction])
            if (raise_to(&row[*before], row[junction])) VEC_PUSH(s->arena, &s->risen, *before);
    }
}

/* Gives a run from whose end a densest path of this length starts. */
static uint32_t fill_row(Solver *s, int length, int window, uint16_t *from_run) {
    const RunGraph *g = s->graph;
    uint32_t densest = 0;
    for (uint32_t run = 0; run < g->runs.count; run++) {
        if (g->runs.at[run].end == RUN_JUNCTION) continue;
        Counts counts = from_end(s, run, length);
        uint64_t whole_length = (uint64_t)length + g->runs.at[run].length - 1;
        if (whole_length <= (uint64_t)window) s->rows[whole_length][run] = counts;
        from_run[run] = (uint16_t)counts[NO_CALLER];
        if (from_run[run] > from_run[densest]) densest = run;
    }
    settle_junctions(s, length);
    VEC_EACH (callee, &s->callees) {
        PassageVec *known = &s->passages[*callee];
        int16_t count = entering(s, *callee, length)[TO_RETURN];
        if (count > (known->count ? VEC_LAST(known).count : 0))
            VEC_PUSH(s->arena, known, (Passage){(int16_t)length, count});
    }
    return densest;
}

static void index_graph(Solver *s) {
    const RunGraph *g = s->graph;
    bool *is_callee = NEW(s->arena, bool, g->runs.count);
    s->passages = NEW(s->arena, PassageVec, g->runs.count);
    s->junctions_before = NEW(s->arena, U32Vec, g->runs.count);
    for (uint32_t run = 0; run < g->runs.count; run++) {
        U32Vec next = run_successors(g, run);
        if (g->runs.at[run].end == RUN_CALL) {
            REQUIRE(next.at);
            if (!is_callee[next.at[0]]) VEC_PUSH(s->arena, &s->callees, next.at[0]);
            is_callee[next.at[0]] = true;
        }
        if (g->runs.at[run].end != RUN_JUNCTION) continue;
        VEC_PUSH(s->arena, &s->junctions, run);
        VEC_EACH (to, &next)
            if (g->runs.at[*to].end == RUN_JUNCTION) VEC_PUSH(s->arena, &s->junctions_before[*to], run);
    }
}

/* A part of the witness that is still to be found: it enters one of `runs`. */
typedef struct {
    U32Vec runs;
    Table table;
    int length, count;
} Goal;

typedef VEC(Goal) GoalVec;

static void plan_call(Solver *s, GoalVec *goals, Goal rest) {
    REQUIRE(rest.runs.at);
    U32Vec callee = {rest.runs.at, 1};
    if (rest.table != TO_RETURN && entering(s, callee.at[0], rest.length)[UNDER_CALL] == rest.count) {
        VEC_PUSH(s->arena, goals, (Goal){callee, UNDER_CALL, rest.length, rest.count});
        return;
    }
    VEC_EACH (passage, &s->passages[callee.at[0]]) {
        Goal after = {{rest.runs.at + 1, 1}, rest.table, rest.length - passage->length, rest.count - passage->count};
        if (after.length < 0 || entering(s, after.runs.at[0], after.length)[after.table] != after.count) continue;
        VEC_PUSH(s->arena, goals, after);
        VEC_PUSH(s->arena, goals, (Goal){callee, TO_RETURN, passage->length, passage->count});
        return;
    }
}

static void plan_after(Solver *s, GoalVec *goals, uint32_t index, Table table, int length) {
    const Run *run = &s->graph->runs.at[index];
    Goal rest = {run_successors(s->graph, index), run->forgets_calls ? NO_CALLER : table, length - 1,
                 from_end(s, index, length)[table] - weight(s, run)};
    if (!rest.count) return;
    if (run->end == RUN_CALL)
        plan_call(s, goals, rest);
    else
        VEC_PUSH(s->arena, goals, rest);
}

static U32Vec find_witness(Arena *a, Solver *s, uint32_t start, int length) {
    U32Vec path = {0};
    GoalVec goals = {0};
    VEC_PUSH(a, &path, start);
    plan_after(s, &goals, start, NO_CALLER, length);
    while (goals.count) {
        Goal goal = VEC_POP(&goals);
        if (!goal.count) continue;
        const U32Vec *choices = run_expand(s->arena, s->graph, &s->search, goal.runs);
        VEC_EACH (run, choices) {
            if (entering(s, *run, goal.length)[goal.table] != goal.count) continue;
            VEC_PUSH(a, &path, *run);
            plan_after(s, &goals, *run, goal.table, goal.length - (int)s->graph->runs.at[*run].length + 1);
            break;
        }
    }
    return path;
}

Peak peak_find(Arena *a, Arena *scratch, const RunGraph *g, unsigned window, Counted counted) {
    REQUIRE(window >= 1 && window <= DECANT_WIDEST_WINDOW);
    Solver s = {scratch, g, counted};
    Peak peak = {.from_run = NEW(a, uint16_t, g->runs.count)};
    index_graph(&s);
    for (unsigned length = 0; length <= window; length++) {
        s.rows[length] = arena_reserve(scratch, g->runs.count, sizeof(Counts));
        for (uint32_t run = 0; run < g->runs.count; run++) s.rows[length][run] = empty_path;
    }
    int shortest = 0;
    uint32_t start = 0;
    for (int length = 1; length <= (int)window; length++) {
        uint32_t densest = fill_row(&s, length, (int)window, peak.from_run);
        peak.by_window[length] = g->runs.count ? peak.from_run[densest] : 0;
        if (peak.by_window[length] == peak.by_window[length - 1]) continue;
        shortest = length;
        start = densest;
    }
    if (shortest) peak.witness = find_witness(a, &s, start, shortest);
    return peak;
}

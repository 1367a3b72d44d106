/* Holds loops_find and dominators_find against their definitions, on random graphs. */
#include "base/bits.h"
#include "base/dominators.h"
#include "support/ir_checks.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef uint64_t VertexSet;

typedef struct {
    U32Vec *successors;
    uint32_t count;
} Graph;

static Graph random_graph(Arena *a, Random *r) {
    Graph g = {.count = 1 + random_below(r, 4U << random_below(r, 5))};
    g.successors = NEW(a, U32Vec, g.count);
    for (uint32_t v = 0; v < g.count; v++)
        for (uint32_t left = random_below(r, 3) + (random_below(r, 4) > 0); left; left--) {
            uint32_t near = (v + g.count + random_below(r, 5) - 1) % g.count;
            VEC_PUSH(a, &g.successors[v], random_below(r, 4) ? near : random_below(r, g.count));
        }
    return g;
}

/* What one or more edges lead to from `start`, through allowed vertices only. */
static VertexSet reached_from(const Graph *g, uint32_t start, VertexSet allowed) {
    VertexSet found = 0, done = 0;
    for (VertexSet waiting = bit_at(start); waiting; waiting = found & ~done) {
        uint32_t v = trailing_zeros(waiting);
        done |= bit_at(v);
        VEC_EACH (next, &g->successors[v]) found |= bit_at(*next) & allowed;
    }
    return found;
}

static bool loop_holds(const Loops *loops, uint32_t header, uint32_t v) {
    return loops->position[header] <= loops->position[v] && loops->position[v] < loops->end[header];
}

/* A loop is all that lies on a cycle through its header, inside the enclosing loop and without that one's header. */
static const char *check_loop(const Graph *g, const Loops *loops, uint32_t v) {
    uint32_t innermost = NO_VERTEX;
    for (uint32_t at = 0; at < loops->position[v]; at++)
        if (loop_holds(loops, loops->order[at], v)) innermost = loops->order[at];
    if (loops->parent[v] != innermost) return "the parent is not the innermost loop";
    VertexSet region = 0, members = 0, on_cycle = 0;
    for (uint32_t at = 0; at < loops->count; at++) {
        uint32_t other = loops->order[at];
        if (innermost == NO_VERTEX || (other != innermost && loop_holds(loops, innermost, other)))
            region |= bit_at(other);
        if (loop_holds(loops, v, other)) members |= bit_at(other);
    }
    for (VertexSet left = reached_from(g, v, region); left; left &= left - 1)
        if (reached_from(g, trailing_zeros(left), region) & bit_at(v)) on_cycle |= bit_at(trailing_zeros(left));
    return members == on_cycle ? NULL : "a loop is not a strongly connected component";
}

static const char *loops_trial(Arena *a, Random *r) {
    Graph g = random_graph(a, r);
    Loops loops = loops_find(a, g.successors, g.count);
    VertexSet reached = 1 | reached_from(&g, 0, UINT64_MAX);
    if (loops.count != (uint32_t)__builtin_popcountll(reached)) return "the count is wrong";
    for (uint32_t v = 0; v < g.count; v++) {
        if ((loops.position[v] != NO_VERTEX) != (reached >> v & 1)) return "what is reached is wrong";
        if (loops.position[v] == NO_VERTEX) continue;
        if (loops.order[loops.position[v]] != v) return "order and position disagree";
        VEC_EACH (next, &g.successors[v])
            if (loops.position[*next] <= loops.position[v] && !loop_holds(&loops, *next, v))
                return "an edge goes back, but not to a header around it";
        const char *fault = check_loop(&g, &loops, v);
        if (fault) return fault;
    }
    return NULL;
}

static const char *dominators_trial(Arena *a, Random *r) {
    Graph g = random_graph(a, r);
    Loops loops = loops_find(a, g.successors, g.count);
    Dominators d = dominators_find(a, g.successors, g.count, &loops);
    VertexSet above[64] = {0}, reached = 1 | reached_from(&g, 0, UINT64_MAX);
    for (uint32_t x = 0; x < g.count; x++) {
        VertexSet without_x = x ? 1 | reached_from(&g, 0, ~bit_at(x)) : 0;
        for (uint32_t y = 0; y < g.count; y++) above[y] |= ((reached & ~without_x) >> y & 1) << x;
    }
    for (uint32_t x = 0; x < g.count; x++) {
        if (!above[x] != (d.parent[x] == NO_VERTEX)) return "what is reached is wrong";
        if (x && above[x] && above[d.parent[x]] != (above[x] & ~bit_at(x))) return "an immediate dominator is wrong";
        for (uint32_t y = 0; above[x] && y < g.count; y++)
            if (above[y] && above[dominators_common(&d, x, y)] != (above[x] & above[y]))
                return "a common dominator is wrong";
    }
    return NULL;
}

static void loops_are_nested_components(void **state) {
    (void)state;
    run_trials(loops_trial, 3000);
}

static void dominators_cut_every_path(void **state) {
    (void)state;
    run_trials(dominators_trial, 3000);
}

static void a_long_chain_needs_no_deep_stack(void **state) {
    (void)state;
    enum { COUNT = 200000 };
    Arena a = {0};
    U32Vec *successors = NEW(&a, U32Vec, COUNT);
    for (uint32_t v = 0; v + 1 < COUNT; v++) {
        VEC_PUSH(&a, &successors[v], v + 1);
        if (v) VEC_PUSH(&a, &successors[v], COUNT - 1);
    }
    VEC_PUSH(&a, &successors[COUNT - 1], 1);
    Loops loops = loops_find(&a, successors, COUNT);
    assert_int_equal(loops.end[1], COUNT);
    assert_int_equal(dominators_find(&a, successors, COUNT, &loops).parent[COUNT - 1], 1);
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_are_nested_components),
        cmocka_unit_test(dominators_cut_every_path),
        cmocka_unit_test(a_long_chain_needs_no_deep_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

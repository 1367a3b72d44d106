/* Finds the generic cells, by holding all that waits at each cell against the most detailed of them, before any of it
 * is joined. No class changes meanwhile, so the cells are judged in parallel. */
#include "base/sort.h"
#include "types/solver.h"

enum {
    GENERIC_SHARE = 4, /* a cell is generic if it refuses more than one flow for this many that agree */
    ENDS_IN_TASK = 8192,
};

/* One end, with a shape, of a flow that waits to be joined through a cell. */
typedef struct {
    uint32_t cell;
    uint32_t class : 31, is_hub : 1;
} End;

typedef struct {
    uint32_t first, past; /* ends, of whole cells */
    VEC(MapEntry) comparisons;
} Share;

typedef struct {
    const Solver *solver;
    VEC(End) ends; /* by cell */
    VEC(Share) shares;
} Judging;

static void list_ends(Judging *j, Arena *a) {
    const Solver *s = j->solver;
    VEC_RESERVE(a, &j->ends, s->pending.count);
    VEC_EACH (flow, &s->pending) {
        fetch_ends(s, &s->pending, (uint32_t)(flow - s->pending.at) + 2 * FETCHED_AHEAD);
        for (unsigned end = is_moved(flow); flow->cell && end < 2; end++) {
            uint32_t index = root_of(s, end ? flow->to : flow->from.variable);
            if (s->sketches[index].has_shape)
                VEC_PUSH(
                    a, &j->ends,
                    (End){(uint32_t)(cell_of(s, flow->cell) - s->cells), index, end != (flow->kind == FLOW_RESULT)});
        }
    }
    VEC_SORT_BY(a, &j->ends, cell);
    for (uint32_t first = 0, past; first < j->ends.count; first = past) {
        past = MIN(first + ENDS_IN_TASK, j->ends.count);
        while (past < j->ends.count && j->ends.at[past].cell == j->ends.at[past - 1].cell) past++;
        VEC_PUSH(a, &j->shares, (Share){first, past});
    }
}

static void choose_models(const Solver *s, const End *ends, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(&s->sketches[ends[MIN(i + FETCHED_AHEAD, count - 1)].class]);
        Cell *cell = &s->cells[ends[i].cell];
        if (!cell->model || s->sketches[ends[i].class].field_count > s->sketches[cell->model].field_count)
            cell->model = ends[i].class;
    }
}

static void hold_against_models(const Solver *s, const End *ends, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const End *end = &ends[i], *soon = &ends[MIN(i + FETCHED_AHEAD, count - 1)];
        __builtin_prefetch(&s->classes[ends[MIN(i + 2 * FETCHED_AHEAD, count - 1)].class]);
        __builtin_prefetch(s->classes[soon->class].fields.at);
        fields_expect(s, &s->classes[soon->class], &s->classes[s->cells[soon->cell].model]);
        Cell *cell = &s->cells[end->cell];
        if (end->class == cell->model)
            cell->agreeing += !end->is_hub;
        else if (!end->is_hub || !(cell->refused + cell->strangers))
            *(fields_are_alike(fields_compare(s, &s->classes[end->class], &s->classes[cell->model], true))
                  ? &cell->strangers
                  : &cell->refused) += 1;
    }
}

static void judge_share(void *judging, Worker *worker, uint32_t index) {
    const Judging *j = judging;
    Share *share = &j->shares.at[index];
    Map made = {0};
    Solver own = *j->solver;
    own.scratch = &worker->scratch;
    own.own_comparisons = &made;
    choose_models(&own, j->ends.at + share->first, share->past - share->first);
    hold_against_models(&own, j->ends.at + share->first, share->past - share->first);
    VEC_RESERVE(&worker->interim, &share->comparisons, made.count);
    for (uint32_t i = 0; i < made.cap; i++)
        if (made.entries[i].value) VEC_PUSH(&worker->interim, &share->comparisons, made.entries[i]);
}

static void remember(const Solver *s, const Share *share) {
    Map *known = s->comparisons;
    for (uint32_t i = 0, count = share->comparisons.count; i < count; i++) {
        const MapEntry *made = share->comparisons.at;
        __builtin_prefetch(comparison_slot(known, made[MIN(i + FETCHED_AHEAD, count - 1)].key));
        map_put(s->scratch, known, made[i].key, made[i].value);
    }
}

void generic_find_cells(Solver *s) {
    for (uint32_t i = 0; i < s->cell_count; i++)
        s->cells[i].model = s->cells[i].strangers = s->cells[i].agreeing = s->cells[i].refused = 0;
    ArenaLoan loan = arena_borrow(s->scratch);
    Judging j = {s};
    list_ends(&j, loan.arena);
    pool_run(s->pool, j.shares.count, judge_share, &j, NULL);
    VEC_EACH (share, &j.shares) remember(s, share);
    arena_repay(&loan);
    for (unsigned i = 0; i < s->pool->count; i++) arena_reset(&s->pool->workers[i].interim);
    for (uint32_t i = 1; i < s->cell_count; i++) {
        Cell *cell = &s->cells[i];
        bool is_generic = cell->refused * GENERIC_SHARE > cell->joined + cell->agreeing || cell->was_generic;
        if (is_generic != cell->is_generic) s->cell_changes[i] = s->sweeps;
        cell->is_generic = is_generic;
    }
}

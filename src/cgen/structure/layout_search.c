/* Hill climbing over the layout's choices: each trial changes one, and is kept if the gotos and copies cost less. */
#include "cgen/structure/batches.h"
#include "cgen/structure/layout.h"

enum { SURE_GAIN = 16, FEWEST_PASSES = 3, MOST_PASSES = 32 };

typedef struct {
    uint8_t *choice, value; /* making the trial swaps the two */
    bool needs_plan;
    uint32_t promise;
    Span span;
} Trial;

typedef struct {
    Layout *l;
    VEC(Trial) trials;
    U32Vec made;
    bool is_plan_stale;
} Search;

static int by_promise(const void *left, const void *right) {
    const Trial *x = left, *y = right;
    if (x->promise != y->promise) return COMPARE(y->promise, x->promise);
    return x->span.last != y->span.last ? COMPARE(y->span.last, x->span.last)
           : x->choice != y->choice     ? COMPARE(x->choice, y->choice)
                                        : COMPARE(x->value, y->value);
}

/* Yielding costs a block one jump fewer than it has references, so those that won about as often come first. */
static void list_trials(Search *s) {
    const Layout *l = s->l;
    for (uint32_t i = 0; i < l->loops->count; i++) {
        uint32_t v = l->loops->order[i];
        const Site *site = &l->sites[v];
        uint8_t *choices = block_at(l->flow, v)->choices;
        const Progress *progress = &l->progress[v];
        uint32_t promise = SURE_GAIN * progress->wins / MAX(site->references, 1);
        if (progress->wins || choices[YIELDS])
            VEC_PUSH(l->arena, &s->trials,
                     (Trial){&choices[YIELDS], !choices[YIELDS], false, promise, {MIN(site->first_source, i), i}});
        if (progress->has_runner_up && progress->has_gotos)
            VEC_PUSH(
                l->arena, &s->trials,
                (Trial){&choices[LOOP_FOLLOW], !choices[LOOP_FOLLOW], false, SURE_GAIN - 1, {i, l->loops->end[v] - 1}});
        for (uint8_t k = 0; progress->has_cuts && k < SWITCH_FOLLOWS && site->follows[k]; k++) {
            Span span = {i, l->loops->position[site->follows[k]]};
            if (k != choices[SWITCH_FOLLOW])
                VEC_PUSH(l->arena, &s->trials, (Trial){&choices[SWITCH_FOLLOW], k, true, 2 * SURE_GAIN, span});
        }
    }
    VEC_SORT(&s->trials, by_promise);
}

static void flip(Search *s, uint32_t change) {
    Trial *trial = &s->trials.at[change];
    uint8_t old = *trial->choice;
    *trial->choice = trial->value;
    trial->value = old;
    s->is_plan_stale |= trial->needs_plan;
}

static void lay_out_again(Search *s) {
    if (s->is_plan_stale) layout_plan_again(s->l);
    s->is_plan_stale = false;
    layout_pass(s->l);
}

static bool make(void *context, uint32_t change) {
    Search *s = context;
    flip(s, change);
    VEC_PUSH(s->l->arena, &s->made, change);
    return true;
}

static void add_costs(const Layout *l, uint32_t *costs) {
    for (uint32_t i = 0; i < l->loops->count; i++) costs[i] += l->progress[l->loops->order[i]].cost;
}

static void measure(void *context, uint32_t *costs) {
    lay_out_again(context);
    add_costs(((Search *)context)->l, costs);
}

static void undo(void *context) {
    Search *s = context;
    while (s->made.count) flip(s, VEC_POP(&s->made));
}

static void keep(void *context) { ((Search *)context)->made.count = 0; }

void layout_improve(Layout *l) {
    Search s = {l};
    list_trials(&s);
    if (!s.trials.count) return;
    uint32_t *costs = NEW(l->arena, uint32_t, l->loops->count);
    Span *spans = NEW(l->arena, Span, s.trials.count);
    for (uint32_t i = 0; i < s.trials.count; i++) spans[i] = s.trials.at[i].span;
    add_costs(l, costs);
    try_in_batches(
        l->arena,
        &(Experiment){&s, l->loops->count, MIN(FEWEST_PASSES + 2 * l->gotos, MOST_PASSES), make, measure, undo, keep},
        spans, s.trials.count, costs);
    lay_out_again(&s);
}

/* Hill climbing over the layout's choices: each trial changes one, and is kept if the gotos and copies cost less. */
#include "cgen/structure/layout.h"

enum { MOST_TRIALS = 24, SURE_GAIN = 16 };

typedef struct {
    bool *choice;
    uint32_t promise, position;
} Trial;

typedef VEC(Trial) Trials;

static int by_promise(const void *left, const void *right) {
    const Trial *x = left, *y = right;
    if (x->promise != y->promise) return COMPARE(y->promise, x->promise);
    return x->position != y->position ? COMPARE(y->position, x->position) : COMPARE(x->choice, y->choice);
}

/* Yielding costs a block one jump fewer than it has references, so those that won about as often come first. */
static Trials list_trials(const Layout *l) {
    Trials trials = {0};
    for (uint32_t i = 0; i < l->loops->count; i++) {
        Site *site = &l->sites[l->loops->order[i]];
        const Progress *progress = &l->progress[l->loops->order[i]];
        uint32_t promise = SURE_GAIN * progress->wins / MAX(site->references, 1);
        if (progress->wins && !site->yields) VEC_PUSH(l->arena, &trials, (Trial){&site->yields, promise, i});
        if (progress->has_runner_up && progress->has_gotos)
            VEC_PUSH(l->arena, &trials, (Trial){&site->takes_runner_up, SURE_GAIN - 1, i});
    }
    VEC_SORT(&trials, by_promise);
    return trials;
}

static bool try_together(Layout *l, const Trial *trials, uint32_t count, uint64_t *best) {
    for (uint32_t i = 0; i < count; i++) *trials[i].choice = true;
    layout_pass(l);
    bool is_better = l->cost < *best;
    for (uint32_t i = 0; i < count; i++) *trials[i].choice = is_better;
    *best = MIN(*best, l->cost);
    return is_better;
}

void layout_improve(Layout *l) {
    Trials trials = list_trials(l);
    uint64_t best = l->cost;
    uint32_t sure = 0;
    while (sure < trials.count && trials.at[sure].promise >= SURE_GAIN) sure++;
    bool is_current = sure < 2 || try_together(l, trials.at, sure, &best);
    if (sure >= 2 && is_current) trials = list_trials(l);
    for (uint32_t i = 0; i < MIN(trials.count, MOST_TRIALS) && best; i++)
        is_current = try_together(l, &trials.at[i], 1, &best);
    if (!is_current) layout_pass(l);
}

/* Inputs come from three sources in turn: steering's proposals, fresh seeds, and variations on inputs that met a goal.
 * The search ends when it has long found nothing and has checked each goal often enough, or has used its share of
 * steps. */
#include "verify/check.h"

#include "verify/explain.h"
#include "verify/leads.h"

enum {
    FEWEST_RUNS = 48,
    QUIET_RUNS_PER_BLOCK = 3,
    MOST_QUIET_RUNS = 1500,
    MOST_RUNS = 40000,
    SHORT_RUN = 4000, /* steps of the original */
    LONGEST_RUN = 2000000,
    LENGTHENING = 6,
    MOST_VAIN_LENGTHENINGS = 4,
    RUNS_PER_ROUND = 200,
    MOST_ROUNDS = 6,

    BUDGET = 1500000,
    BUDGET_PER_BLOCK = 100000,
    MOST_BUDGET = 100000000,

};

typedef struct {
    const Input *parent;
    Proposal proposal;
    Side side;
} Planned;

typedef struct {
    Arena *arena;
    Subject subject;
    Steering steerings[SIDES];
    VEC(Planned) plans;
    uint32_t next_plan;
    Planned plan; /* that this run follows, if it has a parent */
    Leads leads;
    Map tried; /* hashes of inputs */
    uint64_t random;
    uint64_t short_run, budget; /* in steps */
    uint64_t spent, spent_long; /* each up to the budget, so that a few long runs cannot crowd out the rest */
    const Input *unfinished;    /* the last input, if it should run again for longer */
    bool has_run_longest;
    uint32_t rounds, runs, quiet_runs, vain_lengthenings, compared;
    uint32_t ends[RUN_OUT_OF_STEPS + 1], unmodelled;
} Search;

static uint64_t draw(Search *s) { return s->random = random_from(s->random, 0); }

static bool is_new_plan(Search *s, const Planned *plan) {
    uint64_t hash = random_from(plan->parent->seed, plan->parent->tail ? plan->parent->tail->seed : 0);
    for (unsigned part = 0; part < 2; part++)
        VEC_EACH (cell, part ? &plan->proposal.changes : &plan->parent->chosen)
            hash = random_from(random_from(hash, cell->address + cell->space.call), cell->value);
    if (map_get(&s->tried, hash)) return false;
    map_put(s->arena, &s->tried, hash, 1);
    return true;
}

static const Input *next_planned(Search *s) {
    while (s->next_plan < s->plans.count) {
        const Planned *plan = &s->plans.at[s->next_plan++];
        plan->proposal.goal->is_proposed = false;
        if ((plan->proposal.goal->checks && !plan->proposal.is_escort) || !is_new_plan(s, plan)) continue;
        s->plan = *plan;
        Input *input = inputs_derive(s->arena, plan->parent, plan->proposal.changes.count);
        if (plan->proposal.needs_changing_call && !input->first_changing_call)
            input->first_changing_call = plan->proposal.moment;
        VEC_EACH (cell, &plan->proposal.changes) VEC_PUSH(s->arena, &input->chosen, *cell);
        return input;
    }
    return NULL;
}

static const Input *next_input(Search *s) {
    s->plan.parent = NULL;
    if (s->unfinished) {
        Input *longer = inputs_derive(s->arena, s->unfinished, 0);
        longer->most_steps *= LENGTHENING;
        return longer;
    }
    /* Plans get most of the runs while they work. */
    bool is_plans_turn = s->quiet_runs < FEWEST_RUNS ? s->runs % 8 != 0 : s->runs % 4 == 0;
    const Input *planned = is_plans_turn ? next_planned(s) : NULL;
    if (planned) return planned;
    const Input *varied = s->runs > FEWEST_RUNS && draw(s) % 4 ? leads_vary_thin(&s->leads) : NULL;
    if (!varied && draw(s) % 2) varied = leads_vary_any(&s->leads);
    if (varied) return varied;
    Input fresh = {draw(s), s->short_run};
    return COPY(s->arena, &fresh, 1);
}

/* Most long runs are loops to a made-up bound. One gets more time only while that keeps leading somewhere, or once if
 * hardly any run ends. */
static void consider_lengthening(Search *s, const Input *input, const Trial *trial, bool is_new) {
    s->vain_lengthenings += s->unfinished && !is_new;
    bool is_long_anyway =
        s->runs >= FEWEST_RUNS / 2 && s->ends[RUN_OUT_OF_STEPS] > s->runs * 7 / 8 && !s->has_run_longest;
    bool is_promising = is_new || steering_lost_any(&s->steerings[ORIGINAL]);
    s->has_run_longest |=
        input->most_steps * LENGTHENING > LONGEST_RUN || (s->unfinished && trial->trace.end != RUN_OUT_OF_STEPS);
    bool may_grow = trial->trace.end == RUN_OUT_OF_STEPS && (is_long_anyway || s->spent_long < s->budget / 8) &&
                    input->most_steps * LENGTHENING <= LONGEST_RUN;
    s->unfinished =
        may_grow && (is_long_anyway || (is_promising && s->vain_lengthenings < MOST_VAIN_LENGTHENINGS)) ? input : NULL;
}

static void learn(Search *s, const Input *input, const Trial *trial) {
    uint32_t compared = trial->mismatch.kind ? trial->mismatch.event : trial->trace.events.count;
    bool is_new = false;
    for (Side side = 0; side < SIDES; side++) {
        Steering *steering = &s->steerings[side];
        is_new |= steering_finish(steering, compared);
        leads_note(&s->leads, steering, input);
        VEC_EACH (proposal, &steering->proposals) VEC_PUSH(s->arena, &s->plans, (Planned){input, *proposal, side});
    }
    s->compared += compared > 0;
    s->ends[trial->trace.end]++;
    s->unmodelled += trial->mismatch.is_unmodelled;
    s->quiet_runs = is_new ? 0 : s->quiet_runs + 1;
    if (s->quiet_runs % RUNS_PER_ROUND == FEWEST_RUNS / 2 && s->rounds++ < MOST_ROUNDS)
        steering_try_again(&s->steerings[ORIGINAL]);
    consider_lengthening(s, input, trial, is_new);
}

/* Unoptimised code takes most of the time, so a plan that only led the original down a well-trodden path ends there. */
static const Trial *run_trial(Search *s, Arena *a, const Input *input) {
    Inputs *inputs = NEW(a, Inputs, 1);
    *inputs = inputs_open(a, s->subject.claims->places, input);
    for (Side side = 0; side < SIDES; side++)
        steering_start(&s->steerings[side], inputs, s->plan.parent && s->plan.side == side ? &s->plan.proposal : NULL);
    uint64_t most_steps = s->unfinished || s->spent_long < s->budget ? input->most_steps : s->short_run;
    Trial *trial = trial_start(a, &s->subject, inputs, &s->steerings[ORIGINAL], most_steps);
    bool is_long = trial->steps > 2 * s->short_run;
    bool is_for_rebuilt = s->plan.parent ? s->plan.side == REBUILT : draw(s) % 2;
    if (is_for_rebuilt || !steering_is_routine(&s->steerings[ORIGINAL]))
        trial_compare(a, &s->subject, trial, &s->steerings[REBUILT]);
    s->runs++;
    *(is_long ? &s->spent_long : &s->spent) += trial->steps;
    return trial;
}

static bool goes_on(const Search *s) {
    uint64_t blocks = s->subject.versions[ORIGINAL].f->blocks.count;
    if (s->runs == MOST_RUNS || s->spent > s->budget) return false;
    return s->next_plan < s->plans.count || s->leads.thin.count ||
           s->quiet_runs < MIN(FEWEST_RUNS + QUIET_RUNS_PER_BLOCK * blocks, MOST_QUIET_RUNS);
}

static const char *why_not_compared(const Search *s) {
    if (s->unmodelled) return "the two versions use different instructions whose meaning is not modelled";
    if (s->ends[RUN_OUT_OF_STEPS] > s->runs / 2) return "it ran too long before it made a call or returned";
    if (s->ends[RUN_RETURNED]) return "what it does depends on values that it never sets";
    return "every input made it fault before it made a call or returned";
}

/* In the C, the two ends of such a jump keep other things in its buffer than the original does. */
static bool jumps_between_frames(const Func *f) {
    VEC_EACH (call, &f->calls) {
        const char *definition = call->intrinsic ? call->intrinsic->definition : NULL;
        if (definition && (strstr(definition, "__builtin_setjmp") || strstr(definition, "__builtin_longjmp")))
            return true;
    }
    return false;
}

void check_function(const Claims *claims, Worker *worker, Arena *trials, uint32_t function, Finding *finding) {
    Arena *a = &worker->scratch;
    Search s = {a,
                {a, claims, claims_of_function(claims, function)},
                .leads = {a, claims->places, ~finding->address},
                .random = finding->address};
    for (Side side = 0; side < SIDES; side++) {
        const Func *f =
            claims_lift(claims, a, side, side == ORIGINAL ? function : claims->places->counterparts[function] - 1);
        if (jumps_between_frames(f)) err_raise(ERR_UNSUPPORTED, "it makes or awaits a jump between frames");
        s.subject.versions[side] = (Runnable){f, interpreter_new(a, f)};
        s.steerings[side] = steering_open(a, f, side);
    }
    const Func *original = s.subject.versions[ORIGINAL].f;
    s.short_run = SHORT_RUN + 2 * (uint64_t)original->nodes.count;
    s.budget = MIN(BUDGET + BUDGET_PER_BLOCK * (uint64_t)original->blocks.count, MOST_BUDGET);
    finding->verdict = DECANT_AGREES;
    while (finding->verdict == DECANT_AGREES && goes_on(&s)) {
        const Input *input = next_input(&s);
        arena_reset(trials);
        const Trial *trial = run_trial(&s, trials, input);

        learn(&s, input, trial);
        if (trial->mismatch.kind && !trial->mismatch.is_unmodelled)
            explain_difference(&worker->keep, &s.subject, trial, finding);
    }
    finding->runs = s.runs;
    finding->blocks = original->blocks.count;
    finding->blocks_reached = steering_blocks_reached(&s.steerings[ORIGINAL]);
    if (finding->verdict == DECANT_AGREES && (!s.compared || s.unmodelled)) {
        finding->verdict = DECANT_NOT_CHECKED;
        finding->reason = why_not_compared(&s);
    }
}

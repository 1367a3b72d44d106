#include "engine/first_lift.h"

#include "ir/journal.h"
#include "link/horizon.h"
#include "link/summarise.h"
#include "x86/lift.h"

enum { NEAR_BYTES = 1 << 17, MOST_ROUNDS = 32 };

typedef struct {
    const Program *program;
    const Image *image;
    Journal *journal;
    Worker *worker;
    FunctionFacts function;
    Unmasking unmasking;
    Func *f;
    SsaReport *report;
} Job;

static void lift(Job *job) {
    Arena *scratch = &job->worker->scratch;
    arena_reset(scratch);
    FactReader reader = {&job->program->facts, scratch, .journal = job->journal};
    job->function.route = job->unmasking.route;
    job->f = ir_journal(lift_function(scratch, job->image, &reader, &job->function, job->report), job->journal);
}

static void lift_unmasked(void *context) {
    Job *job = context;
    do lift(job);
    while (unmask_examine(&job->worker->keep, job->f, job->report, job->image, job->function.shape, &job->unmasking));
}

static void examine(void *program, Worker *worker, FactReader *reader, uint32_t index, void *result) {
    const Program *p = program;
    SsaReport report;
    Job job = {p, program_image(p, reader), reader->journal, worker, p->facts.functions.at[index], .report = &report};
    /* A function that is too large to deobfuscate may still be decompiled as it is. */
    if (p->options.keeps_obfuscation || err_try(lift_unmasked, &job).code) {
        job.unmasking = (Unmasking){0};
        lift(&job);
    }
    /* Of all that the lifter left aside, the summary needs only this. */
    VEC_MOVE(&worker->scratch, &report.accesses);
    arena_reset(arena_aside(&worker->scratch));
    /* Summaries look up any address among the functions. */
    for (uint32_t i = 0; job.journal && i < job.journal->addresses.count; i++)
        journal_write(job.journal, ASK_FUNCTION, job.journal->addresses.at[i].address, 0);
    size_t number = (size_t)(worker - p->pool.workers);
    SummaryArenas arenas = {&worker->keep, &p->flows[number], &p->constraints[number]};
    *(FirstFindings *)result = (FirstFindings){summarise(arenas, job.f, &report, &p->facts), job.unmasking};
}

static void examine_each(Program *p, U32Vec *functions, FirstFindings *findings) {
    program_order(p, &p->arena, functions);
    Err *errors = NEW(&p->arena, Err, functions->count);
    program_each(p, &p->arena,
                 (Phase){"summaries", &layout_of_FirstFindings, examine, p, functions->at, functions->count, findings},
                 errors);
    VEC_EACH (i, functions) {
        p->failures[*i] = errors[i - functions->at];
        p->summaries[*i] = findings[*i].summary;
        p->unmaskings[*i] = findings[*i].unmasking;
    }
}

typedef struct {
    Program *program;
    bool *is_chosen; /* for each shape */
    U32Vec chosen;
    uint64_t bytes;
} Choice;

static void choose(Choice *c, uint32_t function) {
    const Shape *shape = function < c->program->shapes.count ? &c->program->shapes.at[function] : NULL;
    if (!shape || c->is_chosen[function] || shape->role == ROLE_STUB || shape->role == ROLE_PC_THUNK) return;
    c->is_chosen[function] = true;
    c->bytes += shape->size;
    VEC_PUSH(&c->program->arena, &c->chosen, function);
}

/* The roots and all their callees, and the nearest of the rest, which improve the types. */
static void choose_near_roots(Choice *c) {
    const Program *p = c->program;
    VEC_EACH (root, &p->roots) choose(c, map_get(&p->facts.function_index, *root) - 1);
    for (uint32_t i = 0, roots = c->chosen.count; i < c->chosen.count && (i < roots || c->bytes < NEAR_BYTES); i++)
        VEC_EACH (callee, &p->shapes.at[c->chosen.at[i]].callees)
            choose(c, map_get(&p->facts.function_index, *callee) - 1);
    for (uint32_t i = 0; i < p->shapes.count && c->bytes < NEAR_BYTES; i++) choose(c, i);
}

/* What the summaries of `round` show to matter too: see link/horizon.h. The roots' C also declares what they point to.
 */
static void choose_further(Choice *c, const U32Vec *round) {
    Program *p = c->program;
    U32Vec deciding = {0};
    VEC_EACH (function, round)
        horizon_add_callees(&p->arena, abi_of(p->image.platform, p->image.word), &p->summaries[*function], &deciding);
    VEC_EACH (callee, &deciding) choose(c, *callee);
    VEC_EACH (root, &p->roots) {
        uint32_t index = map_get(&p->facts.function_index, *root) - 1;
        if (index < p->shapes.count)
            VEC_EACH (use, &p->summaries[index].data_uses)
                choose(c, map_get(&p->facts.function_index, use->anchor) - 1);
    }
}

void first_lift_all(Program *p) {
    Arena *a = &p->arena;
    p->summaries = NEW(a, Summary, p->shapes.count);
    p->failures = NEW(a, Err, p->shapes.count);
    p->unmaskings = NEW(a, Unmasking, p->shapes.count);
    p->flows = NEW(a, Arena, p->pool.count);
    p->constraints = NEW(a, Arena, p->pool.count);
    FirstFindings *findings = NEW(a, FirstFindings, p->shapes.count);
    Choice choice = {p, NEW(a, bool, p->shapes.count)};
    bool needs_all = p->is_whole || p->options.inlines;
    if (!needs_all) choose_near_roots(&choice);
    for (unsigned rounds = 0; !rounds || choice.chosen.count; rounds++) {
        needs_all |= rounds == MOST_ROUNDS;
        for (uint32_t i = 0; needs_all && i < p->shapes.count; i++) choose(&choice, i);
        U32Vec round = choice.chosen;
        choice.chosen = (U32Vec){0};
        examine_each(p, &round, findings);
        if (!needs_all) choose_further(&choice, &round);
    }
    DISCARD(findings, p->shapes.count);
}

void first_lift_publish(Program *p) {
    for (uint32_t i = 0; i < p->shapes.count; i++) p->facts.functions.at[i].route = p->unmaskings[i].route;
}

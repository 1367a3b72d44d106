#include "engine/first_lift.h"

#include "ir/journal.h"
#include "link/summarise.h"
#include "x86/lift.h"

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
    /* Summaries look up any address among the functions. */
    for (uint32_t i = 0; job.journal && i < job.journal->addresses.count; i++)
        journal_write(job.journal, ASK_FUNCTION, job.journal->addresses.at[i].address, 0);
    *(FirstFindings *)result = (FirstFindings){summarise(&worker->keep, job.f, &report, &p->facts), job.unmasking};
}

void first_lift_all(Program *p) {
    U32Vec functions = {0};
    for (uint32_t i = 0; i < p->shapes.count; i++)
        if (p->shapes.at[i].role != ROLE_STUB && p->shapes.at[i].role != ROLE_PC_THUNK)
            VEC_PUSH(&p->arena, &functions, i);
    FirstFindings *findings = NEW(&p->arena, FirstFindings, p->shapes.count);
    Err *errors = NEW(&p->arena, Err, functions.count);
    program_each(p, &p->arena,
                 (Phase){"summaries", &layout_of_FirstFindings, examine, p, functions.at, functions.count, findings},
                 errors);
    p->summaries = NEW(&p->arena, Summary, p->shapes.count);
    p->failures = NEW(&p->arena, Err, p->shapes.count);
    p->unmaskings = NEW(&p->arena, Unmasking, p->shapes.count);
    VEC_EACH (i, &functions) {
        p->failures[*i] = errors[i - functions.at];
        p->summaries[*i] = findings[*i].summary;
        p->unmaskings[*i] = findings[*i].unmasking;
    }
}

void first_lift_publish(Program *p) {
    for (uint32_t i = 0; i < p->shapes.count; i++) p->facts.functions.at[i].route = p->unmaskings[i].route;
}

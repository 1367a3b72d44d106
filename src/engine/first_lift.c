#include "engine/first_lift.h"

#include "x86/lift.h"

typedef struct {
    const Program *program;
    Worker *worker;
    FunctionFacts function;
    Unmasking unmasking;
    Func *f;
    SsaReport *report;
} Job;

static void lift(Job *job) {
    Arena *scratch = &job->worker->scratch;
    arena_reset(scratch);
    FactReader reader = {&job->program->facts, scratch};
    job->function.route = job->unmasking.route;
    job->f = lift_function(scratch, &job->program->image, &reader, &job->function, job->report);
}

static void lift_unmasked(void *context) {
    Job *job = context;
    do lift(job);
    while (unmask_examine(&job->worker->keep, job->f, job->report, &job->program->image, &job->unmasking));
}

Func *first_lift(const Program *p, Worker *worker, uint32_t index, SsaReport *report) {
    Job job = {p, worker, p->facts.functions.at[index], .report = report};
    /* A function that is too large to deobfuscate may still be decompiled as it is. */
    if (p->options.keeps_obfuscation || err_try(lift_unmasked, &job).code) {
        job.unmasking = (Unmasking){0};
        lift(&job);
    }
    p->unmaskings[index] = job.unmasking;
    return job.f;
}

void first_lift_publish(Program *p) {
    for (uint32_t i = 0; i < p->shapes.count; i++) {
        p->facts.functions.at[i].route = p->unmaskings[i].route;
        p->facts.functions.at[i].obfuscation = unmask_comment(&p->arena, &p->unmaskings[i]);
    }
}

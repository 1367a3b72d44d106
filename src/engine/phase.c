/* Runs one piece of work on each function, through the cache if there is one. */
#include "engine/program.h"

typedef struct {
    Program *program;
    const Phase *phase;
    Memo *memo;
    Err *errors;
} Run;

static void run_plainly(void *context, Worker *worker, uint32_t task) {
    const Run *run = context;
    const Phase *phase = run->phase;
    uint32_t function = phase->functions[task];
    run->program->fates[function] = FATE_CHANGED;
    FactReader reader = {&run->program->facts, &worker->scratch};
    phase->work(phase->context, worker, &reader, function,
                (char *)phase->results + (size_t)function * phase->layout->size);
}

static void run_remembering(void *context) {
    const Run *run = context;
    program_run(run->program, run->phase->name, run->phase->count, memo_task, run->memo, run->errors);
    memo_keep(run->memo);
}

void program_each(Program *p, Arena *a, Phase phase, Err *errors) {
    if (!p->fates) p->fates = NEW(&p->arena, uint8_t, p->shapes.count);
    Run run = {p, &phase, .errors = errors};
    if (p->options.cache) {
        phase.extras.options = (Described){&layout_of_ProgramOptions, &p->options};
        run.memo = memo_open(a, &p->pool, p->options.cache, &p->image, &p->facts, &phase, p->fates);
        tally_lap(p->options.tally, "cache");
        Err err = err_try(run_remembering, &run);
        memo_close(run.memo);
        tally_lap(p->options.tally, "cache");
        if (err.code) err_raise(err.code, err.what);
    } else {
        program_run(p, phase.name, phase.count, run_plainly, &run, errors);
    }
    WorkTally *tally = p->options.tally;
    if (tally) memset(tally->functions, 0, sizeof tally->functions);
    for (uint32_t i = 0; tally && i < p->shapes.count; i++) tally->functions[p->fates[i]]++;
}

const Image *program_image(const Program *p, const FactReader *reader) {
    if (!reader->journal) return &p->image;
    Image *view = arena_copy(reader->journal->arena, &p->image, 1, sizeof *view);
    view->journal = reader->journal;
    return view;
}

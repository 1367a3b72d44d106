/* Runs one piece of work on each function of a program, and keeps the tally. */
#include "engine/program.h"

static void run_reporting(void *program, const Phase *phase, Task *task, void *context, Err *errors) {
    Program *p = program;
    if (p->options.cache) tally_lap(p->options.tally, "cache");
    program_run(p, phase->name, phase->count, task, context, errors);
}

void program_each(Program *p, Arena *a, Phase phase, Err *errors) {
    const Cache *cache = p->options.cache;
    if (!p->remembered.fates) p->remembered = remembered_new(&p->arena, cache, p->shapes.count);
    phase.extras.options = (Described){&layout_of_ProgramOptions, &p->options};
    phase_run(&(Workplace){&p->pool, cache, &p->image, &p->facts, p->remembered, run_reporting, p}, a, &phase, errors);
    WorkTally *tally = p->options.tally;
    if (cache) tally_lap(tally, "cache");
    if (tally) memset(tally->functions, 0, sizeof tally->functions);
    for (uint32_t i = 0; tally && i < p->shapes.count; i++) tally->functions[p->remembered.fates[i]]++;
}

const Image *program_image(const Program *p, const FactReader *reader) { return image_for_reader(&p->image, reader); }

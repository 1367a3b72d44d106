#include "density/bodies.h"

#include "cache/memo.h"
#include "facts/data.h"

typedef struct {
    const Module *module;
    BodySource *sources;
} Job;

static void read_body(void *context, Worker *worker, FactReader *reader, uint32_t index, void *body) {
    const Job *job = context;
    *(Body *)body = body_read(worker, image_for_reader(job->module->image, reader), reader, &job->sources[index],
                              &job->module->shapes.at[index]);
}

static int compare_ranges(const void *x, const void *y) {
    return COMPARE(((const GuardedRange *)x)->start, ((const GuardedRange *)y)->start);
}

static GuardedRanges ranges_within(Arena *a, const GuardedRanges *all, const Shape *shape) {
    GuardedRanges ranges = {0};
    for (uint32_t b = 0; all->count && b < shape->blocks.count; b++) {
        const CodeBlock *block = &shape->blocks.at[b];
        uint32_t after = FIRST_AT_LEAST(all, start, block->address + 1);
        for (uint32_t i = after - (after > 0); i < all->count && all->at[i].start < block->address + block->size; i++)
            if (all->at[i].end > block->address && (!ranges.count || VEC_LAST(&ranges).start != all->at[i].start))
                VEC_PUSH(a, &ranges, all->at[i]);
    }
    VEC_SORT(&ranges, compare_ranges);
    return ranges;
}

void bodies_read(Arena *a, Pool *pool, const Cache *cache, const Module *module, Routine *functions) {
    uint32_t count = module->shapes.count, *all = NEW(a, uint32_t, count);
    Job job = {module, NEW(a, BodySource, count)};
    Facts facts = {.function_index = module->shape_at};
    for (uint32_t i = 0; i < count; i++) {
        const Shape *shape = &module->shapes.at[all[i] = i];
        VEC_PUSH(a, &facts.functions, (FunctionFacts){shape->address, .shape = shape});
        job.sources[i] = (BodySource){ranges_within(a, &module->guarded, shape), module->cleanup_pusher,
                                      module->is_loader && functions->module, i >= module->first_pad};
    }
    Body *bodies = NEW(a, Body, count);
    Err *errors = NEW(a, Err, count);
    Workplace place = {pool, cache, module->image, &facts, remembered_new(a, cache, count)};
    Phase phase = {"bodies", &layout_of_Body, read_body, &job,
                   all,      count,           bodies,    {.own = {&layout_of_BodySource, job.sources}}};
    phase_run(&place, a, &phase, errors);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t address = functions[i].shape->address;
        functions[i].fate = place.remembered.fates[i];
        functions[i].body = errors[i].code ? (Body){.variable_count = FIRST_LOCAL} : bodies[i];
        if (errors[i].code) VEC_PUSH(a, &functions[i].body.pieces, (Piece){address, address, .end = PIECE_UNRESOLVED});
    }
}

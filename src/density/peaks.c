#include "density/peaks.h"

#include "base/text.h"

#include <xxhash.h>

typedef struct {
    const RunGraph *graph;
    unsigned window;
    Peaks peaks;
} Job;

static void find(void *context, Worker *worker, uint32_t counted) {
    Job *job = context;
    job->peaks.of[counted] = peak_find(&worker->keep, &worker->scratch, job->graph, job->window, counted);
}

static uint64_t key_of(const Job *job, Counted counted) {
    const RunGraph *g = job->graph;
    uint64_t key = XXH3_64bits_withSeed(g->runs.at, g->runs.count * sizeof(Run), 2 * job->window + counted);
    return XXH3_64bits_withSeed(g->edges.at, g->edges.count * sizeof(uint32_t), key);
}

/* A block is the Peak, its witness, and its `from_run`. */
static bool recall(Arena *a, Store *store, Job *job, Counted counted) {
    Stored found[STORE_WAYS];
    if (!store_get(store, a, key_of(job, counted), found)) return false;
    Peak *peak = memcpy(&job->peaks.of[counted], found->bytes, sizeof *peak);
    peak->witness.at = (uint32_t *)(found->bytes + sizeof *peak);
    peak->witness.cap = peak->witness.count;
    peak->from_run = (uint16_t *)(peak->witness.at + peak->witness.count);
    return true;
}

static void keep(Arena *a, Store *store, const Job *job, Counted counted) {
    const Peak *peak = &job->peaks.of[counted];
    Text block = {.arena = a};
    text_bytes(&block, (const char *)peak, sizeof *peak);
    text_bytes(&block, (const char *)peak->witness.at, peak->witness.count * sizeof(uint32_t));
    text_bytes(&block, (const char *)peak->from_run, job->graph->runs.count * sizeof(uint16_t));
    store_put(store, key_of(job, counted), (Stored){(uint8_t *)block.at, block.count});
}

Peaks peaks_find(Arena *a, Pool *pool, const Cache *cache, const RunGraph *graph, unsigned window) {
    Job job = {graph, window};
    if (cache && recall(a, cache->store, &job, COUNT_INDIRECT) && recall(a, cache->store, &job, COUNT_RETURNS))
        return job.peaks;
    pool_run(pool, COUNT_OF(job.peaks.of), find, &job, NULL);
    if (!cache) return job.peaks;
    store_begin(cache->store, true);
    keep(a, cache->store, &job, COUNT_INDIRECT);
    keep(a, cache->store, &job, COUNT_RETURNS);
    store_end(cache->store);
    return job.peaks;
}

/* peaks.h: the peaks of both kinds, from the cache if it has met the very same graph, which holds no addresses.
 * Memory: lives in `a` and the pool's `keep` arenas. Fails: raises ERR_BUDGET. */
#pragma once
#include "base/pool.h"
#include "cache/cache.h"
#include "density/peak.h"

typedef struct {
    Peak of[COUNT_RETURNS + 1]; /* by Counted */
} Peaks;

Peaks peaks_find(Arena *a, Pool *pool, const Cache *cache, const RunGraph *graph, unsigned window); /* cache or NULL */

/* pool.h: runs independent tasks on several threads.
 * Each task gets a worker, whose `scratch` arena is reset before the task and whose `keep` arena lasts as long as
 * the pool. Tasks write their results to slots that they own, so the outcome is the same for any thread count. */
#pragma once
#include "base/arena.h"

typedef struct {
    _Alignas(64) Arena scratch; /* workers do not share a cache line */
    Arena keep;
    Arena interim; /* for results that are needed only until pool_end_phase */
} Worker;

typedef struct {
    Worker *workers;
    unsigned count;
} Pool;

typedef void Task(void *context, Worker *worker, uint32_t index);

MUST_CHECK Err pool_open(Pool *pool, unsigned threads); /* 0 means one for each usable core */
void pool_close(Pool *pool);
void pool_end_phase(Pool *pool); /* frees all but the `keep` arenas */

/* Runs task(context, worker, i) for each i below `count`, and waits. If errors is not NULL, errors[i] is what task i
 * raised; otherwise the error of the lowest failing task is raised again here. So is, in either
 * case, the exhaustion of the machine's memory. */
void pool_run(Pool *pool, uint32_t count, Task *task, void *context, Err *errors);

/* Runs two pieces of work, at once if the pool has several threads and otherwise in order, and waits. Neither gets a
 * worker. What they raise is raised again here. */
typedef void Chore(void *context);
void pool_run_both(const Pool *pool, Chore *first, Chore *second, void *context);

#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 256, SCRATCH_BUDGET = 1 << 30 };

typedef struct {
    Task *task;
    void *context;
    Err *errors;
    uint32_t count;
    atomic_uint next;
    atomic_bool is_exhausted;
} Batch;

typedef struct {
    Batch *batch;
    Worker *worker;
    pthread_t thread;
    uint32_t index, first_failed;
    Err first_error;
} Runner;

static unsigned usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
}

Err pool_open(Pool *pool, unsigned threads) {
    unsigned count = threads ? threads : usable_cores();
    count = MIN(count, MOST_THREADS);
    *pool = (Pool){aligned_alloc(_Alignof(Worker), count * sizeof(Worker))};
    if (!pool->workers) return (Err){ERR_BUDGET, "out of memory"};
    pool->count = count;
    for (unsigned i = 0; i < count; i++) pool->workers[i] = (Worker){.scratch.budget = SCRATCH_BUDGET};
    return (Err){0};
}

void pool_end_phase(Pool *pool) {
    for (unsigned i = 0; i < pool->count; i++) {
        arena_free(&pool->workers[i].scratch);
        arena_free(&pool->workers[i].interim);
    }
}

void pool_close(Pool *pool) {
    pool_end_phase(pool);
    for (unsigned i = 0; i < pool->count; i++) arena_free(&pool->workers[i].keep);
    free(pool->workers);
    *pool = (Pool){0};
}

static void run_task(void *context) {
    Runner *runner = context;
    runner->batch->task(runner->batch->context, runner->worker, runner->index);
}

static void *run_tasks(void *context) {
    Runner *runner = context;
    Batch *batch = runner->batch;
    while (!batch->is_exhausted && (runner->index = atomic_fetch_add(&batch->next, 1)) < batch->count) {
        arena_reset(&runner->worker->scratch);
        Err err = err_try(run_task, runner);
        if (err_is_exhaustion(err)) batch->is_exhausted = true;
        if (batch->errors) batch->errors[runner->index] = err;
        if (err.code && !runner->first_error.code) {
            runner->first_error = err;
            runner->first_failed = runner->index;
        }
    }
    return NULL;
}

void pool_run(Pool *pool, uint32_t count, Task *task, void *context, Err *errors) {
    Batch batch = {task, context, errors, count, 0};
    Runner runners[MOST_THREADS];
    runners[0] = (Runner){&batch, &pool->workers[0]};
    unsigned started = 1;
    for (; started < MIN(pool->count, count); started++) {
        runners[started] = (Runner){&batch, &pool->workers[started]};
        if (pthread_create(&runners[started].thread, NULL, run_tasks, &runners[started])) break;
    }
    run_tasks(&runners[0]);
    const Runner *failed = NULL;
    for (unsigned i = 0; i < started; i++) {
        if (i) pthread_join(runners[i].thread, NULL);
        if (runners[i].first_error.code && (!failed || runners[i].first_failed < failed->first_failed))
            failed = &runners[i];
    }
    if (batch.is_exhausted) err_raise_exhaustion();
    if (failed && !errors) err_raise(failed->first_error.code, failed->first_error.what);
}

typedef struct {
    Chore *chores[2];
    void *context;
} Both;

static void run_chore(void *context, Worker *worker, uint32_t index) {
    (void)worker;
    const Both *both = context;
    both->chores[index](both->context);
}

void pool_run_both(const Pool *pool, Chore *first, Chore *second, void *context) {
    Worker unused[2] = {0};
    pool_run(&(Pool){unused, MIN(pool->count, 2)}, 2, run_chore, &(Both){{first, second}, context}, NULL);
}

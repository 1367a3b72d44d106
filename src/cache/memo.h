/* memo.h: one phase of work on each function, done only where the cache has no result that still holds.
 * The results are the same, byte for byte, as without a cache. Fails: raises ERR_BUDGET. */
#pragma once
#include "base/pool.h"
#include "cache/answers.h"
#include "cache/store.h"

/* From the least to the most work. */
typedef enum {
    FATE_UNSEEN,
    FATE_REUSED,
    FATE_AFFECTED, /* its code is known, but something that it depends on differs */
    FATE_CHANGED,
} Fate;

typedef struct {
    Store *store;
    Self self;
} Cache;

/* Reads the facts only through `reader`, and the image only with the reader's journal in it. */
typedef void FunctionWork(void *context, Worker *worker, FactReader *reader, uint32_t function, void *result);

typedef struct {
    const char *name;
    const Layout *layout;
    FunctionWork *work;
    void *context;
    const uint32_t *functions;
    uint32_t count;
    void *results; /* one for each of the program's shapes */
    Extras extras;
} Phase;

typedef struct Memo Memo;

/* Looks the functions up. `fates` has an entry for each shape, which only rises. All of it lives in `a`. */
Memo *memo_open(Arena *a, Pool *pool, const Cache *cache, const Image *image, const Facts *facts, const Phase *phase,
                uint8_t *fates);
void memo_task(void *memo, Worker *worker, uint32_t task); /* a Task, for each of phase->functions */
void memo_keep(Memo *memo);                                /* the new results */
void memo_close(Memo *memo);                               /* whatever has happened since it was opened */

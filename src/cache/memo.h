/* memo.h: one phase of work on each function, done only where the cache, if there is one, has no result that still
 * holds. The results are the same, byte for byte, as without a cache. Fails: raises ERR_BUDGET. */
#pragma once
#include "base/pool.h"
#include "cache/cache.h"
#include "cache/layout.h"
#include "load/image.h"
#include "undo/outline.h"

/* From the least to the most work. */
typedef enum {
    FATE_UNSEEN,
    FATE_REUSED,
    FATE_AFFECTED, /* its code is known, but something that it depends on differs */
    FATE_CHANGED,
} Fate;

typedef struct {
    const Layout *layout;
    const void *object;
} Described;

/* What the work of a phase reads besides the image and the facts. */
typedef struct {
    Described options;        /* or zeroed */
    Described own;            /* an array, with an item for each shape; or zeroed */
    const Patterns *patterns; /* or NULL */
} Extras;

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
    /* A slot, NULL at first, that phases with the same facts, options and own items may share; or NULL. */
    struct Answers **answers;
} Phase;

/* What the phases of one program share. Each has an entry for each shape, which starts as zero. */
typedef struct {
    uint8_t *fates;            /* which only rise */
    struct Fingerprint *codes; /* NULL without a cache */
} Remembered;

Remembered remembered_new(Arena *a, const Cache *cache, uint32_t shape_count);

typedef struct {
    Pool *pool;
    const Cache *cache; /* or NULL */
    const Image *image;
    const Facts *facts;
    Remembered remembered;
    /* Does the work that is left, as pool_run would; or NULL. */
    void (*run)(void *context, const Phase *phase, Task *task, void *task_context, Err *errors);
    void *context;
} Workplace;

/* `errors` has an entry for each of the phase's functions. What comes from the cache lives in `a` and the pool. */
void phase_run(const Workplace *place, Arena *a, const Phase *phase, Err *errors);

const Image *image_for_reader(const Image *image, const FactReader *reader); /* as the work must see it */

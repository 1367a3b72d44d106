/* program.h: one program on its way through the three phases. */
#pragma once
#include "base/pool.h"
#include "decant.h"
#include "engine/tally.h"
#include "link/summary.h"
#include "load/image.h"
#include "notes/notes.h"
#include "opt/unmask/unmask.h"
#include "shape/discover.h"
#include "ssa/ssa.h"

#include <stdatomic.h>

/* A function that a library has recognised. */
typedef struct {
    uint64_t address;
    const char *name;  /* or NULL */
    const CType *type; /* or NULL */
} Recognised;

typedef VEC(Recognised) RecognisedVec;

typedef struct {
    unsigned threads;
    bool drops_unreachable;
    bool reads_debug_info;
    RecognisedVec recognised;
    bool hides_recognised;
    bool keeps_obfuscation;
    const Notes *notes; /* or NULL */
    bool inlines;       /* small callees from other modules */
    const Cache *cache; /* or NULL */
    WorkTally *tally;   /* or NULL */
} ProgramOptions;

/* The start of phase 3, where it was made during the link: see ahead.h. */
typedef struct {
    struct Lifted **lifted; /* for each shape, or NULL */
    Arena *arenas;
    unsigned arena_count;
} Ahead;

typedef struct {
    ProgramOptions options;
    Arena arena;
    Pool pool;
    Pool link_pool; /* for the steps of the link that others work beside */
    Image image;
    ShapeVec shapes;
    Facts facts;   /* facts.functions starts with one entry for each shape, in the same order */
    bool is_whole; /* every function was discovered, not only what some roots need */
    U64Vec roots;
    bool may_relink;            /* set it before program_link; otherwise the summaries lose what only the link reads */
    Arena *flows, *constraints; /* of the summaries, one of each for each worker */
    Arena link_scratch;
    size_t linked_bytes;     /* what the arenas held as the signatures were made */
    Err *failures;           /* of phase 1, for each shape */
    Unmasking *unmaskings;   /* for each shape */
    Summary *summaries;      /* one for each shape */
    const Summary *unlinked; /* the same, as phase 1 left them */
    Arena *retired;          /* after program_relink, those that hold phase 1: the program's, then each worker's */
                             /* Called from any worker, one call at a time, as functions finish; may be NULL. */
    void (*progress)(void *context, const char *phase, uint32_t done, uint32_t total);
    void *progress_context;
    Remembered remembered;    /* once a phase has run */
    const Patterns *patterns; /* these two from decompile_link until the C is made */
    Ahead ahead;
} Program;

/* Starts a zeroed Program on an image, which must outlive it. Close it even if this fails. */
MUST_CHECK Err program_open(Program *p, const Image *image, ProgramOptions options);
void program_close(Program *p);

/* The rest raise their errors (base/err.h). Call these three once each, in order. */
void program_discover(Program *p, const U64Vec *roots); /* shapes; see shape_discover */
void program_link(Program *p);                          /* phases 1 and 2: summaries, then signatures and data */
void program_infer_types(Program *p);                   /* the rest of phase 2, which only C needs */

/* In place of the last two. Once functions can be lifted, `beside` runs while one thread finishes the link. It gets a
 * view of the program that has all the other workers, and should return soon after `*is_linked`. */
typedef void Beside(Program *p, Program *view, const atomic_bool *is_linked);
void program_link_beside(Program *p, Beside *beside); /* needs two threads or more */

/* In place of the first two, for notes that have changed only in what phase 1 does not read. `image` is the one that it
 * was opened with. All that the earlier link and phase 3 gave is freed. */
void program_relink(Program *p, const Image *image);

/* The start of phase 3 for one function, in `a`. Safe to call from many threads. */
Func *program_lift(const Program *p, Arena *a, FactReader *facts, uint32_t function, DecantStage stage);

/* Puts the longest first, so that no worker is left alone with one at the end. */
void program_order(const Program *p, Arena *a, U32Vec *functions);

/* pool_run, with progress reports. */
void program_run(Program *p, const char *phase, uint32_t count, Task *task, void *context, Err *errors);

/* phase.c. `errors` has an entry for each of the phase's functions. What comes from the cache lives in `a`. */
void program_each(Program *p, Arena *a, Phase phase, Err *errors);
const Image *program_image(const Program *p, const FactReader *reader); /* as the work with that reader must see it */

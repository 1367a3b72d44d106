/* batches.h: tries changes to a layout, many in one pass. Changes that lie apart in the order of the blocks are made
 * together, and each is judged by the cost of its own stretch of that order.  */
#pragma once
#include "base/vec.h"

/* The positions that a change touches. */
typedef struct {
    uint32_t first, last;
    uint32_t least_gain;
} Span;

typedef struct {
    void *context;
    uint32_t positions;
    uint32_t most_passes;
    bool (*make)(void *context, uint32_t change);    /* false if those that were made stand in its way */
    void (*measure)(void *context, uint32_t *costs); /* adds to each position */
    void (*undo)(void *context);                     /* all that was made since `keep` */
    void (*keep)(void *context);
} Experiment;

/* `spans` are in the order of their promise, and `costs` are kept current. Tells whether any change was kept. */
bool try_in_batches(Arena *a, const Experiment *experiment, const Span *spans, uint32_t count, uint32_t *costs);

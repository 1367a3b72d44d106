/* peak.h: the most indirect branches that any path of a graph holds among at most K instructions.
 * Gives:  the exact answer for every K up to `window`, and a path that reaches it.
 * Time:   (runs + edges) * window, plus calls * window * peak.
 * Memory: the result lives in `a`, and 8 * window bytes for each run in `scratch`. */
#pragma once
#include "decant.h"
#include "density/graph.h"

typedef enum { COUNT_INDIRECT, COUNT_RETURNS } Counted;

typedef struct {
    unsigned by_window[DECANT_WIDEST_WINDOW + 1];
    uint16_t *from_run; /* the peak of the paths that start at each run's last instruction */
    U32Vec witness;     /* the last instruction of the first run, then the others whole; no junctions */
} Peak;

Peak peak_find(Arena *a, Arena *scratch, const RunGraph *g, unsigned window, Counted counted);

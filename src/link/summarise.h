/* summarise.h: phase 1's product: what the link needs to know of one function.
 * Needs:  the function as lifted with probes, not optimised.
 * Memory: the summary refers to nothing of the function. Safe to call from many threads. */
#pragma once
#include "link/summary.h"
#include "ssa/ssa.h"

typedef struct {
    Arena *keep;
    Arena *flow, *types; /* for those two parts, to which nothing refers once they are linked */
} SummaryArenas;

Summary summarise(SummaryArenas arenas, const Func *f, const SsaReport *report, const Facts *facts);

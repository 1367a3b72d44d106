/* summarise.h: phase 1's product: what the link needs to know of one function.
 * Needs:  the function as lifted with probes, not optimised.
 * Memory: the summary lives in `keep`, and refers to nothing of the function. Safe to call from many threads. */
#pragma once
#include "link/summary.h"
#include "ssa/ssa.h"

Summary summarise(Arena *keep, const Func *f, const SsaReport *report, const Facts *facts);

/* link.h: phase 2, the thin link. From summaries alone, it settles every function's signature.
 * Needs:  facts->functions with the shapes first; one summary for each of those.
 * Gives:  `signature`, `sites` and `visible` of each function, and the final data uses of each summary.
 * Memory: the facts live in `a` and the pool, and the working set in `scratch`. Fails: raises ERR_BUDGET. */
#pragma once
#include "base/pool.h"
#include "link/summary.h"

/* Unless `whole_program`, there are callers that the summaries do not show, and every function counts as visible. */
void link_signatures(Arena *a, Arena *scratch, Pool *pool, unsigned word, Facts *facts, Summary *summaries,
                     bool whole_program);

/* liveness.h: which functions can ever run, by the summaries alone.
 * Needs: the link's facts. Gives: a flag for each of facts->functions, in `a`. Fails: raises ERR_BUDGET. */
#pragma once
#include "link/summary.h"
#include "load/image.h"

/* Starts from the entry points and the exports, and follows calls, addresses in code, and pointers in data. */
const bool *liveness_find(Arena *a, const Image *image, const Facts *facts, const Summary *summaries);

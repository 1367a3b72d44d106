/* counterparts.h: where an address of one build lies in the next.
 * Needs: both programs linked and whole. Memory: lives in `a`. Fails: raises ERR_BUDGET. */
#pragma once
#include "engine/references.h"

typedef struct Counterparts Counterparts;

/* For each of the old program's shapes, `partners` has the index of the new one's + 1, or 0. */
Counterparts *counterparts_open(Arena *a, Program *old, Program *new, const uint32_t *partners);
uint64_t counterpart_of(Counterparts *c, uint64_t address, const char **why_not); /* 0 if it has none */

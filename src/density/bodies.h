/* bodies.h: reads the functions of one file, through the cache if there is one. Private to src/density. */
#pragma once
#include "density/space.h"

/* Sets the body and the fate of each of the module's functions, of which it has at least one. */
void bodies_read(Arena *a, Pool *pool, const Cache *cache, const Module *module, Routine *functions);

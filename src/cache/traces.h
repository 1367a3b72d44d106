/* traces.h: discovery that decodes no function whose trace the cache has. The shapes are the same as without it. */
#pragma once
#include "cache/cache.h"
#include "shape/discover.h"

/* As shape_discover. `cache` may be NULL. */
ShapeVec traces_discover(Arena *a, Pool *pool, const Cache *cache, const Image *image, const U64Vec *roots);

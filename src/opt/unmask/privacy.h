/* privacy.h: a proof, by induction along a route, that only the stores that were seen write a cell of the frame.
 * Flattening itself can make a frame escape, so a route is first made on that assumption. If it holds of the function
 * as lifted along the route, then no run is the first to leave the route. */
#pragma once
#include "base/map.h"
#include "ssa/route.h"

typedef struct {
    StatePlace cell;
    U32Vec stores; /* for each block of the front end, how many the route was made with */
} Privacy;

/* `f` and `marks` are of the function as lifted along `route`. `aliases` gives the addresses that some loads read. */
Privacy privacy_assume(Arena *keep, const Func *f, const Waymarks *marks, const Route *route, const Map *aliases,
                       StatePlace cell);
bool privacy_holds(const Privacy *privacy, const Func *f, const Waymarks *marks, const Route *route);

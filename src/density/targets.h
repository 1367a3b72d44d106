/* targets.h: which functions can be reached, and where each of their calls and jumps may go.
 * Memory: lives in `a`. Fails: raises ERR_BUDGET. */
#pragma once
#include "density/space.h"

/* For one Departure. */
typedef struct {
    U32Vec functions;
    bool goes_to_escaped;
    bool is_computed; /* it may go to an address that starts no function */
} Site;

typedef struct {
    bool is_reached;
    bool has_escaped; /* its address is in memory that is not followed */
    bool is_resolver; /* the loader calls it to bind an ifunc */
    bool is_cleanup;  /* the C library calls it when a thread is cancelled, or jumps out of a call */
    Site *sites;      /* if it is reached */
} FunctionUse;

FunctionUse *targets_find(Arena *a, const Space *space); /* one for each function */

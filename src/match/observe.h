/* observe.h: runs a function's recipe on fixed inputs, and its callees' on what it passes them, and lists what it sees.
 * A load gives a hash of its address, so equivalent expressions collide with no solver (after PEM, FSE 2023, and vSim,
 * NDSS 2026). The work is bounded by a multiple of the function's own size. Safe to call from many threads. */
#pragma once
#include "match/recipe.h"

typedef struct {
    const Recipe *recipes; /* for each function */
    const float *inlined;  /* for each function, the chance that some build has it inside its caller */
    const float *absorbs;  /* for each function, the least chance that some build has its callees inside it */
} Callees;

/* Adds the function's features, unweighted, and its USES links, both in no order, to `sketch`. They live in `a`. */
void observe(Arena *a, const Callees *callees, uint32_t function, Sketch *sketch);

/* lift.h: one x86 function to SSA.
 * Needs:  the function's shape. Before the link it has no signature, and is lifted with the probing signatures of
 *         x86/abi.h, which pass and return every register that a convention might.
 * Memory: lives in `a`. Fails: raises ERR_BUDGET. Safe to call from many threads. */
#pragma once
#include "facts/facts.h"
#include "load/image.h"
#include "ssa/ssa.h"

Func *lift_function(Arena *a, const Image *image, FactReader *facts, const FunctionFacts *function, SsaReport *report);

/* reference_ssa.h: a plain SSA construction to hold ssa_build against. It builds SSA for the variables that it
 * knows, sees which further stack cells that shows to be variables, and repeats until nothing changes.
 *
 * A test that uses it is linked so that the functions of ssa/ssa.h lead here first (cmake/reference_ssa.cmake). */
#pragma once
#include "ssa/ssa.h"

typedef struct {
    int32_t offset;
    uint32_t size;
    bool loaded, stored;
} ReferenceCell;

typedef struct {
    VEC(ReferenceCell) cells; /* that became variables */
    uint32_t rounds;
} ReferenceResult;

/* While `result` is not NULL, the reference serves ssa_build and writes there. The function gets no frame objects. */
void reference_stand_in(ReferenceResult *result);

/* Whether `f` still loads a cell that the reference resolved. */
bool reference_did_better(const ReferenceResult *reference, const Func *f);

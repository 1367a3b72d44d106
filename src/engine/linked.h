/* linked.h: a whole program as the link leaves it, kept in the cache so that another run on the same file can start at
 * phase 3. Fails: raises ERR_BUDGET. */
#pragma once
#include "engine/program.h"

typedef struct {
    const char *notes; /* the text that it was linked with */
    ShapeVec shapes;
    Facts facts;
    VEC(Err) failures;
    VEC(Unmasking) unmaskings;
    VEC(Summary) summaries;
} LinkedProgram;

/* Each does nothing without a cache, or for a program that is more than one file and its notes. */
void linked_keep(Program *p, Arena *scratch);                   /* once its types are inferred */
const LinkedProgram *linked_recall(Program *p, Arena *scratch); /* of one that is just opened; or NULL */

/* In place of program_discover, program_link and program_infer_types. */
void linked_resume(Program *p, const LinkedProgram *linked);

/* leads.h: for each goal that has been met, an input that meets it, and variations on those. The goals that have been
 * checked least get most of them, as in Lemieux and Sen, "FairFuzz" (ASE 2018). Start one as (Leads){a, places}. */
#pragma once
#include "verify/steering.h"

typedef struct {
    Goal *goal;
    const Input *input;
    const Cell *cells; /* some that it read, around where it met the goal */
    uint32_t cell_count, cells_before;
    uint32_t cells_read, moment; /* in all, by then */
    uint32_t variations;
} Lead;

typedef struct {
    Arena *arena;
    const Places *places;
    uint64_t random;
    VEC(Lead) all;
    U32Vec thin; /* those that may need more checks */
} Leads;

/* Takes note of a run, after steering_finish. The input must outlive the leads. */
void leads_note(Leads *leads, const Steering *steering, const Input *input);

/* Each gives NULL if it has nothing to vary. */
const Input *leads_vary_thin(Leads *leads);
const Input *leads_vary_any(Leads *leads);

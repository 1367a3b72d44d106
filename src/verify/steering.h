/* steering.h: watches the runs of one function, and proposes changes to the input that would take it somewhere new:
 * along another edge, to either side of a comparison's boundary, or on to an event that shows what it did there. */
#pragma once
#include "ir/ir.h"
#include "verify/inputs.h"

/* Something that a run may do. */
typedef struct {
    uint32_t met_in, tried_in; /* the last such run, counted from 1 */
    uint32_t checks;           /* runs that met it, and whose effects were then compared */
    uint8_t enough;            /* such runs; one may well hide a wrong value, or overwrite it */
    uint8_t effort, escorts;   /* spent on meeting it, and on getting from it to an event */
    bool is_proposed;
    uint32_t lead; /* belongs to verify/leads.h */
} Goal;

/* The selector of each branch and switch that a run took, as far as it is remembered. */
typedef struct {
    const uint64_t *at;
    uint32_t count;
} Way;

typedef struct {
    Goal *goal; /* clear its is_proposed once the change has been tried */
    CellVec changes;
    Way route;                /* by which the goal was approached; a change that leaves it is amended */
    uint32_t moment;          /* at the goal */
    bool needs_changing_call; /* the call before it must change memory */
    uint8_t repairs;          /* how often that has happened */
    bool is_escort;           /* the goal has been met, and this leads on from it */
} Proposal;

typedef struct {
    Goal *goal;
    uint32_t moment, cells_read;
} Meeting;

typedef struct {
    Arena *arena;
    const Func *f;
    Side side;
    Goal *goals;
    uint32_t goal_count;
    uint32_t *of_node, *of_block; /* the first of its goals; a block's first is to be reached at all */
    uint32_t *to_event;           /* for each block, the fewest edges to a call or return */
    const Ref *stores;            /* see solve.h */
    uint32_t run;
    uint64_t random;
    /* The rest is about this run. */
    const Inputs *inputs;
    const Proposal *plan; /* while the run keeps to its route */
    U64Vec route;
    Meeting escorted; /* the latest of a goal that needs more checks */
    uint32_t moment, escort_count, compared;
    uint32_t idle_events; /* from the last meeting to the end of the last block */
    VEC(Meeting) meetings;
    VEC(Proposal) proposals;
} Steering;

Steering steering_open(Arena *a, const Func *f, Side side);
void steering_start(Steering *s, const Inputs *inputs, const Proposal *plan); /* the plan may be NULL */

/* As Machine's `computed` and `leaving`. `moment` is how many events the run has had. */
void steering_computed(Steering *s, Ref r, const Value *values, uint32_t moment);
void steering_leaving(Steering *s, uint32_t index, const Value *values, uint32_t moment);

void steering_try_again(Steering *s); /* the goals that it has given up */

bool steering_is_routine(const Steering *s); /* all that the run has met has been checked very often */
/* Only what led up to the first `compared` events counts. Gives whether any of it was new. */
bool steering_finish(Steering *s, uint32_t compared);
bool steering_lost_any(const Steering *s); /* the last run met a new goal, too late to count */
uint32_t steering_blocks_reached(const Steering *s);

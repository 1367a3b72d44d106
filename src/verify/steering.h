/* steering.h: watches the runs of one function, and proposes changes to the input that would take it somewhere new:
 * along another edge, or to either side of a comparison's boundary. */
#pragma once
#include "ir/ir.h"
#include "verify/inputs.h"

/* Something that a run may do. */
typedef struct {
    uint32_t met_in, tried_in; /* the last such run, counted from 1 */
    uint8_t effort;
    bool is_met; /* by a run whose effects were then compared */
    bool is_proposed;
} Goal;

typedef struct {
    Goal *goal; /* clear its is_proposed once the change has been tried */
    CellVec changes;
} Proposal;

typedef struct {
    Goal *goal;
    uint32_t moment;
} Meeting;

typedef struct {
    Arena *arena;
    const Func *f;
    Side side;
    Goal *goals;
    uint32_t goal_count;
    uint32_t *of_node, *of_block; /* the first of its goals; a block's first is to be reached at all */
    uint32_t run;
    const Inputs *inputs;
    VEC(Meeting) meetings;
    VEC(Proposal) proposals; /* of this run */
} Steering;

Steering steering_open(Arena *a, const Func *f, Side side);
void steering_start(Steering *s, const Inputs *inputs);

/* As Machine's `computed` and `leaving`. `moment` is how many events the run has had. */
void steering_computed(Steering *s, Ref r, const Value *values, uint32_t moment);
void steering_leaving(Steering *s, uint32_t index, const Value *values, uint32_t moment);

void steering_try_again(Steering *s); /* the goals that it has given up */

/* Only what led up to the first `compared` events counts. Gives whether any of it was new. */
bool steering_finish(Steering *s, uint32_t compared);
bool steering_lost_any(const Steering *s); /* the last run met a new goal, too late to count */
uint32_t steering_blocks_reached(const Steering *s);

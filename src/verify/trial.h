/* trial.h: both versions of a function on one input. What the original leaves undefined is no difference. */
#pragma once
#include "verify/trace.h"

typedef struct {
    Inputs *inputs;
    uint64_t most_steps;
    Trace trace;       /* cut short where the original's course came to depend on something undefined */
    Mismatch mismatch; /* the first */
    uint64_t steps;    /* that it all took */
} Trial;

/* Runs the original. The trial lives in `a`. */
Trial *trial_start(Arena *a, const Subject *subject, Inputs *inputs, Steering *steering, uint64_t most_steps);
/* Runs the rebuilt function, and fills in the mismatch. */
void trial_compare(Arena *a, Subject *subject, Trial *trial, Steering *steering);

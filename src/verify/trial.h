/* trial.h: both versions of a function on one input. What the original leaves undefined is no difference. */
#pragma once
#include "verify/trace.h"

typedef struct {
    Inputs inputs;
    Trace trace;       /* cut short where the original's course came to depend on something undefined */
    Mismatch mismatch; /* the first */
    uint64_t steps;    /* that it all took */
} Trial;

/* `steerings` has one for each side, which this starts. The trial lives in `a`. */
Trial *trial_run(Arena *a, Subject *subject, const Input *input, Steering *steerings);

/* cpu_model.h: what the lifter says that one instruction does: its IR, run by the interpreter. */
#pragma once
#include "support/cpu_forms.h"
#include "support/cpu_trial.h"
#include "x86/lifter.h"

typedef enum {
    MODEL_RAN,
    MODEL_TRAPPED,
    MODEL_STRAYED, /* outside the trial's memory */
    MODEL_OPAQUE,  /* it is lifted to C text or assembly, which the interpreter cannot run */
    MODEL_ABSENT,  /* no family lifts it */
    MODEL_BROKEN,  /* lifting raised an error */
} ModelEnd;

typedef struct {
    ModelEnd end;
    const char *error;
    CpuState state;        /* of its flags, only the direction is set */
    Conditions conditions; /* which hold */
    unsigned last_load;    /* where in the trial's memory */
    bool compiled;         /* it comes from decompiled and rebuilt C, and not from the interpreter */
} Prediction;

/* Only `live` conditions are asked for, and those that the lifter claims not to need for them are given wrong values.
 * The registers in `constants` enter as constants and not as parameters, which takes other paths through folding. */
void cpu_predict(Arena *a, const Instance *instance, const CpuState *before, Conditions live, RegSet constants,
                 Prediction *prediction);
Conditions cpu_conditions(uint64_t flags);       /* which hold */
Conditions cpu_conditions_using(uint64_t flags); /* which depend on any of them */

/* cpu_compare.h: a prediction against what the processor did, leaving out only what the manuals leave undefined and
 * what the IR does not promise: x87 exception flags, and which NaN comes out of several. */
#pragma once
#include "support/cpu_model.h"

/* Whether the outcome is defined at all. */
bool cpu_is_defined(const Instance *instance, const CpuState *before, const CpuState *after);
/* Describes the first difference, or gives NULL if there is none. */
const char *cpu_difference(Arena *a, const Instance *instance, const CpuState *before, const CpuState *after,
                           const Prediction *prediction, Conditions live);
const char *cpu_describe_inputs(Arena *a, const Instance *instance, const CpuState *before);

/* cpu_wrap.h: one instruction as a function in assembly, to be decompiled. The function loads what the instruction
 * uses from the CpuState at TRIAL_STATE, runs it, and stores it all back, with the conditions as the bytes of `flags`.
 */
#pragma once
#include "base/text.h"
#include "support/cpu_model.h"

/* Whether it leaves alone the stack, the flow of control and the processor's modes, and is the same at any address. */
bool cpu_can_wrap(const Instance *instance);
bool cpu_uses_vectors(const Instance *instance);
bool cpu_uses_x87(const Instance *instance);
unsigned cpu_x87_depth(const CpuState *state);

/* Adds form_`number`, for states with the direction flag and the depth of the x87 stack that `after` has. */
void cpu_wrap(Text *assembly, unsigned number, const Instance *instance, const CpuState *after);
/* Turns the state that the function left into a prediction of `after`, and gives the conditions that it speaks of. */
Conditions cpu_unwrap(const Instance *instance, const CpuState *left, const CpuState *after, Prediction *prediction);

/* cpu_states.h: random machine states, rich in the values at which integer and floating-point work has edge cases. */
#pragma once
#include "support/cpu_forms.h"
#include "support/cpu_trial.h"

enum { X87_DEFAULT_CONTROL = 0x37f };

/* A state in which the instruction's memory operands lie in the trial's memory; to that end its displacement may be
 * changed. Seven x87 registers are occupied, so that there is room for a push. Gives false if the processor may rightly
 * fault, as on an unaligned operand. */
bool cpu_random_state(Random *r, Instance *instance, CpuState *state);
/* Whether the instruction certainly keeps to the trial's memory, by a reckoning that owes nothing to the lifter. */
bool cpu_keeps_to_memory(const Instance *instance, const CpuState *state);

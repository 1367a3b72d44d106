/* ir_checks.h: assertions about functions of the IR, and the frame of a seeded test. */
#pragma once
#include "ir/ir.h"
#include "support/random.h"

const char *printed(const Func *f);       /* in the function's arena */
Func *parsed(Arena *a, const char *text); /* fails the test if it does not parse */

/* These two give NULL, or what is wrong. */
const char *fault_in(const Func *f);      /* by the verifier */
const char *fault_in_text(const Func *f); /* printing, parsing and printing again must give the same text */

/* Gives NULL if all is well, or else an account of the fault. */
typedef const char *Trial(Arena *a, Random *r);

/* Runs `count` trials with successive seeds, and fails the test if any fails or raises an error, showing the shortest
 * account. For a longer search, DECANT_TRIALS multiplies the count; DECANT_SEED runs one trial. */
void run_trials(Trial *trial, uint32_t count);

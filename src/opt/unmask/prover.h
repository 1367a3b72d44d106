/* prover.h: proves that a value is the same on every run, whatever memory and the parameters hold.
 * The work on one function is bounded in proportion to its size, and work on proofs that fail far more tightly. Past
 * that, nothing more is proved. */
#pragma once
#include "opt/unmask/circuit.h"

typedef struct {
    Circuit circuit;
    uint64_t most_allowance;
    uint32_t *block_of; /* for each statement; made on first use */
} Prover;

Prover prover_start(const Func *f, bool is_obfuscated); /* if that is not known, it gives up sooner */

/* With `through_phis`, the blocks must be in the order of base/loops.h. */
bool prover_constant(Prover *p, Ref r, bool through_phis, uint64_t *value);

/* check.h: looks for an input on which the two versions of one function differ. */
#pragma once
#include "verify/claims.h"
#include "verify/verify.h"

/* Fills in the verdict and what goes with it, in worker->keep. `trials` is reset as it goes. Raises what lifting does.
 */
void check_function(const Claims *claims, Worker *worker, Arena *trials, uint32_t function, Finding *finding);

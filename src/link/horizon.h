/* horizon.h: how far the summaries must reach when only some functions are wanted. A callee without one is called as
 * an import with no prototype is, which is right for all that its caller sets on purpose in the platform's convention.
 */
#pragma once
#include "link/summary.h"
#include "x86/abi.h"

/* Adds the index of each callee to which the function may hand on one of its own parameters in any other way. */
void horizon_add_callees(Arena *a, const Abi *abi, const Summary *summary, U32Vec *callees);

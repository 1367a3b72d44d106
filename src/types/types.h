/* types.h: the last step of the link: types for all of the program, from its summaries and declarations.
 * Needs:  the signatures and the data.
 * Gives:  a type and perhaps a name in each slot of a signature, and a better type for each global that has one.
 *         What is inferred neither moves nor narrows a slot, so it cannot change what the program does.
 * Memory: the types live in `a`, and the working set in `scratch`. Fails: raises ERR_BUDGET. */
#pragma once
#include "base/pool.h"
#include "link/summary.h"
#include "types/placing.h"

/* The first of these two is the last to read the summaries. */
struct Solver *types_collect(Arena *a, Arena *scratch, unsigned word, Facts *facts, const Summary *summaries);
void types_link(struct Solver *solver, Pool *pool);

/* Its first step for one function: the declared names, types and order. `is_compilers` if they are from DWARF. */
void types_declare_signature(Arena *a, unsigned word, Signature *signature, const Placing *placing, bool is_compilers);

/* types.h: the last step of the link: types for all of the program, from its summaries and declarations.
 * Needs:  the signatures and the data.
 * Gives:  a type and perhaps a name in each slot of a signature, and a better type for each global that has one.
 *         What is inferred neither moves nor narrows a slot, so it cannot change what the program does.
 * Memory: the types live in `a`, and the working set in `scratch`. Fails: raises ERR_BUDGET. */
#pragma once
#include "base/pool.h"
#include "link/summary.h"
#include "types/placing.h"

/* The steps, in order. The first applies the declarations, and is the last to change what the lifter reads. The next
 * two leave the signatures alone, so functions may be lifted meanwhile. types_collect is the last to read the
 * summaries, and the first to need the data. */
void types_settle_slots(Arena *a, unsigned word, Facts *facts);
struct Solver *types_collect(Arena *a, Arena *scratch, unsigned word, Facts *facts, const Summary *summaries);
void types_solve(struct Solver *solver, Pool *pool);
void types_publish(struct Solver *solver);

bool types_may_move_slots(const Facts *facts); /* the first step; the summaries count them as they were */

/* The first step for one function: the declared names, types and order. `is_compilers` if they are from DWARF. */
void types_declare_signature(Arena *a, unsigned word, Signature *signature, const Placing *placing, bool is_compilers);

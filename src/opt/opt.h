/* opt.h: re-optimises a function to its canonical form.
 * Gives:  an equal function in the same arena; the argument is left stale. In the result, blocks come in the order of
 *         base/loops.h and all are reachable; every listed phi and statement is live; and a node's operands have lower
 *         indices than it has, unless it is a phi. Some pure nodes may be unused: see ir_count_uses.
 * Fails:  raises ERR_BUDGET. */
#pragma once
#include "ir/ir.h"

Func *opt_function(Func *f);

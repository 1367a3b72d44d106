/* undo.h: takes back optimisations that make a function harder to read than its source. docs/readability.md lists them.
 * Needs:  a function in the form that opt/opt.h gives.
 * Gives:  an equal function in that form and arena; the argument is left stale.
 * Fails:  raises ERR_BUDGET. */
#pragma once
#include "facts/facts.h"
#include "undo/outline.h"

Func *undo_function(Func *f, FactReader *facts, const Patterns *patterns);

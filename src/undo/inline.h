/* inline.h: puts the bodies of callees in the place of calls. Fails: raises ERR_BUDGET. */
#pragma once
#include "facts/facts.h"
#include "ir/ir.h"

/* The optimised body to use for a call of this function, in the caller's arena; or NULL to leave the call. */
typedef Func *BodySource(void *context, const FunctionFacts *callee);

/* Of an optimised function, and gives one. A body that has a frame of its own is left as a call. */
Func *inline_calls(Func *f, FactReader *facts, BodySource *source, void *context);

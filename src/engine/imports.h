/* imports.h: small functions of other modules, folded into their callers. Fails: raises ERR_BUDGET. */
#pragma once
#include "cgen/unit.h"
#include "engine/program.h"

Func *imports_lift(const Program *p, FactReader *reader, uint32_t function); /* optimised, in the reader's arena */
/* Takes the text from each function that was called only where it has now been folded in. */
void imports_drop_unused(const Program *p, Arena *a, FunctionText *texts);

/* needs.h: whether a function plainly depends on one of its parameters. */
#pragma once
#include "ir/ir.h"

/* True if the parameter reaches a condition, an address, a store outside the frame or a library function. */
bool needs_parameter(Arena *a, const Func *f, uint32_t index);

/* needs.h: whether a function plainly depends on one of its parameters. */
#pragma once
#include "ir/ir.h"

typedef enum { NEED_NONE, NEED_BY_PHI, NEED_PLAIN } Need;

/* Whether the parameter reaches a condition, an address, a store outside the frame or a library function, and whether
 * it only does so where paths have merged. */
Need needs_parameter(Arena *a, const Func *f, uint32_t index);

/* signs.h: a glance at a function, which spares most plain ones every proof.
 * It only decides where to look. Nothing is changed on its word. */
#pragma once
#include "ir/ir.h"

typedef struct Sign Sign;

/* NULL unless some expression reads a value twice, in the way that an identity or an opaque predicate does. */
const Sign *signs_find(Arena *a, const Func *f);

/* Whether r is such an expression, or one with a constant applied to it. It must be older than the signs. */
bool signs_point_at(const Func *f, const Sign *signs, Ref r);

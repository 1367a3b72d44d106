/* forks.h: a route switches on the state that a block has chosen. This switches, or branches, on what chose it.
 * Needs: a function as it was lifted. It is edited in place, and left for opt/opt.h to put in order. */
#pragma once
#include "facts/shape.h"
#include "ir/ir.h"
#include "load/image.h"

void forks_resolve(Func *f, const Image *image, const Shape *shape);

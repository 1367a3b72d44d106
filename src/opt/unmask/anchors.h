/* anchors.h: finds the object that an indexed access goes to, where its displacement points nowhere.
 * A compiler moves the constant of an index into the displacement, and substitution makes those constants huge. The
 * address keeps its value, and is only counted from another place. Needs: a function as it was lifted; it is edited. */
#pragma once
#include "ir/ir.h"
#include "load/image.h"

void anchors_repair(Func *f, const Image *image);

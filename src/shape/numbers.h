/* numbers.h: which numbers of a fixed-address program are addresses. It backs facts_is_address.
 * Needs:  the shapes, sorted by address.
 * Gives:  a decision for each immediate, displacement and data word, and a list of those that were close calls. For a
 *         position-independent file, where relocations say it all, the tables are empty.
 * Memory: lives in `a`. Fails: raises ERR_BUDGET. */
#pragma once
#include "facts/data.h"
#include "shape/discover.h"

const AddressFacts *numbers_classify(Arena *a, Arena *scratch, Pool *pool, const Image *image, const ShapeVec *shapes);

/* data.h: divides a program's data into variables, arrays and string literals. It backs facts_datum.
 * Needs:  named functions with their signatures, facts->addresses, and a Summary for each function with a shape.
 * Gives:  objects that cover every data section. Two cells are in one object wherever a pointer to one may reach the
 *         other, so the C compiler is free to place each object where it likes.
 * Memory: lives in `a`. Fails: raises ERR_BUDGET. */
#pragma once
#include "facts/data.h"
#include "link/summary.h"
#include "load/image.h"

const DataFacts *data_lay_out(Arena *a, Arena *scratch, const Image *image, const Facts *facts,
                              const Summary *summaries);

/* models.h: the calls that are carried out and not compared, because C may spell the same thing without them: block
 * moves, string instructions, atomic operations, and functions that only give an address or only read.
 * What one of the last gives is a cell of SPACE_ANSWERS, chosen by its arguments and the text that they point to.
 * The cell's `call` is the index in library_readers. For a place, the cell holds 1 + the offset, or 0 for null. */
#pragma once
#include "facts/library.h"
#include "verify/world.h"

typedef enum {
    MODEL_NONE, /* it is an event, and nothing was done */
    MODEL_DONE,
    MODEL_REFUSED, /* the run cannot go on */
} ModelEnd;

enum { LIBRARY_ARGUMENTS = 3 };

/* `arguments` are the first LIBRARY_ARGUMENTS words. */
ModelEnd models_library(World *w, uint64_t target, const uint64_t *arguments, uint64_t *result);
ModelEnd models_intrinsic(World *w, const Intrinsic *intrinsic, const Value *arguments, Value *results);

uint64_t models_identity(const Intrinsic *intrinsic); /* stands for its address */

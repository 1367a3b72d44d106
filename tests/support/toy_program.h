/* toy_program.h: random programs for a small register machine, as a source for ssa_build.
 * They have nested and irreducible loops, cells that overlap, pointers to cells kept in cells, escapes and calls.
 * Like a C program, one never leaves the object that a pointer came from, and reads nothing undefined. */
#pragma once
#include "ssa/ssa.h"
#include "support/random.h"

enum { TOY_OBJECT_BYTES = 16 }; /* which is also how far its callees reach */

/* The source lifts into `f`, and makes the same program from the same seed. */
SsaSource toy_program(Func *f, uint64_t seed);

/* ahead.h: functions that idle workers lift while one thread finishes the link. Phase 3 takes each up where it was
 * left, and gets what it would have made itself. */
#pragma once
#include "engine/program.h"

/* Lifts the functions in turn until `*is_time` or until their share of memory is full. `p` may be a view of the
 * program with a part of its pool, and `*ahead` must start zeroed. Its lists live in `a`. */
void ahead_lift(Program *p, Arena *a, const U32Vec *functions, const atomic_bool *is_time, Ahead *ahead);

/* As program_lift for DECANT_STAGE_OPTIMISED with an unused reader, and once for each function; or NULL. */
Func *ahead_take(const Ahead *ahead, FactReader *reader, uint32_t function);

void ahead_free(Ahead *ahead);

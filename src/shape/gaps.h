/* gaps.h: finds the functions that nothing refers to, in the code that no trace or extent covers. Private to src/shape.
 */
#pragma once
#include "shape/atlas.h"

typedef VEC(Trace *) TraceVec;

/* Brings MARK_COVERED up to date, and gives the traces of the plausible functions in the gaps, by address. */
TraceVec gaps_probe(Atlas *atlas, Arena *scratch);

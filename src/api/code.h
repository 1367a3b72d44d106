/* code.h: what the calls that give code share. */
#pragma once
#include "api/handle.h"

/* A linked program that holds the selected functions, whose addresses go to *selected. Raises its errors. */
Program *selection_analyse(Decant *d, DecantSelection selection, U64Vec *selected);
DecantCounts selection_decompile(Decant *d, Program *p, const U64Vec *selected, const char *source_name,
                                 UnitOutput output);

/* thunks.h: compilers can send returns and indirect branches through thunks against speculation, and call a hook for
 * profiling. None keeps the calling convention, so a transfer to one is read as the instruction that it stands for. */
#pragma once
#include "base/map.h"
#include "load/image.h"
#include "x86/insn.h"

/* By their code, or by their names if they are imported. The keys are addresses, and the GOT's slots for hooks. */
Map thunks_find(Arena *a, const Image *image);

void thunks_see_through(const Map *thunks, unsigned word, Insn *insn); /* its address and length stay */

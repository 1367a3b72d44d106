/* borrowed.h: registers that a callee must keep, and that x86 code for Windows takes arguments in all the same: ebp for
 * a funclet, and any of them where MSVC has seen every caller. */
#pragma once
#include "x86/trail.h"

/* Those that the trail reads before it writes them. `untouched` gets, for each step, those that still hold what they
 * did on entry. Both go by the path that was found first. */
RegSet borrowed_registers(const Trail *trail, RegSet *untouched);

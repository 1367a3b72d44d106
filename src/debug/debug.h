/* debug.h: the names and types of functions and variables, from the DWARF in a file or in its separate debug file.
 * That is looked for as gdb does: by build ID under /usr/lib/debug, and by the name in .gnu_debuglink. It must match.
 * Damaged DWARF gives what can be read of it. Memory: what is added lives in `a`. Fails: raises ERR_BUDGET. */
#pragma once
#include "facts/facts.h"
#include "load/image.h"

void debug_declare(Arena *a, const Image *image, Facts *facts); /* whose functions are already listed */

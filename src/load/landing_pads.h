/* landing_pads.h: where an exception resumes a function, from the tables of the Itanium C++ ABI (.gcc_except_table).
 * Memory: lives in `a`. A damaged table gives the entries before the damage. */
#pragma once
#include "load/image.h"

GuardedRanges landing_pads_read(Arena *a, const Image *image);       /* sorted by address */
uint64_t landing_pad_of(const GuardedRanges *ranges, uint64_t call); /* 0 if it has none */

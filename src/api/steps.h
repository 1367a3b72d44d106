/* steps.h: what the static and the traced density share. Private to src/api. */
#pragma once
#include "api/handle.h"
#include "x86/idioms.h"

/* Sets all but the file and the function. Gives the instruction's length, or 0 if the code starts with none. */
unsigned step_describe(Arena *a, unsigned word, Code code, DecantStep *step);
unsigned window_or_default(unsigned window); /* raises ERR_UNSUPPORTED if it is too wide */

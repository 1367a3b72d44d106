/* neighbours.h: completes each sketch's links from the USES links that observe.h found, and from the program's data:
 * callers, neighbours in tables of function pointers, and the other users of the same datum.
 * A function whose table entry has a name gets that string as a feature. */
#pragma once
#include "match/profile.h"

/* `inlined` is as in observe.h. Scratch memory comes from the program's link_scratch. */
void neighbours_link(Profile *profile, const float *inlined);

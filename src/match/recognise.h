/* recognise.h: what a library's confident matches say of a program's functions. Fails: raises ERR_BUDGET. */
#pragma once

#include "match/align.h"

/* `lists` is as align gives it. The result lives in `keep`. */
RecognisedVec recognise(Arena *keep, Arena *scratch, const Profile *profile, const CandidateVec *lists);

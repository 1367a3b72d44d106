/* profile.h: the sketches of all the functions of one program.
 * Memory: lives in the program's arenas. Fails: raises ERR_BUDGET; a function that defeats the engine gets no features.
 */
#pragma once
#include "decant.h"
#include "match/digest.h"
#include "match/recipe.h"

typedef struct Profile {
    Program *program;
    unsigned without; /* DECANT_WITHOUT bits */
    uint32_t count;   /* of the program's shapes; the arrays follow their order */
    Sketch *sketches;
    Recipe *recipes;
    Digest *digests; /* NULL unless asked for */
} Profile;

/* `p` is linked, and whole. */
Profile profile_make(Program *p, unsigned without, bool with_digests);

/* Whether every build has the function, since it is not merely called: so inlining cannot remove it. */
bool profile_is_permanent(const Profile *profile, uint32_t function);

/* diff.h: pairs the functions of two programs one to one, and says what changed.
 * Needs: profiles with digests. Memory: lives in `a`. Fails: raises ERR_BUDGET. */
#pragma once
#include "match/profile.h"

typedef struct {
    uint32_t function[2]; /* in the first program, and in the second */
    float similarity, confidence;
    DecantChange change;
    float novelty; /* the weight of what only one of them does */
} Pairing;

/* A function that has no partner because the other program has its code inside a caller. */
typedef struct {

    uint32_t function, into; /* `into` is a function of the other program */
} Inlining;

typedef struct {
    Referent datum[2];
} DataPair;

typedef VEC(Inlining) InliningVec;

typedef struct Diff {
    const Profile *side[2];
    VEC(Pairing) pairs;             /* by kind of change, then novelty, then address */
    uint32_t *partner[2];           /* for each function of a side, its partner's index plus one, or 0 */
    InliningVec inlinings[2];       /* by the side that has the function, and in its order */
    VEC(DataPair) data_pairs, data; /* all the data that is paired, and what of it changed */
    Map data_pair_of;               /* an address in the second program -> index in `data_pairs` + 1 */
} Diff;

Diff diff_make(Arena *a, Arena *scratch, const Profile *first, const Profile *second);

/* changes.c: fills in `change`, `novelty`, `inlinings` and `data`. */
void diff_find_changes(Arena *a, Diff *diff);
/* Whether the link, of a function on `side`, is to one that its partner `theirs` neither uses nor has inlined. */
bool diff_is_new_use(const Diff *diff, unsigned side, const Link *link, const Sketch *theirs);

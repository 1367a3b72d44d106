/* aligner.h: the state that the steps of align.h share. Private to them. */
#pragma once
#include "match/align.h"

/* A function of the collection that is someone's candidate. */
typedef struct {
    const Sketch *sketch; /* NULL if the collection lacks it */

    double claims; /* the sum of the odds that the query's functions put on it */
    float belief;  /* that any of them is it */
} Entry;

typedef struct {
    Arena *arena;
    const Profile *query;
    Collection collection;
    CandidateVec *lists; /* for each function of the query */
    uint32_t *compared;  /* how many of each list have their likeness */
    VEC(Entry) entries;
    Map entry_of; /* id -> slot + 1 */
    Map tried;    /* pair_key(function, slot) */
    Map key_list; /* key -> index in `holder_lists` + 1 */
    VEC(U64Vec) holder_lists;
} Aligner;

/* candidates.c. These add candidates whose likeness is not yet known. */
void candidates_retrieve(Aligner *al, uint32_t wanted);
void candidates_from_neighbours(Aligner *al);

/* confidence.c. The lists are sorted by score. */
void confidence_assign(Aligner *al);

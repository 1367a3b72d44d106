/* data_changes.h: pairs the data that paired functions refer to, and compares it. Private to changes.c. */
#pragma once
#include "match/diff.h"

typedef struct {
    Arena *arena;
    Diff *diff;
    U64Vec bounds[2]; /* sorted: the addresses at which something is known to start */
    Map jump_tables[2];
    Map votes;   /* a pair of addresses -> how many references pair the two data */
    Map most[2]; /* a datum's address -> the most votes that any pairing of it has */
    VEC(DataPair) paired;
} DataPairs;

/* Needs the functions paired. Fills in diff->data. */
DataPairs data_compare(Arena *a, Diff *diff);
/* Whether two functions with the same outline refer to corresponding things. */
bool same_references(const DataPairs *data, const Digest *x, const Digest *y);

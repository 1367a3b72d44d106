/* source_diff.h: two versions of one function as C, and the hunks of a unified diff between them.
 * The second version's callees take the names of their partners. Its variables, labels and data take the names that
 * they have in the first, wherever lines that differ only in such names pair them up. Fails: raises its errors. */
#pragma once
#include "match/diff.h"

typedef struct {
    const char *text[2];
    const char *hunks;
} SourceDiff;

/* `function` has an index plus one for each side, or 0 where the function is absent. The result lives in `keep`. */
SourceDiff source_diff(Arena *keep, Arena *scratch, const Diff *diff, const uint32_t function[2]);

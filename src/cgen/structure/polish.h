/* polish.h: gives a tree of `if`, `switch`, `while (1)` and gotos the forms that a person writes.
 * Needs: labels below `label_count`; a loop's `label` is the one that stands, or would stand, just before it.
 * A label with a `text` is not a target: it says that going on from there is as good as a goto to that label. */
#pragma once
#include "cgen/syntax.h"

void polish(Arena *a, CStmtVec *statements, uint32_t label_count);

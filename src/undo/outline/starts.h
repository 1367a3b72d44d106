/* starts.h: the places in a function where a pattern's body may begin. Most fail at a glance, and a glance makes no
 * nodes, which a match does. */
#pragma once
#include "undo/outline/match.h"

typedef struct {
    Point at;
    Ref node;    /* the statement, or the condition of the branch */
    Ref negated; /* that condition's opposite, once it is needed */
} Start;

typedef VEC(Start) StartVec;

typedef struct {
    StartVec stores, calls, branches;
} Starts;

Starts starts_find(Editor *e);
StartVec *starts_for(Starts *starts, const Func *pattern); /* those of the kind of its first event */
bool start_suits(Editor *e, Start *start, const Func *pattern);
bool start_locate(const Editor *e, Start *start); /* follows the edits of earlier matches; false if they removed it */

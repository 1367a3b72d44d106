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
Start start_of(const Func *f, Point from); /* the next event, through forward jumps; it has no node if there is none */

/* `opening` is the pattern's first event. */
StartVec *starts_for(Starts *starts, const Func *pattern, Start opening); /* those of its kind */
/* Also moves the start as the edits of earlier matches have; false if they removed it. */
bool start_suits(Editor *e, Start *start, const Func *pattern, Start opening);

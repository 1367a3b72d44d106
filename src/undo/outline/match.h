/* match.h: walks every path of a pattern beside the function that may hold it. On each, both must make the same
 * stores, calls and choices, with equal operands; equal values are the same node once they are built in one function.
 */
#pragma once
#include "undo/editor.h"
#include "undo/outline.h"

typedef struct {
    uint32_t block, index; /* before that statement */
} Point;

/* Where one path leaves the inlined body. */
typedef struct {
    Point at;
    Ref result;   /* what the pattern returns on it; 0 if that was not worked out */
    Ref *phis;    /* what the phis of that block are on it */
    Ref returned; /* what the function returns, if nothing else is left to do */
    bool is_return;
} End;

typedef struct {
    Ref node;
    uint32_t effects; /* that came before it */
} TimedLoad;

typedef struct {
    Editor *e;
    const Func *pattern;
    Point start;
    bool is_expression;
    Ref *bound;               /* node of the pattern -> node of the function; for a phi, the pattern's own operand */
    uint32_t *effects_before; /* of each load of the pattern that the path has passed */
    Ref *pattern_loads;       /* room for those */
    RefVec trail;             /* what is bound, in order */
    Ref *arguments;           /* parameters stay bound from one path to the next */
    /* Of the current path through the function. */
    VEC(Point) joins; /* a block, and the edge by which it was entered */
    RefVec effects;
    VEC(TimedLoad) loads;
    /* Of all the paths. */
    VEC(End) ends;
    U32Vec passed; /* the blocks whose exits they took */
} Match;

void match_start(Match *m, const Func *pattern, Point start);
bool match_paths(Match *m);
bool match_expression(Match *m, Ref root, Ref node); /* the caller checks when its loads were made */

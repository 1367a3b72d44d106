/* behaviour.h: runs two versions of a function in the same made-up world, and compares what they do: their calls,
 * their stores outside the stack, and their results. Memory that nothing has written holds a hash of its address. */
#pragma once
#include "ir/ir.h"
#include "support/random.h"

/* Every callee also reaches through the pointer that this global holds, and the one at KEEPER puts its first argument
 * there. */
enum { KEPT_POINTER = 0x1000, KEEPER = 0x2000 };

typedef struct {
    unsigned callee_reach; /* how many bytes a callee reads and changes through each pointer into the frame */
    /* The function is known to stay within its objects on any input. Otherwise a run that strays proves nothing. */
    bool stays_in_bounds;
    uint32_t conclusive; /* counts the runs that were compared */
} Comparison;

/* Gives NULL, or how `after` differs. A run in which `before` depends on an undefined value proves nothing. */
const char *behaviour_differs(Comparison *c, Random *r, const Func *before, const Func *after);

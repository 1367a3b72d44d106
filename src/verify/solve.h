/* solve.h: from a value that a node should have, back to the cells of the input that would give it. It is a guess, made
 * in the middle of a run: whatever else depends on those cells changes too. */
#pragma once
#include "ir/ir.h"
#include "verify/inputs.h"

enum { MOST_CHANGES = 8 };

/* For each node, the first store with it as the address; for each store, the next with the same. 0 ends a list. */
const Ref *solve_list_stores(Arena *a, const Func *f);

/* For one question. */
typedef struct {
    const Func *f;
    const Ref *stores;   /* from solve_list_stores */
    const Value *values; /* the latest of each node */
    const Inputs *inputs;
    Side side;
    uint64_t random;
    bool may_change_tables;
    unsigned visits, tables;
    Ref open_phi;
    Cell changes[MOST_CHANGES];
    uint32_t count;
} Solver;

/* Each gives whether it found `changes`. */
bool solve_value(Solver *s, Ref r, uint64_t wanted);
bool solve_distance(Solver *s, Ref x, Ref y, int64_t distance); /* x - y; for floats it can only be 0 */

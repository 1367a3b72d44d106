/* walk.h: orders in which every definition of a function is met before its uses. Nothing here recurses. */
#pragma once
#include "ir/ir.h"

/* Each block's successors, as base/loops.h takes them. */
U32Vec *walk_successors(Arena *a, const Func *f);

/* All the blocks, each after those that dominate it; by index if that will do. */
uint32_t *walk_blocks(Arena *a, const Func *f);

/* Visits floating nodes, each once in a round. Stale once a node is added. */
typedef struct {
    Arena *arena;
    const Func *f;
    uint32_t round;   /* add one to start again */
    uint32_t *met_in; /* for each node, the last round that met it */
    RefVec path, found;
} PureWalk;

PureWalk walk_start(Arena *a, const Func *f);

/* The pure nodes that `root` needs, itself included, that this round has not met; operands come first.
 * Valid until the next call. */
const RefVec *walk_pure(PureWalk *w, Ref root);

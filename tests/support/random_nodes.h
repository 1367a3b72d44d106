/* random_nodes.h: random well-formed pure nodes, over every operation and width. */
#pragma once
#include "ir/ir.h"
#include "support/random.h"

unsigned random_width(Random *r);
Value random_value(Random *r, unsigned bits); /* each word is edgy, and floats are often ordinary numbers */

/* A node that passes ir_node_fault and cannot trap, with operands from `pool` (mostly its last few) or new constants.
 * The constants are added to `f`; the node is not. */
Node random_node(Random *r, Func *f, const RefVec *pool);

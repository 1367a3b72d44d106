/* verify.h: checks that a function keeps the rules of ir/ir.h and ir/ops.h: widths, kinds of operand, the arity of
 * phis, agreement between edges and exits, and that definitions dominate their uses, also through floating nodes.
 * Pure nodes that nothing listed uses are not checked. Takes near-linear time. */
#pragma once
#include "ir/ir.h"

/* Fails: ERR_INTERNAL for the first fault, described in `a`; raises ERR_BUDGET. */
MUST_CHECK Err ir_verify(Arena *a, const Func *f);

/* What is wrong with the operands and widths of one node, which need not be in `f` yet; NULL if nothing is. */
const char *ir_node_fault(const Func *f, Node n);

/* fold.h: the steps that ir_fold tries on a node that is about to be made. Each gives an equal node that is simpler or
 * nearer the canonical form, or 0 if it has none. Private to src/ir. */
#pragma once
#include "ir/ir.h"

Ref fold_pieces(Func *f, Node n);    /* extension, truncation, extraction, insertion and concatenation */
Ref fold_addresses(Func *f, Node n); /* arithmetic on OP_ADDR, OP_FRAME and OP_TLS */
Ref fold_rules(Func *f, Node n);     /* the algebraic rules, which are data */
KnownBits fold_known_bits(const Func *f, Node n);

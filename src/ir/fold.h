/* fold.h: the steps that ir_fold tries on a node that is about to be made. Each gives an equal node that is simpler or
 * nearer the canonical form, or 0 if it has none. Private to src/ir. */
#pragma once
#include "ir/ir.h"

Ref fold_pieces(Func *f, Node n);    /* extension, truncation, extraction, insertion and concatenation */
Ref fold_addresses(Func *f, Node n); /* arithmetic on OP_ADDR, OP_FRAME and OP_TLS */
Ref fold_division(Func *f, Node n);  /* multiplications that stand for a division by a constant */
Ref fold_rules(Func *f, Node n);     /* the algebraic rules, which are data */
KnownBits fold_known_bits(const Func *f, Node n);

Ref ir_find(const Func *f, Node n); /* the equal node that already exists, or 0 */
Ref ir_intern_known(Func *f, Node n, KnownBits known);

/* Any node as fold_unscaled times the constant fold_factor. */
static inline bool fold_is_scaled(const Func *f, Ref r) {
    Node n = ir_node(f, r);
    return !n.lane && (n.op == OP_NEG || ((n.op == OP_MUL || n.op == OP_SHL) && ir_is_const(f, n.in[1])));
}

static inline Ref fold_unscaled(const Func *f, Ref r) { return fold_is_scaled(f, r) ? ir_input(f, r, 0) : r; }

static inline uint64_t fold_factor(const Func *f, Ref r) {
    Node n = ir_node(f, r);
    if (!fold_is_scaled(f, r)) return 1;
    if (n.op == OP_NEG) return bits_mask(n.bits);
    return n.op == OP_MUL ? ir_value(f, n.in[1]) : bit_at((unsigned)(ir_value(f, n.in[1]) % n.bits));
}

/* halves.h: what the passes on integers held in two registers share. */
#pragma once
#include "ir/ir.h"

static inline Ref upper(Func *f, Ref whole) {
    return ir_extract(f, ir_bits(f, whole) / 2, whole, ir_bits(f, whole) / 2);
}
static inline Ref lower(Func *f, Ref whole) { return ir_resize(f, ir_bits(f, whole) / 2, whole); }

/* What has the same low bits as a count, as far as `mask` goes. */
static inline Ref count_source(const Func *f, Ref r, uint64_t mask) {
    for (Node n = ir_node(f, r);; n = ir_node(f, r = n.in[0])) {
        bool resizes = n.op >= OP_ZEXT && n.op <= OP_TRUNC && MIN(n.bits, ir_bits(f, n.in[0])) >= 8;
        if (!resizes && (n.op != OP_AND || ~f->known[n.in[1]].ones & mask)) return r;
    }
}

#include "ir/journal.h"

Func *ir_journal(Func *f, Journal *journal) {
    for (Ref r = 1; journal && r < f->nodes.count; r++) {
        if (ir_op(f, r) == OP_ADDR)
            VEC_PUSH(journal->arena, &journal->addresses, (MadeAddress){ir_anchor(f, r), ir_address(f, r)});
        if (ir_is_const(f, r) && ir_bits(f, r) <= 64)
            map_put(journal->arena, &journal->constants, (uint64_t)ir_signed(f, r), 1);
    }
    return f;
}

#include "ir/journal.h"

Func *ir_journal(Func *f, Journal *journal) {
    for (Ref r = 1; journal && r < f->nodes.count; r++)
        if (ir_op(f, r) == OP_ADDR)
            VEC_PUSH(journal->arena, &journal->addresses, (MadeAddress){ir_anchor(f, r), ir_address(f, r)});

    return f;
}

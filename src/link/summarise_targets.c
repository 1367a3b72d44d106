/* What the link needs to bound the arguments of open calls: see limits.c. */
#include "link/summariser.h"

enum { DEEPEST_PATH = 3 };

/* Every element of a table has one type, so an index into one is left out. */
static Ref object_of(const Func *f, Ref load, int64_t *offset) {
    Ref base = ir_base(f, ir_input(f, load, 0), offset);
    for (unsigned side = 0; ir_op(f, base) == OP_ADD && side < 2; side++)
        if (ir_op(f, ir_input(f, base, side)) == OP_ADDR) return ir_input(f, base, side);
    return base;
}

TargetHolder summarise_target(const Func *f, Ref target) {
    Ref r = target;
    uint64_t hash = 0;
    uint32_t field = 0;
    for (unsigned depth = 0; depth < DEEPEST_PATH && ir_op(f, r) == OP_LOAD; depth++) {
        int64_t offset;
        r = object_of(f, r, &offset);
        hash = hash_mix(hash + (uint64_t)offset + 1);
        if (ir_op(f, r) == OP_ADDR) return (TargetHolder){ir_address(f, r), (uint32_t)hash, field};
        if (!depth) field = (uint32_t)offset + 1;
    }
    return (TargetHolder){f->address, (uint32_t)hash_mix(~hash + r), field};
}

#include "opt/unmask/privacy.h"

#include "base/loops.h"
#include "opt/unmask/memory.h"

#define UNSEEN UINT32_MAX
#define VARIES (UINT32_MAX - 1)

static bool overlaps(const StatePlace *cell, int64_t offset, int64_t size) {
    return cell->where < offset + size && offset < cell->where + (int64_t)cell->bits / 8;
}

static uint32_t count_stores(const Func *f, const Block *block, const Map *aliases, const StatePlace *cell) {
    uint32_t count = 0;
    VEC_EACH (statement, &block->statements) {
        Node n = ir_node(f, statement->node);
        Ref address = n.op == OP_STORE ? memory_address(f, aliases, statement->node) : 0;
        count += ir_op(f, address) == OP_FRAME && overlaps(cell, ir_offset(f, address), ir_bits(f, n.in[1]) / 8);
    }
    return count;
}

Privacy privacy_assume(Arena *keep, const Func *f, const Waymarks *marks, const Route *route, const Map *aliases,
                       StatePlace cell) {
    Privacy privacy = {cell};
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        uint32_t front = route_block_under(route, waymarks_source(marks, b));
        if (front == NO_VERTEX) continue;
        while (privacy.stores.count <= front) VEC_PUSH(keep, &privacy.stores, UNSEEN);
        uint32_t count = count_stores(f, &f->blocks.at[b], aliases, &cell), *noted = &privacy.stores.at[front];
        *noted = *noted == UNSEEN || *noted == count ? count : VARIES;
    }
    return privacy;
}

/* A pointer that was unknown may have turned out to be the cell's address, which leaves no object to show for it. */
bool privacy_holds(const Privacy *privacy, const Func *f, const Waymarks *marks, const Route *route) {
    VEC_EACH (object, &f->frame)
        if (overlaps(&privacy->cell, object->offset, object->size)) return false;
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        uint32_t front = route_block_under(route, waymarks_source(marks, b));
        if (front == NO_VERTEX) continue;
        if (front >= privacy->stores.count ||
            privacy->stores.at[front] != waymarks_count_stores(marks, b, &privacy->cell))
            return false;
    }
    return true;
}

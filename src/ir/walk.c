#include "ir/walk.h"

#include "base/loops.h"

U32Vec *walk_successors(Arena *a, const Func *f) {
    U32Vec *successors = NEW(a, U32Vec, f->blocks.count);
    for (uint32_t b = 0; b < f->blocks.count; b++) successors[b] = f->blocks.at[b].succs;
    return successors;
}

/* If so, a path of rising indices leads to each block, and its dominators lie on that path. */
static bool all_follow_a_predecessor(const Func *f) {
    for (uint32_t b = 1; b < f->blocks.count; b++) {
        bool follows = false;
        VEC_EACH (pred, &f->blocks.at[b].preds) follows |= *pred < b;
        if (!follows) return false;
    }
    return true;
}

uint32_t *walk_blocks(Arena *a, const Func *f) {
    if (all_follow_a_predecessor(f)) {
        uint32_t *order = NEW(a, uint32_t, f->blocks.count);
        for (uint32_t b = 0; b < f->blocks.count; b++) order[b] = b;
        return order;
    }
    Loops loops = loops_find(a, walk_successors(a, f), f->blocks.count);
    for (uint32_t b = 0; b < f->blocks.count; b++)
        if (loops.position[b] == NO_VERTEX) loops.order[loops.count++] = b;
    return loops.order;
}

PureWalk walk_start(Arena *a, const Func *f) { return (PureWalk){a, f, 1, NEW(a, uint32_t, f->nodes.count)}; }

static bool enter(PureWalk *w, Ref r) {
    if (w->met_in[r] == w->round || !ir_is_pure(w->f, r)) return false;
    w->met_in[r] = w->round;
    VEC_PUSH(w->arena, &w->path, r);
    return true;
}

const RefVec *walk_pure(PureWalk *w, Ref root) {
    w->found.count = 0;
    enter(w, root);
    while (w->path.count) {
        Node n = ir_node(w->f, VEC_LAST(&w->path));
        unsigned i = 0;
        while (i < op_info[n.op].inputs && !enter(w, n.in[i])) i++;
        if (i == op_info[n.op].inputs) VEC_PUSH(w->arena, &w->found, VEC_POP(&w->path));
    }
    return &w->found;
}

/* The iteration of Cooper, Harvey and Kennedy ("A Simple, Fast Dominance Algorithm", 2001), with Myers's
 * skew-binary jump pointers so that a join with thousands of predecessors stays cheap. */
#include "base/dominators.h"

uint32_t dominators_common(const Dominators *d, uint32_t x, uint32_t y) {
    if (d->depth[x] < d->depth[y]) {
        uint32_t deeper = y;
        y = x;
        x = deeper;
    }
    while (d->depth[x] > d->depth[y]) x = d->depth[d->skip[x]] >= d->depth[y] ? d->skip[x] : d->parent[x];
    while (x != y) {
        const uint32_t *up = d->skip[x] != d->skip[y] ? d->skip : d->parent;
        x = up[x];
        y = up[y];
    }
    return x;
}

static void attach(Dominators *d, uint32_t v, uint32_t parent) {
    uint32_t far = d->skip[parent];
    d->parent[v] = parent;
    d->depth[v] = d->depth[parent] + 1;
    d->skip[v] = d->depth[parent] - d->depth[far] == d->depth[far] - d->depth[d->skip[far]] ? d->skip[far] : parent;
}

Dominators dominators_find(Arena *a, const U32Vec *successors, uint32_t count, const Loops *loops) {
    Dominators d = {NEW(a, uint32_t, count), NEW(a, uint32_t, count), NEW(a, uint32_t, count)};
    /* Candidates that must dominate a header's immediate dominator too; only irreducible loops add any. */
    U32Vec *also_above = NEW(a, U32Vec, count);
    for (bool changed = true; changed;) {
        for (uint32_t v = 1; v < count; v++) d.parent[v] = NO_VERTEX;
        for (uint32_t i = 0; i < loops->count; i++) {
            uint32_t v = loops->order[i];
            VEC_EACH (above, &also_above[v]) d.parent[v] = dominators_common(&d, d.parent[v], *above);
            if (v) attach(&d, v, d.parent[v]);
            VEC_EACH (next, &successors[v]) {
                uint32_t *parent = &d.parent[*next];
                if (loops->position[*next] > i) *parent = *parent == NO_VERTEX ? v : dominators_common(&d, *parent, v);
            }
        }
        changed = false;
        for (uint32_t i = 0; i < loops->count; i++) {
            VEC_EACH (header, &successors[loops->order[i]]) {
                if (loops->position[*header] > i) continue;
                uint32_t common = dominators_common(&d, d.parent[*header], loops->order[i]);
                if (common == d.parent[*header]) continue;
                VEC_PUSH(a, &also_above[*header], common);
                changed = true;
            }
        }
    }
    return d;
}

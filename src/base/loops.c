/* Headers come from one depth-first search, as in Wei et al., "A New Algorithm for Identifying Loops in
 * Decompilation" (SAS 2007). Listing each loop's members in reverse post-order then gives a weak topological order. */
#include "base/loops.h"

typedef struct {
    uint32_t *parent;
    uint32_t *depth; /* place on the search path, from 1; 0 when not on it */
} Search;

typedef struct {
    uint32_t vertex, untaken; /* its successors are taken from the last */
} Visit;

/* Weaves `header` into the chain of loops around `vertex`, keeping the chain sorted by depth. */
static void add_header(const Search *s, uint32_t vertex, uint32_t header) {
    while (header != NO_VERTEX && vertex != header) {
        uint32_t inner = s->parent[vertex];
        if (inner == NO_VERTEX || s->depth[inner] < s->depth[header]) {
            s->parent[vertex] = header;
            vertex = header;
            header = inner;
        } else {
            vertex = inner;
        }
    }
}

/* Fills parent, marks headers in `end`, and gives the vertices in post-order. */
static U32Vec search(Arena *a, const U32Vec *successors, uint32_t count, Loops *loops) {
    Search s = {loops->parent, NEW(a, uint32_t, count)};
    bool *seen = NEW(a, bool, count);
    Visit *path = arena_reserve(a, count, sizeof *path), at = {0, successors[0].count};
    U32Vec finished = {arena_reserve(a, count, sizeof(uint32_t))};
    seen[0] = true;
    for (uint32_t depth = s.depth[0] = 1;;) {
        uint32_t v = at.vertex;
        if (!at.untaken) {
            s.depth[v] = 0;
            finished.at[finished.count++] = v;
            if (!--depth) break;
            at = path[depth - 1];
            add_header(&s, at.vertex, s.parent[v]);
            continue;
        }
        uint32_t next = successors[v].at[--at.untaken];
        if (!seen[next]) {
            seen[next] = true;
            path[depth - 1] = at;
            at = (Visit){next, successors[next].count};
            s.depth[next] = ++depth;
            continue;
        }
        if (s.depth[next]) loops->end[next] = 1;
        while (next != NO_VERTEX && !s.depth[next]) next = s.parent[next];
        add_header(&s, v, next);
    }
    return finished;
}

Loops loops_find(Arena *a, const U32Vec *successors, uint32_t count) {
    uint32_t *zeros = NEW(a, uint32_t, 2 * (size_t)count), *nones = arena_reserve(a, 2 * (size_t)count, sizeof *nones);
    memset(nones, UINT8_MAX, 2 * (size_t)count * sizeof *nones);
    Loops loops = {0, .order = zeros, .position = nones, .parent = nones + count, .end = zeros + count};
    ArenaLoan loan = arena_borrow(a);
    U32Vec finished = search(loan.arena, successors, count, &loops);

    uint32_t *size = NEW(loan.arena, uint32_t, 2 * (size_t)count), *next_free = size + count;
    VEC_EACH (v, &finished) {
        size[*v]++;
        if (loops.parent[*v] != NO_VERTEX) size[loops.parent[*v]] += size[*v];
    }
    while (finished.count) {
        uint32_t v = VEC_POP(&finished);
        uint32_t *place = loops.parent[v] == NO_VERTEX ? &loops.count : &next_free[loops.parent[v]];
        loops.position[v] = *place;
        loops.order[*place] = v;
        next_free[v] = *place + 1;
        *place += size[v];
        if (loops.end[v]) loops.end[v] = *place;
    }
    arena_repay(&loan);
    return loops;
}

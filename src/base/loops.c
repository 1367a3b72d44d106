/* Headers come from one depth-first search, as in Wei et al., "A New Algorithm for Identifying Loops in
 * Decompilation" (SAS 2007). Listing each loop's members in reverse post-order then gives a weak topological order. */
#include "base/loops.h"

typedef struct {
    uint32_t *parent;
    uint32_t *depth; /* place on the search path, from 1; 0 when not on it */
} Search;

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
    uint32_t *taken = NEW(a, uint32_t, count);
    bool *seen = NEW(a, bool, count);
    U32Vec path = {0}, finished = {0};
    VEC_PUSH(a, &path, 0);
    seen[0] = true;
    s.depth[0] = 1;
    while (path.count) {
        uint32_t v = VEC_LAST(&path);
        if (taken[v] == successors[v].count) {
            s.depth[VEC_POP(&path)] = 0;
            VEC_PUSH(a, &finished, v);
            if (path.count) add_header(&s, VEC_LAST(&path), s.parent[v]);
            continue;
        }
        uint32_t next = successors[v].at[successors[v].count - ++taken[v]];
        if (!seen[next]) {
            seen[next] = true;
            VEC_PUSH(a, &path, next);
            s.depth[next] = path.count;
            continue;
        }
        if (s.depth[next]) loops->end[next] = 1;
        while (next != NO_VERTEX && !s.depth[next]) next = s.parent[next];
        add_header(&s, v, next);
    }
    return finished;
}

Loops loops_find(Arena *a, const U32Vec *successors, uint32_t count) {
    Loops loops = {0, NEW(a, uint32_t, count), NEW(a, uint32_t, count), NEW(a, uint32_t, count),
                   NEW(a, uint32_t, count)};
    for (uint32_t v = 0; v < count; v++) loops.position[v] = loops.parent[v] = NO_VERTEX;
    U32Vec finished = search(a, successors, count, &loops);

    uint32_t *size = NEW(a, uint32_t, count), *next_free = NEW(a, uint32_t, count);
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
    return loops;
}

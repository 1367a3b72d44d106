/* Havlak's loops, found in one depth-first search with the repair of Ramalingam, "Identifying Loops in Almost Linear
 * Time" (TOPLAS 1999): an edge across the search tree counts only once the search is back where its two ends meet.
 * Listing each loop's members in reverse post-order then gives a weak topological order. */
#include "base/loops.h"

typedef enum { UNSEEN, ON_PATH, FINISHED } Progress;

/* Lists of edges count from 1. */
typedef struct {
    uint32_t from, to, next;
} Edge;

typedef struct {
    uint32_t above;    /* in the search tree */
    uint32_t untaken;  /* its successors are taken from the last */
    uint32_t back;     /* the edges that return to it */
    uint32_t meeting;  /* the edges across whose ends meet here */
    uint32_t entering; /* the edges across that lead to it, or into its loop */
    Progress progress;
} Vertex;

typedef struct {
    Arena *arena;
    Loops *loops;
    Vertex *vertices;
    uint32_t *toward_path, *toward_header; /* sets, each named by a vertex that leads to itself */
    VEC(Edge) edges;
    U32Vec members;
} Search;

static uint32_t find(uint32_t *sets, uint32_t v) {
    while (sets[v] != v) v = sets[v] = sets[sets[v]];
    return v;
}

static void add_edge(Search *s, uint32_t *list, uint32_t from, uint32_t to) {
    VEC_PUSH(s->arena, &s->edges, (Edge){from, to, *list});
    *list = s->edges.count;
}

static void add_member(Search *s, uint32_t header, uint32_t v) {
    v = find(s->toward_header, v);
    if (v == header) return;
    s->toward_header[v] = s->loops->parent[v] = header;
    s->members.at[s->members.count++] = v;
}

static void add_sources(Search *s, uint32_t header, uint32_t list) {
    for (; list; list = s->edges.at[list - 1].next) add_member(s, header, s->edges.at[list - 1].from);
}

/* What reaches an edge back to the vertex, from below it, is its loop. */
static void finish(Search *s, uint32_t v) {
    Vertex *vertex = &s->vertices[v];
    for (uint32_t at = vertex->meeting, next; at; at = next) {
        Edge *edge = &s->edges.at[at - 1];
        uint32_t *entering = &s->vertices[find(s->toward_header, edge->to)].entering;
        next = edge->next;
        edge->next = *entering;
        *entering = at;
    }
    s->loops->end[v] = vertex->back != 0;
    add_sources(s, v, vertex->back);
    while (s->members.count) {
        const Vertex *member = &s->vertices[VEC_POP(&s->members)];
        add_member(s, v, member->above);
        add_sources(s, v, member->entering);
    }
    vertex->progress = FINISHED;
    s->toward_path[v] = vertex->above;
}

static void enter(Search *s, uint32_t v, uint32_t above, uint32_t successor_count) {
    s->vertices[v] = (Vertex){above, successor_count, .progress = ON_PATH};
    s->toward_path[v] = s->toward_header[v] = v;
}

/* Fills parent, marks headers in `end`, and gives the vertices in post-order. */
static U32Vec search(Arena *a, const U32Vec *successors, uint32_t count, Loops *loops) {
    uint32_t *lists = arena_reserve(a, 4 * (size_t)count, sizeof *lists);
    Search s = {a, loops, NEW(a, Vertex, count), lists, lists + count, .members = {lists + 2 * (size_t)count}};
    U32Vec finished = {lists + 3 * (size_t)count};
    VEC_RESERVE(a, &s.edges, count);
    REQUIRE(s.edges.at);
    enter(&s, 0, 0, successors[0].count);
    for (uint32_t v = 0; s.vertices[v].progress == ON_PATH;) {
        if (!s.vertices[v].untaken) {
            finish(&s, finished.at[finished.count++] = v);
            v = s.vertices[v].above;
            continue;
        }
        uint32_t next = successors[v].at[--s.vertices[v].untaken];
        if (s.vertices[next].progress == UNSEEN) {
            enter(&s, next, v, successors[next].count);
            v = next;
        } else if (s.vertices[next].progress == ON_PATH) {
            add_edge(&s, &s.vertices[next].back, v, next);
        } else {
            add_edge(&s, &s.vertices[find(s.toward_path, next)].meeting, v, next);
        }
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

#include "match/diff.h"

#include "match/align.h"

#include <xxhash.h>

static const float sure_belief = 0.9f;
static const float least_belief = 0.5f;
static const float least_similarity = 0.2f; /* of two functions that are paired for being used in the same place */

typedef struct {
    Arena *arena;
    Diff diff;
    uint32_t followed; /* how many of the pairs have had their references paired */
} Pairer;

static bool is_free(const Pairer *p, uint32_t x, uint32_t y) {
    return !p->diff.partner[0][x] && !p->diff.partner[1][y];
}

static float similarity(const Pairer *p, uint32_t x, uint32_t y) {
    return sketch_compare(&p->diff.side[0]->sketches[x], &p->diff.side[1]->sketches[y]).similarity;
}

static bool same_code(const Pairer *p, uint32_t x, uint32_t y) {
    uint64_t exact = p->diff.side[0]->digests[x].exact;
    return exact && exact == p->diff.side[1]->digests[y].exact;
}

static void pair(Pairer *p, uint32_t x, uint32_t y, float confidence) {
    if (!is_free(p, x, y)) return;
    p->diff.partner[0][x] = y + 1;
    p->diff.partner[1][y] = x + 1;
    VEC_PUSH(p->arena, &p->diff.pairs, (Pairing){{x, y}, similarity(p, x, y), confidence});
}

/* Two functions with one outline refer to the same things in the same order. */
static void follow_references(Pairer *p) {
    for (; p->followed < p->diff.pairs.count; p->followed++) {
        Pairing known = p->diff.pairs.at[p->followed];
        const Digest *x = &p->diff.side[0]->digests[known.function[0]];
        const Digest *y = &p->diff.side[1]->digests[known.function[1]];
        if (x->outline != y->outline || x->referents.count != y->referents.count) continue;
        for (uint32_t i = 0; i < x->referents.count; i++) {
            Referent left = x->referents.at[i], right = y->referents.at[i];
            if (left.kind == REFERS_TO_FUNCTION && right.kind == REFERS_TO_FUNCTION &&
                is_free(p, left.function, right.function) &&
                (same_code(p, left.function, right.function) ||
                 similarity(p, left.function, right.function) >= least_similarity))
                pair(p, left.function, right.function, known.confidence);
        }
    }
}

enum { AMBIGUOUS = UINT32_MAX };

static uint64_t name_key(const Sketch *sketch) { return XXH3_64bits(sketch->name, strlen(sketch->name)); }

static Map functions_by_name(Arena *a, const Profile *profile) {
    Map named = {0};
    for (uint32_t i = 0; i < profile->count; i++) {
        const Sketch *sketch = &profile->sketches[i];
        if (sketch->name && profile->program->shapes.at[i].role != ROLE_STUB)
            map_put(a, &named, name_key(sketch), map_get(&named, name_key(sketch)) ? AMBIGUOUS : i + 1);
    }
    return named;
}

static void pair_by_name(Pairer *p) {
    const Profile *first = p->diff.side[0];
    Map ours = functions_by_name(p->arena, first), theirs = functions_by_name(p->arena, p->diff.side[1]);
    for (uint32_t x = 0; x < first->count; x++) {
        const Sketch *sketch = &first->sketches[x];
        uint32_t y = sketch->name && map_get(&ours, name_key(sketch)) == x + 1 ? map_get(&theirs, name_key(sketch)) : 0;
        if (y && y != AMBIGUOUS) pair(p, x, y - 1, 1);
    }
}

/* Functions that nothing tells apart are still not new, so they pair off in the order of their addresses. */
static void pair_identical(Pairer *p) {
    const Profile *first = p->diff.side[0], *second = p->diff.side[1];
    uint32_t *next = NEW(p->arena, uint32_t, second->count);
    Map first_with = {0};
    for (uint32_t y = second->count; y--;) {
        if (p->diff.partner[1][y] || !second->digests[y].exact) continue;
        next[y] = map_get(&first_with, second->digests[y].exact);
        map_put(p->arena, &first_with, second->digests[y].exact, y + 1);
    }
    for (uint32_t x = 0; x < first->count; x++) {
        uint32_t y = p->diff.partner[0][x] ? 0 : map_get(&first_with, first->digests[x].exact);
        if (!y) continue;
        pair(p, x, y - 1, 0);
        if (next[y - 1]) map_put(p->arena, &first_with, first->digests[x].exact, next[y - 1]);
    }
}

static void pair_likely(Pairer *p, const CandidateVec *lists, float least, bool only_same_code) {
    for (uint32_t x = 0; x < p->diff.side[0]->count; x++) {
        VEC_EACH (c, &lists[x]) {
            if (c->belief <= least || (only_same_code && !same_code(p, x, id_function(c->id)))) continue;
            pair(p, x, id_function(c->id), c->confidence);
            if (only_same_code) follow_references(p);
        }
    }
    follow_references(p);
}

static int by_importance(const void *left, const void *right) {
    const Pairing *x = left, *y = right;
    if (x->change != y->change) return COMPARE(x->change, y->change);
    return x->novelty != y->novelty ? COMPARE(y->novelty, x->novelty) : COMPARE(x->function[0], y->function[0]);
}

Diff diff_make(Arena *a, Arena *scratch, const Profile *first, const Profile *second) {
    Pairer p = {a, {{first, second}, .partner = {NEW(a, uint32_t, first->count), NEW(a, uint32_t, second->count)}}};
    const CandidateVec *lists = align(scratch, first, collection_of(scratch, second), 1);
    pair_by_name(&p);
    pair_likely(&p, lists, sure_belief, false);
    pair_likely(&p, lists, least_belief, false);
    pair_likely(&p, lists, 0.01f, true);
    pair_identical(&p);
    diff_find_changes(a, &p.diff);
    VEC_SORT(&p.diff.pairs, by_importance);
    return p.diff;
}

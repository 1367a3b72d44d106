#include "match/diff.h"

#include "match/align.h"

#include <xxhash.h>

enum { MOST_CALLERS_CLIMBED = 4 };
static const float sure_belief = 0.9f;
static const float likely_belief = 0.5f;
static const float least_confidence = 0.15f;
static const float least_score = 0.25f;
static const float least_rest_belief = 0.1f;
static const float least_similarity = 0.2f; /* of two functions that are paired for being used in the same place */
static const float doubt_of_outer = 8.0f, weight_of_call = 25.0f; /* in the units of features' weights */
static const float clearly_better = 0.05f;
static const float missing_share = 0.4f;
static const float missing_argument = 0.1f; /* inlining removes the arguments of the call itself */

typedef struct {
    Arena *arena;
    Diff diff;
    const CandidateVec *lists;
    Map datum_number[2]; /* the address of a datum -> a number that it shares with its counterpart */
    uint32_t followed;   /* how many of the pairs have had their references paired */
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

static float confidence_in(const Pairer *p, uint32_t x, uint32_t y) {
    VEC_EACH (c, &p->lists[x])
        if (id_function(c->id) == y) return c->confidence;
    return 0;
}

static void pair(Pairer *p, uint32_t x, uint32_t y, float confidence) {
    if (!is_free(p, x, y)) return;
    p->diff.partner[0][x] = y + 1;
    p->diff.partner[1][y] = x + 1;
    VEC_PUSH(p->arena, &p->diff.pairs, (Pairing){{x, y}, similarity(p, x, y), confidence});
}

static void pair_referents(Pairer *p, Referent x, Referent y, float confidence) {
    if (x.kind != y.kind || x.text) return;
    if (x.kind == REFERS_TO_FUNCTION) {
        if (is_free(p, x.function, y.function) &&
            (same_code(p, x.function, y.function) || similarity(p, x.function, y.function) >= least_similarity))
            pair(p, x.function, y.function, confidence);
    } else if (!map_get(&p->datum_number[0], x.address) && !map_get(&p->datum_number[1], y.address)) {
        uint32_t number = p->datum_number[0].count + 1;
        map_put(p->arena, &p->datum_number[0], x.address, number);
        map_put(p->arena, &p->datum_number[1], y.address, number);
    }
}

/* Two functions with one outline refer to the same things in the same order. */
static void follow_references(Pairer *p) {
    for (; p->followed < p->diff.pairs.count; p->followed++) {
        Pairing known = p->diff.pairs.at[p->followed];
        const Digest *x = &p->diff.side[0]->digests[known.function[0]];
        const Digest *y = &p->diff.side[1]->digests[known.function[1]];
        for (uint32_t i = 0; same_outline(x, y) && i < x->referents.count; i++)
            pair_referents(p, x->referents.at[i], y->referents.at[i], known.confidence);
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

typedef enum { SOLE_WITH_REFERENCES, ANY_WITH_REFERENCES, ANY_WITH_CODE } Twins;

/* The same for two functions with the same code that refer to things that are paired so far. */
static uint64_t identity(const Pairer *p, unsigned side, uint32_t function, Twins twins) {
    const Profile *profile = p->diff.side[side];
    uint64_t key = profile->digests[function].exact;
    if (twins == ANY_WITH_CODE) return key;
    VEC_EACH (used, &profile->digests[function].referents) {
        uint32_t number = map_get(&p->datum_number[side], used->address);
        if (used->kind == REFERS_TO_FUNCTION && p->diff.partner[side][used->function])
            number = side ? used->function + 1 : p->diff.partner[0][used->function];
        key = hash_mix(key) + number;
    }
    return key;
}

static bool is_open(const Pairer *p, unsigned side, uint32_t function) {
    return !p->diff.partner[side][function] && p->diff.side[side]->digests[function].exact;
}

/* Functions that nothing tells apart are still not new, so in the end they pair off in the order of their addresses. */
static void pair_identical(Pairer *p, Twins twins) {
    uint32_t *next[2];
    uint64_t *keys = NEW(p->arena, uint64_t, p->diff.side[0]->count);
    Map first_with[2] = {0};
    for (unsigned side = 0; side < 2; side++) {
        next[side] = NEW(p->arena, uint32_t, p->diff.side[side]->count);
        for (uint32_t function = p->diff.side[side]->count; function--;) {
            if (!is_open(p, side, function)) continue;
            uint64_t key = identity(p, side, function, twins);
            if (!side) keys[function] = key;
            next[side][function] = map_get(&first_with[side], key);
            map_put(p->arena, &first_with[side], key, function + 1);
        }
    }
    for (uint32_t first = 0; first < p->diff.side[0]->count; first++) {
        if (!is_open(p, 0, first) || map_get(&first_with[0], keys[first]) != first + 1) continue;
        uint32_t x = first + 1, y = map_get(&first_with[1], keys[first]);
        bool is_sole = y && !next[0][first] && !next[1][y - 1];
        for (; x && y && (is_sole || twins != SOLE_WITH_REFERENCES); x = next[0][x - 1], y = next[1][y - 1])
            pair(p, x - 1, y - 1, confidence_in(p, x - 1, y - 1));
    }
    follow_references(p);
}

static void pair_likely(Pairer *p, float least, bool only_same_code) {
    for (uint32_t x = 0; x < p->diff.side[0]->count; x++) {
        VEC_EACH (c, &p->lists[x]) {
            if (c->belief <= least ||
                (only_same_code ? !same_code(p, x, id_function(c->id)) : c->confidence < least_confidence))
                continue;
            pair(p, x, id_function(c->id), c->confidence);
        }
    }
    follow_references(p);
}

static int by_score(const void *left, const void *right) {
    const Pairing *x = left, *y = right;
    if (x->novelty != y->novelty) return COMPARE(y->novelty, x->novelty);
    return COMPARE(pair_key(x->function[0], x->function[1]), pair_key(y->function[0], y->function[1]));
}

/* Near twins split their beliefs, though the best of the pairs among them is most often right. */
static void pair_best_of_rest(Pairer *p) {
    VEC(Pairing) open = {0};
    for (uint32_t x = 0; x < p->diff.side[0]->count; x++)
        VEC_EACH (c, &p->lists[x])
            if (c->score >= least_score && c->belief > least_rest_belief && c->confidence >= least_confidence &&
                is_free(p, x, id_function(c->id)))
                VEC_PUSH(p->arena, &open,
                         (Pairing){{x, id_function(c->id)}, .confidence = c->confidence, .novelty = c->score});
    VEC_SORT(&open, by_score);
    VEC_EACH (best, &open) pair(p, best->function[0], best->function[1], best->confidence);
}

/* Whether `other`, a function of the other side, has the code that `outer` adds to its callee `inner`: above 0 if so.
 */
static float outer_evidence(const Pairer *p, unsigned side, uint32_t outer, uint32_t inner, uint32_t other) {
    const Profile *ours = p->diff.side[side];
    const Sketch *caller = &ours->sketches[outer], *callee = &ours->sketches[inner];
    const Sketch *theirs = &p->diff.side[!side]->sketches[other];
    float evidence = profile_is_permanent(ours, outer) ? 1 : -doubt_of_outer;
    VEC_EACH (feature, &caller->features) {
        FeatureKind kind = feature_kind(feature->hash);
        if (feature->presence != OWN || kind >= FEATURE_WHOLE || sketch_find(callee, feature->hash)) continue;
        float if_missing = kind == FEATURE_ARGUMENT ? missing_argument : missing_share;
        evidence += (float)feature->weight * (sketch_find(theirs, feature->hash) ? 1 - missing_share : -if_missing);
    }
    VEC_EACH (link, &caller->links) {
        uint32_t partner = p->diff.partner[side][link->function];
        if (link->presence == OWN && link->relation == USES && partner && link->function != inner &&
            !sketch_link(callee, USES, link->function))
            evidence += weight_of_call * (sketch_link(theirs, USES, partner - 1) ? 1 - missing_share : -missing_share);
    }
    return evidence;
}

/* Whether the function has no partner, or a clearly worse one than `other`. */
static bool would_leave(const Pairer *p, unsigned side, uint32_t function, uint32_t other) {
    uint32_t partner = p->diff.partner[side][function];
    const Sketch *ours = &p->diff.side[side]->sketches[function], *theirs = p->diff.side[!side]->sketches;
    return !partner || (!(ours->name && theirs[partner - 1].name) &&
                        sketch_compare(ours, &theirs[other]).similarity >
                            sketch_compare(ours, &theirs[partner - 1]).similarity + clearly_better);
}

static bool still_holds(const Pairer *p, const Pairing *pair) {
    return p->diff.partner[0][pair->function[0]] == pair->function[1] + 1;
}

/* A function that has its callee inlined may look more like that callee than like itself. */
static bool prefer_outer(Pairer *p, Pairing *pair, unsigned side) {
    const Profile *ours = p->diff.side[side];
    uint32_t inner = pair->function[side], other = pair->function[!side], best = 0;
    if (!still_holds(p, pair) || same_code(p, pair->function[0], pair->function[1]) ||
        profile_is_permanent(ours, inner))
        return false;
    float most = 0;
    VEC_EACH (link, &ours->sketches[inner].links) {
        if (link->relation != USED_BY || link->presence != OWN || !would_leave(p, side, link->function, other))
            continue;
        float evidence = outer_evidence(p, side, link->function, inner, other);
        if (evidence <= most) continue;
        most = evidence;
        best = link->function + 1;
    }
    if (!best) return false;
    uint32_t left = p->diff.partner[side][best - 1];
    if (left) p->diff.partner[!side][left - 1] = 0;
    p->diff.partner[side][inner] = 0;
    p->diff.partner[side][best - 1] = other + 1;
    p->diff.partner[!side][other] = best;
    pair->function[side] = best - 1;
    pair->similarity = similarity(p, pair->function[0], pair->function[1]);
    pair->confidence = confidence_in(p, pair->function[0], pair->function[1]);
    return true;
}

static void climb_to_callers(Pairer *p, uint32_t first_pair) {
    for (uint32_t i = first_pair; i < p->diff.pairs.count; i++)
        for (unsigned step = 0; step < MOST_CALLERS_CLIMBED; step++)
            if (!prefer_outer(p, &p->diff.pairs.at[i], 0) && !prefer_outer(p, &p->diff.pairs.at[i], 1)) break;
    uint32_t kept = 0;
    VEC_EACH (known, &p->diff.pairs)
        if (still_holds(p, known)) p->diff.pairs.at[kept++] = *known;
    p->diff.pairs.count = kept;
}

static int by_importance(const void *left, const void *right) {
    const Pairing *x = left, *y = right;
    if (x->change != y->change) return COMPARE(x->change, y->change);
    return x->novelty != y->novelty ? COMPARE(y->novelty, x->novelty) : COMPARE(x->function[0], y->function[0]);
}

Diff diff_make(Arena *a, Arena *scratch, const Profile *first, const Profile *second) {
    Pairer p = {a, {{first, second}, .partner = {NEW(a, uint32_t, first->count), NEW(a, uint32_t, second->count)}}};
    p.lists = align(scratch, first, collection_of(scratch, second), 1);
    pair_by_name(&p);
    uint32_t named = p.diff.pairs.count;
    pair_likely(&p, sure_belief, true);
    pair_identical(&p, SOLE_WITH_REFERENCES);
    pair_likely(&p, sure_belief, false);
    pair_identical(&p, SOLE_WITH_REFERENCES);
    pair_likely(&p, likely_belief, true);
    pair_identical(&p, ANY_WITH_REFERENCES);
    pair_likely(&p, likely_belief, false);
    pair_identical(&p, ANY_WITH_CODE);
    climb_to_callers(&p, named);
    pair_best_of_rest(&p);
    climb_to_callers(&p, named);
    diff_find_changes(a, &p.diff);
    VEC_SORT(&p.diff.pairs, by_importance);
    return p.diff;
}

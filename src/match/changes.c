/* What differs between paired functions. */
#include "match/data_changes.h"

enum { SHIFTS_THAT_CORROBORATE = 3 };
static const float inlined_cover = 0.6f;     /* of a callee's features, that a caller must have to hold its code */
static const float inlining_novelty = 0.12f; /* the share of its features that inlining may alter in a caller */

typedef struct {
    Arena *arena;
    Diff *diff;
    DataPairs data;
    Map shifts; /* shift_key -> how often numbers moved by that much */
} Comparer;

static const Digest *digest_of(const Diff *diff, unsigned side, uint32_t function) {
    return &diff->side[side]->digests[function];
}

static uint64_t shift_key(Number from, Number to) {
    return ((uint64_t)to.value - (uint64_t)from.value) << 1 | (from.role == NUMBER_IS_OFFSET);
}

/* A new field moves offsets in many functions, and a new line moves many different line numbers, by one amount. */
static void count_shifts(Comparer *c) {
    Map counted = {0};
    VEC_EACH (pair, &c->diff->pairs) {
        const Digest *x = digest_of(c->diff, 0, pair->function[0]), *y = digest_of(c->diff, 1, pair->function[1]);
        for (uint32_t i = 0; same_outline(x, y) && i < x->numbers.count; i++) {
            Number from = x->numbers.at[i], to = y->numbers.at[i];
            uint64_t key = shift_key(from, to), witness = hash_mix(hash_mix(key) + (uint64_t)from.value);
            if (from.role == NUMBER_IS_OFFSET) witness += pair->function[0];
            if (from.value == to.value || map_get(&counted, witness)) continue;
            map_put(c->arena, &counted, witness, 1);
            map_put(c->arena, &c->shifts, key, map_get(&c->shifts, key) + 1);
        }
    }
}

/* A number that moves alone was changed on purpose. */
static bool has_only_shifted(const Comparer *c, const Digest *x, const Digest *y) {
    bool any = false;
    for (uint32_t i = 0; i < x->numbers.count; i++) {
        Number from = x->numbers.at[i], to = y->numbers.at[i];
        if (from.value == to.value) continue;
        if (from.role != NUMBER_IS_LINE && map_get(&c->shifts, shift_key(from, to)) < SHIFTS_THAT_CORROBORATE)
            return false;
        any = true;
    }
    return any;
}

/* Inlining gives a callee other arguments, and takes away the call and the result. */
static bool survives_inlining(uint32_t hash) {
    FeatureKind kind = feature_kind(hash);
    if (kind == FEATURE_ARGUMENT || kind == FEATURE_RESULT || kind == FEATURE_INTERFACE) return false;
    return kind <= FEATURE_CONSTANT || (feature_level(hash) == LEVEL_LOCAL && kind < FEATURE_WHOLE);
}

static bool holds_code_of(const Sketch *caller, const Sketch *callee) {
    float total = 0, found = 0;
    VEC_EACH (feature, &callee->features) {
        if (feature->presence != OWN || !survives_inlining(feature->hash)) continue;
        const Feature *same = sketch_find(caller, feature->hash);
        total += (float)feature->weight;
        found += same && same->presence == OWN ? (float)feature->weight : 0;
    }
    return total > 0 && found >= inlined_cover * total;
}

static bool is_unshared_use(const Diff *diff, unsigned side, const Link *link, const Sketch *theirs) {
    if (link->relation != USES || link->presence != OWN) return false;
    uint32_t partner = diff->partner[side][link->function];
    return !partner || !sketch_link(theirs, USES, partner - 1);
}

bool diff_is_new_use(const Diff *diff, unsigned side, const Link *link, const Sketch *theirs) {
    return is_unshared_use(diff, side, link, theirs) &&
           !holds_code_of(theirs, &diff->side[side]->sketches[link->function]);
}

typedef struct {
    float total, novelty;
    bool inlines, calls_anew;
} Difference;

static void add_difference(const Diff *diff, const Pairing *pair, unsigned side, Difference *d) {
    const Sketch *ours = &diff->side[side]->sketches[pair->function[side]];
    const Sketch *theirs = &diff->side[!side]->sketches[pair->function[!side]];
    VEC_EACH (feature, &ours->features) {
        if (feature->presence != OWN || feature_kind(feature->hash) >= FEATURE_WHOLE) continue;
        d->total += (float)feature->weight;
        d->novelty += sketch_find(theirs, feature->hash) ? 0 : (float)feature->weight;
    }
    VEC_EACH (link, &ours->links) {
        bool is_new = diff_is_new_use(diff, side, link, theirs);
        d->inlines |= !is_new && is_unshared_use(diff, side, link, theirs);
        d->calls_anew |= is_new;
        d->novelty += is_new ? HEAVIEST : 0;
    }
}

static void classify(const Comparer *c, Pairing *pair) {
    const Digest *x = digest_of(c->diff, 0, pair->function[0]), *y = digest_of(c->diff, 1, pair->function[1]);
    Difference d = {0};
    if (same_outline(x, y) && same_references(&c->data, x, y) && (x->exact == y->exact || has_only_shifted(c, x, y))) {
        pair->change = x->exact == y->exact ? DECANT_CHANGE_NONE : DECANT_CHANGE_LAYOUT;
        if (pair->change == DECANT_CHANGE_NONE) pair->similarity = 1;
        return;
    }
    pair->similarity = MIN(pair->similarity, 0.99f);
    add_difference(c->diff, pair, 0, &d);
    add_difference(c->diff, pair, 1, &d);
    pair->novelty = d.novelty;
    if (d.inlines && !d.calls_anew && d.novelty <= inlining_novelty * d.total)
        pair->change = DECANT_CHANGE_INLINING;
    else
        pair->change = d.novelty > 0 || same_outline(x, y) ? DECANT_CHANGE_LOGIC : DECANT_CHANGE_ARRANGEMENT;
}

static void find_inlinings(Comparer *c, unsigned side) {
    Diff *diff = c->diff;
    for (uint32_t function = 0; function < diff->side[side]->count; function++) {
        const Sketch *callee = &diff->side[side]->sketches[function];
        if (diff->partner[side][function]) continue;
        VEC_EACH (link, &callee->links) {
            uint32_t into =
                link->relation == USED_BY && link->presence > OWN / 2 ? diff->partner[side][link->function] : 0;
            if (into && holds_code_of(&diff->side[!side]->sketches[into - 1], callee))
                VEC_PUSH(c->arena, &diff->inlinings[side], (Inlining){function, into - 1});
        }
    }
}

/* A compiler turns a switch or an initialiser into a table, so a constant of the source may lie there. */
static void blame_sole_users(const Comparer *c) {
    enum { NOBODY = UINT32_MAX - 1, SEVERAL = UINT32_MAX };
    Diff *diff = c->diff;
    Map user_of = {0}; /* a changed table's address -> its user's index + 1 */
    VEC_EACH (change, &diff->data)
        if (change->datum[0].kind == REFERS_TO_CONSTANT) map_put(c->arena, &user_of, change->datum[0].address, NOBODY);
    for (uint32_t function = 0; function < diff->side[0]->count; function++) {
        VEC_EACH (used, &digest_of(diff, 0, function)->referents) {
            uint32_t user = map_get(&user_of, used->address);
            if (user && user != function + 1)
                map_put(c->arena, &user_of, used->address, user == NOBODY ? function + 1 : SEVERAL);
        }
    }
    VEC_EACH (pair, &diff->pairs)
        VEC_EACH (used, &digest_of(diff, 0, pair->function[0])->referents)
            if (map_get(&user_of, used->address) == pair->function[0] + 1)
                pair->change = MIN(pair->change, DECANT_CHANGE_DATA);
}

void diff_find_changes(Arena *a, Diff *diff) {
    Comparer c = {a, diff, data_compare(a, diff)};
    count_shifts(&c);
    VEC_EACH (pair, &diff->pairs) classify(&c, pair);

    blame_sole_users(&c);
    find_inlinings(&c, 0);
    find_inlinings(&c, 1);
}

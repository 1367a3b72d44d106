/* What differs between paired functions, and between the data that they refer to. */
#include "match/diff.h"

static const float inlined_cover = 0.6f;     /* of a callee's features, that a caller must have to hold its code */
static const float inlining_novelty = 0.12f; /* the share of its features that inlining may alter in a caller */

typedef struct {
    Arena *arena;
    Diff *diff;
    Map votes;   /* places_key -> how many references pair the two data */
    Map most[2]; /* a datum's address -> the most votes that any pairing of it has */
    VEC(DataChange) paired;
} Comparer;

static const Digest *digest_of(const Diff *diff, unsigned side, uint32_t function) {
    return &diff->side[side]->digests[function];
}

static bool is_data(const Referent *r) { return r->kind == REFERS_TO_CONSTANT || r->kind == REFERS_TO_VARIABLE; }
static uint64_t places_key(const Referent *x, const Referent *y) { return pair_key(x->address, y->address); }

static uint64_t contents(const Diff *diff, unsigned side, const Referent *r) {
    return referent_contents(diff->side[side]->program, r, UINT64_MAX);
}

static bool same_outline(const Digest *x, const Digest *y) {
    return x->exact && x->outline == y->outline && x->referents.count == y->referents.count;
}

static void vote(Comparer *c, Referent x, Referent y) {
    uint32_t votes = map_get(&c->votes, places_key(&x, &y)) + 1;
    map_put(c->arena, &c->votes, places_key(&x, &y), votes);
    map_put(c->arena, &c->most[0], x.address, MAX(votes, map_get(&c->most[0], x.address)));
    map_put(c->arena, &c->most[1], y.address, MAX(votes, map_get(&c->most[1], y.address)));
    if (votes == 1) VEC_PUSH(c->arena, &c->paired, (DataChange){{x, y}});
}

static bool is_best_pairing(const Comparer *c, const Referent *x, const Referent *y) {
    uint32_t votes = map_get(&c->votes, places_key(x, y));
    return votes == map_get(&c->most[0], x->address) && votes == map_get(&c->most[1], y->address);
}

static void pair_data(Comparer *c) {
    VEC_EACH (pair, &c->diff->pairs) {
        const Digest *x = digest_of(c->diff, 0, pair->function[0]), *y = digest_of(c->diff, 1, pair->function[1]);
        for (uint32_t i = 0; same_outline(x, y) && i < x->referents.count; i++)
            if (is_data(&x->referents.at[i]) && is_data(&y->referents.at[i]))
                vote(c, x->referents.at[i], y->referents.at[i]);
    }
}

/* Partners, or the same code calling partners: which of two such twins a call goes to makes no difference. */
static bool same_function(const Diff *diff, uint32_t x, uint32_t y) {
    if (diff->partner[0][x] == y + 1) return true;
    const Digest *left = digest_of(diff, 0, x), *right = digest_of(diff, 1, y);
    if (left->exact != right->exact || left->referents.count != right->referents.count) return false;
    for (uint32_t i = 0; i < left->referents.count; i++) {
        const Referent *ours = &left->referents.at[i];
        if (ours->kind == REFERS_TO_FUNCTION && diff->partner[0][ours->function] != right->referents.at[i].function + 1)
            return false;
    }
    return true;
}

static bool same_references(const Comparer *c, const Digest *x, const Digest *y) {
    for (uint32_t i = 0; i < x->referents.count; i++) {
        const Referent *left = &x->referents.at[i], *right = &y->referents.at[i];
        if (left->kind == REFERS_TO_FUNCTION && !same_function(c->diff, left->function, right->function)) return false;
        if (!is_data(left) || is_best_pairing(c, left, right)) continue;
        if (left->kind == REFERS_TO_VARIABLE || contents(c->diff, 0, left) != contents(c->diff, 1, right)) return false;
    }
    return true;
}

/* Compares two tables of pointers, and pairs the data that they lead to. */
static bool same_pointers(Comparer *c, const DataChange *pair) {
    const Program *first = c->diff->side[0]->program, *second = c->diff->side[1]->program;
    DataPointerVec xs = referent_pointers(first, &pair->datum[0]), ys = referent_pointers(second, &pair->datum[1]);
    bool same = xs.count == ys.count;
    for (uint32_t i = 0; same && i < xs.count; i++) {
        Referent x = referent_at(first, xs.at[i].anchor, (int32_t)xs.at[i].offset);
        Referent y = referent_at(second, ys.at[i].anchor, (int32_t)ys.at[i].offset);
        if (x.kind == REFERS_TO_FUNCTION || y.kind == REFERS_TO_FUNCTION)
            same = x.kind == y.kind && same_function(c->diff, x.function, y.function);
        else if (x.text && y.text)
            same = contents(c->diff, 0, &x) == contents(c->diff, 1, &y);
        else if (is_data(&x) && is_data(&y) && !map_get(&c->most[0], x.address) && !map_get(&c->most[1], y.address))
            vote(c, x, y);
    }
    return same;
}

static int by_address(const void *left, const void *right) {
    const DataChange *x = left, *y = right;
    return COMPARE(places_key(&x->datum[0], &x->datum[1]), places_key(&y->datum[0], &y->datum[1]));
}

static void compare_data(Comparer *c) {
    for (uint32_t i = 0; i < c->paired.count; i++) {
        DataChange pair = c->paired.at[i];
        if (!is_best_pairing(c, &pair.datum[0], &pair.datum[1])) continue;
        if (!same_pointers(c, &pair) || contents(c->diff, 0, &pair.datum[0]) != contents(c->diff, 1, &pair.datum[1]))
            VEC_PUSH(c->arena, &c->diff->data, pair);
    }
    VEC_SORT(&c->diff->data, by_address);
}

/* Inlining gives a callee other arguments, and takes away the call and the result. */
static bool survives_inlining(uint32_t hash) {
    FeatureKind kind = feature_kind(hash);
    if (kind == FEATURE_ARGUMENT || kind == FEATURE_RESULT || kind == FEATURE_INTERFACE) return false;
    return kind <= FEATURE_CONSTANT || (feature_level(hash) == LEVEL_LOCAL && kind != FEATURE_WHOLE);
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
        if (feature->presence != OWN || feature_kind(feature->hash) == FEATURE_WHOLE) continue;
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
    if (same_outline(x, y) && same_references(c, x, y)) {
        pair->change = x->exact == y->exact ? CHANGE_NONE : CHANGE_LAYOUT;
        if (pair->change == CHANGE_NONE) pair->similarity = 1;
        return;
    }
    add_difference(c->diff, pair, 0, &d);
    add_difference(c->diff, pair, 1, &d);
    pair->novelty = d.novelty;
    if (d.inlines && !d.calls_anew && d.novelty <= inlining_novelty * d.total)
        pair->change = CHANGE_INLINING;
    else
        pair->change = d.novelty > 0 || same_outline(x, y) ? CHANGE_LOGIC : CHANGE_ARRANGEMENT;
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
                pair->change = MIN(pair->change, CHANGE_DATA);
}

void diff_find_changes(Arena *a, Diff *diff) {
    Comparer c = {a, diff};
    pair_data(&c);
    VEC_EACH (pair, &diff->pairs) classify(&c, pair);
    compare_data(&c);
    blame_sole_users(&c);
    find_inlinings(&c, 0);
    find_inlinings(&c, 1);
}

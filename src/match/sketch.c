#include "match/sketch.h"

#include <math.h>

static const float borrowed_credit = 0.7f; /* for a function's own feature that the other has only in a callee */
static const float borrowed_need = 0.6f;
static const float unproven_weight = 12.0f; /* keeps two functions that do next to nothing from scoring highly */
static const float weaker_side_share = 0.5f;
static const float same_code_credit = 0.5f; /* of the doubt that the features leave */

const char *feature_kind_name(FeatureKind kind) {
#define AS_TEXT(name, text, ...) text,
    static const char *const names[] = {FEATURE_KINDS(AS_TEXT)};
    return kind < FEATURE_KIND_COUNT ? names[kind] : "unknown";
}

const char *relation_name(Relation relation) {
    static const char *const names[] = {"uses", "used by", "follows", "precedes", "shares data with"};
    return names[relation];
}

/* How much it matters that the other function has this feature too. */
static inline float need(const Feature *feature) {
    float presence = (float)feature->presence * (1.0f / OWN);
    return (float)feature->weight * (feature->presence == OWN ? 1 : borrowed_need * presence * presence);
}

static inline float credit(const Feature *wanted, const Feature *found) {
    int shortfall = MAX(wanted->presence - found->presence, 0);
    return 1 - (1 - borrowed_credit) * (float)shortfall * (1.0f / OWN);
}

float sketch_need(const FeatureVec *features) {
    float total = 0;
    for (uint32_t i = 0; i < features->count; i++) total += need(&features->at[i]);
    return total;
}

/* Each side must explain the other, with its own code or with its callees'. So inlining costs little in either
 * direction, while a function that merely contains the other fails on one side. */
Likeness sketch_compare(const Sketch *a, const Sketch *b) {
    const Feature *x = a->features.at, *y = b->features.at;
    float found_a = 0, found_b = 0;
    for (uint32_t i = 0, k = 0; i < a->features.count && k < b->features.count;) {
        uint32_t left = x[i].hash, right = y[k].hash;
        if (left == right) {
            found_a += need(&x[i]) * credit(&x[i], &y[k]);
            found_b += need(&y[k]) * credit(&y[k], &x[i]);
        }
        i += left <= right;
        k += right <= left;
    }
    float cover_a = found_a / (a->need + unproven_weight);
    float cover_b = found_b / (b->need + unproven_weight);
    float weaker = MIN(cover_a, cover_b);
    float similarity = weaker_side_share * weaker + (1 - weaker_side_share) * MAX(cover_a, cover_b);
    if (sketch_same_code(a, b)) similarity += same_code_credit * (1 - similarity) * similarity;
    return (Likeness){similarity, MIN(found_a, found_b)};
}

static int compare_hash(const void *hash, const void *feature) {
    return COMPARE(*(const uint32_t *)hash, ((const Feature *)feature)->hash);
}

const Feature *sketch_find(const Sketch *sketch, uint32_t hash) {
    const FeatureVec *features = &sketch->features;
    return features->count ? bsearch(&hash, features->at, features->count, sizeof(Feature), compare_hash) : NULL;
}

bool sketch_same_code(const Sketch *a, const Sketch *b) {
    return a->features.count && b->features.count && VEC_LAST(&a->features).hash == VEC_LAST(&b->features).hash;
}

const Link *sketch_link(const Sketch *sketch, Relation relation, uint32_t function) {
    VEC_EACH (link, &sketch->links)
        if (link->relation == relation && link->function == function) return link;
    return NULL;
}

/* Within a grade the order is that of the hashes, which any two builds of a function agree on. */
static unsigned grade(const Feature *feature) {
    if (feature_kind(feature->hash) >= FEATURE_WHOLE) return 255;
    return MIN(feature->weight, 60u) * feature->presence / (4 * OWN) * 16 + (feature->hash & 15);
}

uint32_t features_strongest(const FeatureVec *features, uint32_t most, uint32_t *chosen) {
    uint32_t of_grade[256] = {0}, count = 0, room = most;
    unsigned lowest = 255;
    VEC_EACH (feature, features) of_grade[grade(feature)]++;
    for (; lowest && of_grade[lowest] < room; lowest--) room -= of_grade[lowest];
    for (uint32_t i = 0; i < features->count; i++) {
        unsigned its = grade(&features->at[i]);
        if (its < lowest || (its == lowest && !room)) continue;
        room -= its == lowest;
        chosen[count++] = i;
    }
    return count;
}

/* A file's features: keeping them, listing them, and putting them into words. */
#include "api/matching.h"

enum { MOST_WORDED_OF_A_KIND = 8 };

unsigned decant_feature_version(void) { return FEATURE_VERSION; }

const Profile *handle_profile(Decant *d, bool with_digests) {
    if (d->profile && (d->profile->digests || !with_digests)) return d->profile;
    Program *p = handle_whole(d, DEPTH_UNTYPED);
    Profile profile = profile_make(p, d->options.without, with_digests);
    return d->profile = COPY(&p->arena, &profile, 1);
}

DecantFunction function_listed(const Program *p, uint32_t function) {
    return (DecantFunction){p->shapes.at[function].address, p->shapes.at[function].size, function_name(p, function)};
}

U32Vec selection_indices(Decant *d, DecantSelection selection) {
    U64Vec addresses = selection_resolve(d, selection);
    const Program *p = handle_whole(d, DEPTH_DISCOVERED);
    U32Vec indices = {0};
    for (uint32_t i = 0; !selection.count && i < p->shapes.count; i++)
        if (p->shapes.at[i].role != ROLE_STUB) VEC_PUSH(&d->scratch, &indices, i);
    VEC_EACH (address, &addresses) {
        uint32_t index = FIRST_AT_LEAST(&p->shapes, address, *address);
        if (index == p->shapes.count || p->shapes.at[index].address != *address)
            err_raise(ERR_NOT_FOUND, arena_format(&d->scratch, "no function starts at 0x%llx", (long long)*address));
        VEC_PUSH(&d->scratch, &indices, index);
    }
    return indices;
}

void witness_feature(Witness *w, uint32_t hash) {
    FeatureKind kind = feature_kind(hash);
    bool has_two_levels = kind > FEATURE_CONSTANT;
    if (kind >= FEATURE_INTERFACE || (has_two_levels && feature_level(hash) != LEVEL_EXACT)) return;
    const char *text = w->listed[kind] < MOST_WORDED_OF_A_KIND ? glossary_words(w->arena, &w->glossary, hash) : NULL;
    if (text) VEC_PUSH(w->arena, &w->worded, (DecantEvidence){feature_kind_name(kind), text, 1});
    (text ? w->listed : w->wordless)[kind]++;
}

void witness_neighbour(Witness *w, Relation relation, const char *name) {
    VEC_PUSH(w->arena, &w->worded, (DecantEvidence){relation_name(relation), name, 1});
}

DecantEvidenceList witness_list(Witness *w) {
    for (FeatureKind kind = 0; kind < FEATURE_KIND_COUNT; kind++)
        if (w->wordless[kind])
            VEC_PUSH(w->arena, &w->worded, (DecantEvidence){feature_kind_name(kind), NULL, w->wordless[kind]});
    return (DecantEvidenceList){w->worded.at, w->worded.count};
}

typedef struct {
    Decant *decant;
    DecantSelection selection;
    VEC(DecantFeatures) functions;
} Request;

static DecantFeatures features_listed(Arena *scratch, const Profile *profile, uint32_t function) {
    Glossary glossary = glossary_make(scratch, profile, function);
    Arena *a = &profile->program->arena;
    const Sketch *sketch = &profile->sketches[function];
    DecantFeature *features = NEW(a, DecantFeature, sketch->features.count), *feature = features;
    DecantNeighbour *neighbours = NEW(a, DecantNeighbour, sketch->links.count), *neighbour = neighbours;
    VEC_EACH (f, &sketch->features)
        *feature++ = (DecantFeature){f->hash, feature_kind_name(feature_kind(f->hash)),
                                     glossary_words(a, &glossary, f->hash), (double)f->presence / OWN, f->weight};
    VEC_EACH (link, &sketch->links)
        if (link->presence == OWN)
            *neighbour++ = (DecantNeighbour){profile->sketches[link->function].address, relation_name(link->relation)};
    return (DecantFeatures){function_listed(profile->program, function), features, neighbours, sketch->features.count,
                            (size_t)(neighbour - neighbours)};
}

static void list_features(void *request) {
    Request *r = request;
    U32Vec selected = selection_indices(r->decant, r->selection);
    const Profile *profile = handle_profile(r->decant, false);
    VEC_EACH (function, &selected)
        VEC_PUSH(&profile->program->arena, &r->functions, features_listed(&r->decant->scratch, profile, *function));
}

DecantStatus decant_features(Decant *decant, DecantSelection selection, const DecantFeatures **functions,
                             size_t *count) {
    Request r = {decant, selection};
    DecantStatus status = handle_call(decant, list_features, &r);
    *functions = r.functions.at;
    *count = r.functions.count;
    return status;
}

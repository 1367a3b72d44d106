/* A file's functions in a library. */
#include "api/matching.h"

enum { LEAST_FUNCTIONS_OF_A_COMPONENT = 5 }; /* or half of a file that has fewer than twice as many */
static const float likely = 0.5f;

typedef struct {
    Decant *decant;
    DecantLibrary *library;
    DecantSelection selection;
    unsigned top;
    bool explain;
    DecantSearch search;

    Arena *keep;
    const Profile *profile;
    const CandidateVec *lists;
    DecantComponent *components; /* one for each file of the library */
    Map component_of;            /* a file's number -> index + 1 */
} Request;

static const char *kept_name(const Request *r, const Sketch *sketch) {
    return sketch->name ? arena_string(r->keep, sketch->name, strlen(sketch->name)) : NULL;
}

static DecantComponent *component_with(const Request *r, const Candidate *c) {
    return &r->components[map_get(&r->component_of, id_file(c->id)) - 1];
}

static DecantEvidenceList shared_evidence(const Request *r, uint32_t function, const Glossary *glossary,
                                          const Candidate *c) {
    const Sketch *ours = &r->profile->sketches[function];
    Witness w = {r->keep, *glossary};
    VEC_EACH (feature, &ours->features) {
        const Feature *theirs = sketch_find(c->sketch, feature->hash);
        if (theirs && MAX(feature->presence, theirs->presence) == OWN) witness_feature(&w, feature->hash);
    }
    VEC_EACH (link, &ours->links) {
        VEC_EACH (partner, &r->lists[link->function]) {
            if (link->presence != OWN || partner->belief <= likely || id_file(partner->id) != id_file(c->id) ||
                !sketch_link(c->sketch, link->relation, id_function(partner->id)))
                continue;
            const char *name = kept_name(r, partner->sketch);
            witness_neighbour(&w, link->relation, name ? name : function_name(r->profile->program, link->function));
        }
    }
    return witness_list(&w);
}

static DecantSearchResult result_for(const Request *r, uint32_t function) {
    const CandidateVec *list = &r->lists[function];
    uint32_t count = MIN(list->count, r->top);
    DecantMatch *matches = NEW(r->keep, DecantMatch, count);
    Glossary glossary = r->explain ? glossary_make(&r->decant->scratch, r->profile, function) : (Glossary){0};
    for (uint32_t i = 0; i < count; i++) {
        const Candidate *c = &list->at[i];
        matches[i] = (DecantMatch){component_with(r, c)->file.path, c->sketch->address, kept_name(r, c->sketch),
                                   c->score, c->confidence};
        if (r->explain) matches[i].evidence = shared_evidence(r, function, &glossary, c);
    }
    const Candidate *named = candidates_naming(list);
    return (DecantSearchResult){function_listed(r->profile->program, function), matches, count,
                                named ? symbol_stem(r->keep, named->sketch->name) : NULL};
}

static int by_size(const void *left, const void *right) {
    const DecantComponent *x = left, *y = right;
    if (x->bytes != y->bytes) return COMPARE(y->bytes, x->bytes);
    return x->identical != y->identical ? COMPARE(y->identical, x->identical) : strcmp(x->file.path, y->file.path);
}

static void find_components(Request *r, uint32_t file_count) {
    for (uint32_t function = 0; function < r->profile->count; function++) {
        if (r->profile->program->shapes.at[function].role != ROLE_ORDINARY) continue;
        VEC_EACH (c, &r->lists[function]) {
            if (c->belief <= likely || c->confidence < likely) continue;
            DecantComponent *component = component_with(r, c);
            component->found++;
            component->identical += sketch_same_code(&r->profile->sketches[function], c->sketch);
            component->bytes += r->profile->sketches[function].size;
        }
    }
    VEC(DecantComponent) found = {0};
    for (const DecantComponent *c = r->components; c < r->components + file_count; c++) {
        r->search.outdated_files += c->file.outdated;
        if (c->found && (c->found >= LEAST_FUNCTIONS_OF_A_COMPONENT || 2 * c->found >= c->file.function_count))
            VEC_PUSH(r->keep, &found, *c);
    }
    VEC_SORT(&found, by_size);
    r->search.components = found.at;
    r->search.component_count = found.count;
}

static void search_library(void *request) {
    Request *r = request;
    Decant *d = r->decant;
    U32Vec selected = selection_indices(d, r->selection);
    r->keep = &d->whole.arena;
    r->profile = handle_profile(d, false);
    LibraryFileVec files;
    Collection collection = library_collection(&r->library->store, &d->scratch, d->options.without, &files);
    r->lists = align(&d->scratch, r->profile, collection, r->top);

    r->components = NEW(&d->scratch, DecantComponent, files.count);
    for (uint32_t i = 0; i < files.count; i++) {
        r->components[i].file = library_file_listed(r->keep, &files.at[i]);
        map_put(&d->scratch, &r->component_of, files.at[i].number, i + 1);
    }
    DecantSearchResult *results = NEW(r->keep, DecantSearchResult, selected.count);
    VEC_EACH (function, &selected) results[r->search.result_count++] = result_for(r, *function);
    r->search.results = results;
    find_components(r, files.count);
}

DecantStatus decant_search(Decant *decant, DecantLibrary *library, DecantSelection selection, unsigned top,
                           bool explain, DecantSearch *search) {
    Request r = {decant, library, selection, top, explain};
    DecantStatus status = library_call(library, decant, search_library, &r);
    *search = r.search;
    return status;
}

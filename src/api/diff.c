/* What differs between two files. */
#include "match/diff.h"
#include "api/matching.h"
#include "match/source_diff.h"

typedef struct {
    Decant *side[2];
    DecantDiff *listed;
    DecantSelection selection;
    U32Vec selected;
    VEC(DecantComparison) comparisons;
} Request;

static void take_features(void *decant) { handle_profile(decant, true); }

static void prepare_for_c(void *decant) {
    handle_whole(decant, DEPTH_LINKED);
    take_features(decant);
}

/* Both handles must know the kept one, since a handle's address may be used again after it is closed. */
static const Diff *diff_of(const Request *r) {
    Decant *a = r->side[0], *b = r->side[1];
    const Profile *first = handle_profile(a, true);
    if (a->diff[0] && a->diff[0] == b->diff[1] && a->diff[0]->side[1] == b->profile) return a->diff[0];
    Diff diff = diff_make(&a->whole.arena, &a->scratch, first, b->profile);
    return a->diff[0] = b->diff[1] = COPY(&a->whole.arena, &diff, 1);
}

static DecantFunction function_of(const Diff *diff, unsigned side, uint32_t function) {
    return function_listed(diff->side[side]->program, function);
}

static DecantEvidenceList only_on_side(Arena *a, const Diff *diff, const Pairing *pair, unsigned side) {
    if (pair->change != DECANT_CHANGE_LOGIC) return (DecantEvidenceList){0};
    const Profile *profile = diff->side[side];
    const Sketch *ours = &profile->sketches[pair->function[side]];
    const Sketch *theirs = &diff->side[!side]->sketches[pair->function[!side]];
    Witness w = {a, glossary_make(a, profile, pair->function[side])};
    VEC_EACH (link, &ours->links)
        if (diff_is_new_use(diff, side, link, theirs))
            witness_neighbour(&w, USES, function_name(profile->program, link->function));
    VEC_EACH (feature, &ours->features)
        if (feature->presence == OWN && !sketch_find(theirs, feature->hash)) witness_feature(&w, feature->hash);
    return witness_list(&w);
}

static DecantPair pair_listed(Arena *a, const Diff *diff, const Pairing *pair) {
    const char *name = diff->side[0]->sketches[pair->function[0]].name;
    const Program *second = diff->side[1]->program;
    bool gives_name = name && !image_symbol(&second->image, second->shapes.at[pair->function[1]].address) &&
                      pair->confidence >= CONFIDENT;
    return (DecantPair){function_of(diff, 0, pair->function[0]),
                        function_of(diff, 1, pair->function[1]),
                        pair->similarity,
                        pair->confidence,
                        pair->change,
                        only_on_side(a, diff, pair, 0),
                        only_on_side(a, diff, pair, 1),
                        gives_name ? symbol_stem(a, name) : NULL};
}

static const DecantUnpaired *unpaired(Arena *a, const Diff *diff, unsigned side, size_t *count) {
    const Program *p = diff->side[side]->program;
    const InliningVec *inlinings = &diff->inlinings[side];
    VEC(DecantUnpaired) list = {0};
    for (uint32_t function = 0, next = 0; function < p->shapes.count; function++) {
        VEC(DecantFunction) hosts = {0};
        for (; next < inlinings->count && inlinings->at[next].function == function; next++)
            VEC_PUSH(a, &hosts, function_of(diff, !side, inlinings->at[next].into));
        if (!diff->partner[side][function] && p->shapes.at[function].role != ROLE_STUB)
            VEC_PUSH(a, &list, (DecantUnpaired){function_listed(p, function), hosts.at, hosts.count});
    }
    *count = list.count;
    return list.at;
}

static DecantDataChange data_listed(const Diff *diff, const Referent datum[2]) {
    const Symbol *symbol = image_symbol(&diff->side[0]->program->image, datum[0].address);
    if (!symbol) symbol = image_symbol(&diff->side[1]->program->image, datum[1].address);
    return (DecantDataChange){datum[0].address, datum[0].size, datum[1].address, datum[1].size,
                              symbol ? symbol->name : NULL};
}

static void list_differences(void *request) {
    const Request *r = request;
    const Diff *diff = diff_of(r);
    Arena *a = &r->side[0]->whole.arena;
    DecantPair *pairs = NEW(a, DecantPair, diff->pairs.count);
    DecantDataChange *data = NEW(a, DecantDataChange, diff->data.count);
    DecantDiff listed = {.pairs = pairs, .data = data};
    VEC_EACH (pair, &diff->pairs) pairs[listed.pair_count++] = pair_listed(a, diff, pair);
    VEC_EACH (change, &diff->data) data[listed.data_count++] = data_listed(diff, change->datum);
    listed.only_a = unpaired(a, diff, 0, &listed.only_a_count);
    listed.only_b = unpaired(a, diff, 1, &listed.only_b_count);
    *r->listed = listed;
}

DecantStatus decant_diff(Decant *a, Decant *b, DecantDiff *diff) {
    DecantStatus status = handle_call(b, take_features, b);
    return status ? status : handle_call(a, list_differences, &(Request){{a, b}, diff});
}

static void select_in_first(void *request) {
    Request *r = request;
    r->selected = selection_indices(r->side[0], r->selection);
}

static void select_in_second(void *request) {
    Request *r = request;
    U32Vec selected = selection_indices(r->side[1], r->selection);
    VEC_EACH (function, &selected) VEC_PUSH(&r->side[0]->scratch, &r->selected, *function);
}

static DecantComparison comparison_of(Decant *a, const Diff *diff, unsigned side, uint32_t function) {
    uint32_t pair[2];
    pair[side] = function + 1;
    pair[!side] = diff->partner[side][function];
    SourceDiff source = source_diff(&a->whole.arena, &a->scratch, diff, pair);
    return (DecantComparison){pair[0] ? function_of(diff, 0, pair[0] - 1) : (DecantFunction){0},
                              pair[1] ? function_of(diff, 1, pair[1] - 1) : (DecantFunction){0}, source.text[0],
                              source.text[1], source.hunks};
}

static void compare_selected(void *request) {
    Request *r = request;
    Decant *a = r->side[0];
    DecantSelection all = r->selection;
    prepare_for_c(a);
    for (size_t i = 0; i < MAX(all.count, 1); i++) {
        r->selection = all.count ? (DecantSelection){all.names + i, 1} : all;
        r->selected = (U32Vec){0};
        Err err = err_try(select_in_first, r);
        unsigned side = err.code == ERR_NOT_FOUND && handle_call(r->side[1], select_in_second, r) == DECANT_OK;
        if (err.code && !side) err_raise(err.code, err.what);
        VEC_EACH (function, &r->selected)
            VEC_PUSH(&a->whole.arena, &r->comparisons, comparison_of(a, diff_of(r), side, *function));
    }
}

DecantStatus decant_compare(Decant *a, Decant *b, DecantSelection selection, const DecantComparison **comparisons,
                            size_t *count) {
    Request r = {{a, b}, .selection = selection};
    DecantStatus status = handle_call(b, prepare_for_c, b);
    if (status == DECANT_OK) status = handle_call(a, compare_selected, &r);
    *comparisons = r.comparisons.at;
    *count = r.comparisons.count;
    return status;
}

/* What the other analyses find: matches with the other file, names from it and from the library, and density. */
#include "../cli/density.h"
#include "../cli/matching.h"
#include "workbench.h"

#include <stdlib.h>

/* A call that took both files leaves its reason with one of them, and an old reason may be left in the other. */
static json_t *blame_either(Request *r, DecantStatus status) {
    const DecantFunction *functions;
    size_t count;
    Decant *other = r->workbench->other;
    bool other_is_sound = decant_functions(other, &functions, &count) == DECANT_OK;
    return request_blame(r, status, other_is_sound && *decant_error(r->decant) ? r->decant : other);
}

static json_t *function_json(DecantFunction function) {
    if (!function.name) return json_null();
    return json_pack("{so so}", "address", json_address(function.address), "name", json_text(function.name));
}

static void add_unpaired(json_t *rows, const DecantUnpaired *list, size_t count, const char *side, const char *change) {
    for (size_t i = 0; i < count; i++)
        json_add(rows, json_pack("{so ss so*}", side, function_json(list[i].function), "change", change, "inlined_into",
                                 list[i].inlined_into_count ? function_json(list[i].inlined_into[0]) : NULL));
}

static json_t *pair_json(const DecantPair *pair) {
    bool is_logic = pair->change == DECANT_CHANGE_LOGIC;
    return json_pack("{so so ss sf so* so*}", "a", function_json(pair->a), "b", function_json(pair->b), "change",
                     change_word(pair->change), "similarity", pair->similarity, "removed",
                     is_logic ? evidence_json(pair->removed) : NULL, "added",
                     is_logic ? evidence_json(pair->added) : NULL);
}

json_t *answer_matches(Request *r) {
    if (!r->workbench->other) return request_fail(r, STATUS_NOT_FOUND, "there is no other file");
    DecantDiff diff;
    DecantStatus status = decant_diff(r->decant, r->workbench->other, &diff);
    if (status != DECANT_OK) return blame_either(r, status);
    json_t *rows = json_array();
    size_t i = 0;
    for (; i < diff.pair_count && diff.pairs[i].change != DECANT_CHANGE_NONE; i++)
        json_add(rows, pair_json(&diff.pairs[i]));
    add_unpaired(rows, diff.only_a, diff.only_a_count, "a", "removed");
    add_unpaired(rows, diff.only_b, diff.only_b_count, "b", "added");
    for (; i < diff.pair_count; i++) json_add(rows, pair_json(&diff.pairs[i]));
    return rows;
}

json_t *answer_comparison(Request *r) {
    if (!r->workbench->other) return request_fail(r, STATUS_NOT_FOUND, "there is no other file");
    const DecantComparison *c;
    size_t count;
    DecantStatus status = decant_compare(r->decant, r->workbench->other, (DecantSelection){&r->subject, 1}, &c, &count);
    if (status != DECANT_OK) return blame_either(r, status);
    return json_pack("{so so so}", "a", json_text(c->c_a), "b", json_text(c->c_b), "hunks", json_text(c->hunks));
}

static json_t *suggestion_json(uint64_t address, const char *name, double confidence, const char *file,
                               DecantEvidenceList evidence) {
    return json_pack("{so so sf so so}", "address", json_address(address), "name", json_text(name), "confidence",
                     confidence, "file", json_text(file), "evidence", evidence_json(evidence));
}

static bool suggest_from_library(Request *r, json_t *rows) {
    DecantLibrary *library = r->workbench->library;
    DecantSearch search;
    DecantStatus status = decant_search(r->decant, library, (DecantSelection){0}, 1, true, &search);
    if (status != DECANT_OK && *decant_library_error(library))
        return request_fail(r, STATUS_UNPROCESSABLE, decant_library_error(library));
    if (status != DECANT_OK) return request_blame(r, status, r->decant);
    for (size_t i = 0; i < search.result_count; i++) {
        const DecantSearchResult *found = &search.results[i];
        if (found->suggested_name)
            json_add(rows, suggestion_json(found->function.address, found->suggested_name, found->matches->confidence,
                                           found->matches->file, found->matches->evidence));
    }
    return true;
}

static bool suggest_from_other(Request *r, json_t *rows) {
    DecantDiff diff;
    DecantStatus status = decant_diff(r->workbench->other, r->decant, &diff);
    if (status != DECANT_OK) return blame_either(r, status);
    for (size_t i = 0; i < diff.pair_count; i++) {
        const DecantPair *pair = &diff.pairs[i];
        if (pair->suggested_name)
            json_add(rows, suggestion_json(pair->b.address, pair->suggested_name, pair->confidence,
                                           r->workbench->other_path, (DecantEvidenceList){0}));
    }
    return true;
}

json_t *answer_suggestions(Request *r) {
    json_t *rows = json_array();
    if ((!r->workbench->other || suggest_from_other(r, rows)) &&
        (!r->workbench->library || suggest_from_library(r, rows)))
        return rows;
    json_decref(rows);
    return NULL;
}

json_t *answer_density(Request *r) {
    DecantDensity density;
    DecantStatus status = decant_density(r->decant, NULL, &density);
    if (status != DECANT_OK) return request_blame(r, status, r->decant);
    char *plot = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&plot, &length);
    if (!out) out_of_memory();
    decant_density_plot(&density, file_writer(out));
    if (fclose(out)) out_of_memory();
    json_t *report = density_json(&density, (Limit){0});
    json_object_set_new(report, "plot", json_string(plot));
    free(plot);
    return report;
}

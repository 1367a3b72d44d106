/* search and features: a file's functions in a library, and what they are recognised by. */
#include "matching.h"

#include <inttypes.h>
#include <stdlib.h>

enum { USUAL_TOP = 5, LARGEST_TOP = 1000 };

static const char *check_top(const char *value) {
    return check_count(value) || strtoul(value, NULL, 10) > LARGEST_TOP ? "a number from 1 to 1000" : NULL;
}

static const Option top_option = {"top", 0, "K", "at most K matches for each function (the default is 5)", check_top};
static const Option explain_option = {"explain", 0, NULL, "show the evidence for each match"};
static const Option summary_option = {"summary", 0, NULL, "only say which indexed files the program seems to contain"};

static json_t *result_json(const DecantSearchResult *result, bool explain) {
    json_t *matches = json_array();
    for (const DecantMatch *m = result->matches; m < result->matches + result->match_count; m++)
        json_add(matches,
                 json_pack("{so so so sf sf so*}", "file", json_text(m->file), "address", json_address(m->address),
                           "name", json_text(m->name), "score", m->score, "confidence", m->confidence, "evidence",
                           explain ? evidence_json(m->evidence) : NULL));
    return json_pack("{so so so so}", "address", json_address(result->function.address), "name",
                     json_text(result->function.name), "suggested_name", json_text(result->suggested_name), "matches",
                     matches);
}

static void print_result(FILE *out, const DecantSearchResult *result) {
    print_function(out, result->function);
    if (result->suggested_name) {
        fputs(" is ", out);
        print_escaped(out, result->suggested_name);
    }
    fputs(result->match_count ? "\n" : ": no match\n", out);
    for (const DecantMatch *m = result->matches; m < result->matches + result->match_count; m++) {
        fprintf(out, "  %.2f %3d%%  ", m->score, (int)(100 * m->confidence));
        print_function(out, (DecantFunction){m->address, .name = m->name ? m->name : "(no name)"});
        fputs(" in ", out);
        print_escaped(out, m->file);
        fputc('\n', out);
        print_evidence(out, "             ", m->evidence);
    }
}

static void print_results(const Call *call, FILE *out, const DecantSearch *search) {
    json_t *list = given(call, &json_option) ? json_array() : NULL;
    if (!list) fputs("Under each function: score, confidence, match.\n", out);
    for (size_t i = 0; i < search->result_count; i++) {
        if (list)
            json_add(list, result_json(&search->results[i], given(call, &explain_option)));
        else
            print_result(out, &search->results[i]);
    }
    if (list) json_print_and_free(out, json_pack("{so}", "results", list));
}

static void print_summary(const Call *call, FILE *out, const DecantSearch *search) {
    json_t *list = given(call, &json_option) ? json_array() : NULL;
    if (!list)
        fputs(search->component_count ? "   found       of  identical      bytes  file\n"
                                      : "It seems to contain none of the indexed files.\n",
              out);
    for (size_t i = 0; i < search->component_count; i++) {
        const DecantComponent *c = &search->components[i];
        if (list) {
            json_add(list, json_pack("{so sI sI sI sI}", "file", json_text(c->file.path), "functions",
                                     (json_int_t)c->file.function_count, "found", (json_int_t)c->found, "identical",
                                     (json_int_t)c->identical, "bytes", (json_int_t)c->bytes));
            continue;
        }
        fprintf(out, "%8zu %8zu %10zu %10" PRIu64 "  ", c->found, c->file.function_count, c->identical, c->bytes);
        print_escaped(out, c->file.path);
        fputc('\n', out);
    }
    if (list) json_print_and_free(out, json_pack("{so}", "files", list));
}

static DecantStatus print_script(Decant *decant, const Call *call, FILE *out, const DecantSearch *search) {
    DecantFunction *names = calloc(search->result_count + 1, sizeof *names);
    if (!names) out_of_memory();
    size_t count = 0;
    for (const DecantSearchResult *r = search->results; r < search->results + search->result_count; r++)
        if (r->suggested_name) names[count++] = (DecantFunction){r->function.address, .name = r->suggested_name};
    DecantStatus status = write_script(decant, call, names, count, out);
    free(names);
    return status;
}

static DecantStatus search(Decant *decant, DecantLibrary *library, const Call *call, FILE *out) {
    DecantSearch found;
    DecantStatus status = decant_search(decant, library, call->functions, number_of(call, &top_option, USUAL_TOP),
                                        given(call, &explain_option), &found);
    if (status != DECANT_OK) return status;
    if (found.outdated_files)
        complain(call->file, "warning: %zu outdated file%s passed over; `decant index --list` shows which",
                 found.outdated_files, found.outdated_files == 1 ? " was" : "s were");
    if (given(call, &script_option)) return print_script(decant, call, out, &found);
    (given(call, &summary_option) ? print_summary : print_results)(call, out, &found);
    return DECANT_OK;
}

static int start_search(const Call *call, FILE *out) {
    choose_one(call, OPTIONS(&json_option, &script_option));
    choose_one(call, OPTIONS(&explain_option, &summary_option, &script_option));
    choose_one(call, OPTIONS(&function_option, &summary_option));
    DecantLibrary *library = library_opened(call->file, false);
    Decant *decant = library ? input_open_rest(call, 1) : NULL;
    int status =
        decant ? close_searched(decant, call->operands[1], library, call->file, search(decant, library, call, out))
               : EXIT_BAD_INPUT;
    decant_library_close(library);
    return status;
}

static json_t *features_json(const DecantFeatures *f) {
    json_t *features = json_array();
    json_t *neighbours = json_array();
    for (const DecantFeature *x = f->features; x < f->features + f->feature_count; x++)
        json_add(features, json_pack("{sI ss sf si so*}", "hash", (json_int_t)x->hash, "kind", x->kind, "presence",
                                     x->presence, "weight", x->weight, "text", x->text ? json_text(x->text) : NULL));
    for (const DecantNeighbour *n = f->neighbours; n < f->neighbours + f->neighbour_count; n++)
        json_add(neighbours, json_pack("{so ss}", "address", json_address(n->address), "relation", n->relation));
    return json_pack("{so so so so}", "address", json_address(f->function.address), "name", json_text(f->function.name),
                     "features", features, "neighbours", neighbours);
}

static void print_features(FILE *out, const DecantFeatures *f) {
    print_function(out, f->function);
    fputc('\n', out);
    for (const DecantFeature *x = f->features; x < f->features + f->feature_count; x++) {
        fprintf(out, "  %08" PRIx32 " %.2f %3u  %s%s", x->hash, x->presence, x->weight, x->kind, x->text ? " " : "");
        if (x->text) print_escaped(out, x->text);
        fputc('\n', out);
    }
    for (const DecantNeighbour *n = f->neighbours; n < f->neighbours + f->neighbour_count; n++)
        fprintf(out, "  %s 0x%" PRIx64 "\n", n->relation, n->address);
}

/* A file has millions of features, so its JSON is made a function at a time. */
static DecantStatus features(Decant *decant, const Call *call, FILE *out) {
    const DecantFeatures *functions;
    size_t count;
    DecantStatus status = decant_features(decant, call->functions, &functions, &count);
    if (status != DECANT_OK) return status;
    if (!given(call, &json_option)) {
        for (size_t i = 0; i < count; i++) print_features(out, &functions[i]);
        return DECANT_OK;
    }
    fprintf(out, "{\"version\": %u, \"functions\": [\n", decant_feature_version());
    for (size_t i = 0; i < count; i++) {
        if (i) fputc(',', out);
        json_print_and_free(out, features_json(&functions[i]));
    }
    fputs("]}\n", out);
    return DECANT_OK;
}

const Command search_command = {
    .name = "search",
    .summary = "Find a file's functions in a library, whichever compiler built them",
    .operands = "LIBRARY FILE...",
    .options = OPTIONS(&function_option, &top_option, &explain_option, &summary_option, &json_option, &script_option,
                       &without_option, LIBRARIES_OPTIONS),
    .examples = "  decant index known.db /usr/bin/true\n"
                "  decant search known.db /usr/bin/yes --summary\n"
                "  decant search known.db /usr/bin/yes -f main --explain\n",
    .start = start_search,
};

const Command features_command = {
    .name = "features",
    .summary = "List what matching recognises each function by",
    .operands = "FILE...",
    .options = OPTIONS(&function_option, &json_option, &without_option, LIBRARIES_OPTIONS),
    .examples = "  decant features /usr/bin/yes -f main\n",
    .run = features,
};

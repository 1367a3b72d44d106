#include "matching.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static unsigned evidence_named(const char *value) {
    return !strcmp(value, "optimiser") ? DECANT_WITHOUT_OPTIMISER
           : !strcmp(value, "strings") ? DECANT_WITHOUT_STRINGS
           : !strcmp(value, "context") ? DECANT_WITHOUT_CONTEXT
                                       : 0;
}

static const char *check_without(const char *value) {
    return evidence_named(value) ? NULL : "optimiser, strings or context";
}

static void leave_out(DecantOptions *options, const char *value) { options->without |= evidence_named(value); }

static const char *check_script(const char *value) {
    return strcmp(value, "ghidra") && strcmp(value, "ida") ? "ghidra or ida" : NULL;
}

const Option without_option = {"without",     0,
                               "EVIDENCE",    "match without the optimiser, strings or context; may be repeated",
                               check_without, leave_out};
const Option script_option = {"script", 0, "ghidra|ida", "write a script that applies the confident names",
                              check_script};

DecantLibrary *library_opened(const char *path, bool may_create) {
    DecantLibrary *library;
    if (decant_library_open(path, may_create, &library) == DECANT_OK) return library;
    complain(path, "%s", decant_library_error(library));
    decant_library_close(library);
    return NULL;
}

int close_searched(Decant *decant, const char *path, const DecantLibrary *library, const char *library_path,
                   DecantStatus status) {
    if (!*decant_library_error(library)) return input_close(decant, path, status);
    complain(library_path, "%s", decant_library_error(library));
    decant_close(decant);
    return EXIT_BAD_INPUT;
}

void choose_one(const Call *call, const Option *const *options) {
    for (const Option *chosen = NULL; *options; options++) {
        if (!given(call, *options)) continue;
        if (chosen) wrong_call(call->command, "--%s and --%s do not go together", chosen->name, (*options)->name);
        chosen = *options;
    }
}

void print_function(FILE *out, DecantFunction function) {
    fprintf(out, "0x%" PRIx64 " ", function.address);
    print_escaped(out, function.name);
}

void print_evidence(FILE *out, const char *lead, DecantEvidenceList evidence) {
    for (const DecantEvidence *item = evidence.items; item && item < evidence.items + evidence.count; item++) {
        fputs(item == evidence.items ? lead : ", ", out);
        if (!item->text) {
            fprintf(out, "%zu %s%s", item->count, item->kind, item->count == 1 ? "" : "s");
            continue;
        }
        bool is_string = !strcmp(item->kind, "string");
        fprintf(out, is_string ? "\"" : "%s ", item->kind);
        print_escaped(out, item->text);
        if (is_string) fputc('"', out);
    }
    if (evidence.count) fputc('\n', out);
}

json_t *evidence_json(DecantEvidenceList evidence) {
    json_t *list = json_array();
    for (size_t i = 0; i < evidence.count; i++)
        json_add(list, json_pack("{ss so sI}", "kind", evidence.items[i].kind, "text",
                                 json_text(evidence.items[i].text), "count", (json_int_t)evidence.items[i].count));
    return list;
}

DecantStatus write_script(Decant *decant, const Call *call, const DecantFunction *names, size_t count, FILE *out) {
    if (!count) complain(call->operands[1], "warning: no function of it gets a name");
    DecantScript tool = strcmp(value_of(call, &script_option), "ida") ? DECANT_SCRIPT_GHIDRA : DECANT_SCRIPT_IDA;
    return decant_rename_script(decant, tool, names, count, file_writer(out));
}

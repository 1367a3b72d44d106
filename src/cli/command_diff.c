/* diff: what changed between two builds. */
#include "matching.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const Option csv_option = {"csv", 0, NULL, "write CSV"};

static const struct {
    const char *word, *heading;
} changes[] = {
    [DECANT_CHANGE_LOGIC] = {"logic", "Changed logic"},
    [DECANT_CHANGE_DATA] = {"data", "Changed tables"},
    [DECANT_CHANGE_ARRANGEMENT] = {"arrangement", "The same operations, in another order or number"},
    [DECANT_CHANGE_INLINING] = {"inlining", "Other inlining"},
    [DECANT_CHANGE_LAYOUT] = {"layout", "Other field offsets or line numbers"},
    [DECANT_CHANGE_NONE] = {"none"},
};

const char *change_word(DecantChange change) { return changes[change].word; }

static void print_unpaired(FILE *out, const char *path, const DecantUnpaired *list, size_t count) {
    if (!count) return;
    fputs("\nOnly in ", out);
    print_escaped(out, path);
    fputs(":\n", out);
    for (const DecantUnpaired *u = list; u < list + count; u++) {
        fputs("  ", out);
        print_function(out, u->function);
        for (size_t i = 0; i < u->inlined_into_count; i++) {
            fputs(i ? ", " : "  inlined into ", out);
            print_function(out, u->inlined_into[i]);
        }
        fputc('\n', out);
    }
}

static void print_text(FILE *out, const Call *call, const DecantDiff *diff) {
    size_t changed = 0;
    while (changed < diff->pair_count && diff->pairs[changed].change != DECANT_CHANGE_NONE) changed++;
    fprintf(out, "Functions: %zu changed, %zu the same, %zu removed, %zu added. Data: %zu changed.\n", changed,
            diff->pair_count - changed, diff->only_a_count, diff->only_b_count, diff->data_count);
    for (const DecantPair *pair = diff->pairs; pair < diff->pairs + changed; pair++) {
        if (pair == diff->pairs || pair->change != pair[-1].change)
            fprintf(out, "\n%s:\n", changes[pair->change].heading);
        fprintf(out, "  %.2f  ", pair->similarity);
        print_function(out, pair->a);
        fputs(" -> ", out);
        print_function(out, pair->b);
        fputc('\n', out);
        print_evidence(out, "        - ", pair->removed);
        print_evidence(out, "        + ", pair->added);
    }
    if (diff->data_count) fputs("\nChanged data:\n", out);
    for (const DecantDataChange *d = diff->data; d < diff->data + diff->data_count; d++) {
        fprintf(out, "  0x%" PRIx64 " (%" PRIu64 " bytes) -> 0x%" PRIx64 " (%" PRIu64 " bytes)%s", d->address_a,
                d->size_a, d->address_b, d->size_b, d->name ? "  " : "");
        if (d->name) print_escaped(out, d->name);
        fputc('\n', out);
    }
    print_unpaired(out, call->operands[0], diff->only_a, diff->only_a_count);
    print_unpaired(out, call->operands[1], diff->only_b, diff->only_b_count);
}

static json_t *pair_json(const DecantPair *pair) {
    bool is_logic = pair->change == DECANT_CHANGE_LOGIC;
    return json_pack("{so so sf sb ss sf so so so* so*}", "a", json_address(pair->a.address), "b",
                     json_address(pair->b.address), "similarity", pair->similarity, "changed",
                     pair->change != DECANT_CHANGE_NONE, "change", changes[pair->change].word, "confidence",
                     pair->confidence, "name_a", json_text(pair->a.name), "name_b", json_text(pair->b.name), "removed",
                     is_logic ? evidence_json(pair->removed) : NULL, "added",
                     is_logic ? evidence_json(pair->added) : NULL);
}

static json_t *unpaired_json(const DecantUnpaired *list, size_t count, const char *side, json_t *inlined) {
    json_t *addresses = json_array();
    for (size_t i = 0; i < count; i++) {
        json_add(addresses, json_address(list[i].function.address));
        for (size_t k = 0; k < list[i].inlined_into_count; k++)
            json_add(inlined, json_pack("{ss so so}", "side", side, "function", json_address(list[i].function.address),
                                        "into", json_address(list[i].inlined_into[k].address)));
    }
    return addresses;
}

static void print_json(FILE *out, const DecantDiff *diff) {
    json_t *matches = json_array();
    json_t *data = json_array();
    json_t *inlined = json_array();
    for (size_t i = 0; i < diff->pair_count; i++) json_add(matches, pair_json(&diff->pairs[i]));
    for (const DecantDataChange *d = diff->data; d < diff->data + diff->data_count; d++)
        json_add(data, json_pack("{so so sI sI so}", "a", json_address(d->address_a), "b", json_address(d->address_b),
                                 "size_a", (json_int_t)d->size_a, "size_b", (json_int_t)d->size_b, "name",
                                 json_text(d->name)));
    json_t *only_a = unpaired_json(diff->only_a, diff->only_a_count, "a", inlined);
    json_t *only_b = unpaired_json(diff->only_b, diff->only_b_count, "b", inlined);
    json_print_and_free(out, json_pack("{so so so so so}", "matches", matches, "only_a", only_a, "only_b", only_b,
                                       "inlined", inlined, "changed_data", data));
}

/* A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first. */
static void print_name_cell(FILE *out, const char *name) {
    char *copy = strdup(name);
    if (!copy) out_of_memory();
    fputs(*name && strchr("=+-@ ", *name) ? ",\"'" : ",\"", out);
    for (char *rest = copy; rest;) {
        print_escaped(out, strsep(&rest, "\""));
        fputs(rest ? "\"\"" : "\"", out);
    }
    free(copy);
}

static void print_unpaired_rows(FILE *out, const DecantUnpaired *list, size_t count, bool is_first) {
    for (size_t i = 0; i < count; i++) {
        fprintf(out, is_first ? "0x%" PRIx64 ",,,,only_a," : ",0x%" PRIx64 ",,,only_b,,", list[i].function.address);
        print_name_cell(out, list[i].function.name);
        fputs(is_first ? ",\n" : "\n", out);
    }
}

static void print_csv(FILE *out, const DecantDiff *diff) {
    fputs("a,b,similarity,changed,change,confidence,name_a,name_b\n", out);
    for (const DecantPair *pair = diff->pairs; pair < diff->pairs + diff->pair_count; pair++) {
        fprintf(out, "0x%" PRIx64 ",0x%" PRIx64 ",%.4f,%s,%s,%.4f", pair->a.address, pair->b.address, pair->similarity,
                pair->change == DECANT_CHANGE_NONE ? "false" : "true", changes[pair->change].word, pair->confidence);
        print_name_cell(out, pair->a.name);
        print_name_cell(out, pair->b.name);
        fputc('\n', out);
    }
    print_unpaired_rows(out, diff->only_a, diff->only_a_count, true);
    print_unpaired_rows(out, diff->only_b, diff->only_b_count, false);
}

static DecantStatus print_script(Decant *second, const Call *call, FILE *out, const DecantDiff *diff) {
    DecantFunction *names = calloc(diff->pair_count + 1, sizeof *names);
    if (!names) out_of_memory();
    size_t count = 0;
    for (const DecantPair *pair = diff->pairs; pair < diff->pairs + diff->pair_count; pair++)
        if (pair->suggested_name) names[count++] = (DecantFunction){pair->b.address, .name = pair->suggested_name};
    DecantStatus status = write_script(second, call, names, count, out);
    free(names);
    return status;
}

static void print_version(FILE *out, const char *mark, const char *path, DecantFunction function) {
    fputs(mark, out);
    print_escaped(out, path);
    fputc('\t', out);
    if (function.name)
        print_function(out, function);
    else
        fputs("(absent)", out);
    fputc('\n', out);
}

static DecantStatus print_sources(Decant *first, Decant *second, const Call *call, FILE *out) {
    const DecantComparison *comparisons;
    size_t count;
    DecantStatus status = decant_compare(first, second, call->functions, &comparisons, &count);
    for (size_t i = 0; status == DECANT_OK && i < count; i++) {
        const DecantComparison *c = &comparisons[i];
        print_version(out, "--- ", call->operands[0], c->a);
        print_version(out, "+++ ", call->operands[1], c->b);
        fputs(*c->hunks ? c->hunks : "Their C is the same.\n", out);
    }
    return status;
}

static const Option port_notes_option = {"port-notes", 0, "NOTES", "write these notes on A as notes on B"};

static DecantStatus port_notes(Decant *first, Decant *second, const Call *call, FILE *out) {
    DecantPortedNotes ported;
    DecantStatus status = decant_port_notes(first, second, &ported);
    if (status != DECANT_OK) return status;
    fputs(ported.text, out);
    for (const DecantStrandedNote *note = ported.stranded; note < ported.stranded + ported.stranded_count; note++)
        complain(value_of(call, &port_notes_option), "line %zu: not moved, as %s: %s", note->line, note->reason,
                 note->text);
    return DECANT_OK;
}

static DecantStatus compare(Decant *first, Decant *second, const Call *call, FILE *out) {
    if (given(call, &port_notes_option)) return port_notes(first, second, call, out);
    if (call->functions.count) return print_sources(first, second, call, out);
    DecantDiff diff;
    DecantStatus status = decant_diff(first, second, &diff);
    if (status != DECANT_OK) return status;
    if (given(call, &script_option)) return print_script(second, call, out, &diff);
    if (given(call, &json_option))
        print_json(out, &diff);
    else if (given(call, &csv_option))
        print_csv(out, &diff);
    else
        print_text(out, call, &diff);
    return DECANT_OK;
}

static int start(const Call *call, FILE *out) {
    choose_one(call, OPTIONS(&function_option, &json_option, &csv_option, &script_option, &port_notes_option));
    DecantOptions options = input_options(call);
    options.notes = value_of(call, &port_notes_option);
    if (options.notes && call->output && same_file(options.notes, call->output))
        wrong_call(call->command, "-o would overwrite the notes");
    Decant *first = input_open_with(&options, call->operands[0]);
    Decant *second = first ? input_open(call, call->operands[1]) : NULL;
    DecantStatus status = second ? compare(first, second, call, out) : DECANT_OK;
    if (second && status == DECANT_OK) {
        stats_report(call, first);
        stats_report(call, second);
    }
    bool blames_first = !second || *decant_error(first);
    int exit_status = input_close(blames_first ? first : second, call->operands[!blames_first], status);
    decant_close(blames_first ? second : first);
    return second ? exit_status : EXIT_BAD_INPUT;
}

const Command diff_command = {
    .name = "diff",
    .summary = "Pair the functions of two builds, and say what changed",
    .operands = "A B",
    .options = OPTIONS(&function_option, &json_option, &csv_option, &script_option, &port_notes_option, &cache_option,
                       &stats_option, &without_option, LIBRARIES_OPTIONS),
    .examples = "  decant diff /usr/bin/true /usr/bin/false\n"
                "  decant diff /usr/bin/true /usr/bin/false -f main\n",
    .start = start,
};

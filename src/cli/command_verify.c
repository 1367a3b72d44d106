/* verify: whether the C behaves as the program does, a line for each function. */
#include "cli.h"

#include <inttypes.h>

enum { MOST_SHOWN = 12 };

static const Option source_option = {"source", 0, "EDITED.c", "check this copy of the C, and not a fresh one"};
static const Option compiler_option = {"cc", 0, "PROGRAM", "compile the C with this gcc or clang (the default is cc)"};

static const char *const verdicts[] = {
    [DECANT_AGREES] = "agrees", [DECANT_DIFFERS] = "differs", [DECANT_NOT_CHECKED] = "not checked"};

typedef struct {
    size_t functions[LENGTH(verdicts)];
    size_t blocks, blocks_reached; /* of those that agree */
} Totals;

static Totals add_up(const DecantVerification *result) {
    Totals totals = {0};
    for (size_t i = 0; i < result->function_count; i++) {
        const DecantCheck *check = &result->functions[i];
        totals.functions[check->verdict]++;
        if (check->verdict != DECANT_AGREES) continue;
        totals.blocks += check->blocks;
        totals.blocks_reached += check->blocks_reached;
    }
    return totals;
}

/* Rounded down, so that 100% means all. */
static void print_share(FILE *out, size_t reached, size_t blocks) {
    fprintf(out, "%zu%% of %zu block%s reached", reached * 100 / blocks, blocks, blocks == 1 ? "" : "s");
}

static void print_check(FILE *out, const DecantCheck *check) {
    fprintf(out, "0x%-8" PRIx64 " %-12s %s: ", check->address, verdicts[check->verdict], check->name);
    if (check->reason)
        fputs(check->reason, out);
    else
        print_share(out, check->blocks_reached, check->blocks);
    if (check->at) fprintf(out, ", at 0x%" PRIx64, check->at);
    fputc('\n', out);
    for (size_t i = 0; i < check->input_count && i < MOST_SHOWN; i++)
        fprintf(out, "%24s%s%s = %s\n", "", i ? "      " : "given ", check->input[i].name, check->input[i].value);
    if (check->input_count > MOST_SHOWN)
        fprintf(out, "%30sand %zu more, which --json lists\n", "", check->input_count - MOST_SHOWN);
}

static void print_text(FILE *out, const DecantVerification *result, Totals totals) {
    for (size_t i = 0; i < result->function_count; i++) print_check(out, &result->functions[i]);
    for (size_t i = 0; i < result->variable_count; i++) print_check(out, &result->variables[i]);
    fprintf(out, "\nFunctions: %zu agree", totals.functions[DECANT_AGREES]);
    if (totals.blocks) {
        fputs(" (", out);
        print_share(out, totals.blocks_reached, totals.blocks);
        fputc(')', out);
    }
    fprintf(out, ", %zu differ, %zu not checked. Variables that start differently: %zu.\n",
            totals.functions[DECANT_DIFFERS], totals.functions[DECANT_NOT_CHECKED], result->variable_count);
}

static json_t *function_json(const DecantCheck *check) {
    json_t *input = json_array();
    for (size_t i = 0; i < check->input_count; i++)
        json_add(input, json_pack("{ss ss}", "name", check->input[i].name, "value", check->input[i].value));
    return json_pack("{so ss ss so so so sI sI sI}", "address", json_address(check->address), "name", check->name,
                     "verdict", verdicts[check->verdict], "reason", json_text(check->reason), "at",
                     check->at ? json_address(check->at) : json_null(), "input", input, "blocks",
                     (json_int_t)check->blocks, "blocks_reached", (json_int_t)check->blocks_reached, "runs",
                     (json_int_t)check->runs);
}

static void print_json(FILE *out, const DecantVerification *result) {
    json_t *functions = json_array(), *variables = json_array();
    for (size_t i = 0; i < result->function_count; i++) json_add(functions, function_json(&result->functions[i]));
    for (size_t i = 0; i < result->variable_count; i++) {
        const DecantCheck *check = &result->variables[i];
        json_add(variables, json_pack("{so ss ss}", "address", json_address(check->address), "name", check->name,
                                      "reason", check->reason));
    }
    json_print_and_free(out, json_pack("{so so}", "functions", functions, "variables", variables));
}

static int verify(const Call *call, FILE *out) {
    Decant *decant = input_open_rest(call, 0);
    if (!decant) return EXIT_BAD_INPUT;
    DecantVerifyOptions options = {value_of(call, &source_option), value_of(call, &compiler_option)};
    DecantVerification result;
    DecantStatus status = decant_verify(decant, call->functions, &options, &result);
    if (status != DECANT_OK) return input_close(decant, call->file, status);
    Totals totals = add_up(&result);
    if (given(call, &json_option))
        print_json(out, &result);
    else
        print_text(out, &result, totals);
    input_close(decant, call->file, status);
    return totals.functions[DECANT_DIFFERS] || result.variable_count ? EXIT_FINDING : 0;
}

const Command verify_command = {
    .name = "verify",
    .summary = "Check that the decompiled C behaves as the program does, without running either",
    .operands = "FILE...",
    .options = OPTIONS(&function_option, &source_option, &compiler_option, &json_option, LIBRARIES_OPTIONS),
    .examples = "  decant verify /usr/bin/yes\n"
                "  decant verify /usr/bin/yes -f main --json\n",
    .start = verify,
};

/* decompile, ir and disasm: functions as text. */
#include "source_json.h"

#include <string.h>

static const char *check_stage(const char *value) {
    return strcmp(value, "ssa") && strcmp(value, "opt") ? "ssa or opt" : NULL;
}

static const Option stage_option = {"stage", 0, "ssa|opt", "as first built, or after optimisation (the default)",
                                    check_stage};

static void report(const Call *call, size_t count, const char *noun, const char *predicate) {
    if (count)
        complain(call->file, "warning: %zu %s%s %s (marked in the C)", count, noun, count == 1 ? "" : "s", predicate);
}

typedef struct {
    FILE *out;
    DecantCounts *counts;
} JsonOutput;

static void print_source(void *context, const DecantSource *source) {
    const JsonOutput *output = context;
    *output->counts = source->counts;
    json_print_and_free(output->out, source_json(source));
}

static DecantStatus decompile(Decant *decant, const Call *call, FILE *out) {
    DecantCounts counts = {0};
    DecantStatus status = given(call, &json_option)
                              ? decant_source(decant, call->functions, NULL,
                                              (DecantSourceReader){print_source, &(JsonOutput){out, &counts}})
                              : decant_decompile(decant, call->functions, call->output, file_writer(out), &counts);
    if (status != DECANT_OK) return status;
    report(call, counts.failed_functions, "function", "failed");
    report(call, counts.unknown_instructions, "instruction", "kept as inline assembly");
    report(call, counts.unresolved_jumps, "jump", "unresolved");
    report(call, counts.uncertainties, "place", "uncertain");
    return DECANT_OK;
}

static DecantStatus ir(Decant *decant, const Call *call, FILE *out) {
    const char *stage = value_of(call, &stage_option);
    if (!call->functions.count && !given(call, &json_option))
        wrong_call(call->command, "-f NAME|ADDRESS is required, except with --json");
    return (given(call, &json_option) ? decant_ir_json : decant_ir)(
        decant, call->functions, stage && !strcmp(stage, "ssa") ? DECANT_STAGE_SSA : DECANT_STAGE_OPTIMISED,
        file_writer(out));
}

static DecantStatus disasm(Decant *decant, const Call *call, FILE *out) {
    return decant_disassemble(decant, call->functions, file_writer(out));
}

const Command decompile_command = {
    .name = "decompile",
    .summary = "Write the program, or some of its functions, as one self-contained C file",
    .operands = "FILE...",
    .options = OPTIONS(&function_option, &json_option, PROGRAM_OPTIONS),
    .examples = "  decant decompile /usr/bin/yes -o yes.c\n"
                "  decant decompile /usr/bin/yes -f main\n",
    .syntax = SYNTAX_C,
    .run = decompile,
};

const Command ir_command = {
    .name = "ir",
    .summary = "Show a function in the engine's intermediate representation",
    .operands = "FILE...",
    .options = OPTIONS(&function_option, &stage_option, &json_option, PROGRAM_OPTIONS),
    .examples = "  decant ir /usr/bin/yes -f main\n"
                "  decant ir /usr/bin/yes -f main --stage ssa\n",
    .syntax = SYNTAX_ASSEMBLY,
    .run = ir,
};

const Command disasm_command = {
    .name = "disasm",
    .summary = "Show a function's instructions by block, with names and strings resolved",
    .operands = "FILE...",
    .options = OPTIONS(&function_option, PROGRAM_OPTIONS),
    .required = &function_option,
    .examples = "  decant disasm /usr/bin/yes -f main\n",
    .syntax = SYNTAX_ASSEMBLY,
    .run = disasm,
};

/* decompile, ir and disasm: functions as text. */
#include "source_json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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

static void set_inlines(DecantOptions *options, const char *value) { options->inlines = value; }

static const Option inline_option = {"inline", 0, NULL, "fold in small callees from other modules",
                                     .configure = set_inlines};

static bool is_input(const Call *call, const char *path) {
    for (size_t i = 0; i < call->operand_count; i++)
        if (same_file(call->operands[i], path)) return true;
    for (size_t i = 0; i < call->setting_count; i++)
        if (same_file(call->settings[i].value, path)) return true;
    return false;
}

static bool write_file(const Call *call, const DecantFile *file) {
    char *path;
    if (asprintf(&path, "%s%s", call->folder, file->name) < 0) out_of_memory();
    bool is_taken = is_input(call, path), is_written = !is_taken && output_replace(path, file->text, file->length);
    if (!is_written) complain(path, "cannot write it: %s", is_taken ? "it is one of the inputs" : strerror(errno));
    free(path);
    return is_written;
}

static DecantStatus write_folder(Decant *decant, const Call *call, DecantCounts *counts) {
    const DecantFile *files;
    size_t count;
    DecantStatus status = decant_decompile_files(decant, &files, &count, counts);
    if (status == DECANT_OK) mkdir(call->folder, ACCESSPERMS); /* if that matters, writing says why */
    for (size_t i = 0; status == DECANT_OK && i < count; i++)
        if (!write_file(call, &files[i])) status = DECANT_UNREADABLE;
    return status;
}

static DecantStatus decompile(Decant *decant, const Call *call, FILE *out) {
    DecantCounts counts = {0};
    DecantStatus status = call->folder ? write_folder(decant, call, &counts)
                          : given(call, &json_option)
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

static int start_decompile(const Call *call, FILE *out) {
    if (call->folder && (call->functions.count || given(call, &json_option) || given(call, &hide_library_option)))
        wrong_call(call->command, "-o FOLDER/ writes the whole program as C");
    return input_run(call, call->operand_count, decompile, out);
}

const Command decompile_command = {
    .name = "decompile",
    .summary = "Write the program, or some of its functions, as one self-contained C file",
    .operands = "FILE...",
    .options = OPTIONS(&function_option, &json_option, &inline_option, PROGRAM_OPTIONS),
    .examples = "  decant decompile /usr/bin/yes -o yes.c\n"
                "  decant decompile /usr/bin/yes -f main\n",
    .syntax = SYNTAX_C,
    .start = start_decompile,
    .writes_folders = true,
    .streams = true,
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

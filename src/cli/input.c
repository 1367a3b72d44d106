/* The files that a command analyses. */
#include "cli.h"

#include <stdlib.h>

static void set_whole_program(DecantOptions *options, const char *value) { options->whole_program = value; }

const Option whole_program_option = {"whole-program", 0, NULL,
                                     "the files are all there is: make static, and drop dead code",
                                     .configure = set_whole_program};

static void ignore_debug_info(DecantOptions *options, const char *value) { options->ignores_debug_info = value; }

const Option no_debug_info_option = {"no-debug-info", 0, NULL, "take no names or types from DWARF",
                                     .configure = ignore_debug_info};

static void set_library(DecantOptions *options, const char *value) { options->library = value; }
static void hide_library(DecantOptions *options, const char *value) { options->hides_library = value; }

const Option library_option = {"library", 0, "LIBRARY", "name the functions that `decant index` put in this library",
                               .configure = set_library};
const Option hide_library_option = {"hide-library", 0, NULL, "leave those functions out", .configure = hide_library};

static void keep_obfuscation(DecantOptions *options, const char *value) { options->keeps_obfuscation = value; }

const Option no_deobfuscate_option = {"no-deobfuscate", 0, NULL, "show obfuscated code as it is",
                                      .configure = keep_obfuscation};
static void set_notes(DecantOptions *options, const char *value) { options->notes = value; }

const Option notes_option = {"notes", 0, "FILE", "use your own names, types and facts from this file",
                             .configure = set_notes};

static void add_libraries(DecantOptions *options, const char *value) { options->with_libraries = value; }
static void set_sysroot(DecantOptions *options, const char *value) { options->sysroot = value; }

const Option with_libraries_option = {"with-libraries", 0, NULL, "add the shared libraries that the loader would find",
                                      .configure = add_libraries};
const Option sysroot_option = {"sysroot", 0, "FOLDER", "look for libraries under this root", .configure = set_sysroot};

static void report_missing_libraries(const Call *call, Decant *decant, const char *path) {
    DecantInfo info;
    if (!given(call, &with_libraries_option) || decant_info(decant, &info) != DECANT_OK) return;
    for (size_t i = 0; i < info.missing_count; i++) complain(path, "warning: %s was not found", info.missing[i]);
}

DecantOptions input_options(const Call *call) {
    if (given(call, &hide_library_option) && !given(call, &library_option))
        wrong_call(call->command, "--hide-library needs --library");
    if (given(call, &raw_option) && !given(call, &arch_option)) wrong_call(call->command, "--raw needs --arch");
    if (!given(call, &raw_option) && (given(call, &arch_option) || given(call, &base_option)))
        wrong_call(call->command, "--arch and --base need --raw");
    DecantOptions options = {.progress = terminal_shows_progress() ? terminal_progress : NULL,
                             .leaves_c_library =
                                 call->command == &decompile_command || call->command == &verify_command};
    for (const Setting *s = call->settings; s < call->settings + call->setting_count; s++)
        if (s->option->configure) s->option->configure(&options, s->value);
    return options;
}

static void show_warnings(const Decant *decant, const char *path) {
    for (size_t i = 0; decant_warning(decant, i); i++) complain(path, "warning: %s", decant_warning(decant, i));
}

Decant *input_open_with(const DecantOptions *options, const char *path) {
    Decant *decant;
    DecantStatus status = decant_open(path, options, &decant);
    if (status == DECANT_OK) show_warnings(decant, path);
    if (status == DECANT_OK) return decant;
    input_close(decant, path, status);
    return NULL;
}

static Decant *open_modules(const Call *call, const char *const *paths, size_t count) {
    DecantOptions options = input_options(call);
    Decant *decant;
    DecantStatus status = decant_open_modules(paths, count, &options, &decant);
    if (status != DECANT_OK) {
        input_close(decant, count == 1 ? paths[0] : NULL, status);
        return NULL;
    }
    show_warnings(decant, paths[0]);
    report_missing_libraries(call, decant, paths[0]);
    return decant;
}

Decant *input_open(const Call *call, const char *path) { return open_modules(call, &path, 1); }

Decant *input_open_rest(const Call *call, size_t first) {
    return open_modules(call, call->operands + first, call->operand_count - first);
}

int input_close(Decant *decant, const char *path, DecantStatus status) {
    terminal_clear_progress();
    if (status != DECANT_OK && *decant_error(decant)) complain(path, "%s", decant_error(decant));
    decant_close(decant);
    return status == DECANT_OK ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

int input_run(const Call *call, size_t count, DecantStatus (*work)(Decant *, const Call *, FILE *), FILE *out) {
    Decant *decant = open_modules(call, call->operands, count);
    if (!decant) return EXIT_BAD_INPUT;
    DecantStatus status = work(decant, call, out);
    if (status == DECANT_OK) stats_report(call, decant);
    return input_close(decant, count == 1 ? call->file : NULL, status);
}

static void write_to_file(void *file, const char *bytes, size_t length) {
    if (length) fwrite(bytes, 1, length, file);
}

DecantWriter file_writer(FILE *file) { return (DecantWriter){write_to_file, file}; }

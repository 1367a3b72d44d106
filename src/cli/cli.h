/* cli.h: the command line, a client of decant.h. A command is one Command in a file of its family, and a row in
 * main.c. It writes its result to `out`, which reaches standard output or the -o file only if the command succeeds. */
#pragma once
#include "decant.h"

#include <jansson.h>
#include <signal.h>
#include <stdio.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* EXIT_FINDING is for a command that ran to its end and found what it was asked to check for: its result is written. */
enum { EXIT_BAD_INPUT = 1, EXIT_WRONG_CALL = 2, EXIT_FINDING = 3 };

typedef struct {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* what the help calls its value, or NULL if it takes none */
    const char *help;
    const char *(*check)(const char *value);                      /* if set: NULL, or what the value should have been */
    void (*configure)(DecantOptions *options, const char *value); /* if set: how it changes the opening of a file */
} Option;

/* A list of options that ends in NULL. */
#define OPTIONS(...) ((const Option *const[]){__VA_ARGS__, NULL})

/* One option on the command line. */
typedef struct {
    const Option *option;
    const char *value;
} Setting;

typedef struct Command Command;

/* What the user asked for. */
typedef struct {
    const Command *command;
    const Setting *settings;
    size_t setting_count;
    const char *const *operands; /* ends in NULL */
    size_t operand_count;
    const char *file;   /* the first operand */
    const char *output; /* NULL for standard output */
    DecantSelection functions;
    const char *folder; /* instead of `output`, if that ends in a slash and the command writes folders */
} Call;

typedef enum { SYNTAX_PLAIN, SYNTAX_C, SYNTAX_ASSEMBLY } Syntax;

struct Command {
    const char *name;
    const char *summary;
    /* As the usage line shows them, which also says how many there may be: "A B", "FILE [OTHER]", "LIBRARY FILE...".
     * NULL means "FILE". */
    const char *operands;
    const Option *const *options; /* besides those of every command */
    const Option *required;
    const char *examples;
    Syntax syntax; /* of its result, for colour */
    /* One of these two. `run` is handed its operands as one open program. `start` opens what it needs, and gives the
     * exit status. */
    DecantStatus (*run)(Decant *decant, const Call *call, FILE *out);
    int (*start)(const Call *call, FILE *out);
    bool writes_folders;
    bool streams; /* its text is long, and comes only once nothing can fail, so it need not be held back */
};

extern const Command decompile_command, verify_command, ir_command, disasm_command;
extern const Command functions_command, strings_command, imports_command;
extern const Command info_command, density_command, callgraph_command, xrefs_command, notes_command;
extern const Command diff_command, index_command, search_command, features_command, serve_command;

/* common_options.c: those that several commands take. An option of one command is defined beside that command. */
extern const Option function_option, json_option, output_option, jobs_option, help_option;
extern const Option raw_option, arch_option, base_option;
extern const Option *const options_of_every_command[];
const char *check_count(const char *value); /* a whole number from 1 up */

/* options.c. `arguments` starts at the command's name, and `settings` and `names` have room for one item
 * for each character of the arguments. Exits on a wrong call. */
Call options_parse(const Command *command, int count, char **arguments, Setting *settings, const char **names);
bool given(const Call *call, const Option *option);
const char *value_of(const Call *call, const Option *option); /* the last that was given, or NULL */
unsigned number_of(const Call *call, const Option *option, unsigned otherwise);
void options_print_help(const Command *command, FILE *out);
__attribute__((format(printf, 2, 3))) _Noreturn void wrong_call(const Command *command, const char *format, ...);

/* main.c */
bool same_file(const char *first, const char *second);

/* input.c */
extern const Option whole_program_option, no_debug_info_option, library_option, hide_library_option;
#define LIBRARIES_OPTIONS &with_libraries_option, &sysroot_option
/* Of the commands that analyse a program. */
#define PROGRAM_OPTIONS                                                                                                \
    &no_deobfuscate_option, &no_debug_info_option, &whole_program_option, &library_option, &hide_library_option,       \
        &notes_option, LIBRARIES_OPTIONS, &cache_option, &stats_option
extern const Option no_deobfuscate_option, notes_option, with_libraries_option, sysroot_option;
DecantOptions input_options(const Call *call);
Decant *input_open(const Call *call, const char *path);  /* NULL, after a complaint, if it cannot be used */
Decant *input_open_rest(const Call *call, size_t first); /* the operands from that one on, as one program */
Decant *input_open_with(const DecantOptions *options, const char *path);
/* Complains if `status` is a failure, closes the handle, and gives the exit status. */
int input_close(Decant *decant, const char *path, DecantStatus status);
/* Opens the first `count` operands as one program, runs `work` on it, and gives the exit status. */
int input_run(const Call *call, size_t count, DecantStatus (*work)(Decant *, const Call *, FILE *), FILE *out);
DecantWriter file_writer(FILE *file);

/* stats.c */
extern const Option cache_option, stats_option;
void stats_report(const Call *call, const Decant *decant);

/* terminal.c */
bool terminal_has_colour(FILE *stream);
bool terminal_shows_progress(void);
void terminal_progress(void *context, const char *phase, size_t done, size_t total);
void terminal_clear_progress(void);
/* Text that may be hostile, with C's escapes for backslashes and for all that is not printable. */
void print_escaped(FILE *out, const char *text);
/* "decant: SUBJECT: MESSAGE" on standard error. The subject may be NULL, and both may be hostile. */
__attribute__((format(printf, 2, 3))) void complain(const char *subject, const char *format, ...);

_Noreturn void out_of_memory(void);

/* highlight.c. `text` is terminated. */
void highlight(FILE *out, const char *text, Syntax syntax);

/* output.c. Replaces the file in one step, or leaves it as it was and gives false with errno set. */
bool output_replace(const char *path, const char *bytes, size_t length);

/* The same for what is written to a stream, which must be closed before this is finished. Start one as {path}. */
typedef struct {
    const char *path;
    bool is_started;
    int error;
    FILE *device; /* if it is no regular file */
    DecantReplacement *replacement;
    sigset_t blocked; /* before it started */
} Output;

FILE *output_stream(Output *output);
bool output_finish(Output *output, bool keeps);

/* json.c */
json_t *json_address(uint64_t address);
json_t *json_text(const char *text); /* null for NULL; if it is not UTF-8, as print_escaped shows it */
void json_add(json_t *array, json_t *item);
void json_print_and_free(FILE *out, json_t *value);

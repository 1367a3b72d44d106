/* cli.h: the command line, a client of decant.h. A command is one Command in a file of its family, and a row in
 * main.c. It writes its result to `out`, which reaches standard output or the -o file only if the command succeeds. */
#pragma once
#include "decant.h"

#include <jansson.h>
#include <stdio.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

enum { EXIT_BAD_INPUT = 1, EXIT_WRONG_CALL = 2 };

typedef enum {
    OPTION_FUNCTION = 1 << 0,
    OPTION_STAGE = 1 << 1,
    OPTION_JSON = 1 << 2,
    OPTION_OUTPUT = 1 << 3,
    OPTION_JOBS = 1 << 4,
    OPTION_HELP = 1 << 5,
    OPTIONS_OF_EVERY_COMMAND = OPTION_OUTPUT | OPTION_JOBS | OPTION_HELP,
} Option;

/* What the user asked for. */
typedef struct {
    unsigned given; /* Option bits */
    const char *file;
    const char *output; /* NULL for standard output */
    DecantSelection functions;
    DecantStage stage;
    unsigned jobs;
} Call;

typedef enum { SYNTAX_PLAIN, SYNTAX_C, SYNTAX_ASSEMBLY } Syntax;

typedef struct {
    const char *name;
    const char *summary;
    unsigned options, required; /* Option bits, besides those of every command */
    const char *examples;
    Syntax syntax; /* of its result, for colour */
    DecantStatus (*run)(Decant *decant, const Call *call, FILE *out);
} Command;

extern const Command decompile_command, ir_command, disasm_command;
extern const Command functions_command, strings_command, imports_command;
extern const Command info_command;

/* options.c. `arguments` starts at the command's name, and `names` has room for them all. Exits on a wrong call. */
Call options_parse(const Command *command, int count, char **arguments, const char **names);
void options_print_help(const Command *command, FILE *out);
__attribute__((format(printf, 2, 3))) _Noreturn void wrong_call(const Command *command, const char *format, ...);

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

/* json.c */
json_t *json_address(uint64_t address);
json_t *json_text(const char *text); /* null for NULL; if it is not UTF-8, as print_escaped shows it */
void json_add(json_t *array, json_t *item);
void json_print_and_free(FILE *out, json_t *value);

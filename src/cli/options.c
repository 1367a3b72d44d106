/* The options of every command: one table gives their parsing and their help. */
#include "cli.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_LONG_KEY = 256 };

typedef struct {
    Option option;
    char letter; /* or 0 */
    const char *name;
    const char *argument; /* or NULL */
    const char *help;
} OptionInfo;

static const OptionInfo options[] = {
    {OPTION_FUNCTION, 'f', "function", "NAME|ADDRESS",
     "only this function; an address starts with 0x; may be repeated"},
    {OPTION_STAGE, 0, "stage", "ssa|opt", "as first built, or after optimisation (the default)"},
    {OPTION_JSON, 0, "json", NULL, "write JSON"},
    {OPTION_OUTPUT, 'o', "output", "OUT", "write to this file, whole or not at all"},
    {OPTION_JOBS, 'j', "jobs", "N", "use N threads (the default is one for each core)"},
    {OPTION_HELP, 'h', "help", NULL, "show this help"},
};

static bool accepts(const Command *command, const OptionInfo *info) {
    return (command->options | OPTIONS_OF_EVERY_COMMAND) & info->option;
}

void wrong_call(const Command *command, const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    complain(command ? command->name : NULL, "%s", message);
    fprintf(stderr, "Try `decant %s%s--help`.\n", command ? command->name : "", command ? " " : "");
    exit(EXIT_WRONG_CALL);
}

void options_print_help(const Command *command, FILE *out) {
    enum { HELP_COLUMN = 31 };
    fprintf(out, "Usage: decant %s FILE", command->name);
    for (const OptionInfo *o = options; o < options + LENGTH(options); o++)
        if (command->required & o->option) fprintf(out, " -%c %s", o->letter, o->argument);
    fprintf(out, " [OPTION]...\n%s.\n\nOptions:\n", command->summary);
    for (const OptionInfo *o = options; o < options + LENGTH(options); o++) {
        if (!accepts(command, o)) continue;
        int width = o->letter ? fprintf(out, "  -%c, ", o->letter) : fprintf(out, "      ");
        width += fprintf(out, "--%s %s", o->name, o->argument ? o->argument : "");
        fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", o->help);
    }
    fprintf(out, "\nExamples:\n%s", command->examples);
}

static bool consists_of(const char *text, const char *characters, size_t most) {
    return *text && !text[strspn(text, characters)] && strlen(text) <= most;
}

static void apply(const Command *command, Call *call, Option option, const char *value, const char **names) {
    switch (option) {
    case OPTION_FUNCTION:
        if (!strncmp(value, "0x", 2) && !consists_of(value + 2, "0123456789abcdefABCDEF", 16))
            wrong_call(command, "'%s' is not a hexadecimal address", value);
        names[call->functions.count++] = value;
        break;
    case OPTION_STAGE:
        if (strcmp(value, "ssa") && strcmp(value, "opt")) wrong_call(command, "--stage is ssa or opt, not '%s'", value);
        call->stage = strcmp(value, "ssa") ? DECANT_STAGE_OPTIMISED : DECANT_STAGE_SSA;
        break;
    case OPTION_JOBS:
        call->jobs = consists_of(value, "0123456789", 9) ? (unsigned)strtoul(value, NULL, 10) : 0;
        if (!call->jobs) wrong_call(command, "-j takes a number of threads from 1 up, not '%s'", value);
        break;
    case OPTION_OUTPUT: call->output = strcmp(value, "-") ? value : NULL; break;
    default: break;
    }
}

static int key_of(const OptionInfo *o) { return o->letter ? o->letter : FIRST_LONG_KEY + (int)(o - options); }

static const OptionInfo *option_with_key(int key) {
    for (const OptionInfo *o = options; o < options + LENGTH(options); o++)
        if (key_of(o) == key) return o;
    return NULL;
}

static const OptionInfo *next_option(const Command *command, int count, char **arguments) {
    struct option names[LENGTH(options) + 1] = {0};
    char letters[2 * LENGTH(options) + 2] = ":";
    for (const OptionInfo *o = options; o < options + LENGTH(options); o++) {
        names[o - options] = (struct option){o->name, o->argument ? required_argument : no_argument, NULL, key_of(o)};
        if (o->letter) sprintf(letters + strlen(letters), o->argument ? "%c:" : "%c", o->letter);
    }
    int key = getopt_long(count, arguments, letters, names, NULL);
    if (key == -1) return NULL;
    if (key == ':') wrong_call(command, "%s needs a value", arguments[optind - 1]);
    const OptionInfo *o = option_with_key(key);
    if (!o && optopt && !option_with_key(optopt)) wrong_call(command, "unknown option '-%c'", optopt);
    if (!o) wrong_call(command, "unknown option '%s'", arguments[optind - 1]);
    if (!accepts(command, o)) wrong_call(command, "--%s is not an option of this command", o->name);
    if (o->argument && !*optarg) wrong_call(command, "--%s needs a value", o->name);
    return o;
}

Call options_parse(const Command *command, int count, char **arguments, const char **names) {
    Call call = {.functions.names = names, .stage = DECANT_STAGE_OPTIMISED};
    for (const OptionInfo *o; (o = next_option(command, count, arguments));) {
        call.given |= o->option;
        apply(command, &call, o->option, optarg, names);
    }
    if (call.given & OPTION_HELP) return call;
    if (optind == count) wrong_call(command, "no file was given");
    if (optind + 1 < count) wrong_call(command, "it takes one file, but '%s' is a second", arguments[optind + 1]);
    call.file = arguments[optind];
    for (const OptionInfo *o = options; o < options + LENGTH(options); o++)
        if (command->required & o->option & ~call.given)
            wrong_call(command, "-%c %s is required", o->letter, o->argument);
    return call;
}

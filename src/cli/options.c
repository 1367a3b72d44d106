/* Parsing a command's arguments, and its help: both come from the command's own description. */
#include "cli.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_LONG_KEY = 256, MOST_OPTIONS = 64 };

typedef struct {
    const Option *at[MOST_OPTIONS];
    int count;
} Accepted;

static Accepted accepted_by(const Command *command) {
    Accepted accepted = {0};
    for (const Option *const *o = command->options; o && *o; o++) accepted.at[accepted.count++] = *o;
    for (const Option *const *o = options_of_every_command; *o; o++) accepted.at[accepted.count++] = *o;
    return accepted;
}

static const char *operands_of(const Command *command) { return command->operands ? command->operands : "FILE"; }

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
    enum { HELP_COLUMN = 30 };
    fprintf(out, "Usage: decant %s %s", command->name, operands_of(command));
    if (command->required) fprintf(out, " -%c %s", command->required->letter, command->required->argument);
    fprintf(out, " [OPTION]...\n%s.\n\nOptions:\n", command->summary);
    Accepted accepted = accepted_by(command);
    for (int i = 0; i < accepted.count; i++) {
        const Option *o = accepted.at[i];
        int width = o->letter ? fprintf(out, "  -%c, ", o->letter) : fprintf(out, "      ");
        width += fprintf(out, "--%s %s", o->name, o->argument ? o->argument : "");
        fprintf(out, "%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", o->help);
    }
    fprintf(out, "\nExamples:\n%s", command->examples);
}

static int key_of(const Accepted *accepted, int index) {
    return accepted->at[index]->letter ? accepted->at[index]->letter : FIRST_LONG_KEY + index;
}

static const Option *option_with_key(const Accepted *accepted, int key) {
    for (int i = 0; i < accepted->count; i++)
        if (key_of(accepted, i) == key) return accepted->at[i];
    return NULL;
}

static const Option *next_option(const Command *command, int count, char **arguments) {
    Accepted accepted = accepted_by(command);
    struct option names[MOST_OPTIONS + 1] = {0};
    char letters[2 * MOST_OPTIONS + 2] = ":";
    for (int i = 0; i < accepted.count; i++) {
        const Option *o = accepted.at[i];
        names[i] = (struct option){o->name, o->argument ? required_argument : no_argument, NULL, key_of(&accepted, i)};
        if (o->letter) sprintf(letters + strlen(letters), o->argument ? "%c:" : "%c", o->letter);
    }
    int key = getopt_long(count, arguments, letters, names, NULL);
    if (key == -1) return NULL;
    if (key == ':') wrong_call(command, "%s needs a value", arguments[optind - 1]);
    const Option *o = option_with_key(&accepted, key);
    if (!o && optopt && !option_with_key(&accepted, optopt)) wrong_call(command, "unknown option '-%c'", optopt);
    if (!o) wrong_call(command, "unknown option '%s'", arguments[optind - 1]);
    if (o->argument && !*optarg) wrong_call(command, "--%s needs a value", o->name);
    const char *expected = o->check ? o->check(optarg) : NULL;
    if (expected) wrong_call(command, "--%s takes %s, not '%s'", o->name, expected, optarg);
    return o;
}

static void check_operands(const Call *call) {
    const char *usage = operands_of(call->command);
    size_t words = 0;
    for (const char *word = usage; *word; word += strcspn(word, " "), word += *word == ' ')
        if (words++ == call->operand_count && *word != '[')
            wrong_call(call->command, "no %.*s was given", (int)strcspn(word, " ."), word);
    if (call->operand_count > words && !strstr(usage, "..."))
        wrong_call(call->command, "it takes %s, and '%s' is one too many", usage, call->operands[words]);
}

Call options_parse(const Command *command, int count, char **arguments, Setting *settings, const char **names) {
    Call call = {command, settings, .functions.names = names};
    for (const Option *o; (o = next_option(command, count, arguments));) {
        settings[call.setting_count++] = (Setting){o, o->argument ? optarg : ""};
        if (o == &function_option) names[call.functions.count++] = optarg;
        if (o == &output_option) call.output = strcmp(optarg, "-") ? optarg : NULL;
    }
    if (command->writes_folders && call.output && call.output[strlen(call.output) - 1] == '/') {
        call.folder = call.output;
        call.output = NULL;
    }
    if (given(&call, &help_option)) return call;
    call.operands = (const char *const *)arguments + optind;
    call.operand_count = count - optind;
    call.file = call.operands[0];
    check_operands(&call);
    if (command->required && !given(&call, command->required))
        wrong_call(command, "-%c %s is required", command->required->letter, command->required->argument);
    return call;
}

const char *value_of(const Call *call, const Option *option) {
    for (size_t i = call->setting_count; i--;)
        if (call->settings[i].option == option) return call->settings[i].value;
    return NULL;
}

bool given(const Call *call, const Option *option) { return value_of(call, option); }

unsigned number_of(const Call *call, const Option *option, unsigned otherwise) {
    const char *value = value_of(call, option);
    return value ? strtoul(value, NULL, 10) : otherwise;
}

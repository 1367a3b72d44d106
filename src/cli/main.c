#include "cli.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const Command *const commands[] = {
    &decompile_command, &verify_command,  &functions_command, &disasm_command,  &ir_command,    &info_command,
    &strings_command,   &imports_command, &callgraph_command, &xrefs_command,   &notes_command, &diff_command,
    &index_command,     &search_command,  &features_command,  &density_command, &serve_command,
};

static void print_help(FILE *out) {
    fputs("Decant decompiles x86 and x86-64 programs to C.\n\nUsage: decant COMMAND FILE [OPTION]...\n\nCommands:\n",
          out);
    for (size_t i = 0; i < LENGTH(commands); i++) fprintf(out, "  %-11s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  decant decompile /usr/bin/yes -o yes.c\n"
          "  decant decompile /usr/bin/yes -f main\n"
          "  decant strings /usr/bin/yes --json\n"
          "\n`decant COMMAND --help` gives a command's options, and `decant --version` the version.\n"
          "The exit status is 0 on success, 1 if a file cannot be used, and 2 for a wrong call.\n",
          out);
}

static const Command *find_command(const char *name) {
    for (size_t i = 0; i < LENGTH(commands); i++)
        if (!strcmp(commands[i]->name, name)) return commands[i];
    if (!access(name, F_OK)) wrong_call(NULL, "'%s' is a file; a command such as `decompile` comes first", name);
    wrong_call(NULL, "unknown %s '%s'", name[0] == '-' ? "option" : "command", name);
}

bool same_file(const char *first, const char *second) {
    struct stat a;
    struct stat b;
    return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static int start(const Call *call, FILE *out) {
    if (call->command->start) return call->command->start(call, out);
    return input_run(call, call->operand_count, call->command->run, out);
}

static bool was_written(const Call *call, bool is_written) {
    if (!is_written) complain(call->output, "cannot write it: %s", strerror(errno));
    return is_written;
}

static int run_streaming(const Call *call) {
    static char buffer[1 << 18];
    Output output = {call->output};
    FILE *out = call->output ? output_stream(&output) : stdout;
    if (!out) out_of_memory();
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    int status = start(call, out);
    if (!call->output) return status;
    fclose(out);
    return was_written(call, output_finish(&output, status != EXIT_BAD_INPUT)) ? status : EXIT_BAD_INPUT;
}

static bool deliver(const Call *call, const char *text, size_t length) {
    if (call->output) return was_written(call, output_replace(call->output, text, length));
    if (terminal_has_colour(stdout) && !given(call, &json_option))
        highlight(stdout, text, call->command->syntax);
    else
        fwrite(text, 1, length, stdout);
    return true;
}

static int run(const Call *call) {
    for (size_t i = 0; call->output && i < call->operand_count; i++)
        if (same_file(call->operands[i], call->output)) wrong_call(call->command, "-o would overwrite the input");
    const char *library = value_of(call, &library_option);
    if (call->output && library && same_file(library, call->output))
        wrong_call(call->command, "-o would overwrite the library");
    if (call->output && given(call, &notes_option) && same_file(value_of(call, &notes_option), call->output))
        wrong_call(call->command, "-o would overwrite the notes");
    const char *cache = value_of(call, &cache_option);
    if (call->output && cache && (same_file(cache, call->output) || !strcmp(cache, call->output)))
        wrong_call(call->command, "-o would overwrite the cache");
    if (call->command->streams && !given(call, &json_option) && (call->output || !isatty(STDOUT_FILENO)))
        return run_streaming(call);
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out) out_of_memory();
    int status = start(call, out);
    if (ferror(out) || fclose(out)) out_of_memory();
    if (status != EXIT_BAD_INPUT && !deliver(call, text, length)) status = EXIT_BAD_INPUT;
    free(text);
    return status;
}

static int dispatch(int count, char **arguments) {
    if (!strcmp(arguments[0], "--version")) {
        printf("decant %s\n", decant_version());
        return EXIT_SUCCESS;
    }
    if (!strcmp(arguments[0], "--help") || !strcmp(arguments[0], "-h") || !strcmp(arguments[0], "help")) {
        if (count > 1)
            options_print_help(find_command(arguments[1]), stdout);
        else
            print_help(stdout);
        return EXIT_SUCCESS;
    }
    const Command *command = find_command(arguments[0]);
    size_t room = 1;
    for (int i = 0; i < count; i++) room += strlen(arguments[i]);
    Setting *settings = calloc(room, sizeof *settings);
    const char **names = calloc(room, sizeof *names);
    if (!settings || !names) out_of_memory();
    Call call = options_parse(command, count, arguments, settings, names);
    int status = EXIT_SUCCESS;
    if (given(&call, &help_option))
        options_print_help(command, stdout);
    else
        status = run(&call);
    free(settings);
    free(names);
    return status;
}

int main(int count, char **arguments) {
    if (count < 2) {
        print_help(stderr);
        return EXIT_WRONG_CALL;
    }
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is an error that can be cleaned up after */
    int status = dispatch(count - 1, arguments + 1);
    if (fflush(stdout) || ferror(stdout)) {
        complain("standard output", "cannot write it: %s", strerror(errno));
        return EXIT_BAD_INPUT;
    }
    return status;
}

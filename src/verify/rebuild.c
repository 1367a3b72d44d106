#include "verify/rebuild.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

typedef enum { FILE_SOURCE, FILE_ASSEMBLY, FILE_LIBRARY, FILE_MESSAGES, FILE_KINDS } WorkFile;
static const char *const file_names[FILE_KINDS] = {"decompiled.c", "rebuilt.s", "rebuilt.so", "messages"};

static _Noreturn void fail(Arena *a, const char *what, const char *name, int error) {
    err_raise(ERR_IO, arena_format(a, "cannot %s %s: %s", what, name, strerror(error)));
}

static const char *work_file(Rebuild *r, WorkFile file) {
    if (!r->folder) {
        const char *parent = getenv("TMPDIR");
        if (!parent || !*parent) parent = "/tmp";
        r->folder = mkdtemp(arena_format(r->arena, "%s/decant-XXXXXX", parent));
        if (!r->folder) fail(r->arena, "make a folder in", parent, errno);
    }
    return arena_format(r->arena, "%s/%s", r->folder, file_names[file]);
}

void rebuild_remove(const Rebuild *r) {
    if (!r->folder) return;
    int folder = open(r->folder, O_DIRECTORY | O_CLOEXEC);
    for (WorkFile file = 0; file < FILE_KINDS; file++) unlinkat(folder, file_names[file], 0);
    close(folder);
    rmdir(r->folder);
}

char *rebuild_read(Arena *a, const char *path) {
    FILE *file = fopen(path, "re");
    if (!file) fail(a, "read", path, errno);
    char *contents = NULL;
    size_t room = 0;
    ssize_t length = getdelim(&contents, &room, '\0', file);
    int error = ferror(file) ? errno : 0;
    fclose(file);
    char *text = arena_string(a, length > 0 ? contents : "", (size_t)MAX(length, 0));
    free(contents);
    if (error) fail(a, "read", path, error);
    return text;
}

static const char *write_text(Rebuild *r, WorkFile kind, const Text *text) {
    const char *path = work_file(r, kind);
    FILE *file = fopen(path, "we");
    if (!file) fail(r->arena, "write", path, errno);
    bool written = fwrite(text->at, 1, text->count, file) == text->count;
    if (fclose(file) || !written) fail(r->arena, "write", path, errno);
    return path;
}

const char *rebuild_save(Rebuild *r, const Text *source) { return write_text(r, FILE_SOURCE, source); }

static const char *first_error(char *messages) {
    const char *first = *messages ? messages : "it gave no reason";
    for (char *line; (line = strsep(&messages, "\n"));)
        if (strcasestr(line, "error")) return line;
    return first;
}

/* The first word is the compiler, and the last NULL. */
static void run_compiler(Rebuild *r, const char *const *words) {
    const char *messages = work_file(r, FILE_MESSAGES);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, messages, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child;
    int error = posix_spawnp(&child, r->compiler, &actions, NULL, (char *const *)words, environ), status;
    posix_spawn_file_actions_destroy(&actions);
    if (error) fail(r->arena, "start the compiler", r->compiler, error);
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR) fail(r->arena, "wait for", r->compiler, errno);
    if (status)
        err_raise(ERR_MALFORMED,
                  arena_format(r->arena, "the C does not compile: %s", first_error(rebuild_read(r->arena, messages))));
}

/* Gives each variable its margins, and drops symbol versions, which only their libraries could satisfy. */
static Text edit_assembly(Arena *a, char *assembly) {
    Text out = {.arena = a};
    const char *variable = NULL;
    size_t length = 0;
    for (const char *line; (line = strsep(&assembly, "\n"));) {
        const char *start = line + strspn(line, " \t");
        if (strncmp(start, ".symver", strlen(".symver")) == 0) continue;
        if (strncmp(start, ".type\t", strlen(".type\t")) == 0 && strstr(start, "@object")) {
            variable = start + strlen(".type\t");
            length = strcspn(variable, ",");
        } else if (variable && *variable != '.' && strncmp(line, variable, length) == 0 && line[length] == ':') {
            text_format(&out, ".subsection 1; .zero %d; .subsection 0; .zero %d\n", REBUILD_MARGIN, REBUILD_MARGIN);
        }
        text_add(&out, line);
        text_char(&out, '\n');
    }
    return out;
}

/* The C has these where the original compares bytes itself. A call of the library would only get a made-up answer. */
#define COMPARISON(goes_on)                                                                                            \
    "({ const unsigned char *left_ = (const void *)(x), *right_ = (const void *)(y); unsigned long at_ = 0; "          \
    "while (left_[at_] == right_[at_] && " goes_on ") at_++; left_[at_] - right_[at_]; })"
static const char inline_memcmp[] = "-D__builtin_memcmp(x,y,size)=" COMPARISON("at_ + 1 < (size)"),
                  inline_strcmp[] = "-D__builtin_strcmp(x,y)=" COMPARISON("right_[at_]");

const char *rebuild_compile(Rebuild *r, const char *source_path, unsigned word) {
    Arena *a = r->arena;
    const char *machine = word == 8 ? "-m64" : "-m32";
    const char *assembly = work_file(r, FILE_ASSEMBLY), *library = work_file(r, FILE_LIBRARY);
    /* A name that starts with "-" or "@" would be an option. */
    const char *source = strchr("-@", *source_path) ? arena_format(a, "./%s", source_path) : source_path;
    /* Without optimisation or builtins, each function and call of the C is one of the result. Position-independent code
     * has a relocation for every address, so none has to be guessed. SSE3 cuts an x87 number to an integer without
     * setting modes. */
    run_compiler(r, (const char *[]){r->compiler,
                                     machine,
                                     "-mfpmath=sse",
                                     "-fno-strict-aliasing",
                                     "-fwrapv",
                                     "-O0",
                                     "-w",
                                     "-fno-builtin",
                                     "-fPIC",
                                     "-fdata-sections",
                                     "-msse3",
                                     "-fno-stack-protector",
                                     inline_memcmp,
                                     inline_strcmp,
                                     "-S",
                                     "-o",
                                     assembly,
                                     "-x",
                                     "c",
                                     source,
                                     NULL});
    Text edited = edit_assembly(a, rebuild_read(a, assembly));
    write_text(r, FILE_ASSEMBLY, &edited);
    run_compiler(r, (const char *[]){r->compiler, machine, "-w", "-shared", "-nostdlib",
                                     "-Wl,-Bsymbolic,--defsym=__dso_handle=0", "-o", library, assembly, "-lgcc", NULL});
    return library;
}

/* A program as one C file for each module, a header with all that they share, and a Makefile. */
#include "base/dictionary.h"
#include "cgen/unit_parts.h"

static const char header_name[] = "program.h";

uint32_t unit_module_of(const Unit *u, uint64_t address) {
    const Section *section = u->image->modules.count ? image_section(u->image, address) : NULL;
    return section ? section->module : 0;
}

bool unit_holds(const Unit *u, uint64_t address, bool is_shared) {
    return u->part == WHOLE_FILE || u->part == (is_shared ? SHARED_HEADER : unit_module_of(u, address));
}

static const char *stem_of(Arena *a, const char *path, Dictionary *taken) {
    enum { LONGEST_STEM = 100 };
    const char *name = path + strlen(path);
    while (name > path && !strchr("/(", name[-1])) name--;
    Text stem = {.arena = a};
    for (const char *c = name; *c && !strchr(".)", *c) && stem.count < LONGEST_STEM; c++) {
        bool is_plain = (*c >= 'a' && *c <= 'z') || (*c >= 'A' && *c <= 'Z') || (*c >= '0' && *c <= '9') ||
                        (*c == '-' && stem.count);
        text_bytes(&stem, is_plain ? c : "_", 1);
    }
    const char *wanted = stem.count ? text_string(&stem) : "module", *unique = wanted;
    while (dictionary_get(taken, unique)) {
        uint32_t number = dictionary_get(taken, wanted) + 1;
        dictionary_put(a, taken, wanted, number);
        unique = arena_format(a, "%s_%u", wanted, number);
    }
    dictionary_put(a, taken, unique, 1);
    return unique;
}

/* The build line is for one file, which make is given as a variable. */
static const char *recipe(const Unit *u) {
    static const char placeholder[] = "THE_SOURCES";
    Text line = {.arena = u->arena}, out = {.arena = u->arena};
    unit_write_build_line(u, &line, placeholder);
    const char *at = text_string(&line) + strspn(line.at, " *");
    for (bool reads_script = u->versioned.count, starts_command = true; *at != '\n'; at++) {
        if (starts_command && !strncmp(at, "cc ", 3)) {
            text_add(&out, "$(CC)");
            at += 2;
        } else if (!strncmp(at, placeholder, strlen(placeholder))) {
            text_add(&out, reads_script ? header_name : "$(SOURCES)");
            reads_script = false;
            at += strlen(placeholder);
        }
        starts_command = *at == ' ' && at[-1] == '|';
        if (*at == '\n') break;
        text_bytes(&out, *at == '$' ? "$$" : at, *at == '$' ? 2 : 1);
    }
    return text_string(&out);
}

static UnitFile makefile(const Unit *u, const char *sources) {
    bool links = u->image->kind != IMAGE_OBJECT;
    const char *text =
        arena_format(u->arena, "CFLAGS = -O2\nSOURCES =%s\n\n%s: $(SOURCES) %s\n\t%s $(CFLAGS)%s\n", sources,
                     u->image->kind == IMAGE_LIBRARY ? "library.so"
                     : links                         ? "program"
                                                     : "objects",
                     header_name, recipe(u), links ? " -o $@" : "");
    return (UnitFile){"Makefile", text, strlen(text)};
}

static void append(void *text, const char *bytes, size_t length) { text_bytes(text, bytes, length); }

UnitFileVec unit_write_files(Arena *a, Pool *pool, const Image *image, const Facts *facts,
                             const FunctionText *functions, uint32_t *uncertain) {
    Unit u = unit_open(a, pool, image, facts, functions, true, SHARED_HEADER);
    UnitFileVec files = {0};
    Dictionary taken = {0};
    Text shared = {a}, sources = {a}, header = {a};
    unit_write_declarations(&u, &shared);
    for (u.part = 0; u.part < MAX(image->modules.count, 1); u.part++) {
        UnitBody body = unit_write_body(&u);
        bool has_top = body.declarations.count || body.definitions.count || body.macros.count;
        if (!has_top && !body.headings.count) continue;
        const char *name = arena_format(
            a, "%s.c", stem_of(a, image->modules.count ? image->modules.at[u.part].name : image->path, &taken));
        Text top = {a}, text = {a};
        text_format(&top, "#include \"%s\"\n%s", header_name, has_top ? "\n" : "");
        unit_send(&u, &top, &body, (UnitOutput){append, &text});
        VEC_PUSH(a, &files, (UnitFile){name, text_string(&text), text.count});
        text_format(&sources, " %s", name);
    }
    unit_finish_types(&u);
    u.part = SHARED_HEADER;
    unit_write_preamble(&u, &header, NULL);
    text_bytes(&header, shared.at, shared.count);
    unit_write_ending(&u, &header);
    const char *spelled = unit_spelling(a, image, text_string(&header));
    VEC_PUSH(a, &files, (UnitFile){header_name, spelled, strlen(spelled)});
    VEC_PUSH(a, &files, makefile(&u, text_string(&sources)));
    *uncertain = u.uncertain;
    return files;
}

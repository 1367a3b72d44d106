/* What the C file of a Windows program has instead of what others have. It is for MinGW's gcc, or clang as that. */
#include "cgen/unit_parts.h"

enum { MINGW_STACK_SIZE = 2 << 20 };

static const char *entry_name(const Unit *u, uint32_t index) {
    const FunctionFacts *function = &u->facts->functions.at[index];
    return u->is_whole && (u->texts[index].text || u->texts[index].failure) ? function->shape->entry_name : NULL;
}

static bool is_named(const char *name, const char *wanted) { return name && !strcmp(name, wanted); }

/* An entry point with no start-up code before it stays the entry point. */
static void write_entry_options(const Unit *u, Text *out) {
    const Image *image = u->image;
    bool has_entry = false;
    for (uint32_t i = 0; i < u->shape_count; i++) {
        const char *name = entry_name(u, i);
        const FunctionFacts *function = &u->facts->functions.at[i];
        if (is_named(name, "wmain") || is_named(name, "wWinMain")) text_add(out, "-municode ");
        if (!is_named(name, "entry_point") && !is_named(name, "DllEntryPoint") && !is_named(name, "DriverEntry"))
            continue;
        text_format(out, "-nostartfiles -Wl,-e,%s%s ", image->word == 4 ? "_" : "", function->name);
        has_entry = true;
    }
    if (image->kind == IMAGE_DRIVER)
        text_add(out, has_entry ? "-Wl,--subsystem,native " : "-nostartfiles -Wl,--subsystem,native ");
    if (image->kind == IMAGE_EXECUTABLE && is_named(image->windows.subsystem, "gui")) text_add(out, "-mwindows ");
}

void unit_write_windows_options(const Unit *u, Text *out) {
    if (!u->is_whole || u->image->kind == IMAGE_OBJECT) {
        text_add(out, "-c ");
        return;
    }
    if (u->image->kind != IMAGE_EXECUTABLE) text_add(out, "-shared ");
    if (u->has_exports && u->image->word == 4) text_add(out, "-Wl,--kill-at ");
    if (u->image->kind == IMAGE_EXECUTABLE && u->image->windows.stack_size > MINGW_STACK_SIZE)
        text_format(out, "-Wl,--stack,%llu ", (unsigned long long)u->image->windows.stack_size);
    write_entry_options(u, out);
}

const char *unit_windows_library(const Unit *u, const char *library) {
    char *name = arena_string(u->arena, library,
                              strrchr(library, '.') ? (size_t)(strrchr(library, '.') - library) : strlen(library));
    for (char *c = name; *c; c++) *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
    return !strcmp(name, "kernel32") || !strcmp(name, "msvcrt") ? NULL : name;
}

void unit_write_windows_caveats(const Unit *u, Text *out) {
    const Image *image = u->image;
    if (!u->is_whole || image->format != FORMAT_PE) return;
    bool has_handlers = false;
    VEC_EACH (range, &image->unwind) has_handlers |= range->lsda != 0;
    if (!image->windows.has_mingw_runtime &&
        (has_handlers || (image->producers.count && strstr(image->producers.at[0], "MSVC"))))
        text_add(out, " *\n * The C runs no exception handlers, and lacks what Microsoft's start-up code sets up.\n"
                      " * Where the program depends on those, the rebuilt one will differ.\n");
    if (image->windows.resources.count || image->windows.forwarders.count)
        text_format(out, " *\n * The file's %s are not in the C; `decant info` lists them.\n",
                    !image->windows.forwarders.count ? "resources"
                    : image->windows.resources.count ? "resources and forwarded exports"
                                                     : "forwarded exports");
}

void unit_write_tls_callbacks(const Unit *u, Text *out) {
    uint32_t count = 0;
    VEC_EACH (entry, &u->image->entries) {
        uint32_t index = entry->kind == ENTRY_TLS_CALLBACK ? map_get(&u->facts->function_index, entry->address) : 0;
        if (!index || index > u->shape_count || !entry_name(u, index - 1)) continue;
        text_add(out, count++ ? ", "
                              : "\n__attribute__((section(\".CRT$XLB\"), used, aligned(sizeof(void *)))) static void "
                                "*tls_callbacks__[] = {");
        text_add(out, u->facts->functions.at[index - 1].name);
    }
    if (count) text_add(out, "};\n");
}

/* The generator spells a 64-bit integer `long` wherever a pointer has 64 bits. Windows alone keeps that at 32. */

static bool is_word_byte(char c) {
    return c == '_' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool has_at(const char *at, const char *end, const char *text) {
    return (size_t)(end - at) >= strlen(text) && !memcmp(at, text, strlen(text));
}

static const char *token_end(const char *at, const char *end) {
    if (has_at(at, end, "/*")) {
        const char *close = memmem(at + 2, (size_t)(end - at) - 2, "*/", 2);
        return close ? close + 2 : end;
    }
    if (*at == '"' || *at == '\'') {
        const char *c = at + 1;
        while (c < end && *c != *at) c += *c == '\\' && c + 1 < end ? 2 : 1;
        return MIN(c + 1, end);
    }
    bool is_number = *at >= '0' && *at <= '9';
    const char *c = at;
    while (c < end &&
           (is_word_byte(*c) || (is_number && (*c == '.' || ((*c == '-' || *c == '+') && strchr("ep", c[-1]) &&
                                                             (c[-1] == 'p' || at[1] != 'x'))))))
        c++;
    return MAX(c, at + 1);
}

static bool is_long_literal(const char *at, const char *end) {
    if (*at < '0' || *at > '9' || end[-1] != 'L' || end[-2] == 'L') return false;
    for (const char *c = at; c < end; c++)
        if (*c == '.' || *c == 'p' || (*c == 'e' && at[1] != 'x')) return false;
    return true;
}

void unit_widen_longs(void *respelling, const char *text, size_t length) {
    const Respelling *r = respelling;
    const char *end = text + length, *written = text;
    for (const char *at = text, *next; at < end; at = next) {
        next = token_end(at, end);
        bool is_long = next - at == 4 && has_at(at, end, "long");
        if (is_long && (has_at(next, end, " long") || has_at(next, end, " double")) && next + 1 < end) {
            const char *second = token_end(next + 1, end);
            is_long = second - next != (next[1] == 'l' ? 5 : 7);
            next = is_long ? next : second;
        }
        if (!is_long && !is_long_literal(at, next)) continue;
        r->sink(r->context, written, (size_t)(next - written));
        r->sink(r->context, is_long ? " long" : "L", is_long ? 5 : 1);
        written = next;
    }
    r->sink(r->context, written, (size_t)(end - written));
}

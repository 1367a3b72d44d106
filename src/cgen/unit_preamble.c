/* The start of the file: how to build it, and what makes the compilers keep its meaning. */
#include "cgen/make.h"
#include "cgen/unit_parts.h"

void unit_need(Unit *u, NeedKind kind, const char *text) {

    uint64_t key = helper_hash(text, strlen(text)) + kind;
    if (map_get(&u->needed, key)) return;
    map_put(u->arena, &u->needed, key, 1);
    VEC_PUSH(u->arena, &u->needs, (Need){kind, arena_string(u->arena, text, strlen(text))});
}

/* One word for a shell, inside a comment. What those or the compiler could take for more than text becomes "_". */
static void write_word(Text *out, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-";
    const char *quote = word[0] && !word[strspn(word, plain)] ? "" : "'";
    text_add(out, quote);
    for (const char *c = word; *c; c++) {
        bool is_safe = *c >= ' ' && *c < 0x7f && !strchr("'*\\,|", *c) && (c > word || !strchr("-@", *c));
        text_bytes(out, is_safe ? c : "_", 1);
    }
    text_add(out, quote);
}

static const char *file_name(const char *path) { return strrchr(path, '/') ? strrchr(path, '/') + 1 : path; }

static bool comes_with_compiler(const char *library) {
    return strcmp(library, "libc.so.6") == 0 || strncmp(library, "ld-linux", 8) == 0;
}

static void write_windows_build_line(const Unit *u, Text *out, const char *source) {
    text_add(out,
             u->image->word == 8 ? " *   x86_64-w64-mingw32-gcc " : " *   i686-w64-mingw32-gcc -msse2 -mfpmath=sse ");
    text_add(out, "-fno-strict-aliasing -fwrapv ");
    unit_write_windows_options(u, out);
    write_word(out, source);
    VEC_EACH (library, &u->image->needed) {
        const char *name = u->is_whole ? unit_windows_library(u, file_name(*library)) : NULL;
        if (name) text_add(out, " -l");
        if (name) write_word(out, name);
    }
    text_char(out, '\n');
    unit_write_windows_caveats(u, out);
}

void unit_write_build_line(const Unit *u, Text *out, const char *source) {
    const Image *image = u->image;
    if (unit_is_windows(u)) {
        write_windows_build_line(u, out, source);
        return;
    }
    text_add(out, " *   cc ");
    if (u->versioned.count) {
        text_add(out, "-E -P -undef -DVERSION_SCRIPT ");
        write_word(out, source);
        text_add(out, " | cc ");
    }
    text_add(out, "-fno-strict-aliasing -fwrapv ");
    if (image->word == 4) text_add(out, "-m32 -msse2 -mfpmath=sse ");
    if (!u->is_whole)
        text_add(out, "-c ");
    else if (image->kind == IMAGE_OBJECT)
        text_add(out, image->fixed_address ? "-fno-pie -c " : "-fPIC -c ");
    else if (image->kind == IMAGE_LIBRARY)
        text_add(out, "-shared -fPIC ");
    else
        text_format(out, "%s%s", image->fixed_address ? "-fno-pie -no-pie " : "", u->has_exports ? "-rdynamic " : "");
    write_word(out, source);
    if (u->is_whole && image->kind == IMAGE_LIBRARY && image->soname) {
        text_add(out, " -Wl,-soname,");
        write_word(out, image->soname);
    }
    if (u->is_whole && image->runs_stack) text_add(out, " -z execstack");
    if (u->versioned.count) text_add(out, " -Wl,--version-script=/dev/stdin");
    VEC_EACH (library, &image->needed) {
        if (!u->is_whole || image->kind == IMAGE_OBJECT || comes_with_compiler(*library)) continue;
        text_add(out, " -l:");
        write_word(out, file_name(*library));
    }
    text_char(out, '\n');
}

static int compare_versioned(const void *left, const void *right) {
    const VersionedName *x = left, *y = right;
    int order = strcmp(x->version, y->version);
    return order ? order : x->is_local != y->is_local ? COMPARE(x->is_local, y->is_local) : strcmp(x->name, y->name);
}

/* The linker takes versions only from a script, so the file holds one, for the build line to hand over. */
static void write_version_script(Unit *u, Text *out) {
    VEC_SORT(&u->versioned, compare_versioned);
    text_add(out, "#ifdef VERSION_SCRIPT\n");
    for (uint32_t i = 0; i < u->versioned.count; i++) {
        const VersionedName *entry = &u->versioned.at[i];
        bool opens = !i || strcmp(entry[-1].version, entry->version) != 0;
        if (opens) text_format(out, "%s%s {\n", i ? "};\n" : "", entry->version);
        if (opens || entry[-1].is_local != entry->is_local) text_add(out, entry->is_local ? "local:\n" : "global:\n");
        text_format(out, "    \"%s\";\n", entry->name);
    }
    text_add(out, "};\n#else\n\n");
}

static void write_needs(const Unit *u, Text *out, NeedKind kind) {
    uint32_t start = out->count;
    VEC_EACH (need, &u->needs) {
        if (need->kind != kind) continue;
        VEC_REGROW(out->arena, out, strlen(need->text) + sizeof "#include <>\n");
        if (kind == NEED_HEADER) text_add(out, "#include <");
        text_add(out, need->text);
        text_add(out, kind == NEED_HEADER ? ">\n" : "\n");
    }
    if (out->count > start) text_char(out, '\n');
}

static bool uses_intrinsics(const Unit *u) {
    VEC_EACH (need, &u->needs)
        if (need->kind == NEED_HEADER && strstr(need->text, "intrin")) return true;
    return false;
}

/* Only the compilers for Windows know the keywords. */
static bool has_noted_conventions(const Unit *u) {
    const Hints *hints = u->image->platform == PLATFORM_WINDOWS ? NULL : u->image->hints;
    for (uint32_t i = 0; hints && i < hints->all.count; i++)
        if (hints->all.at[i].convention) return true;
    return false;
}

static void write_part(Text *out, const Text *part, const char *after) {
    text_bytes(out, part->at, part->count);
    if (part->count) text_add(out, after);
}

static bool has_landing_pads(const Unit *u) {
    VEC_EACH (function, &u->facts->functions)
        for (uint32_t i = 0; function->shape && i < function->shape->blocks.count; i++)
            if (function->shape->blocks.at[i].is_pad) return true;
    return false;
}

/* Only the start-up code of a C library leads to a `main`. */
static bool holds_c_library(const Unit *u) {
    const Image *image = u->image;
    if (image->format != FORMAT_ELF || image->from_objects || image->interpreter || image->needed.count) return false;
    VEC_EACH (function, &u->facts->functions)
        if (function->shape && function->shape->role == ROLE_MAIN) return true;
    return false;
}

/* Where the rebuilt program cannot behave as the original does. */
static void write_caveats(const Unit *u, Text *out) {
    const Image *image = u->image;
    VEC_EACH (warning, &image->warnings) text_format(out, " *\n * Warning: %s.\n", *warning);
    if (has_landing_pads(u))
        text_add(out, " *\n * C has no exceptions. What runs when a call throws is shown under `if (call_threw())`, or "
                      "right after\n"
                      " * a call that always throws. The rebuilt program never runs it, so it differs once anything is "
                      "thrown.\n");
    if (u->is_whole && holds_c_library(u))
        text_add(
            out,
            " *\n * The C library is linked into this program. That copy needs its own start-up code, so the C is for\n"
            " * reading, and may not run as the original does. --library and --hide-library leave the copy out.\n");
    if (image->has_go_runtime)
        text_add(
            out,
            " *\n * This is a Go program, whose runtime moves and scans stacks by tables that the C lacks. So the C is "
            "for\n"
            " * reading, and will not run as the original does. Results that Go returns on the stack are not shown.\n");
}

void unit_write_preamble(Unit *u, Text *out, const char *source_name) {
    const char *program = file_name(u->image->path);
    text_add(out, "/* ");
    write_word(out, program);
    text_add(out, u->is_whole ? ", decompiled by Decant. Build it with gcc or clang:\n *\n"
                              : ", in part, decompiled by Decant. Compile it with gcc or clang:\n *\n");
    if (u->part == SHARED_HEADER)
        text_add(out, " *   make\n");
    else
        unit_write_build_line(u, out, source_name ? file_name(source_name) : arena_format(u->arena, "%s.c", program));
    write_caveats(u, out);
    text_add(out, " */\n");
    if (u->versioned.count) write_version_script(u, out);
    /* The machine code says nothing of which addend is the pointer, or of an array's bounds, so gcc must infer nothing
     * from how the C spells them. */
    text_add(out, "#ifdef __clang__\n"
                  "#pragma STDC FP_CONTRACT OFF\n"
                  "#pragma clang diagnostic ignored \"-Wincompatible-library-redeclaration\"\n"
                  "#pragma clang diagnostic ignored \"-Wincompatible-pointer-types-discards-qualifiers\"\n"
                  "#else\n"
                  "#pragma GCC optimize(\"fp-contract=off\", \"no-tree-pta\", \"no-stdarg-opt\", \"wrapv-pointer\")\n"
                  "#pragma GCC optimize(\"no-delete-null-pointer-checks\", \"no-aggressive-loop-optimizations\")\n"
                  "#pragma GCC diagnostic ignored \"-Wbuiltin-declaration-mismatch\"\n"
                  "#pragma GCC diagnostic ignored \"-Wdiscarded-qualifiers\"\n");
    /* What the original did on the x87 is long double here; float and double must round as SSE does. */
    if (u->image->word == 4) text_add(out, "#pragma GCC target(\"sse2\", \"fpmath=sse\")\n");
    text_add(out, "#endif\n");
    if (has_noted_conventions(u))
        text_add(out, "#define __stdcall __attribute__((stdcall))\n#define __thiscall __attribute__((thiscall))\n"
                      "#define __fastcall __attribute__((fastcall))\n");
    if (uses_intrinsics(u))
        text_add(out, "#define _MM_MALLOC_H_INCLUDED /* these keep <stdlib.h> out */\n#define __MM_MALLOC_H\n");
    if (uses_intrinsics(u) && u->image->word == 4)
        text_add(out, "#define __AVX512FP16INTRIN_H_INCLUDED /* and these what gcc takes only with -msse2 */\n#define "
                      "__AVX512FP16VLINTRIN_H_INCLUDED\n");
    text_char(out, '\n');
    write_needs(u, out, NEED_HEADER);
    /* Every gap in the file's structs is written out, and Windows would add more before a double. */
    if (unit_is_windows(u) && u->image->word == 4) text_add(out, "#pragma pack(4)\n\n");
    write_part(out, &u->typedefs, "\n");
    write_part(out, &u->structs, "");
    write_needs(u, out, NEED_TYPE);
    write_needs(u, out, NEED_DEFINITION);
}

void unit_write_ending(const Unit *u, Text *out) {
    if (u->symbol_versions.count) {
        text_add(out, "\n__asm__(");
        write_part(out, &u->symbol_versions, ");\n");
    }
    if (u->versioned.count) text_add(out, "#endif\n");
}

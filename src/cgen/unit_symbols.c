/* Ties the file's identifiers to the linker's names, with their versions. */
#include "cgen/unit_parts.h"

bool is_linker_name(const char *name) {
    static const char first[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";
    if (!name[0] || !(strchr(first, name[0]) || name[0] & 0x80)) return false;
    for (const char *c = name; *c; c++)
        if (!strchr(first, *c) && !strchr("0123456789.$", *c) && !(*c & 0x80)) return false;
    return true;
}

static bool is_version_name(const char *name) {
    for (const char *c = name; *c; c++)
        if (*c & 0x80) return false;
    return is_linker_name(name);
}

static void write_quoted(Text *out, const char *text) {
    print_string_literal(out, (const uint8_t *)text, strlen(text));
}

/* On 32-bit Windows the linker's name for anything starts with an underscore. */
static const char *decorated(const Unit *u, const char *name) {
    return unit_is_windows(u) && u->image->word == 4 ? arena_format(u->arena, "_%s", name) : name;
}

static void write_label(Unit *u, Text *out, const char *name, const char *linker_name, uint64_t address) {
    if (strcmp(name, linker_name) == 0) return;
    if (!is_linker_name(linker_name)) {
        unit_note_uncertain(u, out,
                            (Doubtful){"no assembler would take this symbol's name, so it has another", address});
        return;
    }
    text_add(out, " __asm__(");
    write_quoted(out, decorated(u, linker_name));
    text_char(out, ')');
}

static void add_symbol_version(Unit *u, const char *name, const char *linker_name, const char *version) {
    text_add(&u->symbol_versions, u->symbol_versions.count ? "\n        " : "");
    write_quoted(&u->symbol_versions, arena_format(u->arena, ".symver %s, %s@%s\n", name, linker_name, version));
}

void unit_bind_import(Unit *u, Text *out, const char *name, const Import *import) {
    if (import->version && is_version_name(import->version) && is_linker_name(import->name))
        add_symbol_version(u, name, import->name, import->version);
    else
        write_label(u, out, name, import->name, import->address);
    if (import->weak && !import->size) text_add(out, " __attribute__((weak))");
}

static bool has_version(const Unit *u, const Symbol *symbol) {
    return u->is_whole && symbol->version && is_version_name(symbol->version) && is_version_name(symbol->name);
}

void unit_bind_export(Unit *u, Text *out, const char *name, const Symbol *symbol) {
    write_label(u, out, name, symbol->name, symbol->address);
    /* gcc refuses a weak ifunc, and to the dynamic linker a weak definition is as good as any. */
    if (symbol->weak && symbol->kind != SYMBOL_IFUNC) text_add(out, " __attribute__((weak))");
    if (u->image->format == FORMAT_PE) text_add(out, " __attribute__((dllexport))");
}

const Symbol *unit_function_export(const Unit *u, const FunctionFacts *function) {
    bool is_main = strcmp(function->name, "main") == 0;
    return function->shape && !is_main ? names_export(u->image, function->address, false) : NULL;
}

const Symbol *unit_object_export(const Unit *u, const DataObject *object) {
    return object->is_symbol ? names_export(u->image, object->place & ~THREAD_PLACES, object->is_thread) : NULL;
}

static const char *assembler_name(const char *name, const Symbol *export) {
    return export && is_linker_name(export->name) ? export->name : name;
}

/* What an exported symbol names: a definition of the file, or a part of one. */
typedef struct {
    const char *name;
    const Symbol *own; /* the symbol that the definition itself exports */
    uint64_t offset;
    bool is_function;
} Target;

static bool find_target(const Unit *u, const Symbol *symbol, Target *target) {
    bool is_thread = symbol->kind == SYMBOL_THREAD_DATA;
    uint32_t index = is_thread ? 0 : map_get(&u->facts->function_index, symbol->address);
    if (index) {
        const FunctionFacts *function = &u->facts->functions.at[index - 1];
        *target = (Target){function->name, unit_function_export(u, function), .is_function = true};
        return index <= u->shape_count && (u->texts[index - 1].text || u->texts[index - 1].failure);
    }
    uint64_t place = symbol->address + (is_thread ? THREAD_PLACES : 0);
    const DataPiece *piece = image_import(u->image, place) ? NULL : data_tile(u->data, place);
    if (!piece) return false;
    const DataObject *object = &u->data->objects.at[piece->object];
    *target = (Target){object->name, unit_object_export(u, object), place - object->place + object->lead};
    return true;
}

static void write_alias(Unit *u, Text *out, const Symbol *symbol, Target target) {
    /* A hidden version hangs on a name of ours, which the version script then keeps from being exported. */
    bool is_hidden = symbol->hidden_version && has_version(u, symbol);
    const char *name = namer_claim(&u->namer, arena_format(u->arena, "%s_alias", symbol->name), NAME_LOCAL);
    const char *linker_name = is_hidden || !is_linker_name(symbol->name) ? name : symbol->name;
    const char *to = assembler_name(target.name, target.own);
    if (is_hidden) {
        add_symbol_version(u, name, symbol->name, symbol->version);
        VEC_PUSH(u->arena, &u->versioned, (VersionedName){symbol->version, name, true});
    }
    if (target.is_function) {
        text_format(out, "__typeof__(%s) %s", target.name, name);
        if (!is_hidden) unit_bind_export(u, out, name, symbol);
        text_format(out, " __attribute__((%s(", symbol->kind == SYMBOL_IFUNC ? "ifunc" : "alias");
        write_quoted(out, to);
        text_add(out, ")));\n");
        return;
    }
    text_add(out, "__asm__(");
    if (unit_is_windows(u)) {
        const char *own = decorated(u, linker_name);
        const char *export =
            u->image->format == FORMAT_PE
                ? arena_format(u->arena, "; .section .drectve; .ascii \" -export:%s,data\"; .text", linker_name)
                : "";
        write_quoted(out, arena_format(u->arena, ".globl %s; .set %s, %s + %llu%s", own, own, decorated(u, to),
                                       (unsigned long long)target.offset, export));
        text_add(out, ");\n");
        return;
    }
    write_quoted(out, arena_format(u->arena, ".%s %s; .set %s, %s + %llu; .size %s, %llu",
                                   symbol->weak ? "weak" : "globl", linker_name, linker_name, to,
                                   (unsigned long long)target.offset, linker_name, (unsigned long long)symbol->size));
    text_add(out, ");\n");
}

void unit_write_aliases(Unit *u, Text *out) {
    uint32_t start = out->count;
    VEC_EACH (symbol, &u->image->symbols) {
        Target target;
        if (!u->is_whole || !names_is_export(symbol) || !find_target(u, symbol, &target)) continue;
        if (!unit_holds(u, symbol->kind == SYMBOL_THREAD_DATA ? 0 : symbol->address, false)) continue;
        if (strcmp(symbol->name, "main") == 0 && strcmp(target.name, "main") == 0) continue;
        u->has_exports = true;
        if (out->count == start && symbol != target.own) text_char(out, '\n');
        if (symbol != target.own) write_alias(u, out, symbol, target);
        if (has_version(u, symbol) && !symbol->hidden_version)
            VEC_PUSH(u->arena, &u->versioned, (VersionedName){symbol->version, symbol->name});
    }
}

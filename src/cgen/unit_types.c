/* The C library's types and the tables' rows, so that the file needs none of the library's headers. */
#include "cgen/make.h"
#include "cgen/print_record.h"
#include "cgen/unit_parts.h"

enum { IS_NAMED = 1, IS_DEFINED = 2 };

static bool first_time(Unit *u, const char *name, uint64_t step) {
    uint64_t key = helper_hash(name, strlen(name)) + step;
    if (map_get(&u->types_seen, key)) return false;
    map_put(u->arena, &u->types_seen, key, 1);
    return true;
}

static bool is_spelled(const CType *type, const char *name) { return strcmp(type->name, name) == 0; }

static void declare_scalar(Unit *u, const CType *type) {
    bool is_float = type->kind == CTYPE_FLOAT;
    bool is_built_in = strchr(type->name, ' ') || is_spelled(type, "char") || is_spelled(type, "short") ||
                       is_spelled(type, "int") || is_spelled(type, "long") || is_spelled(type, "__int128");
    if (is_float || is_built_in || !first_time(u, type->name, IS_NAMED)) return;
    if (is_spelled(type, "size_t") || is_spelled(type, "wchar_t") || is_spelled(type, "ptrdiff_t"))
        unit_need(u, NEED_HEADER, "stddef.h");
    else
        text_format(&u->typedefs, "typedef %s %s;\n",
                    ctype_integer(8 * type->size, type->is_signed, u->image->word)->name, type->name);
}

static void use_type(Unit *u, const CType *type, bool is_held);

/* What a struct holds by value must be complete before it; what it points to may hold it by value, so that waits. */
static void declare_struct(Unit *u, const CType *type, bool is_held) {
    bool has_tag = strchr(type->name, ' '), is_new = first_time(u, type->name, IS_NAMED);
    const char *keyword = type->is_union ? "union" : "struct";
    const char *tag = has_tag ? type->name : arena_format(u->arena, "%s %s", keyword, type->name);
    if (is_new && !has_tag) text_format(&u->typedefs, "typedef %s %s;\n", tag, type->name);
    if (is_new && has_tag && strncmp(tag, "struct row_", 11) != 0) text_format(&u->typedefs, "%s;\n", tag);
    if (is_new && !is_held) VEC_PUSH(u->arena, &u->pointed_types, type);
    if (!is_held || !type->size || !first_time(u, type->name, IS_DEFINED)) return;
    for (uint32_t i = 0; i < type->count; i++) use_type(u, type->members[i].type, true);
    print_record(&u->structs, type, tag, ctype_is_packed(type, u->image->word), u->image->word);
    text_add(&u->structs, "\n\n");
}

static void declare_pointer(Unit *u, const CType *type) {
    if (!first_time(u, type->name, IS_NAMED)) return;
    use_type(u, type->target, false);
    text_add(&u->typedefs, "typedef ");
    print_declaration(&u->typedefs, ctype_pointer(u->arena, type->target, type->size), type->name);
    text_add(&u->typedefs, ";\n");
}

/* Recursion follows what is held by value and one declarator, both of which are bounded. */
static void use_type(Unit *u, const CType *type, bool is_held) {
    if (!type) return;
    if (type->kind == CTYPE_BOOL) unit_need(u, NEED_HEADER, "stdbool.h");
    if (type->kind == CTYPE_INTEGER) {
        declare_scalar(u, type);
    } else if (type->kind == CTYPE_STRUCT && type->name) {
        declare_struct(u, type, is_held);
    } else if (type->name && is_spelled(type, "va_list")) {
        unit_need(u, NEED_HEADER, "stdarg.h");
    } else if (type->kind == CTYPE_POINTER && type->name) {
        declare_pointer(u, type);
    } else {
        use_type(u, type->target, is_held && type->kind == CTYPE_ARRAY);
        for (uint32_t i = 0; type->members && i < type->count; i++) use_type(u, type->members[i].type, false);
    }
}

void unit_use_type(Unit *u, const CType *type) { use_type(u, type, true); }

void unit_finish_types(Unit *u) {
    for (uint32_t i = 0; i < u->pointed_types.count; i++) unit_use_type(u, u->pointed_types.at[i]);
}

void unit_use_signature(Unit *u, const Signature *signature) {
    for (uint32_t i = 0; signature && i < signature->param_count; i++) unit_use_type(u, signature->params[i].type);
    for (uint32_t i = 0; signature && i < signature->result_count; i++) unit_use_type(u, signature->results[i].type);
}

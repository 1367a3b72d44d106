#include "cgen/print_internal.h"

static bool is_derived(const CType *type) {
    return !type->name && (type->kind == CTYPE_POINTER || type->kind == CTYPE_ARRAY || type->kind == CTYPE_FUNCTION);
}

const CType *specifier_of(const CType *type) {
    while (is_derived(type)) type = type->target;
    return type;
}

static void print_qualifiers(Text *out, const CType *type) {
    if (type->is_const) text_add(out, "const ");
    if (type->is_volatile) text_add(out, "volatile ");
}

void print_specifier(Text *out, const CType *specifier) {
    print_qualifiers(out, specifier);
    if (specifier->name) {
        text_add(out, specifier->name);
    } else if (specifier->kind == CTYPE_VECTOR) {
        print_specifier(out, specifier->target);
        text_add(out, " __attribute__((vector_size(");
        text_decimal(out, specifier->size);
        text_add(out, ")))");
    } else {
        text_add(out, "struct { ");
        for (uint32_t i = 0; i < specifier->count; i++) {
            print_declaration(out, specifier->members[i].type, specifier->members[i].name);
            text_add(out, "; ");
        }
        text_char(out, '}');
    }
}

static bool needs_parentheses(const CType *pointer) {
    return is_derived(pointer->target) && pointer->target->kind != CTYPE_POINTER;
}

static void print_convention(Text *out, const CType *type) {
    static const char *const keywords[] = {"", "__stdcall ", "__thiscall ", "__fastcall "};
    if (is_derived(type)) text_add(out, keywords[type->convention]);
}

static void print_before_name(Text *out, const CType *type) {
    if (!is_derived(type)) return;
    print_before_name(out, type->target);
    if (type->kind != CTYPE_POINTER) return;
    if (needs_parentheses(type)) text_char(out, '(');
    print_convention(out, type->target);
    text_char(out, '*');
    print_qualifiers(out, type);
}

static void print_parameters(Text *out, const CType *function) {
    text_char(out, '(');
    for (uint32_t i = 0; i < function->count; i++) {
        if (i) text_add(out, ", ");
        print_declaration(out, function->members[i].type, function->members[i].name);
    }
    /* C11 has no "(...)": empty parentheses take any arguments. */
    if (function->count && function->variadic) text_add(out, ", ...");
    if (!function->count && !function->variadic) text_add(out, "void");
    text_char(out, ')');
}

static void drop_trailing_space(Text *out) {
    if (out->count && out->at[out->count - 1] == ' ') out->count--;
}

static bool leads_to_function(const CType *type) {
    while (is_derived(type) && type->kind != CTYPE_FUNCTION) type = type->target;
    return is_derived(type);
}

void print_declarator(Text *out, const CType *type, const char *name) {
    /* After a star that follows a parenthesis, it would describe the function that the result points to. */
    bool goes_first = type->convention && leads_to_function(type->target);
    if (goes_first) print_convention(out, type);
    print_before_name(out, type);
    if (!goes_first) print_convention(out, type);
    if (name && *name)
        text_add(out, name);
    else
        drop_trailing_space(out);
    for (; is_derived(type); type = type->target) {
        if (type->kind == CTYPE_FUNCTION) {
            print_parameters(out, type);
        } else if (type->kind == CTYPE_ARRAY) {
            text_char(out, '[');
            if (type->count) text_decimal(out, type->count);
            text_char(out, ']');
        } else if (needs_parentheses(type)) {
            text_char(out, ')');
        }
    }
}

void print_declaration(Text *out, const CType *type, const char *name) {
    print_specifier(out, specifier_of(type));
    text_char(out, ' ');
    print_declarator(out, type, name);
}

#include "notes/c_names.h"

#include "facts/prototype_table.h"
#include "facts/records.h"

#include <string.h>

enum { VOID, BOOL, OLD_BOOL, FLOAT, DOUBLE, CHAR, SHORT, INT128, LONG, INT, SIGNED, UNSIGNED };

static bool spells(const char *word, size_t length, const char *spelling) {
    return strlen(spelling) == length && !memcmp(word, spelling, length);
}

bool c_count_basic_word(BasicWords *words, const char *word, size_t length) {
    static const char *const spellings[BASIC_WORDS] = {"void",  "bool",     "_Bool", "float", "double", "char",
                                                       "short", "__int128", "long",  "int",   "signed", "unsigned"};
    for (unsigned i = 0; i < BASIC_WORDS; i++) {
        if (!spells(word, length, spellings[i])) continue;
        words->counts[i] = MIN(words->counts[i] + 1, 3);
        return true;
    }
    return false;
}

const CType *c_basic_type(const BasicWords *words, Platform platform, unsigned word) {
    const uint8_t *n = words->counts;
    unsigned kinds = n[LONG] && !n[DOUBLE], signs = n[SIGNED] + n[UNSIGNED];
    for (unsigned i = 0; i < LONG; i++) kinds += n[i];
    bool is_integer = !n[VOID] && !n[BOOL] && !n[OLD_BOOL] && !n[FLOAT] && !n[DOUBLE];
    if (kinds > 1 || n[LONG] > 2 || signs > is_integer || n[INT] > (is_integer && !n[CHAR])) return NULL;
    if (n[VOID]) return ctype_void();
    if (n[BOOL] || n[OLD_BOOL]) return ctype_bool();
    if (!is_integer) return ctype_float(n[FLOAT] ? 32 : n[LONG] ? 80 : 64, word);
    unsigned long_bits = platform == PLATFORM_WINDOWS ? 32 : 8 * word;
    unsigned bits = n[CHAR] ? 8 : n[SHORT] ? 16 : n[INT128] ? 128 : n[LONG] == 2 ? 64 : n[LONG] ? long_bits : 32;
    return ctype_integer(bits, !n[UNSIGNED], word);
}

static const CType *mention_of(const CType *type, const char *name) {
    for (; type; type = type->target)
        if (type->name && !type->is_const && !strcmp(type->name, name)) return type;
    return NULL;
}

static const CType *exact_integer(const char *name, unsigned word) {
    static const struct {
        const char *name;
        unsigned bits; /* 0 for a word */
    } integers[] = {{"int8_t", 8}, {"int16_t", 16}, {"int32_t", 32}, {"int64_t", 64}, {"intptr_t", 0}};
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        if (!strcmp(name + (*name == 'u'), integers[i].name))
            return ctype_sized(integers[i].bits ? integers[i].bits : 8 * word, *name != 'u', word);
    return strcmp(name, "ptrdiff_t") ? NULL : ctype_integer(8 * word, true, word);
}

const CType *c_library_type(const char *name, unsigned word) {
    const PrototypeTable *table = word == 4 ? &prototype_table32 : &prototype_table64;
    const CType *found = exact_integer(name, word);
    for (const Prototype *row = table->rows; !found && row < table->rows + table->count; row++) {
        found = mention_of(row->type->target, name);
        for (uint32_t i = 0; !found && i < row->type->count; i++) found = mention_of(row->type->members[i].type, name);
    }
    return found;
}

bool c_convention_named(const char *word, size_t length, Convention *convention) {
    static const char *const names[] = {[CONVENTION_DEFAULT] = "cdecl",
                                        [CONVENTION_STDCALL] = "stdcall",
                                        [CONVENTION_THISCALL] = "thiscall",
                                        [CONVENTION_FASTCALL] = "fastcall"};
    for (; length && *word == '_'; length--) word++;
    while (length && word[length - 1] == '_') length--;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!spells(word, length, names[i])) continue;
        *convention = (Convention)i;
        return true;
    }
    return false;
}

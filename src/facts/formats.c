#include "facts/formats.h"

typedef struct {
    Arena *arena;
    Platform platform;
    unsigned word;
    const char *at;
    CTypeVec *types;
} FormatReader;

static void add(FormatReader *r, const CType *type) { VEC_PUSH(r->arena, r->types, type); }
static const CType *pointer_to(const FormatReader *r, const CType *type) {
    return ctype_pointer(r->arena, type, r->word);
}

/* There a long has 32 bits, and a long double is a double. */
static unsigned read_windows_length(FormatReader *r, bool *is_long, bool *is_long_double) {
    static const struct {
        const char *spelling;
        unsigned bits; /* 0 for a word */
    } lengths[] = {{"I64", 64}, {"I32", 32}, {"ll", 64}, {"hh", 8}, {"j", 64}, {"h", 16},
                   {"I", 0},    {"z", 0},    {"t", 0},   {"l", 32}, {"L", 32}, {"w", 32}};
    *is_long = *r->at && strchr("lLw", *r->at);
    *is_long_double = false;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        if (strncmp(r->at, lengths[i].spelling, strlen(lengths[i].spelling)) != 0) continue;
        r->at += strlen(lengths[i].spelling);
        return lengths[i].bits ? lengths[i].bits : 8 * r->word;
    }
    return 32;
}

/* For glibc, I is a flag. */
static bool is_flag(const FormatReader *r, const char *flags) {
    return *r->at && (strchr(flags, *r->at) || (*r->at == 'I' && r->platform != PLATFORM_WINDOWS));
}

/* Reads a length modifier, and gives the bits of the integer that it names. */
static unsigned read_length(FormatReader *r, bool *is_long, bool *is_long_double) {
    if (r->platform == PLATFORM_WINDOWS) return read_windows_length(r, is_long, is_long_double);
    size_t length = strspn(r->at, "hlLqjzZt");
    char first = length ? *r->at : 0;
    r->at += length;
    *is_long = first == 'l' && length == 1;
    *is_long_double = first == 'L' || first == 'q' || (first == 'l' && length > 1);
    if (first == 'h') return length > 1 ? 8 : 16;
    return !first ? 32 : *is_long_double || first == 'j' ? 64 : 8 * r->word;
}

static bool read_printf_conversion(FormatReader *r) {
    for (; is_flag(r, "-+ #'0123456789.*"); r->at++)
        if (*r->at == '*') add(r, ctype_integer(32, true, r->word));
    bool is_long, is_long_double;
    unsigned bits = read_length(r, &is_long, &is_long_double);
    char conversion = *r->at;
    if (!conversion) return false;
    static const CType character = {CTYPE_INTEGER, 4, "int", true, .is_character = true};
    if (strchr("cC", conversion))
        add(r, &character);
    else if (strchr("diouxXbB", conversion))
        add(r, ctype_integer(MAX(bits, 32), strchr("di", conversion), r->word));
    else if (strchr("eEfFgGaA", conversion))
        add(r, ctype_float(is_long_double ? 80 : 64, r->word));
    else if (conversion == 's' && !is_long)
        add(r, pointer_to(r, ctype_integer(8, true, r->word)));
    else if (strchr("sSpn", conversion))
        add(r, pointer_to(r, ctype_void()));
    else
        return conversion == '%' || conversion == 'm';
    return true;
}

static bool read_scanf_conversion(FormatReader *r) {
    bool stores = *r->at != '*', is_long, is_long_double;
    while (is_flag(r, "*'0123456789m")) r->at++;
    unsigned bits = read_length(r, &is_long, &is_long_double);
    char conversion = *r->at;
    const CType *target = ctype_void();
    if (!conversion) return false;
    if (conversion == '[') {
        const char *first = r->at + 1 + (r->at[1] == '^');
        r->at = *first ? strchr(first + 1, ']') : NULL;
        if (!r->at) return false;
    } else if (strchr("diouxXn", conversion)) {
        target = ctype_integer(bits, strchr("din", conversion), r->word);
    } else if (strchr("eEfFgG", conversion)) {
        target = ctype_float(is_long_double ? 80 : is_long ? 64 : 32, r->word);
    } else if (!strchr("cspCS", conversion)) {
        return conversion == '%';
    }
    if (stores) add(r, pointer_to(r, target));
    return true;
}

bool format_arguments(Arena *a, FormatKind kind, const char *format, Platform platform, unsigned word,
                      CTypeVec *types) {
    FormatReader r = {a, platform, word, format, types};
    while ((r.at = strchr(r.at, '%'))) {
        r.at++;
        if (!(kind == FORMAT_PRINTF ? read_printf_conversion(&r) : read_scanf_conversion(&r))) return false;
        r.at++;
    }
    return true;
}

uint32_t format_most_words(const char *format, unsigned word) {
    uint32_t count = 0;
    for (const char *at = format; (at = strchr(at, '%')); at += *at != 0) {
        count += *++at != '%';
        for (; *at && strchr("-+ #0123456789.*", *at); at++) count += *at == '*';
        if (*at == 'L') return UINT16_MAX; /* a long double goes on the stack, whatever registers are free */
        const char *letter = at + (*at == 'h' ? strspn(at, "h") : *at && strchr("lzt", *at));
        /* A number may fill two words, and a program's own conversion may take two values, as Python's %V does. */
        count += *letter && !strchr(word == 4 ? "%diouxXcspn" : "%diouxXcspnlmaefgAEFG", *letter);
    }
    return count;
}

/* After the Itanium C++ ABI, section 5.1, which Rust's legacy scheme also follows. */
#include "link/demangle.h"

#include "base/text.h"

enum { DEEPEST_LOCAL_NAME = 8 };

typedef struct {
    const char *at, *end;
    Text out;
    char structor;         /* the digit of the last component, if that is a constructor or destructor */
    const char *arguments; /* of the last component, if it is a template */
} Demangler;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool accept(Demangler *d, const char *text) {
    size_t length = strlen(text);
    if (strncmp(d->at, text, length) != 0) return false;
    d->at += length;
    return true;
}

static void skip_past(Demangler *d, char last) {
    while (*d->at && *d->at++ != last) continue;
}

/* Leaves the text of a length-prefixed name behind d->at. Gives its length, or 0. */
static size_t skip_identifier(Demangler *d) {
    size_t length = 0;
    while (is_digit(*d->at) && length <= (size_t)(d->end - d->at)) length = 10 * length + (size_t)(*d->at++ - '0');
    if (length > (size_t)(d->end - d->at)) {
        d->at = d->end;
        return 0;
    }
    d->at += length;
    return length;
}

/* Of a literal's type, only a named one can contain the E that ends it. */
static void skip_literal(Demangler *d, unsigned *depth) {
    if (*d->at == '_' || *d->at == 'Z') {
        d->at += *d->at == '_';
        d->at += *d->at == 'Z';
        ++*depth;
        return;
    }
    if (accept(d, "N")) {
        for (unsigned open = 1; open && *d->at;) {
            open += (*d->at == 'I') - (*d->at == 'E');
            if (is_digit(*d->at))
                skip_identifier(d);
            else if (*d->at++ == 'S' && (*d->at < 'a' || *d->at > 'z'))
                skip_past(d, '_');
        }
    } else if (is_digit(*d->at)) {
        skip_identifier(d);
    }
    skip_past(d, 'E');
}

/* Skips types and expressions up to the E that closes them, without making sense of them. */
static void skip_group(Demangler *d) {
    for (unsigned depth = 1, expression = 0; depth && *d->at;) {
        if (is_digit(*d->at)) {
            skip_identifier(d);
        } else if (accept(d, "DT") || accept(d, "Dt") || accept(d, "X")) {
            if (!expression) expression = depth;
            depth++;
        } else if (accept(d, "Ul") || (expression && (accept(d, "cl") || accept(d, "il") || accept(d, "tl")))) {
            depth++;
        } else if (accept(d, "Dv") || accept(d, "Ut") || accept(d, "T") || accept(d, "A") ||
                   (expression && accept(d, "fp"))) {
            skip_past(d, '_');
        } else if (accept(d, "S")) {
            if (*d->at >= 'a' && *d->at <= 'z')
                d->at++;
            else
                skip_past(d, '_');
        } else if (accept(d, "L")) {
            skip_literal(d, &depth);
        } else {
            char c = *d->at++;
            if (strchr("INJFZ", c)) depth++;
            if (c == 'E' && --depth == expression) expression = 0;
            if ((c == 'D' || c == 'C') && *d->at && (c == 'D' || is_digit(*d->at))) d->at++;
        }
    }
}

static void add_part(Demangler *d, const char *part, size_t length) {
    text_format(&d->out, "%s%.*s", d->out.count ? "::" : "", (int)length, part);
}

/* Rust writes punctuation as $LT$ and the like, and ends each path with a hash. */
static bool add_identifier(Demangler *d) {
    size_t length = skip_identifier(d);
    const char *name = d->at - length;
    bool is_hash = length == 17 && *name == 'h' && *d->at == 'E' && strspn(name + 1, "0123456789abcdef") >= 16;
    if (!length || is_hash || strncmp(name, "_GLOBAL__N", 10) == 0 || strncmp(name, "__cxx11", 7) == 0) return length;
    add_part(d, name, 0);
    for (const char *c = name + (name[0] == '_' && name[1] == '$'); c < d->at; c++) {
        const char *close = *c == '$' ? memchr(c + 1, '$', MIN((size_t)(d->at - c - 1), 5)) : NULL;
        text_bytes(&d->out, close ? " " : c, 1);
        if (close) c = close;
    }
    return true;
}

static bool add_abbreviation(Demangler *d) {
    static const char *const names[][2] = {{"St", "std"},
                                           {"Sa", "std::allocator"},
                                           {"Sb", "std::basic_string"},
                                           {"Ss", "std::string"},
                                           {"Si", "std::istream"},
                                           {"So", "std::ostream"},
                                           {"Sd", "std::iostream"},
                                           {"nw", "new"},
                                           {"na", "new_array"},
                                           {"dl", "delete"},
                                           {"da", "delete_array"},
                                           {"aS", "assign"},
                                           {"eq", "equal"},
                                           {"ne", "unequal"},
                                           {"lt", "less"},
                                           {"gt", "greater"},
                                           {"le", "less_or_equal"},
                                           {"ge", "greater_or_equal"},
                                           {"ss", "compare"},
                                           {"ix", "index"},
                                           {"cl", "call"},
                                           {"pt", "arrow"},
                                           {"de", "dereference"},
                                           {"ad", "address"},
                                           {"pl", "add"},
                                           {"mi", "subtract"},
                                           {"ml", "multiply"},
                                           {"dv", "divide"},
                                           {"rm", "remainder"},
                                           {"pL", "add_assign"},
                                           {"mI", "subtract_assign"},
                                           {"mL", "multiply_assign"},
                                           {"dV", "divide_assign"},
                                           {"rM", "remainder_assign"},
                                           {"ls", "shift_left"},
                                           {"rs", "shift_right"},
                                           {"lS", "shift_left_assign"},
                                           {"rS", "shift_right_assign"},
                                           {"an", "and"},
                                           {"or", "or"},
                                           {"eo", "xor"},
                                           {"aN", "and_assign"},
                                           {"oR", "or_assign"},
                                           {"eO", "xor_assign"},
                                           {"co", "complement"},
                                           {"nt", "not"},
                                           {"ng", "negate"},
                                           {"ps", "plus"},
                                           {"pp", "increment"},
                                           {"mm", "decrement"},
                                           {"aa", "logical_and"},
                                           {"oo", "logical_or"},
                                           {"cm", "comma"},
                                           {"cv", "convert"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!accept(d, names[i][0])) continue;
        add_part(d, "operator_", names[i][0][0] == 'S' ? 0 : strlen("operator_"));
        text_add(&d->out, names[i][1]);
        return true;
    }
    return false;
}

static bool add_component(Demangler *d) {
    accept(d, "L");
    d->structor = (*d->at == 'C' || *d->at == 'D') && is_digit(d->at[1]) ? d->at[1] : '\0';
    if (d->structor) {
        const char *name = *d->at == 'C' ? "constructor" : d->at[1] == '0' ? "deleting_destructor" : "destructor";
        add_part(d, name, strlen(name));
        d->at += 2;
    } else if (accept(d, "Ul")) {
        add_part(d, "lambda", strlen("lambda"));
        skip_group(d);
        skip_past(d, '_');
    } else if (accept(d, "Ut")) {
        skip_past(d, '_');
    } else if (is_digit(*d->at) ? !add_identifier(d) : !add_abbreviation(d)) {
        return false;
    }
    while (accept(d, "B")) skip_identifier(d);
    d->arguments = accept(d, "I") ? d->at : NULL;
    if (d->arguments) skip_group(d);
    return true;
}

static bool add_name(Demangler *d, unsigned depth) {
    if (accept(d, "Z")) {
        if (depth == DEEPEST_LOCAL_NAME || !add_name(d, depth + 1)) return false;
        skip_group(d);
        add_name(d, depth + 1);
        return true;
    }
    if (!accept(d, "N")) return (strncmp(d->at, "St", 2) != 0 || add_abbreviation(d)) && add_component(d);
    d->at += strspn(d->at, "rVKRO");
    for (bool is_last = false; !is_last && !accept(d, "E");) {
        is_last = strncmp(d->at, "cv", 2) == 0; /* a type follows */
        if (!add_component(d)) return false;
    }
    return true;
}

static const char *from_itanium(Demangler *d) {
    static const char *const specials[][2] = {{"TV", "vtable"},  {"TI", "typeinfo"},    {"TS", "typeinfo_name"},
                                              {"TT", "VTT"},     {"GV", "guard"},       {"TH", "initialiser"},
                                              {"TW", "wrapper"}, {"GTt", "transaction"}};
    const char *suffix = NULL;
    for (size_t i = 0; !suffix && i < COUNT_OF(specials); i++)
        if (accept(d, specials[i][0])) suffix = specials[i][1];
    for (unsigned offsets = suffix ? 0 : accept(d, "Th") ? 1 : 2 * accept(d, "Tv"); offsets; offsets--) {
        skip_past(d, '_');
        suffix = "thunk";
    }
    if (!add_name(d, 0) || !d->out.count) return NULL;
    if (suffix) add_part(d, suffix, strlen(suffix));
    return text_string(&d->out);
}

const char *demangle(Arena *a, const char *symbol) {
    Demangler d = {symbol, symbol + strlen(symbol), {.arena = a}};
    if (accept(&d, "_R") || accept(&d, "__R")) return demangle_rust(a, d.at);
    return accept(&d, "_Z") || accept(&d, "__Z") ? from_itanium(&d) : demangle_microsoft(a, symbol);
}

static bool accept_any(Demangler *d, const char *letters) {
    bool is_there = *d->at && strchr(letters, *d->at);
    d->at += is_there;
    return is_there;
}

/* A class, an enumeration, or what a substitution or a template's parameter stands for. */
static bool skip_named_type(Demangler *d) {
    if (accept(d, "N")) {
        skip_group(d);
        return true;
    }
    if (accept(d, "St") || is_digit(*d->at)) {
        if (!skip_identifier(d)) return false;
    } else if (!accept_any(d, "ST")) {
        return false;
    } else if (!accept_any(d, "absiod")) {
        skip_past(d, '_');
    }
    while (accept(d, "B")) skip_identifier(d);
    if (accept(d, "I")) skip_group(d);
    return true;
}

/* False for an ellipsis, a pack, and the rarer kinds. */
static bool skip_type(Demangler *d) {
    while (accept_any(d, "rVKPRO")) continue;
    if (!accept(d, "F")) return accept_any(d, "vwbcahstijlmxyfde") || accept(d, "Dn") || skip_named_type(d);
    skip_group(d);
    return true;
}

RegisterBounds demangle_limits(Arena *a, const char *symbol) {
    const RegisterBounds none = {UINT8_MAX, UINT8_MAX};
    Demangler d = {symbol, symbol + strlen(symbol), {.arena = a}};
    if (!accept(&d, "_Z") || *d.at == 'Z') return none;
    bool may_have_object = *d.at == 'N';
    if (!add_name(&d, 0) || d.at == d.end || strstr(text_string(&d.out), "operator_convert")) return none;
    /* A base's constructor or destructor may get a table. Any other function may get the address for its result,
     * whose type only a template's symbol gives, as if it were a parameter. */
    unsigned integers = may_have_object + (d.structor ? d.structor == '2' : !d.arguments), vectors = 0, floats = 0;
    for (bool is_result = d.arguments && !d.structor; d.at < d.end; is_result = false) {
        const char *type = d.at + strspn(d.at, "rVK");
        bool is_first_argument = d.arguments && !strncmp(type, "T_", 2) && (*d.arguments == 'f' || *d.arguments == 'd');
        char kind = *(is_first_argument ? d.arguments : type);
        if (!kind || !skip_type(&d)) return none;
        bool may_be_record = is_digit(kind) || strchr("NST", kind);
        integers += may_be_record ? 2 : !strchr("vfde", kind);
        vectors += may_be_record ? 2 : kind == 'f' || kind == 'd';
        floats += !is_result && (kind == 'f' || kind == 'd');
    }
    return (RegisterBounds){(uint8_t)MIN(integers, UINT8_MAX), (uint8_t)MIN(vectors, UINT8_MAX),
                            (uint8_t)MIN(floats, UINT8_MAX)};
}

/* Microsoft does not publish its scheme; this follows Agner Fog, "Calling conventions", chapter 8. The parts of a name
 * come innermost first. Types are passed over, but must be understood to find where a template's arguments end. */
#include "link/demangle.h"

#include "base/text.h"

enum { DEEPEST = 48, MOST_REMEMBERED = 10 };

typedef struct {
    const char *text;
    size_t length;
} Part;

typedef VEC(Part) Parts;

/* A digit stands for one of the first names that were met. */
typedef struct {
    Part names[MOST_REMEMBERED], spellings[MOST_REMEMBERED];
    unsigned count;
} Memory;

typedef struct {
    Arena *arena;
    const char *at;
    Memory memory;
    unsigned depth;
    bool bad;
} Parser;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool more(const Parser *p) { return !p->bad && *p->at; }
static Part part_of(const char *text) { return (Part){text, strlen(text)}; }

static bool accept(Parser *p, const char *text) {
    size_t length = strlen(text);
    if (p->bad || strncmp(p->at, text, length) != 0) return false;
    p->at += length;
    return true;
}

static bool accept_any(Parser *p, const char *letters) {
    if (!more(p) || !strchr(letters, *p->at)) return false;
    p->at++;
    return true;
}

static void skip_letter(Parser *p) {
    p->bad |= !*p->at;
    p->at += !p->bad;
}

/* A digit for 1 to 10, or hexadecimal in the letters A to P. */
static uint64_t read_number(Parser *p) {
    accept(p, "?");
    if (accept_any(p, "0123456789")) return (uint64_t)(p->at[-1] - '0') + 1;
    uint64_t number = 0;
    while (accept_any(p, "ABCDEFGHIJKLMNOP")) number = number << 4 | (uint64_t)(p->at[-1] - 'A');
    p->bad |= !accept(p, "@");
    return number;
}

static Part remember(Parser *p, Part name, const char *start) {
    Memory *memory = &p->memory;
    size_t length = (size_t)(p->at - start);
    for (const Part *known = memory->spellings; known < memory->spellings + memory->count; known++)
        if (known->length == length && !memcmp(known->text, start, length)) return name;
    if (memory->count == MOST_REMEMBERED) return name;
    memory->spellings[memory->count] = (Part){start, length};
    return memory->names[memory->count++] = name;
}

static Part read_identifier(Parser *p) {
    Part name = {p->at, strcspn(p->at, "@")};
    p->at += name.length;
    p->bad |= !name.length || !accept(p, "@");
    return remember(p, name, name.text);
}

static Part read_operator(Parser *p) {
    static const char *const names[][2] = {{"0", "constructor"},
                                           {"1", "destructor"},
                                           {"2", "operator_new"},
                                           {"3", "operator_delete"},
                                           {"4", "operator_assign"},
                                           {"5", "operator_shift_right"},
                                           {"6", "operator_shift_left"},
                                           {"7", "operator_not"},
                                           {"8", "operator_equal"},
                                           {"9", "operator_unequal"},
                                           {"A", "operator_index"},
                                           {"B", "operator_convert"},
                                           {"C", "operator_arrow"},
                                           {"D", "operator_multiply"},
                                           {"E", "operator_increment"},
                                           {"F", "operator_decrement"},
                                           {"G", "operator_subtract"},
                                           {"H", "operator_add"},
                                           {"I", "operator_and"},
                                           {"J", "operator_member"},
                                           {"K", "operator_divide"},
                                           {"L", "operator_remainder"},
                                           {"M", "operator_less"},
                                           {"N", "operator_less_or_equal"},
                                           {"O", "operator_greater"},
                                           {"P", "operator_greater_or_equal"},
                                           {"Q", "operator_comma"},
                                           {"R", "operator_call"},
                                           {"S", "operator_complement"},
                                           {"T", "operator_xor"},
                                           {"U", "operator_or"},
                                           {"V", "operator_logical_and"},
                                           {"W", "operator_logical_or"},
                                           {"X", "operator_multiply_assign"},
                                           {"Y", "operator_add_assign"},
                                           {"Z", "operator_subtract_assign"},
                                           {"_0", "operator_divide_assign"},
                                           {"_1", "operator_remainder_assign"},
                                           {"_2", "operator_shift_right_assign"},
                                           {"_3", "operator_shift_left_assign"},
                                           {"_4", "operator_and_assign"},
                                           {"_5", "operator_or_assign"},
                                           {"_6", "operator_xor_assign"},
                                           {"_7", "vtable"},
                                           {"_8", "base_table"},
                                           {"_9", "virtual_call"},
                                           {"_D", "complete_destructor"},
                                           {"_E", "deleting_array_destructor"},
                                           {"_F", "default_constructor"},
                                           {"_G", "deleting_destructor"},
                                           {"_H", "construct_array"},
                                           {"_I", "destroy_array"},
                                           {"_L", "construct_array"},
                                           {"_M", "destroy_array"},
                                           {"_R2", "base_classes"},
                                           {"_R3", "hierarchy"},
                                           {"_R4", "locator"},
                                           {"_U", "operator_new_array"},
                                           {"_V", "operator_delete_array"},
                                           {"__M", "operator_compare"},
                                           {"_R0?AU", "typeinfo"},
                                           {"_R0?AV", "typeinfo"},
                                           {"_R0?AT", "typeinfo"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (accept(p, names[i][0])) return part_of(names[i][1]);
    p->bad = true;
    return (Part){0};
}

static void skip_type(Parser *p);
static void skip_symbol(Parser *p, Parts *name);
static void read_name(Parser *p, Parts *name);

static bool descend(Parser *p) { return !(p->bad |= ++p->depth > DEEPEST); }

static void skip_template_argument(Parser *p) {
    if (accept(p, "$$V") || accept(p, "$$$V") || accept(p, "$$Z") || accept(p, "$S")) return; /* an empty pack */
    if (accept(p, "$0")) {
        read_number(p);
    } else if (accept(p, "$1?") || accept(p, "$E?")) {
        skip_symbol(p, &(Parts){0});
    } else if (accept(p, "$$Y")) {
        read_name(p, &(Parts){0});
    } else {
        skip_type(p);
    }
}

/* Its arguments have a memory of their own. */
static Part read_template(Parser *p) {
    Memory outer = p->memory;
    p->memory.count = 0;
    Part name = accept(p, "?") ? read_operator(p) : read_identifier(p);
    while (more(p) && *p->at != '@') skip_template_argument(p);
    skip_letter(p);
    p->memory = outer;
    return name;
}

static void read_part(Parser *p, Parts *name) {
    const char *start = p->at;
    if (accept_any(p, "0123456789")) {
        unsigned index = (unsigned)(*start - '0');
        p->bad |= index >= p->memory.count;
        if (!p->bad) VEC_PUSH(p->arena, name, p->memory.names[index]);
    } else if (accept(p, "?$")) {
        Part part = read_template(p);
        VEC_PUSH(p->arena, name, remember(p, part, start));
    } else if (accept(p, "?A0x")) { /* an anonymous namespace */
        read_identifier(p);
    } else if (accept(p, "?")) { /* a block of a function */
        read_number(p);
        p->bad |= !accept(p, "??");
        skip_symbol(p, name);
    } else {
        Part part = read_identifier(p);
        VEC_PUSH(p->arena, name, *part.text == '<' && !strncmp(part.text, "<lambda", 7) ? part_of("lambda") : part);
    }
}

static void read_name(Parser *p, Parts *name) {
    if (descend(p))
        while (more(p) && *p->at != '@') read_part(p, name);
    skip_letter(p);
    p->depth--;
}

static void read_symbol_name(Parser *p, Parts *name) {
    bool is_template = accept(p, "?$");
    if (is_template || accept(p, "?")) {
        Part first = is_template ? read_template(p) : read_operator(p);
        VEC_PUSH(p->arena, name, first);
    }
    read_name(p, name);
}

static void skip_qualifiers(Parser *p) {
    while (accept_any(p, "EFGHI")) continue;
    if (accept_any(p, "QRST")) /* of a pointer to a member */
        read_name(p, &(Parts){0});
    else
        p->bad |= !accept_any(p, "ABCD");
}

static void skip_function_type(Parser *p) {
    skip_letter(p); /* the convention */
    if (!accept(p, "@")) skip_type(p);
    if (!accept(p, "X"))
        while (more(p) && !accept_any(p, "@Z")) skip_type(p);
    p->bad |= !accept(p, "Z") && !accept(p, "_E");
}

static void skip_pointee(Parser *p) {
    if (accept(p, "6")) {
        skip_function_type(p);
    } else if (accept(p, "8")) {
        read_name(p, &(Parts){0});
        skip_qualifiers(p);
        skip_function_type(p);
    } else {
        skip_qualifiers(p);
        skip_type(p);
    }
}

static void skip_type(Parser *p) {
    if (!descend(p)) return;
    if (accept_any(p, "TUV") || accept(p, "W4")) {
        read_name(p, &(Parts){0});
    } else if (accept(p, "?<") || (p->at[0] == '?' && is_digit(p->at[1]))) { /* auto */
        p->at += p->at[-1] == '<' ? -1 : 1;
        read_name(p, &(Parts){0});
    } else if (accept_any(p, "ABPQRS?") || accept(p, "$$Q") || accept(p, "$$R") || accept(p, "$$C") ||
               accept(p, "$$A")) {
        skip_pointee(p);
    } else if (accept(p, "Y") || accept(p, "$$BY")) {
        for (uint64_t dimensions = read_number(p); dimensions && more(p); dimensions--) read_number(p);
        skip_type(p);
    } else if (accept(p, "_")) {
        skip_letter(p);
    } else {
        p->bad |= !accept_any(p, "0123456789CDEFGHIJKMNOX") && !accept(p, "$$T");
    }
    p->depth--;
}

static void skip_symbol(Parser *p, Parts *name) {
    if (!descend(p)) return;
    read_symbol_name(p, name);
    if (accept_any(p, "01234")) { /* a variable */
        skip_type(p);
        skip_qualifiers(p);
    } else if (!accept(p, "9")) { /* which would be a function of C */
        bool has_object = !accept_any(p, "CDKLSTYZ");
        if (has_object) skip_letter(p);
        if (has_object) skip_qualifiers(p);
        skip_function_type(p);
    }
    p->depth--;
}

const char *demangle_microsoft(Arena *a, const char *symbol) {
    Parser p = {a, symbol};
    Parts name = {0};
    if (accept(&p, "?")) read_symbol_name(&p, &name);
    if (p.bad || !name.count || name.count > DEEPEST) return NULL;
    Text out = {a};
    for (uint32_t i = name.count; i--;)
        text_format(&out, "%.*s%s", (int)name.at[i].length, name.at[i].text, i ? "::" : "");
    return text_string(&out);
}

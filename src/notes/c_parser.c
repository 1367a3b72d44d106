#include "notes/c_parser.h"

#include "base/bits.h"
#include "notes/c_names.h"

enum { DEEPEST_NESTING = 32, LARGEST_TYPE = 1 << 30 };

/* A qualified or renamed copy of a struct that was not yet defined. */
struct Pending {
    CType *copy;
    const CType *original;
};

static _Noreturn void refuse(const char *what) { err_raise(ERR_MALFORMED, what); }

/* Tokens. */

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
static bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool c_is_identifier(const char *text) {
    for (const char *c = text; *c; c++)
        if (!is_letter(*c) && (c == text || !is_digit(*c))) return false;
    return *text;
}

static const char *skip_blanks(const char *at, const char *end) {
    while (at < end) {
        bool slash = at + 1 < end && at[0] == '/';
        const char *close = slash && at[1] == '*' ? memmem(at + 2, (size_t)(end - at - 2), "*/", 2) : NULL;
        if (close)
            at = close + 2;
        else if (*at == '#' || (slash && at[1] == '/'))
            while (at < end && *at != '\n') at++;
        else if (*at && strchr(" \t\r\n", *at))
            at++;
        else
            return slash && at[1] == '*' ? end : at;
    }
    return at;
}

bool c_starts_definition(const char *line) {
    static const char *const keywords[] = {"struct", "union", "enum", "typedef"};
    size_t length = strcspn(line, " \t{\n");
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strlen(keywords[i]) == length && !memcmp(line, keywords[i], length)) return true;
    return false;
}

const char *c_definition_end(const char *text, const char *end) {
    for (int depth = 0; (text = skip_blanks(text, end)) < end; text++) {
        depth += (*text == '{') - (*text == '}');
        if (*text == ';' && depth <= 0) return text + 1;
    }
    return NULL;
}

/* Of the word or number that comes next, or 0. */
static size_t word_length(CParser *p) {
    p->at = skip_blanks(p->at, p->end);
    size_t length = 0;
    while (p->at + length < p->end && (is_letter(p->at[length]) || is_digit(p->at[length]))) length++;
    return length;
}

static bool sees(CParser *p, const char *token) {
    size_t word = word_length(p), length = strlen(token);
    return (is_letter(*token) ? word == length : length <= (size_t)(p->end - p->at)) && !memcmp(p->at, token, length);
}

static bool takes(CParser *p, const char *token) {
    bool found = sees(p, token);
    if (found) p->at += strlen(token);
    return found;
}

static _Noreturn void refuse_token(CParser *p, const char *expected) {
    int length = (int)MIN(MAX(word_length(p), 1), 40);
    refuse(p->at == p->end ? arena_format(p->arena, "expected %s at the end", expected)
                           : arena_format(p->arena, "expected %s before '%.*s'", expected, length, p->at));
}

static void expect(CParser *p, const char *token) {
    if (!takes(p, token)) refuse_token(p, arena_format(p->arena, "'%s'", token));
}

static const char *take_identifier(CParser *p) {
    size_t length = word_length(p);
    if (!length || is_digit(*p->at)) return NULL;
    p->at += length;
    return arena_string(p->arena, p->at - length, length);
}

static void descend(CParser *p) {
    if (++p->depth > DEEPEST_NESTING) refuse("the declaration is nested too deeply");
}

/* Constants: sums, products, shifts and unions of bits, of numbers and enumerators. */

static uint64_t parse_constant(CParser *p, size_t level);

static uint64_t parse_operand(CParser *p) {
    descend(p);
    uint64_t value;
    size_t length = word_length(p);
    uint32_t constant = dictionary_find(&p->constants, p->at, length);
    if (takes(p, "-")) {
        value = -parse_operand(p);
    } else if (takes(p, "(")) {
        value = parse_constant(p, 0);
        expect(p, ")");
    } else {
        char *rest;
        value = strtoull(arena_string(p->arena, p->at, length), &rest, 0);
        if (constant) value = (uint64_t)p->values.at[constant - 1];
        if (!constant && (!length || !is_digit(*p->at) || rest[strspn(rest, "uUlL")])) refuse_token(p, "a number");
        p->at += length;
    }
    p->depth--;
    return value;
}

static uint64_t parse_constant(CParser *p, size_t level) {
    static const char *const operators[] = {"|", "<<", "+", "-", "*"};
    if (level == COUNT_OF(operators)) return parse_operand(p);
    uint64_t x = parse_constant(p, level + 1);
    while (takes(p, operators[level])) {
        uint64_t y = parse_constant(p, level + 1);
        const uint64_t results[] = {x | y, x << (y & 63), x + y, x - y, x * y};
        x = results[level];
    }
    return x;
}

/* Types. */

typedef struct {
    bool is_const, is_volatile, is_typedef, is_packed, no_return;
    Convention convention;
} Qualities;

static bool takes_convention(CParser *p, Qualities *q) {
    size_t length = word_length(p);
    bool found = length && *p->at == '_' && c_convention_named(p->at, length, &q->convention);
    if (found) p->at += length;
    return found;
}

static void parse_attributes(CParser *p, Qualities *q) {
    expect(p, "(");
    expect(p, "(");
    do {
        size_t length = word_length(p);
        if (takes(p, "packed") || takes(p, "__packed__"))
            q->is_packed = true;
        else if (takes(p, "noreturn") || takes(p, "__noreturn__"))
            q->no_return = true;
        else if (c_convention_named(p->at, length, &q->convention))
            p->at += length;
        else
            refuse_token(p, "packed, noreturn or a calling convention");
    } while (takes(p, ","));
    expect(p, ")");
    expect(p, ")");
}

static bool takes_quality(CParser *p, Qualities *q) {
    if (takes(p, "const")) return q->is_const = true;
    if (takes(p, "volatile")) return q->is_volatile = true;
    if (takes(p, "typedef")) return q->is_typedef = true;
    if (takes(p, "_Noreturn") || takes(p, "noreturn")) return q->no_return = true;
    if (takes(p, "__attribute__")) {
        parse_attributes(p, q);
        return true;
    }
    return takes_convention(p, q) || takes(p, "static") || takes(p, "extern") || takes(p, "inline") ||
           takes(p, "restrict") || takes(p, "__restrict");
}

static CType *copy_of(CParser *p, const CType *type) {
    CType *copy = (CType *)COPY(p->arena, type, 1);
    if (type->kind == CTYPE_STRUCT && !type->size) VEC_PUSH(p->arena, &p->pending, (struct Pending){copy, type});
    return copy;
}

static const CType *qualified(CParser *p, const CType *type, const Qualities *q) {
    if (!q->is_const && !q->is_volatile) return type;
    CType *copy = copy_of(p, type);
    copy->is_const |= q->is_const;
    copy->is_volatile |= q->is_volatile;
    return copy;
}

static CType *find_named(const CParser *p, const char *name, size_t length) {
    uint32_t index = dictionary_find(&p->named, name, length);
    return index ? p->types.at[index - 1] : NULL;
}

static CType *add_named(CParser *p, CType *type) {
    VEC_PUSH(p->arena, &p->types, type);
    if (type->name) dictionary_put(p->arena, &p->named, type->name, p->types.count);
    return type;
}

static uint32_t alignment_of(const CParser *p, const CType *type) {
    while (type->kind == CTYPE_ARRAY) type = type->target;
    if (type->kind == CTYPE_STRUCT) {
        uint32_t known = map_get(&p->alignments, (uintptr_t)type->members);
        return known ? known : p->word;
    }
    return p->word == 4 && p->platform == PLATFORM_SYSTEM_V ? MIN(type->size, 4) : type->size;
}

static const CType *parse_specifiers(CParser *p, Qualities *q);
static const CType *parse_declarator(CParser *p, const CType *type, const char **name, Qualities *q);

static void lay_out(CParser *p, CType *record, CMember *members, uint32_t count, bool is_packed) {
    uint64_t size = 0;
    uint32_t alignment = 1;
    for (uint32_t i = 0; i < count; i++) {
        CMember *member = &members[i];
        uint32_t own = is_packed ? 1 : alignment_of(p, member->type);
        uint64_t offset = record->is_union ? 0 : (uint64_t)align_up((int64_t)size, own);
        member->offset = (uint32_t)offset;
        size = MAX(size, offset + member->type->size);
        alignment = MAX(alignment, own);
        if (size > LARGEST_TYPE) refuse("the type is larger than 1 GiB");
    }
    if (!size) refuse("a struct needs a member that has a size");
    map_put(p->arena, &p->alignments, (uintptr_t)members, alignment);
    record->members = members;
    record->count = count;
    record->size = (uint32_t)align_up((int64_t)size, alignment);
    uint32_t kept = 0;
    VEC_EACH (pending, &p->pending) {
        pending->copy->members = pending->original->members;
        pending->copy->count = pending->original->count;
        pending->copy->size = pending->original->size;
        if (!pending->copy->size) p->pending.at[kept++] = *pending;
    }
    p->pending.count = kept;
}

static void parse_members(CParser *p, CType *record, Qualities *q) {
    VEC(CMember) members = {0};
    Dictionary names = {0};
    while (!takes(p, "}")) {
        Qualities own = {0};
        const CType *base = parse_specifiers(p, &own);
        do {
            CMember member = {0};
            member.type = parse_declarator(p, base, &member.name, &own);
            if (sees(p, ":")) refuse("bit-fields cannot be declared: give the integer that holds them");
            if (!member.name && member.type->kind != CTYPE_STRUCT) refuse_token(p, "a member's name");
            if (!member.name) member.name = arena_format(p->arena, "part%u", members.count + 1);
            if (!member.type->size && member.type->kind != CTYPE_ARRAY)
                refuse(arena_format(p->arena, "the size of member '%s' is not known", member.name));
            if (dictionary_get(&names, member.name))
                refuse(arena_format(p->arena, "there are two members named '%s'", member.name));
            dictionary_put(p->arena, &names, member.name, 1);
            VEC_PUSH(p->arena, &members, member);
        } while (takes(p, ","));
        expect(p, ";");
    }
    while (takes(p, "__attribute__")) parse_attributes(p, q);
    if (record->size) refuse(arena_format(p->arena, "%s is defined twice", record->name));
    lay_out(p, record, members.at, members.count, q->is_packed);
}

static void parse_enumerators(CParser *p, CType *type) {
    VEC(CMember) members = {0};
    if (type->count) refuse(arena_format(p->arena, "%s is defined twice", type->name));
    for (int64_t value = 0; !takes(p, "}"); value++) {
        const char *name = take_identifier(p);
        if (!name) refuse_token(p, "a name");
        if (takes(p, "=")) value = (int64_t)parse_constant(p, 0);
        if (value < INT32_MIN || value > UINT32_MAX) refuse("the value does not fit in 32 bits");
        type->is_signed |= value < 0;
        VEC_PUSH(p->arena, &members, (CMember){name, .offset = (uint32_t)value});
        VEC_PUSH(p->arena, &p->values, value);
        dictionary_put(p->arena, &p->constants, name, p->values.count);
        if (!sees(p, "}")) expect(p, ",");
    }
    type->members = members.at;
    type->count = members.count;
}

static const CType *parse_tagged(CParser *p, const char *keyword, Qualities *q) {
    while (takes(p, "__attribute__")) parse_attributes(p, q);
    const char *tag = take_identifier(p), *name = tag ? arena_format(p->arena, "%s %s", keyword, tag) : NULL;
    bool is_enum = !strcmp(keyword, "enum"), is_defined = takes(p, "{");
    CType *type = name ? find_named(p, name, strlen(name)) : NULL;
    if (!tag && !is_defined) refuse_token(p, "a name or '{'");
    if (!type && is_enum && !is_defined) refuse(arena_format(p->arena, "%s is not defined", name));
    if (!type) {
        CType fresh = {is_enum ? CTYPE_INTEGER : CTYPE_STRUCT, is_enum ? 4 : 0, name, .is_union = *keyword == 'u'};
        type = add_named(p, COPY(p->arena, &fresh, 1));
    }
    if (is_defined && is_enum) parse_enumerators(p, type);
    if (is_defined && !is_enum) parse_members(p, type, q);
    return type;
}

static const CType *known_name(CParser *p) {
    size_t length = word_length(p);
    const CType *type = find_named(p, p->at, length);
    return type || !length ? type : c_library_type(arena_string(p->arena, p->at, length), p->word);
}

static const CType *parse_named(CParser *p, Qualities *q) {
    static const char *const keywords[] = {"struct", "union", "enum"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (takes(p, keywords[i])) return parse_tagged(p, keywords[i], q);
    const CType *type = known_name(p);
    if (type) p->at += word_length(p);
    return type;
}

static const CType *parse_specifiers(CParser *p, Qualities *q) {
    descend(p);
    const CType *type = NULL;
    BasicWords words = {0};
    for (bool has_words = false;;) {
        if (takes_quality(p, q)) continue;
        size_t length = word_length(p);
        if (!type && c_count_basic_word(&words, p->at, length)) {
            p->at += length;
            has_words = true;
        } else if (has_words) {
            type = c_basic_type(&words, p->platform, p->word);
            break;
        } else if (type || !(type = parse_named(p, q))) {
            break;
        }
    }
    if (!type) refuse_token(p, "a type that is known");
    p->depth--;
    return qualified(p, type, q);
}

static const CType *parse_parameters(CParser *p, const CType *result) {
    CType function = {CTYPE_FUNCTION, .target = result};
    VEC(CMember) params = {0};
    while (!function.variadic && !sees(p, ")")) {
        if (params.count) expect(p, ",");
        function.variadic = params.count && takes(p, "...");
        if (function.variadic) break;
        Qualities q = {0};
        CMember param = {0};
        param.type = parse_declarator(p, parse_specifiers(p, &q), &param.name, &q);
        if (param.type->kind == CTYPE_VOID && !params.count && !param.name && sees(p, ")")) break;
        if (param.type->kind == CTYPE_ARRAY) param.type = ctype_pointer(p->arena, param.type->target, p->word);
        if (param.type->kind == CTYPE_FUNCTION) param.type = ctype_pointer(p->arena, param.type, p->word);
        if (!param.type->size) refuse("the size of a parameter is not known");
        VEC_PUSH(p->arena, &params, param);
    }
    expect(p, ")");
    if (!result->size && result->kind != CTYPE_VOID) refuse("the size of the result is not known");
    if (result->kind == CTYPE_ARRAY) refuse("a function cannot return an array");
    function.members = params.at;
    function.count = params.count;
    return COPY(p->arena, &function, 1);
}

static const CType *parse_suffixes(CParser *p, const CType *type) {
    if (takes(p, "(")) return parse_parameters(p, type);
    if (!takes(p, "[")) return type;
    descend(p);
    uint64_t count = sees(p, "]") ? 0 : parse_constant(p, 0);
    expect(p, "]");
    type = parse_suffixes(p, type);
    if (!type->size) refuse("the size of the array's elements is not known");
    if (count > LARGEST_TYPE / type->size) refuse("the type is larger than 1 GiB");
    p->depth--;
    return ctype_array(p->arena, type, (uint32_t)count);
}

/* Whether the parenthesis that comes next is around a declarator, and does not start parameters. */
static bool sees_nested(CParser *p) {
    const char *start = p->at;
    bool is_nested = takes(p, "(") && (sees(p, "*") || takes_convention(p, &(Qualities){0}));
    p->at = start;
    return is_nested;
}

static const CType *with_convention(CParser *p, const CType *type, Qualities *q) {
    if (type->kind != CTYPE_FUNCTION || !q->convention) return type;
    CType *copy = copy_of(p, type);
    copy->convention = q->convention;
    q->convention = 0;
    return copy;
}

static const CType *parse_declarator(CParser *p, const CType *type, const char **name, Qualities *q) {
    unsigned depth = p->depth;
    descend(p);
    while (takes_convention(p, q)) {
    }
    while (takes(p, "*")) {
        descend(p);
        type = ctype_pointer(p->arena, with_convention(p, type, q), p->word);
        Qualities own = {.convention = q->convention};
        while (takes_quality(p, &own)) {
        }
        q->convention = own.convention;
        type = qualified(p, type, &own);
    }
    if (sees_nested(p)) {
        /* What follows the parentheses applies first. */
        expect(p, "(");
        const char *inside = p->at;
        for (unsigned open = 1; open; p->at++) {
            if (p->at == p->end) expect(p, ")");
            open += (*p->at == '(') - (*p->at == ')');
        }
        type = parse_suffixes(p, type);
        const char *after = p->at;
        p->at = inside;
        type = parse_declarator(p, type, name, q);
        expect(p, ")");
        p->at = after;
    } else {
        *name = take_identifier(p);
        type = parse_suffixes(p, type);
    }
    while (takes(p, "__attribute__")) parse_attributes(p, q);
    p->depth = depth;
    return with_convention(p, type, q);
}

static void expect_end(CParser *p) {
    takes(p, ";");
    if (word_length(p) || p->at != p->end) refuse_token(p, "the end of the declaration");
}

const char *c_definition_name(Arena *a, const char *text) {
    CParser p = {a, .at = text, text + strlen(text)};
    const char *name = "";
    bool is_typedef = takes(&p, "typedef");
    for (int depth = 0; word_length(&p) || p.at < p.end;) {
        bool is_nested = !depth && sees_nested(&p);
        const char *word = take_identifier(&p);
        if (!word && !is_nested) depth += (strchr("{[(", *p.at) != NULL) - (strchr("}])", *p.at) != NULL);
        if (depth < 0) break;
        if (!word) p.at++;
        if (!word || !strcmp(word, "__attribute__") || !strcmp(word, "packed")) continue;
        if (!is_typedef && name[0]) return arena_format(a, "%s %s", name, word);
        if (!depth) name = word;
    }
    return name;
}

void c_parse_definition(CParser *p) {
    Qualities q = {0};
    const CType *base = parse_specifiers(p, &q);

    for (bool more = q.is_typedef; more; more = takes(p, ",")) {
        const char *name = NULL;
        CType *type = copy_of(p, parse_declarator(p, base, &name, &q));
        if (!name) refuse_token(p, "the name of the type");
        if (find_named(p, name, strlen(name))) refuse(arena_format(p->arena, "%s is defined twice", name));
        type->name = name;
        add_named(p, type);
    }
    expect_end(p);
}

CDeclaration c_parse_declaration(CParser *p) {
    Qualities q = {0};
    CDeclaration declaration = {0};
    declaration.type = parse_declarator(p, parse_specifiers(p, &q), &declaration.name, &q);
    declaration.no_return = q.no_return;
    expect_end(p);
    return declaration;
}

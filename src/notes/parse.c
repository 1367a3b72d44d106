/* Splits the text into notes, finds their places, and reads their values. */
#include "base/text.h"
#include "notes/c_names.h"
#include "notes/c_parser.h"
#include "notes/directory.h"
#include "notes/notes.h"
#include "shape/discover.h"

#include <errno.h>
#include <sha2.h>

enum { FORMAT_VERSION = 1, LARGEST_NOTES = 1 << 28 };

#define AS_WORD(name, word) word,
const char *const note_words[NOTE_KIND_COUNT] = {NOTE_KINDS(AS_WORD)};
#undef AS_WORD

typedef struct {
    Arena *arena;
    const Image *image;
    Notes notes;
    uint32_t line;
    Directory symbols, given; /* the first is made when it is needed */
    CParser c;
    const Note *definition; /* that `c` is in the middle of */
} Parser;

static _Noreturn void refuse(const char *what) { err_raise(ERR_MALFORMED, what); }

const char *notes_identity(Arena *a, const Image *image) {
    char hash[SHA256_DIGEST_STRING_LENGTH];
    return image->build_id && image->build_id[0] && !image->from_objects
               ? arena_format(a, "build-id:%s", image->build_id)
               : arena_format(a, "sha256:%s", SHA256Data(image->file, image->file_size, hash));
}

/* Words. */

static const char blanks[] = " \t";

static const char *take_word(Arena *a, const char **rest) {
    size_t length = strcspn(*rest, blanks);
    const char *word = arena_string(a, *rest, length);
    *rest += length + strspn(*rest + length, blanks);
    return word;
}

static const char *trimmed(Arena *a, const char *text, size_t length) {
    while (length && strchr(blanks, text[length - 1])) length--;
    return arena_string(a, text, length);
}

static bool is_number(const char *text, int base, uint64_t *number) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, base);
    return text[0] && !strchr("+- ", text[0]) && !*end && !errno;
}

static bool is_address(const char *text, uint64_t *address) {
    return !strncasecmp(text, "0x", 2) && is_number(text, 16, address);
}

static bool is_amount(const char *text, uint64_t *amount) {
    return is_address(text, amount) || is_number(text, 10, amount);
}

/* Places. */

static uint64_t address_named(Parser *p, const char *name) {
    if (!p->symbols.entries.count) p->symbols = directory_of(p->arena, p->image);
    const Directory *names = dictionary_get(&p->symbols, name) ? &p->symbols : &p->given;
    uint64_t address = directory_find(names, p->image, name);
    if (!address && dictionary_get(names, name))
        refuse(arena_format(p->arena, "several things are named '%.200s': give the address", name));
    if (!address && !strcmp(name, "main")) address = shape_find_main(p->image);
    /* Names that the C makes up end in their address. */
    const char *suffix = strrchr(name, '_');
    if (!address && !(suffix && is_number(suffix + 1, 16, &address) && image_section(p->image, address)))
        refuse(arena_format(p->arena, "the program has nothing named '%.200s'; an address starts with 0x", name));
    return address;
}

static uint64_t address_of(Parser *p, const char *place) {
    const char *plus = strrchr(place, '+');
    uint64_t address, offset = 0;
    const char *base =
        plus && is_amount(plus + 1, &offset) ? arena_string(p->arena, place, (size_t)(plus - place)) : place;
    if (!is_address(base, &address)) address = address_named(p, base);
    address += offset;
    if (!image_segment(p->image, address) && !image_import(p->image, address))
        refuse(arena_format(p->arena, "%.200s is outside the program", place));
    return address;
}

static bool is_code(const Image *image, uint64_t address) {
    const Section *section = image_section(image, address);
    return section && (section->role == SECTION_CODE || section->role == SECTION_STUBS);
}

static void check_place(const Parser *p, const Note *note) {
    const Import *import = image_import(p->image, note->address);
    bool in_code = is_code(p->image, note->address), is_callable = in_code || (import && !import->size);
    const char *wanted = NULL;
    switch (note->kind) {
    case NOTE_PROTOTYPE:
    case NOTE_NO_RETURN:
    case NOTE_CONVENTION: wanted = is_callable ? NULL : "a function"; break;
    case NOTE_LOCAL:
    case NOTE_FUNCTION:
    case NOTE_JUMP: wanted = in_code ? NULL : "code"; break;
    case NOTE_VARIABLE: wanted = in_code ? "data" : NULL; break;
    case NOTE_DATA:
    case NOTE_POINTER:
    case NOTE_NUMBER: wanted = image_section(p->image, note->address) ? NULL : "in any section"; break;
    default: break;
    }
    if (wanted) refuse(arena_format(p->arena, "%.200s is not %s", note->place, wanted));
}

/* Splitting. */

static void read_version(Parser *p, const char *text) {
    uint64_t version;
    if (!is_number(text, 10, &version) || !version) refuse("decant-notes needs the number of the format");
    if (version > FORMAT_VERSION)
        err_raise(ERR_UNSUPPORTED,
                  arena_format(p->arena, "these notes are in format %s, which needs a newer Decant", text));
    p->notes.version_line = p->line;
}

static void check_binary(Parser *p, const char *identity) {
    if (strcasecmp(identity, notes_identity(p->arena, p->image)) != 0)
        refuse("these notes belong to another binary; `decant diff OLD NEW --port-notes NOTES` carries them over");
    p->notes.binary_line = p->line;
}

static const char *without_remark(Arena *a, const char *line) {
    const char *hash = line;
    while ((hash = strchr(hash, '#')) && hash > line && !strchr(blanks, hash[-1])) hash++;
    return trimmed(a, line, hash ? (size_t)(hash - line) : strlen(line));
}

/* False if the line is no note. */
static bool split_line(Parser *p, const char *line, Note *note) {
    Arena *a = p->arena;
    const char *rest = line, *word = take_word(a, &rest);
    if (!word[0] || word[0] == '#') return false;
    if (strcmp(word, "comment") != 0) rest = without_remark(a, rest);
    note->place = take_word(a, &rest);
    bool is_version = !strcmp(word, "decant-notes"), is_binary = !strcmp(word, "binary");
    if (is_version) read_version(p, note->place);
    if (is_binary) check_binary(p, note->place);
    if (is_version || is_binary) return false;
    while (note->kind < NOTE_DEFINITION && strcmp(word, note_words[note->kind]) != 0) note->kind++;
    if (note->kind == NOTE_DEFINITION) refuse(arena_format(a, "'%.40s' is no kind of note", word));
    if (!note->place[0]) refuse(arena_format(a, "%s needs an address or a name", word));
    bool has_key = note->kind == NOTE_LOCAL || note->kind == NOTE_POINTER || note->kind == NOTE_NUMBER;
    note->key = has_key ? take_word(a, &rest) : "";
    note->value = rest;
    return true;
}

static uint32_t lines_between(const char *start, const char *end) {
    uint32_t count = 0;
    for (; start < end; start++) count += *start == '\n';
    return count;
}

static void split(Parser *p) {
    const char *text = p->notes.text, *end = text + strlen(text);
    p->line = 1;
    for (const char *at = text, *next; at < end; p->line += lines_between(at, next), at = next) {
        at += strspn(at, blanks);
        Note note = {.line = p->line, (uint32_t)(at - text)};
        if (c_starts_definition(at)) {
            next = c_definition_end(at, end);
            if (!next) refuse("the definition has no ';' at its end");
            note.kind = NOTE_DEFINITION;
            note.value = arena_string(p->arena, at, (size_t)(next - at));
            note.key = c_definition_name(p->arena, note.value);
        } else {
            next = strchrnul(at, '\n');
            if (!split_line(p, trimmed(p->arena, at, (size_t)(next - at)), &note)) {
                next += *next != 0;
                continue;
            }
        }
        note.end = (uint32_t)(next - text);
        VEC_PUSH(p->arena, &p->notes.all, note);
    }
}

/* Values. */

static void require_name(const Parser *p, const char *name) {
    if (!name[0]) refuse("the name is missing");
    if (!c_is_identifier(name)) refuse(arena_format(p->arena, "'%.200s' is not a C identifier", name));
}

static void read_declaration(Parser *p, Note *note) {
    p->c.at = note->value;
    p->c.end = note->value + strlen(note->value);
    CDeclaration declaration = c_parse_declaration(&p->c);
    note->name = declaration.name;
    note->type = declaration.type;
    note->no_return = declaration.no_return;
    note->convention = (Convention)declaration.type->convention;
    if (note->kind == NOTE_PROTOTYPE && note->type->kind != CTYPE_FUNCTION) refuse("this does not declare a function");
    if (note->kind != NOTE_PROTOTYPE && !note->type->size) refuse("the size of this type is not known");
}

static void read_extent(Parser *p, Note *note, uint64_t size) {
    const Section *section = image_section(p->image, note->address);
    if (section && size > section->address + section->size - note->address)
        refuse(arena_format(p->arena, "%llu bytes there run past the end of the section", (unsigned long long)size));
    VEC_PUSH(p->arena, &note->numbers, size);
}

static void read_value(Parser *p, Note *note) {
    uint64_t number;
    switch (note->kind) {
    case NOTE_LOCAL:
        if (!note->value[0]) refuse("local needs a function, a variable and a name");
        if (c_is_identifier(note->value))
            note->name = note->value;
        else
            read_declaration(p, note);
        break;
    case NOTE_NAME: require_name(p, note->name = note->value); break;
    case NOTE_COMMENT: break;
    case NOTE_PROTOTYPE: read_declaration(p, note); break;
    case NOTE_VARIABLE:
        read_declaration(p, note);
        read_extent(p, note, note->type->size);
        break;
    case NOTE_CONVENTION:
        note->is_private = !strcmp(note->value, "private");
        if (!note->is_private && !c_convention_named(note->value, strlen(note->value), &note->convention))
            refuse("the conventions are cdecl, stdcall, thiscall, fastcall and private");
        break;
    case NOTE_JUMP:
        for (const char *rest = note->value; *rest;) {
            const char *target = take_word(p->arena, &rest);
            VEC_PUSH(p->arena, &note->numbers, address_of(p, target));
            if (!is_code(p->image, VEC_LAST(&note->numbers)))
                refuse(arena_format(p->arena, "%.200s is not code", target));
        }
        break;
    case NOTE_DATA:
        if (!is_amount(note->value, &number) || !number) refuse("data needs a size in bytes");
        read_extent(p, note, number);
        break;
    default:
        if (note->key[0] && !is_amount(note->key, &number)) refuse("only a number may follow the address");
        if (note->key[0]) VEC_PUSH(p->arena, &note->numbers, number);
        if (note->value[0]) refuse(arena_format(p->arena, "'%.200s' is more than this note takes", note->value));
    }
    if (note->convention && p->image->word == 8) refuse("x86-64 has no such convention");
}

static void read_definitions(Parser *p) {
    VEC_EACH (note, &p->notes.all) {
        if (note->kind != NOTE_DEFINITION) continue;
        p->definition = note;
        p->c.at = note->value;
        p->c.end = note->value + strlen(note->value);
        c_parse_definition(&p->c);
    }
    p->definition = NULL;
}

static void check_repeat(Parser *p, Dictionary *said, const Note *note) {
    const char *subject = note_subject(p->arena, note);
    uint32_t earlier = dictionary_get(said, subject);
    const Note *other = earlier ? &p->notes.all.at[earlier - 1] : note;
    if (note->kind != NOTE_COMMENT && (other->kind != note->kind || strcmp(other->value, note->value) != 0))
        refuse(arena_format(p->arena, "line %u says otherwise", other->line));
    dictionary_put(p->arena, said, subject, (uint32_t)(note - p->notes.all.at) + 1);
}

static void parse(void *context) {
    Parser *p = context;
    split(p);
    read_definitions(p);
    Dictionary said = {0};
    VEC_EACH (note, &p->notes.all) {
        if (note->kind == NOTE_DEFINITION) continue;
        p->line = note->line;
        note->address = address_of(p, note->place);
        check_place(p, note);
        read_value(p, note);
        check_repeat(p, &said, note);
        if (note->name && note->kind != NOTE_LOCAL)
            directory_add(p->arena, &p->given, p->image, note->name, note->address);
    }
}

static const char *cleaned(Arena *a, const char *bytes, size_t length) {
    if (length > LARGEST_NOTES) refuse("the notes are larger than the limit of 256 MiB");
    if (memchr(bytes, 0, length)) refuse("this is not text in UTF-8, as notes are");
    Text text = {.arena = a};
    for (size_t i = 0; i < length; i++) {
        bool starts_line = !text.count || VEC_LAST(&text) == '\n'; /* joined files have a mark in the middle */
        if (starts_line && length - i >= 3 && !memcmp(bytes + i, "\xef\xbb\xbf", 3))
            i += 2;
        else if (bytes[i] != '\r' || i + 1 == length || bytes[i + 1] != '\n')
            text_bytes(&text, bytes[i] == '\r' ? "\n" : bytes + i, 1);
    }
    return text_string(&text);
}

static Parser parser_for(Arena *a, const char *bytes, size_t length, const Image *image) {
    return (Parser){a, image, {cleaned(a, bytes, length)}, .c = {a, image->platform, image->word}};
}

Notes notes_parse(Arena *a, const char *bytes, size_t length, const Image *image) {
    Parser p = parser_for(a, bytes, length, image);
    Err err = err_try(parse, &p);
    if (p.definition) p.line = p.definition->line + lines_between(p.definition->value, p.c.at);
    if (err.code) err_raise(err.code, arena_format(a, "line %u: %s", p.line, err.what));
    return p.notes;
}

Note notes_parse_one(Arena *a, const Notes *notes, const char *text, const Image *image) {
    Parser p = parser_for(a, text, strlen(text), image);
    text = p.notes.text + strspn(p.notes.text, blanks);
    if (!strncmp(text, "comment", strlen("comment"))) {
        Text joined = {.arena = a};
        for (; *text; text++) *text == '\n' ? text_add(&joined, "\\n") : text_char(&joined, *text);
        p.notes.text = text_string(&joined);
    }
    split(&p);
    if (p.notes.all.count != 1 || p.notes.version_line || p.notes.binary_line) refuse("this is not exactly one note");
    VEC_EACH (note, &notes->all)
        if (note->name && note->kind != NOTE_LOCAL) directory_add(a, &p.given, image, note->name, note->address);
    Note note = p.notes.all.at[0];
    if (!note.place) return note;
    note.address = address_of(&p, note.place);
    /* A name that a note gave may change, so the note keeps the address. */
    if (!dictionary_find(&p.symbols, note.place, strcspn(note.place, "+")))
        note.place = arena_format(a, "0x%llx", (unsigned long long)note.address);
    return note;
}

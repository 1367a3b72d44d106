/* Turns notes into what the engine reads. A function's start and a datum's extent become symbols, and a pointer becomes
 * a relocation, since the file could have said those itself. */
#include "base/text.h"
#include "facts/data.h"
#include "notes/notes.h"

typedef struct {
    Arena *arena;
    const Image *original;
    Hints *hints;
    VEC(Symbol) symbols;
    VEC(Reloc) relocs;
} Applying;

/* Nothing in it may end the comment, start another, join lines or control a terminal. */
static const char *comment_text(Arena *a, const char *written) {
    Text text = {.arena = a};
    for (size_t left = strlen(written), step; left; written += step, left -= step) {
        step = text_printable(written, left);
        bool is_escape = written[0] == '\\' && (written[1] == 'n' || written[1] == '\\');
        char last = text.count ? VEC_LAST(&text) : ' ';
        if ((*written == '/' && strchr("*?", last)) || (*written == '*' && last == '/')) text_char(&text, ' ');
        if (!step || (is_escape && written[1] == 'n'))
            text_add(&text, step ? "\n" : " ");
        else
            text_format(&text, "%.*s", (int)step, written);
        step = is_escape ? 2 : MAX(step, 1);
    }
    return text_string(&text);
}

static void add_hint(Applying *s, const Note *note, HintKind kind) {
    const char *text = kind == HINT_COMMENT ? comment_text(s->arena, note->value)
                       : kind == HINT_LOCAL ? note->name
                                            : NULL;
    VEC_PUSH(s->arena, &s->hints->all,
             (Hint){note->address, kind, note->convention, text, kind == HINT_LOCAL ? note->key : NULL,
                    kind == HINT_LOCAL ? note->type : NULL, note->numbers});
}

static void add_symbol(Applying *s, const Note *note, SymbolKind kind) {
    const Symbol *own = image_symbol(s->original, note->address);
    uint64_t size = note->numbers.count ? note->numbers.at[0] : 0;
    if (image_import(s->original, note->address) || (own && own->kind == kind && (!size || own->size == size))) return;
    const char *name = arena_format(s->arena, size ? "data_%llx" : "sub_%llx", (unsigned long long)note->address);
    Symbol symbol = own && size ? *own : (Symbol){own ? own->name : name, .address = note->address};
    symbol.size = size;
    symbol.kind = kind;
    VEC_PUSH(s->arena, &s->symbols, symbol);
}

static bool is_in_code(const Applying *s, const Note *note) {
    const Section *section = image_section(s->original, note->address);
    return section && section->role == SECTION_CODE;
}

static void add_pointer(Applying *s, const Note *note) {
    uint64_t value;
    if (is_in_code(s, note) || image_reloc(s->original, note->address)) return;
    if (image_read(s->original, note->address, s->original->word, &value) && value - s->original->base <= UINT32_MAX &&
        value)
        VEC_PUSH(s->arena, &s->relocs, (Reloc){note->address, value, .kind = RELOC_ADDRESS});
}

static void apply(Applying *s, const Note *note) {
    static const HintKind hints[] = {
        [NOTE_COMMENT] = HINT_COMMENT, [NOTE_LOCAL] = HINT_LOCAL,   [NOTE_NO_RETURN] = HINT_NO_RETURN,
        [NOTE_JUMP] = HINT_JUMP,       [NOTE_NUMBER] = HINT_NUMBER, [NOTE_ACCEPT] = HINT_ACCEPT,
    };
    switch (note->kind) {
    case NOTE_NAME:
    case NOTE_DEFINITION: break;
    case NOTE_PROTOTYPE:
        if (note->no_return) add_hint(s, note, HINT_NO_RETURN);
        if (note->convention) add_hint(s, note, HINT_CONVENTION);
        break;
    case NOTE_FUNCTION: add_symbol(s, note, SYMBOL_FUNCTION); break;
    case NOTE_VARIABLE:
    case NOTE_DATA: add_symbol(s, note, SYMBOL_DATA); break;
    case NOTE_CONVENTION: add_hint(s, note, note->is_private ? HINT_PRIVATE : HINT_CONVENTION); break;
    case NOTE_POINTER:
        add_pointer(s, note);
        add_hint(s, note, HINT_POINTER);
        break;
    default: add_hint(s, note, hints[note->kind]);
    }
}

static int compare_notes(const void *left, const void *right) {
    const Note *x = left, *y = right;
    if (x->address != y->address) return COMPARE(x->address, y->address);
    return x->kind != y->kind ? COMPARE(x->kind, y->kind) : COMPARE(x->line, y->line);
}

/* The file's own symbols give way to a noted extent that overlaps them. */
static void add_own_symbols(Applying *s) {
    uint32_t noted = s->symbols.count;
    VEC_EACH (own, &s->original->symbols) {
        uint32_t after = COUNT_LEADING(s->symbols.at, noted, each, each->address < own->address + MAX(own->size, 1));
        Symbol symbol = *own, extent = after && own->kind == SYMBOL_DATA ? s->symbols.at[after - 1] : (Symbol){0};
        if (extent.address + extent.size > own->address) {
            if (extent.address <= own->address && (!own->exported || extent.name == own->name)) continue;
            if (!own->exported) symbol.size = extent.address - own->address;
        }
        VEC_PUSH(s->arena, &s->symbols, symbol);
    }
}

void notes_apply(Arena *a, const Notes *notes, Image *image, Declared *declared) {
    if (!notes->all.count) return;
    Applying s = {a, image, NEW(a, Hints, 1)};
    VEC(Note) sorted = {COPY(a, notes->all.at, notes->all.count), notes->all.count};
    VEC_SORT(&sorted, compare_notes);
    bool drops_relocs = false;
    VEC_EACH (note, &sorted) {
        apply(&s, note);
        if (note->kind != NOTE_LOCAL && (note->name || note->type))
            declared_add(a, declared, (Declaration){note->address, note->name, note->type});
        drops_relocs |= note->kind == NOTE_NUMBER && image_reloc(image, note->address);
    }
    image->hints = s.hints;
    if (s.symbols.count) {
        add_own_symbols(&s);
        image_set_symbols(image, s.symbols.at, s.symbols.count);
    }
    if (!s.relocs.count && !drops_relocs) return;
    VEC_EACH (reloc, &image->relocs)
        if (!hints_find(s.hints, HINT_NUMBER, reloc->place)) VEC_PUSH(a, &s.relocs, *reloc);
    image_set_relocs(image, s.relocs.at, s.relocs.count);
}

/* COFF objects from MSVC, MinGW and clang, in the common and the "bigobj" form. */
#include "load/coff.h"
#include "load/object.h"

enum { RELOC_SIZE = 10, ASSOCIATIVE = 5, DEFAULT_ALIGNMENT = 16, MOST_SECTIONS = 0xfeff };

typedef struct {
    CoffFile coff;
    ObjectFile *object;
    enum { PLAIN, THROUGH_SLOT, IMAGE_BASE } * meanings; /* for each symbol */
    uint32_t *parents;                                   /* for each section, the one that it comes and goes with + 1 */
} CoffObject;

/* It has no magic number, so the header has to make sense. */
bool object_coff_recognises(const uint8_t *file, size_t size) {
    Reader r = {file, size};
    uint64_t machine = reader_field(r, 0, 2), sections = reader_field(r, 2, 2), symbols = reader_field(r, 8, 4);
    bool is_known = machine == COFF_MACHINE_X86 || machine == COFF_MACHINE_X64 || coff_machine_name(machine);
    return coff_is_big_object(r) || (is_known && size >= 20 && sections <= MOST_SECTIONS && !reader_field(r, 16, 2) &&
                                     symbols >= 20 + 40 * sections);
}

static bool starts_with(const char *name, const char *prefix) { return !strncmp(name, prefix, strlen(prefix)); }

static Content content_of(const CoffSection *s) {
    if (s->flags & (COFF_IS_FOR_LINKER | COFF_DISCARDABLE) && !(s->flags & COFF_EXECUTE)) return CONTENT_NONE;
    if (starts_with(s->name, ".pdata")) return CONTENT_FUNCTIONS;
    if (starts_with(s->name, ".xdata") || starts_with(s->name, ".gfids") || starts_with(s->name, ".idata"))
        return CONTENT_TABLE;
    if (starts_with(s->name, ".eh_frame")) return CONTENT_UNWIND;
    if (starts_with(s->name, ".ctors") || starts_with(s->name, ".CRT$XC")) return CONTENT_CONSTRUCTORS;
    if (starts_with(s->name, ".dtors")) return CONTENT_DESTRUCTORS;
    if (starts_with(s->name, ".tls")) return CONTENT_THREAD_DATA;
    if (s->flags & (COFF_EXECUTE | COFF_HOLDS_CODE))
        return starts_with(s->name, ".text.unlikely") ? CONTENT_COLD_CODE : CONTENT_CODE;
    if (s->flags & COFF_HOLDS_ZEROS) return CONTENT_ZEROED;
    return s->flags & (uint32_t)COFF_WRITE ? CONTENT_DATA : CONTENT_CONSTANT;
}

static void read_sections(CoffObject *o) {
    uint64_t total = 0;
    VEC_EACH (s, &o->coff.sections) {
        unsigned power = s->flags >> 20 & 15;
        ObjectSection section = {s->name, .alignment = power ? bit_at(power - 1) : DEFAULT_ALIGNMENT,
                                 .content = content_of(s)};
        Reader stored = reader_at(o->coff.file, s->file_offset, s->stored);
        section.size = section.content == CONTENT_ZEROED ? s->stored : stored.size;
        if (section.content && section.content != CONTENT_ZEROED) section.bytes = stored.bytes;
        total += section.bytes ? section.size : 0;
        if (total > o->coff.file.size) err_raise(ERR_MALFORMED, "the file is damaged: its sections overlap");
        VEC_PUSH(o->coff.arena, &o->object->sections, section);
    }
}

/* Sections, labels, literals and MinGW's pointers to other files' variables: none is a name that the source has. */
static bool is_made_up(const char *name) {
    return name[0] == '.' || name[0] == '$' || starts_with(name, "??_C@") || starts_with(name, "__real@") ||
           starts_with(name, "__xmm@") || starts_with(name, "__ymm@") || starts_with(name, "@feat") ||
           starts_with(name, "@comp");
}

static SymbolKind kind_of(const CoffSymbol *s, Content content) {
    if (content_is_code(content))
        return s->is_function || s->storage == COFF_EXTERNAL ? SYMBOL_FUNCTION : SYMBOL_UNKNOWN;
    return content == CONTENT_THREAD_DATA ? SYMBOL_THREAD_DATA : SYMBOL_DATA;
}

static ObjectSymbol defined_symbol(CoffObject *o, const CoffSymbol *s, ObjectSymbol symbol) {
    ObjectSection *section = &o->object->sections.at[s->section - 1];
    bool is_comdat = o->coff.sections.at[s->section - 1].flags & COFF_IS_COMDAT;
    if (is_comdat && s->storage == COFF_STATIC && !s->is_function && reader_field(s->extra, 14, 1) == ASSOCIATIVE)
        o->parents[s->section - 1] =
            reader_field(s->extra, 12, 2) | (o->coff.is_big ? reader_field(s->extra, 16, 2) << 16 : 0);
    if (is_comdat && symbol.binding == BINDING_GLOBAL && !section->group) section->group = symbol.name;
    symbol.home = HOME_SECTION;
    symbol.section = (uint32_t)s->section - 1;
    symbol.value = MIN(symbol.value, section->size);
    symbol.kind = symbol.name[0] ? kind_of(s, section->content) : SYMBOL_UNKNOWN;
    return symbol;
}

static ObjectSymbol read_symbol(CoffObject *o, const CoffSymbol *s, uint32_t index) {
    bool is_slot = !s->section && starts_with(s->name, "__imp_");
    ObjectSymbol symbol = {coff_plain_name(&o->coff, s->name + (is_slot ? strlen("__imp_") : 0)), s->value};
    if (s->section && is_made_up(s->name)) symbol.name = "";
    if (symbol.name[0] && s->storage == COFF_EXTERNAL) symbol.binding = BINDING_GLOBAL;
    if (symbol.name[0] && s->storage == COFF_WEAK_EXTERNAL) symbol.binding = BINDING_WEAK;
    if (s->section > 0 && (uint32_t)s->section <= o->object->sections.count) return defined_symbol(o, s, symbol);
    if (s->section || !symbol.binding) return (ObjectSymbol){"", s->value, .home = HOME_ABSOLUTE};
    o->meanings[index] = is_slot ? THROUGH_SLOT : !strcmp(symbol.name, IMAGE_BASE_NAME) ? IMAGE_BASE : PLAIN;
    if (o->meanings[index] == IMAGE_BASE) return (ObjectSymbol){"", .home = HOME_ABSOLUTE};
    if (!s->value)
        return (ObjectSymbol){symbol.name, .binding = symbol.binding,
                              .kind = s->is_function ? SYMBOL_FUNCTION : SYMBOL_UNKNOWN};
    return (ObjectSymbol){symbol.name,    MIN(bit_at(trailing_zeros(s->value)), DEFAULT_ALIGNMENT),
                          s->value,       .home = HOME_COMMON,
                          symbol.binding, SYMBOL_DATA};
}

/* A weak symbol names another that stands in for it. */
static void resolve_weak(CoffObject *o, uint32_t index, uint64_t fallback) {
    ObjectSymbol *symbols = o->object->symbols.at;
    if (fallback >= o->object->symbols.count || symbols[fallback].home != HOME_SECTION) return;
    const char *name = symbols[index].name;
    symbols[index] = symbols[fallback];
    symbols[index].name = name;
    symbols[index].binding = BINDING_WEAK;
    symbols[index].kind =
        content_is_code(o->object->sections.at[symbols[index].section].content) ? SYMBOL_FUNCTION : SYMBOL_DATA;
}

static void read_symbols(CoffObject *o) {
    uint32_t count = o->coff.symbol_count;
    CoffSymbol s;
    for (uint32_t i = 0; i < count; i++)
        VEC_PUSH(o->coff.arena, &o->object->symbols, (ObjectSymbol){"", .home = HOME_ABSOLUTE});
    for (uint32_t i = 0, next; i < count; i = next) {
        next = coff_symbol(&o->coff, i, &s);
        o->object->symbols.at[i] = read_symbol(o, &s, i);
    }
    for (uint32_t i = 0, next; i < count; i = next) {
        next = coff_symbol(&o->coff, i, &s);
        if (s.storage == COFF_WEAK_EXTERNAL && s.extra.size) resolve_weak(o, i, reader_field(s.extra, 0, 4));
    }
    for (uint32_t i = 0; i < o->object->sections.count; i++)
        if (o->parents[i] && o->parents[i] <= o->object->sections.count)
            o->object->sections.at[i].group = o->object->sections.at[o->parents[i] - 1].group;
}

/* False for the kinds that only debug information has. `behind` is how far the instruction goes on after the field. */
static bool describe_field(unsigned word, unsigned type, ObjectReloc *reloc, unsigned *behind) {
    enum { X64_ADDRESS = 1, X64_ADDRESS32, X64_FROM_BASE, X64_RELATIVE, X64_LAST_RELATIVE = 9, IN_SECTION = 11 };
    enum { X86_ADDRESS = 6, X86_FROM_BASE, X86_RELATIVE = 20 };
    bool is_wide = word == 8;
    reloc->size = is_wide && type == X64_ADDRESS ? 8 : 4;
    if (type == IN_SECTION) {
        reloc->value = FIELD_BLOCK_OFFSET;
    } else if (is_wide ? type >= X64_RELATIVE && type <= X64_LAST_RELATIVE : type == X86_RELATIVE) {
        reloc->base = FROM_PLACE;
        *behind = 4 + (is_wide ? type - X64_RELATIVE : 0);
    } else if (type == (is_wide ? X64_FROM_BASE : X86_FROM_BASE)) {
        reloc->base = FROM_IMAGE_BASE;
    } else {
        return is_wide ? type == X64_ADDRESS || type == X64_ADDRESS32 : type == X86_ADDRESS;
    }
    return true;
}

static void read_reloc(CoffObject *o, ObjectSection *section, Reader row) {
    enum { CALL = 0xe8, JUMP = 0xe9 };
    ObjectReloc reloc = {reader_field(row, 0, 4), .symbol = reader_field(row, 4, 4)};
    unsigned behind = 0;
    if (reloc.symbol >= o->object->symbols.count ||
        !describe_field(o->object->word, reader_field(row, 8, 2), &reloc, &behind))
        return;
    Reader field = {section->bytes, section->size};
    reader_skip(&field, reloc.offset);
    reloc.addend = (int64_t)((uint64_t)sign_extend(reader_number(&field, reloc.size), 8 * reloc.size) - behind);
    if (field.bad) return;
    unsigned opcode = content_is_code(section->content) && reloc.offset ? section->bytes[reloc.offset - 1] : 0;
    if (behind && (opcode == CALL || opcode == JUMP)) reloc.value = FIELD_CALLEE;
    if (o->meanings[reloc.symbol] != PLAIN)
        reloc.value = o->meanings[reloc.symbol] == IMAGE_BASE ? FIELD_IMAGE_BASE : FIELD_SLOT;
    VEC_PUSH(o->coff.arena, &section->relocs, reloc);
}

static void read_relocs(CoffObject *o) {
    uint64_t budget = o->coff.file.size;
    for (uint32_t i = 0; i < o->object->sections.count; i++) {
        const CoffSection *s = &o->coff.sections.at[i];
        if (!o->object->sections.at[i].bytes) continue;
        bool counts_itself = s->flags & COFF_MANY_RELOCS && s->reloc_count == UINT16_MAX;
        uint64_t count = counts_itself ? reader_field(o->coff.file, s->relocs_offset, 4) : s->reloc_count;
        Reader table = reader_at(o->coff.file, s->relocs_offset, MIN(count * RELOC_SIZE, budget));
        budget -= table.size;
        for (uint64_t at = counts_itself ? RELOC_SIZE : 0; at + RELOC_SIZE <= table.size; at += RELOC_SIZE)
            read_reloc(o, &o->object->sections.at[i], reader_at(table, at, RELOC_SIZE));
    }
}

static int compare_places(const void *left, const void *right) {
    const ObjectSymbol *x = *(ObjectSymbol *const *)left, *y = *(ObjectSymbol *const *)right;
    if (x->section != y->section) return COMPARE(x->section, y->section);
    return x->value != y->value ? COMPARE(x->value, y->value) : COMPARE(x, y);
}

/* No symbol has a size, but a variable ends by the next one. A constant may have literals after it, unless it has a
 * section to itself. */
static void size_variables(CoffObject *o) {
    VEC(ObjectSymbol *) variables = {0};
    VEC_EACH (symbol, &o->object->symbols)
        if (symbol->home == HOME_SECTION && symbol->kind >= SYMBOL_DATA) VEC_PUSH(o->coff.arena, &variables, symbol);
    VEC_SORT(&variables, compare_places);
    for (uint32_t i = variables.count; i--;) {
        ObjectSymbol *symbol = variables.at[i];
        const ObjectSymbol *next =
            i + 1 < variables.count && variables.at[i + 1]->section == symbol->section ? variables.at[i + 1] : NULL;
        const ObjectSection *section = &o->object->sections.at[symbol->section];
        if (section->content == CONTENT_CONSTANT && !section->group && !symbol->binding) continue;
        symbol->size =
            next && next->value == symbol->value ? next->size : (next ? next->value : section->size) - symbol->value;
    }
}

void object_coff_read(Arena *a, const uint8_t *file, size_t size, ObjectFile *object) {
    CoffObject o = {coff_open(a, (Reader){file, size}, 0), object};
    o.meanings = arena_alloc(a, o.coff.symbol_count, sizeof *o.meanings);
    o.parents = NEW(a, uint32_t, o.coff.sections.count);
    object->format = FORMAT_COFF;
    object->platform = PLATFORM_WINDOWS;
    object->word = o.coff.machine == COFF_MACHINE_X64 ? 8 : 4;
    read_sections(&o);
    read_symbols(&o);
    read_relocs(&o);
    size_variables(&o);
}

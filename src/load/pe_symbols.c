/* Imports, exports and the COFF symbols that MinGW leaves in a PE file. */
#include "load/pe_file.h"

enum { DESCRIPTOR_SIZE = 20, DELAYED_DESCRIPTOR_SIZE = 32, EXPORT_HEADER_SIZE = 40, HINT_SIZE = 2 };

/* What one library's descriptor points to. */
typedef struct {
    uint64_t library, names, slots;
    uint64_t origin; /* that the entries of `names` count from */
} ImportTable;

static const char *ordinal_import(PeFile *f, const char *library, unsigned ordinal) {
    const char *name = pe_ordinal_name(f->arena, library, ordinal);
    return name ? name
                : arena_format(f->arena, "%.*s_ordinal_%u", (int)MIN(strcspn(library, "."), 64), library, ordinal);
}

static const char *claimed_string(PeFile *f, const char *table, uint64_t address, unsigned lead) {
    const char *string = pe_string(f, address + lead);
    if (string && *string) pe_claim(f, table, address, lead + strlen(string) + 1, SECTION_OTHER);
    return string && *string ? string : NULL;
}

static void read_import_table(PeFile *f, ImportTable table) {
    Image *image = f->image;
    const char *library = claimed_string(f, ".idata", table.library, 0);
    if (library) VEC_PUSH(f->arena, &image->needed, library);
    Reader names = pe_bytes(f, table.names, UINT64_MAX);
    uint64_t size = 0;
    for (uint64_t entry; (entry = reader_number(&names, image->word)) && pe_spend(f, DESCRIPTOR_SIZE);
         size += image->word) {
        const char *name = entry >> (8 * image->word - 1)
                               ? ordinal_import(f, library ? library : "", (uint16_t)entry)
                               : claimed_string(f, ".idata", table.origin + entry, HINT_SIZE);
        if (!name) name = arena_format(f->arena, "import_%llx", (unsigned long long)table.slots + size);
        uint64_t address = import_address(image, image->imports.count);
        VEC_PUSH(f->arena, &image->imports, (Import){name, .library = library, .address = address});
        VEC_PUSH(f->arena, &image->relocs, (Reloc){table.slots + size, address, .kind = RELOC_ADDRESS});
    }
    pe_claim(f, ".iat", table.slots, size + image->word, SECTION_GOT);
    if (table.names != table.slots) pe_claim(f, ".idata", table.names, size + image->word, SECTION_OTHER);
}

/* Windows reads up to an empty descriptor, whatever size the directory gives. */
static Reader next_descriptor(PeFile *f, PeDirectory directory, uint32_t index, uint32_t size) {
    uint64_t address = f->base + f->directories[directory].offset + (uint64_t)index * size;
    Reader r = pe_bytes(f, address, f->directories[directory].offset && pe_spend(f, size) ? size : 0);
    pe_claim(f, ".idata", address, r.size, SECTION_OTHER);
    return r;
}

/* False if the descriptor is empty. */
static bool read_delayed(PeFile *f, Reader descriptor) {
    uint64_t library = reader_field(descriptor, 4, 4), slots = reader_field(descriptor, 12, 4),
             names = reader_field(descriptor, 16, 4);
    if (!library || !slots || !names) return false;
    uint64_t origin = reader_field(descriptor, 0, 4) & 1 ? f->base : 0; /* Visual C++ 6 wrote whole addresses */
    read_import_table(f, (ImportTable){origin + library, origin + names, origin + slots, origin});
    return true;
}

static bool is_delayed_descriptor(PeFile *f, Reader r) {
    if (reader_field(r, 0, 4) != 1 || reader_field(r, 20, 8) || reader_field(r, 28, 4)) return false;
    for (unsigned field = 4; field <= 16; field += 4)
        if (reader_field(r, field, 4) < f->image->segments.at[0].size ||
            !image_segment(f->image, f->base + reader_field(r, field, 4)))
            return false;
    Reader slot = pe_bytes(f, f->base + reader_field(r, 12, 4), f->image->word);
    const char *library =
        pe_is_code(f, reader_number(&slot, f->image->word)) ? pe_string(f, f->base + reader_field(r, 4, 4)) : NULL;
    return library && strchr(library, '.');
}

/* GNU ld leaves the directory empty, and the descriptors wherever the import library had them. */
static void find_delayed(PeFile *f) {
    VEC_EACH (section, &f->image->sections) {
        Reader r = pe_bytes(f, section->address, section->role == SECTION_OTHER ? 0 : section->size);
        if (!pe_spend(f, r.size)) return;
        for (uint64_t at = 0; at + DELAYED_DESCRIPTOR_SIZE <= r.size; at += 4) {
            Reader descriptor = reader_at(r, at, DELAYED_DESCRIPTOR_SIZE);
            if (r.bytes[at] != 1 || !is_delayed_descriptor(f, descriptor)) continue;
            read_delayed(f, descriptor);
            if (section->role == SECTION_CODE)
                pe_claim(f, ".idata", section->address + at, descriptor.size, SECTION_OTHER);
        }
    }
}

void pe_read_imports(PeFile *f) {
    for (uint32_t i = 0;; i++) {
        Reader r = next_descriptor(f, PE_IMPORTS, i, DESCRIPTOR_SIZE);
        uint64_t names = reader_field(r, 0, 4), library = reader_field(r, 12, 4), slots = reader_field(r, 16, 4);
        if (!library || !slots) break;
        if (!names || !pe_bytes(f, f->base + names, 1).size) names = slots;
        read_import_table(f, (ImportTable){f->base + library, f->base + names, f->base + slots, f->base});
    }
    for (uint32_t i = 0; read_delayed(f, next_descriptor(f, PE_DELAY_IMPORTS, i, DELAYED_DESCRIPTOR_SIZE));) i++;
    if (!f->directories[PE_DELAY_IMPORTS].offset) find_delayed(f);
    settle_imports(f->image);
    settle_relocs(f->image);
}

static void add_export(PeFile *f, const char *name, uint64_t offset) {
    Image *image = f->image;
    uint64_t address = f->base + offset;
    bool is_forwarded = offset - f->directories[PE_EXPORTS].offset < f->directories[PE_EXPORTS].size;
    const char *target = is_forwarded ? pe_string(f, address) : NULL;
    if (target)
        VEC_PUSH(f->arena, &image->windows.forwarders, (Forwarder){name, target});
    else if (offset && image_segment(image, address))
        VEC_PUSH(f->arena, &image->symbols,
                 (Symbol){name, .address = address, .kind = pe_is_code(f, address) ? SYMBOL_FUNCTION : SYMBOL_DATA,
                          .exported = true});
}

static Reader export_table(const PeFile *f, Reader header, unsigned field, unsigned count_field, unsigned size) {
    return pe_bytes(f, f->base + reader_field(header, field, 4), reader_field(header, count_field, 4) * size);
}

static void read_exports(PeFile *f) {
    uint64_t address = f->base + f->directories[PE_EXPORTS].offset;
    Reader header = pe_bytes(f, address, address > f->base ? EXPORT_HEADER_SIZE : 0);
    if (header.size < EXPORT_HEADER_SIZE) return;
    pe_claim(f, ".edata", address, f->directories[PE_EXPORTS].size, SECTION_OTHER);
    if (reader_field(header, 12, 4)) f->image->soname = pe_string(f, f->base + reader_field(header, 12, 4));
    Reader offsets = export_table(f, header, 28, 20, 4), names = export_table(f, header, 32, 24, 4),
           indices = export_table(f, header, 36, 24, 2);
    bool *is_named = NEW(f->arena, bool, offsets.size / 4);
    while (reader_more(&names) && reader_more(&indices)) {
        const char *name = pe_string(f, f->base + reader_number(&names, 4));
        uint64_t index = reader_number(&indices, 2);
        if (!name || !*name || index >= offsets.size / 4) continue;
        is_named[index] = true;
        add_export(f, name, reader_field(offsets, 4 * index, 4));
    }
    for (uint64_t index = 0; index < MIN(offsets.size / 4, UINT16_MAX); index++)
        if (!is_named[index] && reader_field(offsets, 4 * index, 4))
            add_export(f, arena_format(f->arena, "ordinal_%u", (unsigned)(reader_field(header, 16, 4) + index)),
                       reader_field(offsets, 4 * index, 4));
}

static int compare_addresses(const void *x, const void *y) {
    return COMPARE(*(const uint64_t *)x, *(const uint64_t *)y);
}

/* A symbol has no size, but a variable ends by the next symbol or with its object file's part of the section. That says
 * little of a constant, which literals with no symbol may follow. */
static void size_variables(PeFile *f, U64Vec *bounds) {
    VEC_SORT(bounds, compare_addresses);
    uint32_t next = 0;
    VEC_EACH (symbol, &f->image->symbols) {
        while (next < bounds->count && bounds->at[next] <= symbol->address) next++;
        const Segment *segment = image_segment(f->image, symbol->address);
        if (symbol->kind != SYMBOL_DATA || !segment || !(segment->access & MAY_WRITE) || next == bounds->count)
            continue;
        symbol->size = MIN(bounds->at[next], segment->address + segment->size) - symbol->address;
    }
}

static bool is_from_linker(const char *name) {
    return name[0] == '.' || !strncmp(name, "__imp_", 6) || strstr(name, "_start__") || strstr(name, "_end__");
}

void pe_read_symbols(PeFile *f) {
    Image *image = f->image;
    read_exports(f);
    uint32_t exports = image->symbols.count;
    U64Vec bounds = {0};
    CoffSymbol s;
    for (uint32_t i = 0; i < f->coff.symbol_count;) {
        i = coff_symbol(&f->coff, i, &s);
        if (s.section < 1 || (uint32_t)s.section > f->coff.sections.count ||
            (s.storage != COFF_EXTERNAL && s.storage != COFF_STATIC))
            continue;
        uint64_t address = f->base + f->coff.sections.at[s.section - 1].address + s.value;
        const Section *section = image_section(image, address);
        if (!section || section->role == SECTION_OTHER || !pe_spend(f, strnlen(s.name, f->budget))) continue;
        VEC_PUSH(f->arena, &bounds, address);
        if (s.name[0] == '.' && s.extra.size) VEC_PUSH(f->arena, &bounds, address + reader_field(s.extra, 0, 4));
        if (!s.name[0] || is_from_linker(s.name)) continue;
        SymbolKind kind = section->role != SECTION_CODE ? SYMBOL_DATA
                          : s.is_function               ? SYMBOL_FUNCTION
                                                        : SYMBOL_UNKNOWN;
        VEC_PUSH(f->arena, &image->symbols,
                 (Symbol){coff_plain_name(&f->coff, s.name), .address = address, .kind = kind});
    }
    image->stripped = image->symbols.count == exports;
    settle_symbols(image);
    size_variables(f, &bounds);
}

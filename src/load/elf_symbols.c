/* Symbols, their versions, and imports. */
#include "load/elf_file.h"
#include "load/reader.h"

enum { VERSION_INDEX = 0x7fff, VERSION_HIDDEN = 0x8000, LONGEST_VERSIONED_NAME = 4096 };

typedef struct {
    const char *name, *library;
} Version;

typedef VEC(Version) Versions;

static void set_version(const ElfFile *f, Versions *versions, unsigned index, Version version) {
    index &= VERSION_INDEX;
    while (versions->count <= index) VEC_PUSH(f->arena, versions, (Version){0});
    if (index > VER_NDX_GLOBAL) versions->at[index] = version;
}

/* Offsets only grow, so the chains end; libelf refuses one that is negative or outside the table. */
static int offset_after(int offset, uint32_t step) {
    return step && step <= (uint32_t)(INT32_MAX - offset) ? offset + (int)step : -1;
}

static void read_needed_versions(ElfFile *f, Versions *versions) {
    Elf_Data *table = elf_table(f, elf_tag(f, DT_VERNEED), INT32_MAX, ELF_T_VNEED);
    GElf_Verneed need;
    GElf_Vernaux version;
    size_t end = 0;
    unsigned budget = VERSION_INDEX;
    for (int at = 0; gelf_getverneed(table, at, &need); at = offset_after(at, need.vn_next)) {
        for (int aux = offset_after(at, need.vn_aux); budget && gelf_getvernaux(table, aux, &version);
             aux = offset_after(aux, version.vna_next), budget--) {
            set_version(f, versions, version.vna_other,
                        (Version){elf_string(f->names, version.vna_name), elf_string(f->names, need.vn_file)});
            end = MAX(end, (size_t)aux + sizeof version);
        }
    }
    elf_claim(f, ".gnu.version_r", elf_tag(f, DT_VERNEED), end, SECTION_OTHER);
}

static void read_defined_versions(ElfFile *f, Versions *versions) {
    Elf_Data *table = elf_table(f, elf_tag(f, DT_VERDEF), INT32_MAX, ELF_T_VDEF);
    GElf_Verdef definition;
    GElf_Verdaux name;
    size_t end = 0;
    for (int at = 0; gelf_getverdef(table, at, &definition); at = offset_after(at, definition.vd_next)) {
        if (!gelf_getverdaux(table, offset_after(at, definition.vd_aux), &name)) continue;
        set_version(f, versions, definition.vd_ndx, (Version){elf_string(f->names, name.vda_name)});
        end = (size_t)at + definition.vd_aux + definition.vd_cnt * sizeof name;
    }
    elf_claim(f, ".gnu.version_d", elf_tag(f, DT_VERDEF), end, SECTION_OTHER);
}

static Reader reader_at_tag(const ElfFile *f, int64_t tag) {
    return elf_tag(f, tag) ? image_reader(f->image, elf_tag(f, tag), UINT64_MAX) : (Reader){0};
}

static uint64_t count_in_hash(ElfFile *f) {
    Reader r = reader_at_tag(f, DT_HASH);
    uint64_t buckets = reader_number(&r, 4);
    uint64_t count = reader_number(&r, 4);
    if (!reader_skip(&r, 4 * (buckets + count))) return 0;
    elf_claim(f, ".hash", elf_tag(f, DT_HASH), r.position, SECTION_OTHER);
    return count;
}

/* The table has no count: the last symbol is the one that ends the chain that starts last. */
static uint64_t count_in_gnu_hash(ElfFile *f) {
    Reader r = reader_at_tag(f, DT_GNU_HASH);
    uint64_t buckets = reader_number(&r, 4);
    uint64_t first = reader_number(&r, 4);
    uint64_t filter_words = reader_number(&r, 4);
    reader_skip(&r, 4 + filter_words * f->image->word);
    uint64_t last = 0;
    for (uint64_t i = 0; i < buckets && !r.bad; i++) {
        uint64_t start = reader_number(&r, 4);
        last = MAX(last, start);
    }
    if (last && last >= first) {
        reader_skip(&r, 4 * (last - first));
        while (!r.bad && !(reader_number(&r, 4) & 1)) last++;
    }
    if (r.bad) return 0;
    elf_claim(f, ".gnu.hash", elf_tag(f, DT_GNU_HASH), r.position, SECTION_OTHER);
    return MAX(first, last + 1);
}

static uint64_t count_dynamic_symbols(ElfFile *f) {
    uint64_t hashed = count_in_hash(f);
    uint64_t gnu_hashed = count_in_gnu_hash(f);
    uint64_t count = MAX(hashed, gnu_hashed);
    VEC_EACH (relocation, &f->relocations) count = MAX(count, GELF_R_SYM(relocation->r_info) + 1);
    return count;
}

SymbolKind elf_symbol_kind(const GElf_Sym *s) {
    switch (GELF_ST_TYPE(s->st_info)) {
    case STT_FUNC: return SYMBOL_FUNCTION;
    case STT_GNU_IFUNC: return SYMBOL_IFUNC;
    case STT_OBJECT:
    case STT_COMMON: return SYMBOL_DATA;
    case STT_TLS: return SYMBOL_THREAD_DATA;
    default: return SYMBOL_UNKNOWN;
    }
}

/* Completes `symbol`, which has its name, from the table's entry. */
static void add_symbol(ElfFile *f, const GElf_Sym *s, Symbol symbol) {
    unsigned type = GELF_ST_TYPE(s->st_info);
    if (!*symbol.name || s->st_shndx == SHN_UNDEF || s->st_shndx == SHN_ABS || type == STT_SECTION || type == STT_FILE)
        return;
    symbol.address = s->st_value;
    symbol.kind = elf_symbol_kind(s);
    symbol.weak = GELF_ST_BIND(s->st_info) == STB_WEAK;
    const Segment *segment = image_segment(f->image, symbol.address);
    if (symbol.kind == SYMBOL_THREAD_DATA) {
        uint64_t block = f->image->thread_block.size;
        if (symbol.address > block) return;
        symbol.size = MIN(s->st_size, block - symbol.address);
    } else if (segment) {
        symbol.size = MIN(s->st_size, segment->size - (symbol.address - segment->address));
    } else if (!image_segment(f->image, symbol.address - 1)) { /* labels such as _end lie just past their segment */
        return;
    }
    VEC_PUSH(f->arena, &f->image->symbols, symbol);
}

static void add_dynamic_symbol(ElfFile *f, DynamicSymbol *d) {
    const GElf_Sym *s = &d->symbol;
    unsigned visibility = GELF_ST_VISIBILITY(s->st_other);
    bool visible = GELF_ST_BIND(s->st_info) != STB_LOCAL && (visibility == STV_DEFAULT || visibility == STV_PROTECTED);
    add_symbol(f, s, (Symbol){d->name, d->version, .exported = visible, .hidden_version = d->hidden_version});
    if (s->st_shndx != SHN_UNDEF || !*d->name) return;
    Image *image = f->image;
    Import import = {d->name,
                     d->version,
                     d->library,
                     import_address(image, image->imports.count),
                     .kind = elf_symbol_kind(s) == SYMBOL_IFUNC ? SYMBOL_FUNCTION : elf_symbol_kind(s),
                     .weak = GELF_ST_BIND(s->st_info) == STB_WEAK};
    VEC_PUSH(f->arena, &image->imports, import);
    d->import = image->imports.count;
}

void elf_read_dynamic_symbols(ElfFile *f) {
    Versions versions = {0};
    read_needed_versions(f, &versions);
    read_defined_versions(f, &versions);
    uint64_t count = count_dynamic_symbols(f);
    uint64_t size = gelf_fsize(f->elf, ELF_T_SYM, count, EV_CURRENT);
    Elf_Data *table = elf_table(f, elf_tag(f, DT_SYMTAB), size, ELF_T_SYM);
    Elf_Data *indices = elf_table(f, elf_tag(f, DT_VERSYM), count * sizeof(GElf_Versym), ELF_T_HALF);
    if (table) elf_claim(f, ".dynsym", elf_tag(f, DT_SYMTAB), table->d_size, SECTION_OTHER);
    if (indices) elf_claim(f, ".gnu.version", elf_tag(f, DT_VERSYM), indices->d_size, SECTION_OTHER);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        DynamicSymbol d = {symbol, elf_string(f->names, symbol.st_name)};
        GElf_Versym index;
        if (gelf_getversym(indices, i, &index) && (index & VERSION_INDEX) < versions.count) {
            d.version = versions.at[index & VERSION_INDEX].name;
            d.library = versions.at[index & VERSION_INDEX].library;
            d.hidden_version = d.version && index & VERSION_HIDDEN;
        }
        add_dynamic_symbol(f, &d);
        VEC_PUSH(f->arena, &f->symbols, d);
    }
}

void elf_read_static_symbols(ElfFile *f) {
    const ElfSection *section = elf_section_of_type(f, SHT_SYMTAB);
    f->image->stripped = !section;
    Elf_Data *table = section ? elf_getdata(section->handle, NULL) : NULL;
    StringTable names = section ? elf_section_strings(f, section->header.sh_link) : (StringTable){0};
    size_t copy_budget = names.size; /* many symbols may share one long name */
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        /* This table spells a version as name@VERSION; the dynamic one has already given it. */
        const char *name = elf_string(names, symbol.st_name);
        const char *at = memchr(name, '@', strnlen(name, LONGEST_VERSIONED_NAME));
        if (at && at > name && (size_t)(at - name) <= copy_budget) {
            copy_budget -= (size_t)(at - name);
            name = arena_string(f->arena, name, (size_t)(at - name));
        }
        add_symbol(f, &symbol, (Symbol){name});
    }
    settle_symbols(f->image);
}

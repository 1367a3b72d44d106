/* ELF relocatable objects, after the System V psABIs for i386 and x86-64. */
#include "load/elf_file.h"
#include "load/object.h"
#include "load/reader.h"

enum { LARGEST_ALIGNMENT = 4096, DEFAULT_PRIORITY = 65536, SHN_LARGE_COMMON = 0xff02 };

typedef struct {
    unsigned type;
    uint8_t size; /* 0 for one that only marks an instruction */
    FieldValue value;
    FieldBase base;
} Formula;

static const Formula wide_formulas[] = {
    {R_X86_64_PLT32, 4, FIELD_CALLEE, FROM_PLACE},
    {R_X86_64_PC32, 4, FIELD_ADDRESS, FROM_PLACE},
    {R_X86_64_64, 8, FIELD_ADDRESS},
    {R_X86_64_32, 4, FIELD_ADDRESS},
    {R_X86_64_32S, 4, FIELD_ADDRESS},
    {R_X86_64_GOTPCREL, 4, FIELD_SLOT, FROM_PLACE},
    {R_X86_64_GOTPCRELX, 4, FIELD_SLOT, FROM_PLACE},
    {R_X86_64_REX_GOTPCRELX, 4, FIELD_SLOT, FROM_PLACE},
    {R_X86_64_PC64, 8, FIELD_ADDRESS, FROM_PLACE},
    {R_X86_64_PC16, 2, FIELD_ADDRESS, FROM_PLACE},
    {R_X86_64_PC8, 1, FIELD_ADDRESS, FROM_PLACE},
    {R_X86_64_16, 2, FIELD_ADDRESS},
    {R_X86_64_8, 1, FIELD_ADDRESS},
    {R_X86_64_GOT32, 4, FIELD_SLOT, FROM_GOT},
    {R_X86_64_GOT64, 8, FIELD_SLOT, FROM_GOT},
    {R_X86_64_GOTPLT64, 8, FIELD_SLOT, FROM_GOT},
    {R_X86_64_GOTPCREL64, 8, FIELD_SLOT, FROM_PLACE},
    {R_X86_64_GOTOFF64, 8, FIELD_ADDRESS, FROM_GOT},
    {R_X86_64_PLTOFF64, 8, FIELD_CALLEE, FROM_GOT},
    {R_X86_64_GOTPC32, 4, FIELD_GOT, FROM_PLACE},
    {R_X86_64_GOTPC64, 8, FIELD_GOT, FROM_PLACE},
    {R_X86_64_SIZE32, 4, FIELD_SIZE},
    {R_X86_64_SIZE64, 8, FIELD_SIZE},
    {R_X86_64_TPOFF32, 4, FIELD_THREAD_OFFSET},
    {R_X86_64_TPOFF64, 8, FIELD_THREAD_OFFSET},
    {R_X86_64_DTPOFF32, 4, FIELD_BLOCK_OFFSET},
    {R_X86_64_DTPOFF64, 8, FIELD_BLOCK_OFFSET},
    {R_X86_64_GOTTPOFF, 4, FIELD_THREAD_SLOT, FROM_PLACE},
    {R_X86_64_TLSGD, 4, FIELD_VARIABLE_PAIR, FROM_PLACE},
    {R_X86_64_TLSLD, 4, FIELD_BLOCK_PAIR, FROM_PLACE},
    {R_X86_64_GOTPC32_TLSDESC, 4, FIELD_DESCRIPTOR_PAIR, FROM_PLACE},
    {R_X86_64_TLSDESC_CALL},
    {R_X86_64_NONE},
};

static const Formula narrow_formulas[] = {
    {R_386_PLT32, 4, FIELD_CALLEE, FROM_PLACE},
    {R_386_PC32, 4, FIELD_ADDRESS, FROM_PLACE},
    {R_386_32, 4, FIELD_ADDRESS},
    {R_386_GOTOFF, 4, FIELD_ADDRESS, FROM_GOT},
    {R_386_GOTPC, 4, FIELD_GOT, FROM_PLACE},
    {R_386_GOT32, 4, FIELD_SLOT, FROM_GOT},
    {R_386_GOT32X, 4, FIELD_SLOT, FROM_GOT},
    {R_386_PC16, 2, FIELD_ADDRESS, FROM_PLACE},
    {R_386_PC8, 1, FIELD_ADDRESS, FROM_PLACE},
    {R_386_16, 2, FIELD_ADDRESS},
    {R_386_8, 1, FIELD_ADDRESS},
    {R_386_SIZE32, 4, FIELD_SIZE},
    {R_386_TLS_LE, 4, FIELD_THREAD_OFFSET},
    {R_386_TLS_LDO_32, 4, FIELD_BLOCK_OFFSET},
    {R_386_TLS_IE, 4, FIELD_THREAD_SLOT},
    {R_386_TLS_GOTIE, 4, FIELD_THREAD_SLOT, FROM_GOT},
    {R_386_TLS_GD, 4, FIELD_VARIABLE_PAIR, FROM_GOT},
    {R_386_TLS_LDM, 4, FIELD_BLOCK_PAIR, FROM_GOT},
    {R_386_TLS_GOTDESC, 4, FIELD_DESCRIPTOR_PAIR, FROM_GOT},
    {R_386_TLS_DESC_CALL},
    {R_386_NONE},
};

/* By the start of their names. Most are lists of instructions that the Linux kernel patches as it loads a module. */
static const char *const tool_tables[] = {
    ".gcc_except_table",
    ".sframe",
    ".stapsdt",
    ".modinfo",
    "__versions",
    ".orc_",
    "__mcount_loc",
    ".return_sites",
    ".call_sites",
    ".retpoline_sites",
    ".ibt_endbr_seal",
    "__bug_table",
    "__jump_table",
    "__ex_table",
    ".smp_locks",
    ".altinstr",
    ".parainstructions",
    ".static_call_",
    ".printk_index",
    "__patchable_function_entries",
    "__ksymtab",
    "__kcrctab",
    ".BTF",
};

typedef struct {
    ElfFile elf;
    ObjectFile *object;
    uint64_t unclaimed; /* bytes of the file; sections that overlap would multiply the work */
} Reading;

bool object_elf_recognises(const uint8_t *file, size_t size) {
    Reader r = {file, size};
    return elf_recognises(file, size) && reader_skip(&r, EI_NIDENT) && reader_number(&r, 2) == ET_REL;
}

static bool starts_with(const char *name, const char *prefix) { return !strncmp(name, prefix, strlen(prefix)); }

static _Noreturn void refuse(const char *what) { err_raise(ERR_MALFORMED, what); }

static const uint8_t *claim_bytes(Reading *r, const GElf_Shdr *h) {
    const Image *file = r->elf.image;
    if (h->sh_offset > file->file_size || h->sh_size > file->file_size - h->sh_offset)
        refuse("the file is truncated: it does not hold all of its sections");
    if (h->sh_size > r->unclaimed) refuse("the file is damaged: its sections overlap");
    r->unclaimed -= h->sh_size;
    return file->file + h->sh_offset;
}

static Elf_Data *claim_table(Reading *r, const ElfSection *section) {
    claim_bytes(r, &section->header);
    return elf_getdata(section->handle, NULL);
}

static Content content_of(const ElfSection *section) {
    const GElf_Shdr *h = &section->header;
    const char *name = section->name;
    if (!(h->sh_flags & SHF_ALLOC)) return CONTENT_NONE;
    if (h->sh_flags & SHF_TLS) return h->sh_type == SHT_NOBITS ? CONTENT_THREAD_ZEROED : CONTENT_THREAD_DATA;
    if (h->sh_type == SHT_NOBITS) return CONTENT_ZEROED;
    if (h->sh_type == SHT_INIT_ARRAY || h->sh_type == SHT_PREINIT_ARRAY || starts_with(name, ".ctors"))
        return CONTENT_CONSTRUCTORS;
    if (h->sh_type == SHT_FINI_ARRAY || starts_with(name, ".dtors")) return CONTENT_DESTRUCTORS;
    if (!strcmp(name, ".eh_frame")) return CONTENT_UNWIND;
    if (h->sh_type != SHT_PROGBITS) return CONTENT_TABLE;
    for (size_t i = 0; i < COUNT_OF(tool_tables); i++)
        if (starts_with(name, tool_tables[i])) return CONTENT_TABLE;
    if (h->sh_flags & SHF_EXECINSTR) return starts_with(name, ".text.unlikely") ? CONTENT_COLD_CODE : CONTENT_CODE;
    return h->sh_flags & SHF_WRITE && !starts_with(name, ".data.rel.ro") ? CONTENT_DATA : CONTENT_CONSTANT;
}

static uint32_t priority_of(const ElfSection *section) {
    if (section->header.sh_type == SHT_PREINIT_ARRAY) return 0;
    const char *suffix = section->name[0] ? strchr(section->name + 1, '.') : NULL;
    if (!suffix) return DEFAULT_PRIORITY;
    uint32_t number = (uint16_t)strtoul(suffix + 1, NULL, 10);
    return section->header.sh_type == SHT_PROGBITS ? UINT16_MAX - number : number; /* .ctors count the other way */
}

static uint64_t usable_alignment(uint64_t alignment) {
    return is_power_of_two(alignment) ? MIN(alignment, LARGEST_ALIGNMENT) : 1;
}

static void read_sections(Reading *r) {
    VEC_PUSH(r->elf.arena, &r->object->sections, (ObjectSection){""});
    VEC_EACH (section, &r->elf.sections) {
        const GElf_Shdr *h = &section->header;
        if (elf_ndxscn(section->handle) != r->object->sections.count) refuse("the file's section table is damaged");
        ObjectSection read = {section->name, .size = h->sh_size, usable_alignment(h->sh_addralign), content_of(section),
                              priority_of(section)};
        if (read.content && h->sh_type != SHT_NOBITS) read.bytes = claim_bytes(r, h);
        VEC_PUSH(r->elf.arena, &r->object->sections, read);
    }
}

static ObjectSymbol symbol_from(const Reading *r, const GElf_Sym *s, uint32_t extended_index, StringTable names) {
    unsigned binding = GELF_ST_BIND(s->st_info), visibility = GELF_ST_VISIBILITY(s->st_other);
    unsigned type = GELF_ST_TYPE(s->st_info);
    ObjectSymbol symbol = {type == STT_SECTION || type == STT_FILE ? "" : elf_string(names, s->st_name),
                           s->st_value,
                           s->st_size,
                           .binding = binding == STB_LOCAL    ? BINDING_LOCAL
                                      : binding == STB_GLOBAL ? BINDING_GLOBAL
                                                              : BINDING_WEAK,
                           elf_symbol_kind(s),
                           visibility == STV_HIDDEN || visibility == STV_INTERNAL};
    if (s->st_shndx == SHN_ABS) {
        symbol.home = HOME_ABSOLUTE;
    } else if (s->st_shndx == SHN_COMMON || s->st_shndx == SHN_LARGE_COMMON) {
        symbol.home = HOME_COMMON;
        symbol.value = usable_alignment(symbol.value);
    } else if (s->st_shndx != SHN_UNDEF) {
        symbol.home = HOME_SECTION;
        symbol.section = s->st_shndx == SHN_XINDEX ? extended_index : s->st_shndx;
        if (symbol.section >= r->object->sections.count) refuse("a symbol lies in a section that the file lacks");
    }
    return symbol;
}

static void read_symbols(Reading *r) {
    const ElfSection *section = elf_section_of_type(&r->elf, SHT_SYMTAB);
    if (!section) return;
    const ElfSection *extension = elf_section_of_type(&r->elf, SHT_SYMTAB_SHNDX);
    Elf_Data *table = claim_table(r, section), *indices = extension ? claim_table(r, extension) : NULL;
    StringTable names = elf_section_strings(&r->elf, section->header.sh_link);
    GElf_Sym symbol;
    Elf32_Word index = 0;
    for (int i = 0; gelf_getsymshndx(table, indices, i, &symbol, &index); i++) {
        ObjectSymbol read = symbol_from(r, &symbol, index, names);
        if (!strcmp(read.name, "__gnu_lto_slim"))
            err_raise(ERR_UNSUPPORTED, "this object was compiled with -flto, and holds no machine code");
        VEC_PUSH(r->elf.arena, &r->object->symbols, read);
    }
}

static void read_group(Reading *r, const GElf_Shdr *h) {
    ObjectFile *object = r->object;
    Reader members = {claim_bytes(r, h), h->sh_size};
    if (!(reader_number(&members, 4) & GRP_COMDAT) || h->sh_info >= object->symbols.count) return;
    const ObjectSymbol *signature = &object->symbols.at[h->sh_info];
    while (reader_more(&members)) {
        uint64_t index = reader_number(&members, 4);
        if (index < object->sections.count)
            object->sections.at[index].group =
                signature->name[0] ? signature->name : object->sections.at[signature->section].name;
    }
}

static Formula formula_for(const Reading *r, uint64_t type) {
    bool wide = r->object->word == 8;
    const Formula *formulas = wide ? wide_formulas : narrow_formulas;
    for (size_t i = 0; i < (wide ? COUNT_OF(wide_formulas) : COUNT_OF(narrow_formulas)); i++)
        if (formulas[i].type == type) return formulas[i];
    err_raise(ERR_UNSUPPORTED, arena_format(r->elf.arena, "it has a relocation of unknown type %u", (unsigned)type));
}

static void add_reloc(Reading *r, ObjectSection *section, const GElf_Rela *entry, bool has_addend) {
    enum { ADDRESS_MODE = 0xc7, ABSOLUTE_MODE = 0x05 };
    Formula formula = formula_for(r, GELF_R_TYPE(entry->r_info));
    if (!formula.size) return;
    Reader field = {section->bytes, section->size};
    reader_skip(&field, entry->r_offset);
    int64_t stored = sign_extend(reader_number(&field, formula.size), 8 * formula.size);
    if (field.bad || GELF_R_SYM(entry->r_info) >= r->object->symbols.count) refuse("a relocation is damaged");
    /* With no base register to hold the GOT's address, the instruction is given the slot's own. */
    if (r->object->word == 4 && formula.value == FIELD_SLOT && entry->r_offset &&
        (section->bytes[entry->r_offset - 1] & ADDRESS_MODE) == ABSOLUTE_MODE)
        formula.base = FROM_ZERO;
    VEC_PUSH(r->elf.arena, &section->relocs,
             (ObjectReloc){entry->r_offset, has_addend ? entry->r_addend : stored, GELF_R_SYM(entry->r_info),
                           formula.size, formula.value, formula.base});
}

static void read_relocs(Reading *r, const ElfSection *table) {
    uint32_t target = table->header.sh_info;
    if (target >= r->object->sections.count || !r->object->sections.at[target].bytes) return;
    ObjectSection *section = &r->object->sections.at[target];
    Elf_Data *entries = claim_table(r, table);
    GElf_Rela full;
    GElf_Rel bare;
    if (table->header.sh_type == SHT_RELA)
        for (int i = 0; gelf_getrela(entries, i, &full); i++) add_reloc(r, section, &full, true);
    else
        for (int i = 0; gelf_getrel(entries, i, &bare); i++)
            add_reloc(r, section, &(GElf_Rela){bare.r_offset, bare.r_info}, false);
}

static void read_object(void *context) {
    Reading *r = context;
    const Image *file = r->elf.image;
    elf_read_header(&r->elf);
    r->object->format = FORMAT_ELF;
    r->object->word = file->word;
    elf_read_section_headers(&r->elf);
    if (!r->elf.sections.count) refuse("the file is truncated or damaged: it has no sections");
    read_sections(r);
    read_symbols(r);
    VEC_EACH (section, &r->elf.sections) {
        if (section->header.sh_type == SHT_GROUP) read_group(r, &section->header);
        if (section->header.sh_type == SHT_RELA || section->header.sh_type == SHT_REL) read_relocs(r, section);
    }
    elf_read_producers(&r->elf);
    r->object->producer = file->producers.count ? file->producers.at[0] : NULL;
}

void object_elf_read(Arena *a, const uint8_t *file, size_t size, ObjectFile *object) {
    elf_version(EV_CURRENT);
    Reading r = {{a, &(Image){.file = file, .file_size = size}, elf_memory((char *)file, size)}, object, size};
    Err err = err_try(read_object, &r);
    elf_end(r.elf.elf);
    if (err.code) err_raise(err.code, err.what);
}

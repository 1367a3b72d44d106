/* Dynamic relocations, resolved as the dynamic linker would if it loaded the file at its own addresses. */
#include "load/elf_file.h"
#include "load/reader.h"

typedef enum {
    USE_NOTHING,
    USE_SYMBOL, /* the symbol, with the addend */
    USE_SLOT,   /* the symbol alone: what the word holds beforehand is no addend */
    USE_CALL,   /* the same, for a function */
    USE_ADDEND,
    USE_COPY,
} Use;

typedef struct {
    unsigned wide_type, narrow_type;
    Use use;
    RelocKind kind;
} Meaning;

static const Meaning meanings[] = {
    {R_X86_64_RELATIVE, R_386_RELATIVE, USE_ADDEND, RELOC_ADDRESS},
    {R_X86_64_64, R_386_32, USE_SYMBOL, RELOC_ADDRESS},
    {R_X86_64_GLOB_DAT, R_386_GLOB_DAT, USE_SLOT, RELOC_ADDRESS},
    {R_X86_64_JUMP_SLOT, R_386_JMP_SLOT, USE_CALL, RELOC_ADDRESS},
    {R_X86_64_PC32, R_386_PC32, USE_SYMBOL, RELOC_RELATIVE32},
    {R_X86_64_IRELATIVE, R_386_IRELATIVE, USE_ADDEND, RELOC_IFUNC},
    {R_X86_64_COPY, R_386_COPY, USE_COPY, RELOC_UNKNOWN},
    {R_X86_64_DTPMOD64, R_386_TLS_DTPMOD32, USE_SLOT, RELOC_TLS_MODULE},
    {R_X86_64_DTPOFF64, R_386_TLS_DTPOFF32, USE_SYMBOL, RELOC_TLS_OFFSET},
    {R_X86_64_TPOFF64, R_386_TLS_TPOFF, USE_SYMBOL, RELOC_TLS_THREAD},
    {R_X86_64_TLSDESC, R_386_TLS_DESC, USE_SYMBOL, RELOC_TLS_DESCRIPTOR},
    {R_X86_64_NONE, R_386_NONE, USE_NOTHING, RELOC_UNKNOWN},
};

static Meaning meaning_of(const ElfFile *f, const GElf_Rela *r) {
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (GELF_R_TYPE(r->r_info) == (f->image->word == 8 ? meanings[i].wide_type : meanings[i].narrow_type))
            return meanings[i];
    return (Meaning){.use = USE_SYMBOL, .kind = RELOC_UNKNOWN};
}

/* The image has no relocations yet, so this reads the file's own bytes. */
static void gather_with_stored_addend(ElfFile *f, uint64_t place, uint64_t info) {
    GElf_Rela r = {place, info};
    unsigned word = f->image->word;
    RelocKind kind = meaning_of(f, &r).kind;
    unsigned size = kind == RELOC_RELATIVE32 ? 4 : word;
    uint64_t addend;
    if (!image_read(f->image, place + (kind == RELOC_TLS_DESCRIPTOR ? word : 0), size, &addend)) return;
    r.r_addend = sign_extend(addend, 8 * size);
    VEC_PUSH(f->arena, &f->relocations, r);
}

static void gather_table(ElfFile *f, const char *name, uint64_t address, uint64_t size, bool has_addends) {
    Elf_Data *table = elf_table(f, address, size, has_addends ? ELF_T_RELA : ELF_T_REL);
    if (!table) return;
    elf_claim(f, name, address, table->d_size, SECTION_OTHER);
    GElf_Rela full;
    GElf_Rel bare;
    for (int i = 0; has_addends && gelf_getrela(table, i, &full); i++) VEC_PUSH(f->arena, &f->relocations, full);
    for (int i = 0; !has_addends && gelf_getrel(table, i, &bare); i++)
        gather_with_stored_addend(f, bare.r_offset, bare.r_info);
}

/* An even word is a place; an odd one is a bitmap of the words that follow the last place. */
static void gather_packed(ElfFile *f) {
    const Image *image = f->image;
    Reader r = image_reader(image, elf_tag(f, DT_RELR), elf_tag(f, DT_RELRSZ));
    elf_claim(f, ".relr.dyn", elf_tag(f, DT_RELR), r.size, SECTION_OTHER);
    uint64_t info = GELF_R_INFO(0, R_X86_64_RELATIVE); /* R_386_RELATIVE is the same number */
    uint64_t next = 0;
    while (reader_more(&r) && f->relocations.count < image->file_size / image->word) {
        uint64_t entry = reader_number(&r, image->word);
        if (r.bad) break;
        if (!(entry & 1)) {
            gather_with_stored_addend(f, entry, info);
            next = entry + image->word;
            continue;
        }
        for (unsigned bit = 1; bit < 8 * image->word; bit++, next += image->word)
            if (entry & bit_at(bit)) gather_with_stored_addend(f, next, info);
    }
}

void elf_gather_relocations(ElfFile *f) {
    bool wide = f->image->word == 8;
    gather_table(f, ".rela.dyn", elf_tag(f, DT_RELA), elf_tag(f, DT_RELASZ), true);
    gather_table(f, ".rel.dyn", elf_tag(f, DT_REL), elf_tag(f, DT_RELSZ), false);
    bool has_addends = elf_tag(f, DT_PLTREL) == DT_RELA;
    gather_table(f, has_addends ? ".rela.plt" : ".rel.plt", elf_tag(f, DT_JMPREL), elf_tag(f, DT_PLTRELSZ),
                 has_addends);
    gather_packed(f);
    /* A static program applies its own indirect-function relocations, and no tag says where they are. */
    const ElfSection *own = f->tags.count ? NULL : elf_section_of_type(f, wide ? SHT_RELA : SHT_REL);
    if (own && own->header.sh_flags & SHF_ALLOC)
        gather_table(f, own->name, own->header.sh_addr, own->header.sh_size, wide);
}

static bool is_thread_local(RelocKind kind) { return kind >= RELOC_TLS_MODULE && kind <= RELOC_TLS_DESCRIPTOR; }

static void aim_at_symbol(ElfFile *f, Reloc *reloc, const DynamicSymbol *d, Use use) {
    if (d && d->import) {
        Import *import = &f->image->imports.at[d->import - 1];
        reloc->target = import->address;
        if (import->kind == SYMBOL_UNKNOWN && use == USE_CALL) import->kind = SYMBOL_FUNCTION;
        if (is_thread_local(reloc->kind)) import->kind = SYMBOL_THREAD_DATA;
    } else if (is_thread_local(reloc->kind)) {
        if (d && use == USE_SYMBOL) reloc->addend = (int64_t)((uint64_t)reloc->addend + d->symbol.st_value);
    } else if (!d || d->symbol.st_shndx == SHN_UNDEF || d->symbol.st_shndx == SHN_ABS) {
        reloc->kind = RELOC_UNKNOWN;
    } else {
        reloc->target = d->symbol.st_value;
        if (GELF_ST_VISIBILITY(d->symbol.st_other) == STV_DEFAULT && GELF_ST_BIND(d->symbol.st_info) != STB_LOCAL) {
            reloc->symbol = d->name;
            reloc->version = d->version;
        }
        if (GELF_ST_TYPE(d->symbol.st_info) == STT_GNU_IFUNC)
            reloc->kind = reloc->kind == RELOC_ADDRESS ? RELOC_IFUNC : RELOC_UNKNOWN;
    }
}

static void resolve(ElfFile *f, const GElf_Rela *r) {
    Image *image = f->image;
    Meaning meaning = meaning_of(f, r);
    uint64_t index = GELF_R_SYM(r->r_info);
    const DynamicSymbol *d = index && index < f->symbols.count ? &f->symbols.at[index] : NULL;
    Reloc reloc = {r->r_offset, .addend = meaning.use == USE_SYMBOL ? r->r_addend : 0, .kind = meaning.kind};
    switch (meaning.use) {
    case USE_NOTHING: return;
    case USE_COPY:
        if (d && *d->name && d->symbol.st_size)
            VEC_PUSH(f->arena, &image->imports,
                     (Import){d->name, d->version, d->library, r->r_offset, d->symbol.st_size, SYMBOL_DATA});
        return;
    case USE_ADDEND: reloc.target = (uint64_t)r->r_addend & bits_mask(8 * image->word); break;
    default: aim_at_symbol(f, &reloc, d, meaning.use); break;
    }
    /* A pointer far outside the file, such as a table's biased base, is the file's base and a large addend. */
    if (reloc.kind == RELOC_ADDRESS && reloc.target - image->base > UINT32_MAX) {
        reloc.addend = (int64_t)((uint64_t)reloc.addend + reloc.target - image->base);
        reloc.target = image->base;
    }
    if (reloc.target && reloc.target - image->base > UINT32_MAX) reloc = (Reloc){reloc.place, .kind = RELOC_UNKNOWN};
    if (meaning.use == USE_SLOT || meaning.use == USE_CALL || is_thread_local(reloc.kind))
        VEC_PUSH(f->arena, &f->slots, reloc.place);
    VEC_PUSH(f->arena, &image->relocs, reloc);
}

void elf_resolve_relocations(ElfFile *f) {
    VEC_RESERVE(f->arena, &f->image->relocs, f->relocations.count);
    VEC_EACH (relocation, &f->relocations) resolve(f, relocation);
    settle_relocs(f->image);
    settle_imports(f->image);
}

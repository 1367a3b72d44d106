/* Sections and their roles: from the section headers, or else from the segments less the tables found in them. */
#include "load/elf_file.h"
#include "load/reader.h"

enum { STUB_SIZE = 16, RESERVED_SLOTS = 3, WIDEST_ALIGNMENT = 64 };

static const struct {
    const char *name;
    SectionRole role;
} named_roles[] = {
    {".plt", SECTION_STUBS},
    {".plt.got", SECTION_STUBS},
    {".plt.sec", SECTION_STUBS},
    {".plt.bnd", SECTION_STUBS},
    {".iplt", SECTION_STUBS},
    {".got", SECTION_GOT},
    {".got.plt", SECTION_GOT},
    {".interp", SECTION_OTHER},
    {".eh_frame", SECTION_OTHER},
    {".eh_frame_hdr", SECTION_OTHER},
    {".gcc_except_table", SECTION_OTHER},
    {".sframe", SECTION_OTHER},
    {".stapsdt.base", SECTION_OTHER},
    {".relro_padding", SECTION_OTHER},
};

static uint64_t relro_end(const ElfFile *f) { return f->relro.p_vaddr + f->relro.p_memsz; }

/* A static program, and the dynamic linker, fill in variables of their own there before they protect that memory. */
static bool protects_itself(const ElfFile *f) {
    return f->header.e_entry && !f->image->interpreter && !f->image->needed.count;
}

static bool is_read_only(const ElfFile *f, const Segment *segment, uint64_t address, uint64_t size) {
    return !(segment->access & MAY_WRITE) ||
           (!protects_itself(f) && address >= f->relro.p_vaddr && address + size <= relro_end(f));
}

static SectionRole role_of(const ElfFile *f, const ElfSection *section, const Segment *segment) {
    const GElf_Shdr *h = &section->header;
    for (size_t i = 0; i < COUNT_OF(named_roles); i++)
        if (!strcmp(section->name, named_roles[i].name)) return named_roles[i].role;
    if (h->sh_type == SHT_NOBITS) return SECTION_ZEROED;
    if (h->sh_type != SHT_PROGBITS || h->sh_flags & SHF_TLS) return SECTION_OTHER;
    if (h->sh_flags & SHF_EXECINSTR && segment->access & MAY_EXECUTE) return SECTION_CODE;
    bool constant = is_read_only(f, segment, h->sh_addr, h->sh_size) ||
                    (!protects_itself(f) && !strcmp(section->name, ".data.rel.ro"));
    return constant ? SECTION_CONSTANT : SECTION_DATA;
}

static void use_headers(ElfFile *f) {
    VEC_EACH (section, &f->sections) {
        const GElf_Shdr *h = &section->header;
        const Segment *segment = image_segment(f->image, h->sh_addr);
        bool takes_no_memory = h->sh_type == SHT_NOBITS && h->sh_flags & SHF_TLS;
        if (!(h->sh_flags & SHF_ALLOC) || !segment || takes_no_memory) continue;
        uint64_t alignment = is_power_of_two(h->sh_addralign) ? h->sh_addralign : 1;
        VEC_PUSH(f->arena, &f->image->sections,
                 (Section){section->name, h->sh_addr, h->sh_size, alignment, role_of(f, section, segment)});
    }
    settle_sections(f->image);
}

/* The loader never reads the headers, so they may say anything. Believe them if they know where the code is. */
static bool headers_are_credible(const Image *image) {
    VEC_EACH (entry, &image->entries) {
        const Section *section = image_section(image, entry->address);
        if (!section || (section->role != SECTION_CODE && section->role != SECTION_STUBS)) return false;
    }
    return image->sections.count;
}

static void claim_got(ElfFile *f) {
    const Image *image = f->image;
    uint64_t start = image->got ? image->got : UINT64_MAX;
    uint64_t end = image->got ? image->got + (uint64_t)RESERVED_SLOTS * image->word : 0;
    /* Some linkers put .data between .got and .got.plt, so the two are claimed apart. */
    uint64_t early_start = UINT64_MAX;
    uint64_t early_end = 0;
    VEC_EACH (slot, &f->slots) {
        if (*slot >= start) {
            end = MAX(end, *slot + image->word);
        } else {
            early_start = MIN(early_start, *slot);
            early_end = MAX(early_end, *slot + image->word);
        }
    }
    for (const Reloc *r; (r = image_reloc(image, end)) && r->kind == RELOC_IFUNC;) end += image->word;
    if (end > start) elf_claim(f, ".got.plt", start, end - start, SECTION_GOT);
    if (early_end > early_start) elf_claim(f, ".got", early_start, early_end - early_start, SECTION_GOT);
}

/* The size of the PLT entry at `address`, or 0 if there is none. The psABI fixes their forms. */
static unsigned stub_size(const Image *image, uint64_t address) {
    enum { PUSH = 0x68, JUMP = 0xe9, BOUND = 0xf2 };
    size_t available;
    const uint8_t *code = image_bytes(image, address, &available);
    if (available < STUB_SIZE) return 0;
    bool has_endbr = !memcmp(code, "\xf3\x0f\x1e", 3);
    code += has_endbr ? 4 : 0;
    if (has_endbr && code[0] == PUSH) return code[5 + (code[5] == BOUND)] == JUMP ? STUB_SIZE : 0;
    code += *code == BOUND;
    if (code[0] != 0xff || (code[1] != 0x25 && code[1] != 0xa3)) return 0;
    const uint8_t *rest = code + 6; /* after the jump through the GOT */
    if (has_endbr) return !memcmp(rest + (*rest == 0x66), "\x0f\x1f\x44", 3) ? STUB_SIZE : 0;
    if (*rest == PUSH) return STUB_SIZE;
    return !memcmp(rest, "\x66\x90", 2) ? STUB_SIZE / 2 : 0;
}

/* A PLT starts by pushing the GOT's second word. */
static bool starts_stubs(const Image *image, uint64_t address) {
    enum { PUSH_ABSOLUTE = 0x35ff, PUSH_FROM_EBX = 0xb3ff, PUSH_SIZE = 6 };
    Reader r = image_reader(image, address, UINT64_MAX);
    uint64_t opcode = reader_number(&r, 2);
    uint64_t operand = reader_number(&r, 4);
    if (image->word == 8) operand = address + PUSH_SIZE + (uint64_t)sign_extend(operand, 32);
    return (opcode == PUSH_ABSOLUTE && operand == image->got + image->word) ||
           (opcode == PUSH_FROM_EBX && operand == image->word && stub_size(image, address + STUB_SIZE));
}

static void claim_stubs(ElfFile *f, const Segment *segment) {
    for (uint64_t at = -segment->address % STUB_SIZE; at < segment->stored; at += STUB_SIZE) {
        uint64_t start = segment->address + at;
        if (!starts_stubs(f->image, start)) continue;
        uint64_t end = start + STUB_SIZE;
        for (unsigned size; (size = stub_size(f->image, end));) end += size;
        elf_claim(f, ".plt", start, end - start, SECTION_STUBS);
        return;
    }
}

/* Older linkers map constants as executable, between the few instructions of _fini and the unwind tables. */
static void claim_constants_after_code(ElfFile *f, const Segment *segment) {
    enum { LONGEST_FINI = 32 };
    const Image *image = f->image;
    uint64_t fini = elf_tag(f, DT_FINI);
    uint64_t end = f->frame_index.p_vaddr;
    if (image_segment(image, fini) != segment || image_segment(image, end) != segment) return;
    if (image->unwind.count && VEC_LAST(&image->unwind).address > fini) return;
    const char *ending = image->word == 8 ? "\x83\xc4\x08\xc3" : "\xc4\x08\x5b\xc3"; /* frees its frame and returns */
    size_t available;
    const uint8_t *code = image_bytes(image, fini, &available);
    const uint8_t *found = code ? memmem(code, MIN(available, LONGEST_FINI), ending, strlen(ending)) : NULL;
    uint64_t start = found ? fini + (uint64_t)(found - code) + strlen(ending) : end;
    if (start < end) elf_claim(f, ".rodata", start, end - start, SECTION_CONSTANT);
}

static void add_piece(ElfFile *f, const char *name, uint64_t start, uint64_t end, SectionRole role) {
    uint64_t alignment = bit_at(trailing_zeros(start | WIDEST_ALIGNMENT));
    if (start < end) VEC_PUSH(f->arena, &f->image->sections, (Section){name, start, end - start, alignment, role});
}

static bool is_padding(const Image *image, uint64_t start, uint64_t end) {
    uint64_t value;
    return end - start < sizeof value && image_read(image, start, (unsigned)(end - start), &value) && !value;
}

/* Names the part of a segment, from `start` to `end`, that no table claims. */
static void fill_gap(ElfFile *f, const Segment *segment, uint64_t start, uint64_t end) {
    if (start >= end) return;
    bool writable = segment->access & MAY_WRITE;
    if (!writable && is_padding(f->image, start, end)) return;
    uint64_t zeroed = MAX(start, MIN(end, segment->address + segment->stored));
    if (segment->access & MAY_EXECUTE) {
        add_piece(f, ".text", start, zeroed, SECTION_CODE);
    } else if (!writable) {
        add_piece(f, ".rodata", start, zeroed, SECTION_CONSTANT);
    } else {
        uint64_t data = is_read_only(f, segment, start, 1) ? MIN(zeroed, relro_end(f)) : start;
        add_piece(f, ".data.rel.ro", start, data, SECTION_CONSTANT);
        add_piece(f, ".data", data, zeroed, SECTION_DATA);
    }
    add_piece(f, ".bss", zeroed, end, SECTION_ZEROED);
}

static void use_segments(ElfFile *f) {
    Image *image = f->image;
    claim_got(f);
    VEC_EACH (segment, &image->segments) {
        if (!(segment->access & MAY_EXECUTE)) continue;
        claim_stubs(f, segment);
        claim_constants_after_code(f, segment);
    }
    image->sections.count = 0;
    VEC_EACH (claim, &f->claims) VEC_PUSH(f->arena, &image->sections, *claim);
    settle_sections(image);
    uint32_t claims = image->sections.count;
    uint32_t next = 0;
    VEC_EACH (segment, &image->segments) {
        uint64_t at = segment->address;
        uint64_t end = at + segment->size;
        for (; next < claims && image->sections.at[next].address < end; next++) {
            Section claim = image->sections.at[next];
            fill_gap(f, segment, at, claim.address);
            at = claim.address + claim.size;
        }
        fill_gap(f, segment, at, end);
    }
    settle_sections(image);
}

void elf_read_sections(ElfFile *f) {
    use_headers(f);
    if (!headers_are_credible(f->image)) use_segments(f);
}

/* ELF executables and shared objects: the headers, and the order of the steps. */
#include "base/text.h"
#include "load/elf_file.h"
#include "load/reader.h"

enum { MOST_PRODUCERS = 64 };

static const struct {
    unsigned machine;
    const char *name;
} machines[] = {
    {EM_ARM, "ARM"},       {EM_AARCH64, "AArch64"},
    {EM_RISCV, "RISC-V"},  {EM_MIPS, "MIPS"},
    {EM_PPC, "PowerPC"},   {EM_PPC64, "64-bit PowerPC"},
    {EM_S390, "IBM Z"},    {EM_SPARC, "SPARC"},
    {EM_SPARCV9, "SPARC"}, {EM_LOONGARCH, "LoongArch"},
    {EM_IA_64, "Itanium"}, {EM_68K, "68000"},
    {EM_SH, "SuperH"},     {EM_AVR, "AVR"},
    {EM_XTENSA, "Xtensa"}, {EM_BPF, "BPF"},
};

bool elf_recognises(const uint8_t *file, size_t size) { return size >= SELFMAG && !memcmp(file, ELFMAG, SELFMAG); }

static _Noreturn void refuse_machine(const ElfFile *f) {
    const char *name = arena_format(f->arena, "machine type %u", f->header.e_machine);
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (machines[i].machine == f->header.e_machine) name = machines[i].name;
    err_raise(ERR_UNSUPPORTED,
              arena_format(f->arena, "this is an ELF file for %s; only x86 and x86-64 can be read", name));
}

void elf_read_header(ElfFile *f) {
    if (f->image->file_size < sizeof(Elf64_Ehdr))
        err_raise(ERR_MALFORMED, "the file is truncated inside its ELF header");
    if (!gelf_getehdr(f->elf, &f->header)) err_raise(ERR_MALFORMED, "the file's ELF header is damaged");
    const GElf_Ehdr *h = &f->header;
    bool wide = h->e_ident[EI_CLASS] == ELFCLASS64;
    if (h->e_machine != EM_X86_64 && h->e_machine != EM_386) refuse_machine(f);
    if (h->e_machine == EM_X86_64 && !wide)
        err_raise(ERR_UNSUPPORTED, "this is an ELF file for the x32 ABI; only x86 and x86-64 can be read");
    if ((h->e_machine == EM_386 && wide) || h->e_ident[EI_DATA] != ELFDATA2LSB)
        err_raise(ERR_MALFORMED, "the file's ELF header is damaged");

    if (h->e_type == ET_CORE) err_raise(ERR_UNSUPPORTED, "this is a core dump, not a program");
    if (h->e_type != ET_EXEC && h->e_type != ET_DYN && h->e_type != ET_REL)
        err_raise(ERR_UNSUPPORTED, "this ELF file is not an executable, a shared object or a relocatable one");
    f->image->format = FORMAT_ELF;
    f->image->word = wide ? 8 : 4;
    f->image->fixed_address = h->e_type == ET_EXEC;
}

static void require_stored(const ElfFile *f, const char *what, uint64_t offset, uint64_t size) {
    size_t file_size = f->image->file_size;
    if (offset > file_size || size > file_size - offset)
        err_raise(ERR_MALFORMED, arena_format(f->arena, "the file is truncated: its %zu bytes do not hold all of %s",
                                              file_size, what));
}

static void add_segment(ElfFile *f, const GElf_Phdr *p) {
    if (!p->p_memsz) return;
    Segment segment = {p->p_vaddr, p->p_memsz, .stored = MIN(p->p_filesz, p->p_memsz), .file_offset = p->p_offset};
    uint64_t held = p->p_offset < f->image->file_size ? f->image->file_size - p->p_offset : 0;
    if (segment.stored > held) {
        load_warn(f->arena, f->image, "the file is truncated: some of its code or data is missing");
        f->is_truncated = true;
        segment.stored = held;
        if (!(p->p_flags & PF_W)) segment.size = held; /* or what is missing would read as constant zeros */
    }
    if (!segment.size) return;
    if (segment.stored) segment.bytes = f->image->file + p->p_offset;
    segment.access = (p->p_flags & PF_R ? MAY_READ : 0) | (p->p_flags & PF_W ? MAY_WRITE : 0) |
                     (p->p_flags & PF_X ? MAY_EXECUTE : 0);
    VEC_PUSH(f->arena, &f->image->segments, segment);
}

static int compare_addresses(const void *left, const void *right) {
    const Segment *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->size, b->size);
}

/* Keeps the segments that lie within reach of the code, and cuts each short where the next one begins. */
static void repair_segments(ElfFile *f) {
    Image *image = f->image;
    const Segment *code = NULL;
    VEC_SORT(&image->segments, compare_addresses);
    VEC_EACH (segment, &image->segments)
        if (segment->access & MAY_EXECUTE && segment->stored &&
            (!code || f->header.e_entry - segment->address < segment->stored))
            code = segment;
    if (!code && f->is_truncated) err_raise(ERR_MALFORMED, "the file is truncated before its code");
    uint64_t centre = code ? code->address : f->header.e_entry;
    uint32_t kept = 0;
    bool is_damaged = false;
    VEC_EACH (segment, &image->segments) {
        Segment s = *segment;
        if (s.size > UINT32_MAX) s.size = s.stored;
        if (segment != &VEC_LAST(&image->segments)) s.size = MIN(s.size, segment[1].address - s.address);
        if (code && MAX(s.address, centre) - MIN(s.address, centre) > UINT32_MAX) s.size = 0;
        is_damaged |= s.size != segment->size;
        s.stored = MIN(s.stored, s.size);
        if (s.size) image->segments.at[kept++] = s;
    }
    image->segments.count = kept;
    if (is_damaged)
        load_warn(f->arena, image, "the file is damaged: parts that overlap or lie out of reach are left out");
}

static void map_sections_instead(ElfFile *f) {
    VEC_EACH (section, &f->sections) {
        const GElf_Shdr *h = &section->header;
        bool is_zeroed = h->sh_type == SHT_NOBITS;
        if (!(h->sh_flags & SHF_ALLOC) || (is_zeroed && h->sh_flags & SHF_TLS)) continue;
        GElf_Phdr p = {.p_flags =
                           PF_R | (h->sh_flags & SHF_WRITE ? PF_W : 0) | (h->sh_flags & SHF_EXECINSTR ? PF_X : 0),
                       .p_offset = h->sh_offset,
                       .p_vaddr = h->sh_addr,
                       .p_filesz = is_zeroed ? 0 : h->sh_size,
                       .p_memsz = h->sh_size};
        add_segment(f, &p);
        if (h->sh_type == SHT_DYNAMIC) f->dynamic = p;
    }
    load_warn(f->arena, f->image, "the file is damaged: it has no usable program headers, so its sections stand in");
}

static void read_build_id(ElfFile *f, const GElf_Phdr *p) {
    enum { MOST_NOTE_BYTES = 4096 };
    Elf_Data *notes =
        elf_table(f, p->p_vaddr, MIN(p->p_filesz, MOST_NOTE_BYTES), p->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name;
    size_t contents;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &contents));) {
        const uint8_t *bytes = notes->d_buf;
        if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof "GNU" || memcmp(bytes + name, "GNU", 4) != 0)
            continue;
        Text text = {.arena = f->arena};
        for (size_t i = 0; i < note.n_descsz; i++) text_format(&text, "%02x", bytes[contents + i]);
        f->image->build_id = text_string(&text);
    }
}

static StringTable strings_at(const ElfFile *f, uint64_t address, uint64_t size) {
    size_t available;
    const uint8_t *bytes = image_bytes(f->image, address, &available);
    return elf_strings(bytes, MIN(size, available));
}

static void read_program_header(ElfFile *f, const GElf_Phdr *p) {
    switch (p->p_type) {
    case PT_GNU_STACK: f->image->runs_stack = p->p_flags & PF_X; break;
    case PT_GNU_RELRO: f->relro = *p; break;
    case PT_DYNAMIC:
        f->dynamic = *p;
        elf_claim(f, ".dynamic", p->p_vaddr, p->p_filesz, SECTION_OTHER);
        break;
    case PT_GNU_EH_FRAME:
        f->frame_index = *p;
        elf_claim(f, ".eh_frame_hdr", p->p_vaddr, p->p_filesz, SECTION_OTHER);
        break;
    case PT_INTERP:
        f->image->interpreter = elf_string(strings_at(f, p->p_vaddr, p->p_filesz), 0);
        elf_claim(f, ".interp", p->p_vaddr, p->p_filesz, SECTION_OTHER);
        break;
    case PT_NOTE:
        read_build_id(f, p);
        elf_claim(f, ".note", p->p_vaddr, p->p_filesz, SECTION_OTHER);
        break;
    case PT_TLS: {
        size_t available;
        image_bytes(f->image, p->p_vaddr, &available);
        uint64_t size = MIN(p->p_memsz, UINT32_MAX);
        uint64_t stored = MIN(MIN(p->p_filesz, size), available);
        f->image->thread_block = (ThreadBlock){p->p_vaddr, stored, size, is_power_of_two(p->p_align) ? p->p_align : 1};
        elf_claim(f, ".tdata", p->p_vaddr, stored, SECTION_OTHER);
        break;
    }
    default: break;
    }
}

static void read_program_headers(ElfFile *f) {
    enum { MOST_HEADERS = 1024 }; /* as many as Linux will load */
    int count = f->header.e_phnum;
    size_t size = gelf_fsize(f->elf, ELF_T_PHDR, (size_t)count, EV_CURRENT);
    if (!f->sections.count) require_stored(f, "its program headers", f->header.e_phoff, size);
    count = MIN(count, MOST_HEADERS);
    GElf_Phdr header;
    for (int i = 0; i < count; i++)
        if (gelf_getphdr(f->elf, i, &header) && header.p_type == PT_LOAD) add_segment(f, &header);
    if (!f->image->segments.count) map_sections_instead(f);
    repair_segments(f);
    settle_segments(f->image);
    for (int i = 0; i < count; i++)
        if (gelf_getphdr(f->elf, i, &header)) read_program_header(f, &header);
    const Segment *first = &f->image->segments.at[0];
    if (!first->file_offset && f->header.e_phoff == f->header.e_ehsize)
        elf_claim(f, ".header", first->address, f->header.e_phoff + size, SECTION_OTHER);
}

void elf_read_section_headers(ElfFile *f) {
    size_t names_index;
    if (elf_getshdrstrndx(f->elf, &names_index)) return;
    StringTable names = elf_section_strings(f, names_index);
    for (ElfSection section = {0}; (section.handle = elf_nextscn(f->elf, section.handle));) {
        if (!gelf_getshdr(section.handle, &section.header)) continue;
        section.name = elf_string(names, section.header.sh_name);
        VEC_PUSH(f->arena, &f->sections, section);
    }
}

static void read_dynamic_segment(ElfFile *f) {
    Image *image = f->image;
    Elf_Data *table = elf_table(f, f->dynamic.p_vaddr, f->dynamic.p_filesz, ELF_T_DYN);
    GElf_Dyn tag;
    for (int i = 0; gelf_getdyn(table, i, &tag) && tag.d_tag != DT_NULL; i++) VEC_PUSH(f->arena, &f->tags, tag);
    f->names = strings_at(f, elf_tag(f, DT_STRTAB), elf_tag(f, DT_STRSZ));
    elf_claim(f, ".dynstr", elf_tag(f, DT_STRTAB), f->names.size, SECTION_OTHER);
    bool executable = image->fixed_address || elf_tag(f, DT_FLAGS_1) & DF_1_PIE;
    VEC_EACH (t, &f->tags) {
        if (t->d_tag == DT_NEEDED) VEC_PUSH(f->arena, &image->needed, elf_string(f->names, t->d_un.d_val));
        if (t->d_tag == DT_SONAME) image->soname = elf_string(f->names, t->d_un.d_val);
        if (t->d_tag == DT_RPATH) image->rpath = elf_string(f->names, t->d_un.d_val);
        if (t->d_tag == DT_RUNPATH) image->runpath = elf_string(f->names, t->d_un.d_val);
        if (t->d_tag == DT_BIND_NOW) image->binds_now = true;
        if (t->d_tag == DT_DEBUG) executable = true; /* older linkers mark a PIE in no other way */
    }
    image->binds_now |= elf_tag(f, DT_FLAGS) & DF_BIND_NOW || elf_tag(f, DT_FLAGS_1) & DF_1_NOW;
    image->kind = executable ? IMAGE_EXECUTABLE : IMAGE_LIBRARY;
}

static void add_entry(ElfFile *f, uint64_t address, EntryKind kind) {
    const Segment *segment = image_segment(f->image, address);
    if (address && segment && segment->access & MAY_EXECUTE)
        VEC_PUSH(f->arena, &f->image->entries, (EntryPoint){address, kind});
}

static void read_entry_array(ElfFile *f, const char *name, uint64_t address, uint64_t size, EntryKind kind) {
    const ElfSection *section = address ? NULL : elf_section_named(f, name); /* a static program has no tags */
    if (section) {
        address = section->header.sh_addr;
        size = section->header.sh_size;
    }
    size_t available;
    image_bytes(f->image, address, &available);
    size = MIN(size, available);
    elf_claim(f, name, address, size, SECTION_OTHER);
    uint64_t function;
    for (uint64_t at = 0; at + f->image->word <= size; at += f->image->word)
        if (image_read(f->image, address + at, f->image->word, &function)) add_entry(f, function, kind);
}

static uint64_t tag_or_section(const ElfFile *f, int64_t tag, const char *name) {
    const ElfSection *section = elf_section_named(f, name);
    return elf_tag(f, tag) || !section ? elf_tag(f, tag) : section->header.sh_addr;
}

static void read_entries(ElfFile *f) {
    f->image->start = f->header.e_entry;
    /* Linkers point a plain library's entry at whatever comes first in its code. */
    if (f->image->kind == IMAGE_EXECUTABLE || f->image->interpreter) add_entry(f, f->header.e_entry, ENTRY_START);
    add_entry(f, tag_or_section(f, DT_INIT, ".init"), ENTRY_INIT);
    add_entry(f, tag_or_section(f, DT_FINI, ".fini"), ENTRY_FINI);
    read_entry_array(f, ".preinit_array", elf_tag(f, DT_PREINIT_ARRAY), elf_tag(f, DT_PREINIT_ARRAYSZ),
                     ENTRY_CONSTRUCTOR);
    read_entry_array(f, ".init_array", elf_tag(f, DT_INIT_ARRAY), elf_tag(f, DT_INIT_ARRAYSZ), ENTRY_CONSTRUCTOR);
    read_entry_array(f, ".fini_array", elf_tag(f, DT_FINI_ARRAY), elf_tag(f, DT_FINI_ARRAYSZ), ENTRY_DESTRUCTOR);
}

static uint64_t find_got(const ElfFile *f) {
    uint64_t address = tag_or_section(f, DT_PLTGOT, ".got.plt");
    const ElfSection *got = elf_section_named(f, ".got");
    return address || !got ? address : got->header.sh_addr;
}

void elf_read_producers(ElfFile *f) {
    const ElfSection *comment = elf_section_named(f, ".comment");
    StringTable strings = comment ? elf_section_strings(f, elf_ndxscn(comment->handle)) : (StringTable){0};
    for (size_t at = 0; at < strings.size && f->image->producers.count < MOST_PRODUCERS;
         at += strlen(strings.bytes + at) + 1)
        if (strings.bytes[at]) VEC_PUSH(f->arena, &f->image->producers, strings.bytes + at);
}

static void read_file(void *context) {
    ElfFile *f = context;
    elf_read_header(f);
    elf_read_section_headers(f);
    read_program_headers(f);
    read_dynamic_segment(f);
    elf_gather_relocations(f);
    elf_read_dynamic_symbols(f);
    elf_resolve_relocations(f);
    elf_read_static_symbols(f);
    elf_read_unwind(f);
    read_entries(f);
    f->image->got = find_got(f);
    elf_read_sections(f);
    elf_read_producers(f);
}

/* Linux runs a file whatever class, byte order and version it claims, so false ones are a trick against tools. */
static char *with_true_identity(Arena *a, Image *image) {
    Reader r = {image->file, image->file_size};
    reader_skip(&r, offsetof(Elf32_Ehdr, e_machine));
    uint64_t machine = reader_number(&r, 2);
    bool wide = machine == EM_X86_64;
    reader_skip(&r, (wide ? offsetof(Elf64_Ehdr, e_phentsize) : offsetof(Elf32_Ehdr, e_phentsize)) - r.position);
    bool is_x86 =
        (wide || machine == EM_386) && reader_number(&r, 2) == (wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
    const uint8_t identity[] = {wide ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB, EV_CURRENT};
    if (!is_x86 || !memcmp(image->file + EI_CLASS, identity, sizeof identity)) return (char *)image->file;
    load_warn(a, image, "the file is damaged: its header gives a false class, byte order or version");
    char *copy = arena_copy(a, image->file, image->file_size, 1);
    memcpy(copy + EI_CLASS, identity, sizeof identity);
    return copy;
}

void elf_read(Arena *a, Image *image) {
    elf_version(EV_CURRENT);
    ElfFile f = {a, image, elf_memory(with_true_identity(a, image), image->file_size)};
    Err err = err_try(read_file, &f);
    elf_end(f.elf);
    if (err.code) err_raise(err.code, err.what);
}

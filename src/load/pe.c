/* PE32 and PE32+ executables, libraries and drivers: the headers and sections, and the order of the steps. */
#include "load/pe_file.h"

enum {
    HEADER_POINTER = 0x3c,
    PE_MAGIC = 0x4550,
    PE32 = 0x10b,
    PE32_PLUS = 0x20b,
    RELOCATIONS_STRIPPED = 1,
    IS_LIBRARY = 0x2000,
    SUBSYSTEM_NATIVE = 1,
    SECTOR = 512,
    PAGE = 4096,
    LONGEST_NAME = 4096,
    SECTION_ALIGNMENT = 32, /* the most that the compilers' own sections ask for; the file does not say */
};

static uint64_t header_offset(Reader file) { return reader_field(file, HEADER_POINTER, 4); }

bool pe_recognises(const uint8_t *file, size_t size) {
    Reader r = {file, size};
    return size >= 2 && !memcmp(file, "MZ", 2) && reader_field(r, header_offset(r), 4) == PE_MAGIC;
}

Reader pe_bytes(const PeFile *f, uint64_t address, uint64_t size) { return image_reader(f->image, address, size); }

Reader pe_directory(const PeFile *f, PeDirectory directory) {
    uint32_t offset = f->directories[directory].offset;
    return pe_bytes(f, f->base + offset, offset ? f->directories[directory].size : 0);
}

bool pe_spend(PeFile *f, uint64_t bytes) {
    f->budget -= MIN(bytes, f->budget);
    return f->budget;
}

const char *pe_string(PeFile *f, uint64_t address) {
    Reader r = pe_bytes(f, address, LONGEST_NAME);
    size_t length = r.size ? strnlen((const char *)r.bytes, r.size) : 0;
    return pe_spend(f, length + 1) && length < r.size ? (const char *)r.bytes : NULL;
}

bool pe_is_code(const PeFile *f, uint64_t address) {
    const Segment *segment = image_segment(f->image, address);
    return segment && segment->access & MAY_EXECUTE;
}

void pe_claim(PeFile *f, const char *name, uint64_t address, uint64_t size, SectionRole role) {
    if (size && address > f->base) VEC_PUSH(f->arena, &f->claims, (Section){name, address, size, 1, role});
}

void pe_add_entry(PeFile *f, uint64_t address, EntryKind kind) {
    if (pe_is_code(f, address)) VEC_PUSH(f->arena, &f->image->entries, (EntryPoint){address, kind});
}

static Reader optional_header(const PeFile *f) { return reader_at(f->coff.file, f->coff.optional_offset, UINT64_MAX); }

static uint64_t entry_offset(const PeFile *f) { return reader_field(optional_header(f), 16, 4); }

static const char *subsystem_name(uint64_t subsystem) {
    static const char *const names[] = {[SUBSYSTEM_NATIVE] = "native",
                                        "gui",
                                        "console",
                                        [7] = "posix",
                                        [9] = "windows-ce",
                                        "efi-application",
                                        "efi-boot-driver",
                                        "efi-runtime-driver",
                                        "efi-rom",
                                        "xbox",
                                        [16] = "boot-application"};
    return subsystem < COUNT_OF(names) && names[subsystem] ? names[subsystem] : "unknown";
}

static void read_optional_header(PeFile *f) {
    Image *image = f->image;
    Reader r = optional_header(f);
    uint64_t magic = reader_field(r, 0, 2), directories = magic == PE32_PLUS ? 112 : 96;
    if (r.size < directories) err_raise(ERR_MALFORMED, "the file is truncated inside its PE header");
    if (magic != (f->coff.machine == COFF_MACHINE_X64 ? PE32_PLUS : PE32))
        err_raise(ERR_MALFORMED, "the file's PE header is damaged");
    image->word = magic == PE32_PLUS ? 8 : 4;
    f->base = reader_field(r, 32 - image->word, image->word) & ~(uint64_t)(PAGE - 1);
    if (f->base > UINT64_MAX - 2 * (uint64_t)UINT32_MAX)
        err_raise(ERR_MALFORMED, "the file's base address is impossible");
    for (uint64_t i = 0; i < MIN(reader_field(r, directories - 4, 4), PE_DIRECTORIES); i++) {
        f->directories[i].offset = reader_field(r, directories + 8 * i, 4);
        f->directories[i].size = reader_field(r, directories + 8 * i + 4, 4);
    }
    image->kind = f->coff.flags & IS_LIBRARY ? IMAGE_LIBRARY : IMAGE_EXECUTABLE;
    image->windows.subsystem = subsystem_name(reader_field(r, 68, 2));
    image->windows.stack_size = reader_field(r, 72, image->word);
    image->windows.timestamp = f->coff.timestamp;
}

static int compare_sections(const void *left, const void *right) {
    const CoffSection *x = left, *y = right;
    if (x->address != y->address) return COMPARE(x->address, y->address);
    if (x->file_offset != y->file_offset) return COMPARE(x->file_offset, y->file_offset);
    return x->flags != y->flags ? COMPARE(x->flags, y->flags) : strcmp(x->name, y->name);
}

static void add_segment(PeFile *f, uint64_t offset, uint64_t size, Reader stored, unsigned access) {
    uint64_t file_offset = stored.size ? (uint64_t)(stored.bytes - f->coff.file.bytes) : 0;
    VEC_PUSH(f->arena, &f->image->segments,
             (Segment){f->base + offset, size, stored.bytes, MIN(stored.size, size), file_offset, access});
}

static SectionRole role_of(const CoffSection *section, const Segment *segment) {
    static const char *const tables[] = {".pdata", ".xdata", ".idata",    ".edata",
                                         ".rsrc",  ".reloc", ".eh_frame", ".eh_fram"};
    if (segment->access & MAY_EXECUTE) return SECTION_CODE;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (!strcmp(section->name, tables[i])) return SECTION_OTHER;
    if (section->flags & COFF_DISCARDABLE) return SECTION_OTHER;
    return !(segment->access & MAY_WRITE) ? SECTION_CONSTANT : segment->stored ? SECTION_DATA : SECTION_ZEROED;
}

/* A section that runs into the next one ends there. Windows ignores the low bits of its offset in the file. */
static void map_section(PeFile *f, const CoffSection *s, uint64_t next) {
    uint64_t size = MIN(s->virtual_size ? s->virtual_size : s->stored, next - s->address);
    if (!size || !s->address) return;
    bool is_paged = reader_field(optional_header(f), 32, 4) >= PAGE;
    uint64_t offset = is_paged ? (uint64_t)align_down(s->file_offset, SECTOR) : s->file_offset;
    bool runs = s->flags & (COFF_EXECUTE | COFF_HOLDS_CODE) || entry_offset(f) - s->address < size;
    add_segment(f, s->address, size, reader_at(f->coff.file, offset, s->file_offset ? s->stored : 0),
                MAY_READ | (s->flags & (uint32_t)COFF_WRITE ? MAY_WRITE : 0) | (runs ? MAY_EXECUTE : 0));
    const Segment *segment = &VEC_LAST(&f->image->segments);
    VEC_PUSH(f->arena, &f->image->sections,
             (Section){s->name, segment->address, size, SECTION_ALIGNMENT, role_of(s, segment)});
}

static void map_sections(PeFile *f) {
    __typeof__(f->coff.sections) sorted = {COPY(f->arena, f->coff.sections.at, f->coff.sections.count),
                                           f->coff.sections.count};
    VEC_SORT(&sorted, compare_sections);
    uint64_t headers = MAX(reader_field(optional_header(f), 60, 4), HEADER_POINTER);
    VEC_EACH (s, &sorted) headers = s->address ? MIN(headers, s->address) : headers;
    add_segment(f, 0, headers, f->coff.file, MAY_READ);
    for (uint32_t i = 0; i < sorted.count; i++)
        map_section(f, &sorted.at[i], i + 1 < sorted.count ? sorted.at[i + 1].address : UINT32_MAX);
    settle_segments(f->image);
    VEC_PUSH(f->arena, &f->image->imports, (Import){IMAGE_BASE_NAME, .address = f->base, headers, SYMBOL_DATA});
    VEC_PUSH(f->arena, &f->image->sections, (Section){".header", f->base, headers, 1, SECTION_OTHER});
    settle_sections(f->image);
}

/* An assembly of mixed code has native functions as well, which can be read. */
static void refuse_managed_code(const PeFile *f) {
    enum { ONLY_IL = 1, IL_LIBRARY = 4 };
    Reader header = pe_directory(f, PE_CLR);
    if (f->directories[PE_CLR].offset && (header.size < 20 || reader_field(header, 16, 4) & (ONLY_IL | IL_LIBRARY)))
        err_raise(ERR_UNSUPPORTED, "this is a .NET assembly, whose code is not x86; use a .NET decompiler");
}

static int compare_claims(const void *left, const void *right) {
    const Section *x = left, *y = right;
    if (x->address != y->address) return COMPARE(x->address, y->address);
    if (x->role != y->role) return COMPARE(y->role, x->role);
    return x->size != y->size ? COMPARE(y->size, x->size) : strcmp(x->name, y->name);
}

static void add_part(PeFile *f, Section section, uint64_t from, uint64_t to) {
    enum { MOST_PADDING = 16 };
    Image *image = f->image;
    if (from >= to) return;
    Section *last = image->sections.count ? &VEC_LAST(&image->sections) : NULL;
    bool is_table = section.alignment == 1;
    if (last && is_table && last->alignment != 1 && last->size < MOST_PADDING && last > image->sections.at &&
        last[-1].role == section.role && !strcmp(last[-1].name, section.name) &&
        last[-1].address + last[-1].size == last->address) {
        image->sections.count--;
        last--;
        last->size += last[1].size;
    }
    if (last && last->role == section.role && last->address + last->size == from && is_table &&
        !strcmp(last->name, section.name)) {
        last->size += to - from;
        return;
    }
    section.address = from;
    section.size = to - from;
    VEC_PUSH(f->arena, &image->sections, section);
}

/* Microsoft's linker puts its tables among the constants, or the code. Each becomes a section of its own. */
static void carve_claims(PeFile *f) {
    __typeof__(f->image->sections) whole = f->image->sections;
    f->image->sections = (__typeof__(whole)){0};
    VEC_SORT(&f->claims, compare_claims);
    uint32_t next = 0;
    VEC_EACH (section, &whole) {
        uint64_t at = section->address, end = at + section->size;
        for (; next < f->claims.count && f->claims.at[next].address < end; next++) {
            const Section *claim = &f->claims.at[next];
            if (claim->address < at || claim->role == section->role) continue;
            add_part(f, *section, at, claim->address);
            at = claim->address + MIN(claim->size, end - claim->address);
            add_part(f, *claim, claim->address, at);
        }
        add_part(f, *section, at, end);
    }
}

static void find_overlay(PeFile *f) {
    WindowsDetails *details = &f->image->windows;
    uint64_t size = f->coff.file.size, end = MAX(f->coff.symbols_end, f->image->segments.at[0].stored);
    VEC_EACH (s, &f->coff.sections)
        if (s->file_offset) end = MAX(end, (uint64_t)s->file_offset + s->stored);
    uint64_t signature = f->directories[PE_CERTIFICATES].offset; /* the one directory that gives a file offset */
    if (signature && signature < size)
        details->signature = (FileRange){signature, MIN(f->directories[PE_CERTIFICATES].size, size - signature)};
    if (details->signature.size && signature >= end && signature + details->signature.size == size) size = signature;
    if (end < size) details->overlay = (FileRange){end, size - end};
}

/* Its linker leaves a mark before the PE header. */
static bool is_by_microsoft(const PeFile *f) {
    Reader stub = reader_at(f->coff.file, 0, MIN(f->coff.optional_offset, PAGE));
    return stub.size && memmem(stub.bytes, stub.size, "Rich", 4);
}

static void find_producer(PeFile *f) {
    Reader optional = optional_header(f);
    if (is_by_microsoft(f))
        VEC_PUSH(f->arena, &f->image->producers,
                 arena_format(f->arena, "MSVC (linker %u.%02u)", (unsigned)reader_field(optional, 2, 1),
                              (unsigned)reader_field(optional, 3, 1)));
    VEC_EACH (section, &f->image->sections) {
        Reader r = pe_bytes(f, section->address, section->role == SECTION_CONSTANT ? section->size : 0);
        const uint8_t *found = r.size && pe_spend(f, r.size) ? memmem(r.bytes, r.size, "GCC: (", 6) : NULL;
        const char *producer = found ? pe_string(f, section->address + (uint64_t)(found - r.bytes)) : NULL;
        if (!producer) continue;
        VEC_PUSH(f->arena, &f->image->producers, producer);
        return;
    }
}

static bool is_driver(const PeFile *f) {
    bool calls_kernel = false;
    VEC_EACH (library, &f->image->needed)
        calls_kernel |=
            !strcasecmp(*library, "ntoskrnl.exe") || !strcasecmp(*library, "hal.dll") || strcasestr(*library, ".sys");
    return calls_kernel && reader_field(optional_header(f), 68, 2) == SUBSYSTEM_NATIVE;
}

void pe_read(Arena *a, Image *image) {
    Reader file = {image->file, image->file_size};
    PeFile f = {a, image, coff_open(a, file, header_offset(file) + 4), .budget = 8 * (uint64_t)file.size + PAGE};
    image->format = FORMAT_PE;
    image->platform = PLATFORM_WINDOWS;
    read_optional_header(&f);
    map_sections(&f);
    refuse_managed_code(&f);
    if (entry_offset(&f)) pe_add_entry(&f, f.base + entry_offset(&f), ENTRY_START);
    pe_read_imports(&f);
    pe_read_relocations(&f);
    image->fixed_address =
        f.coff.flags & RELOCATIONS_STRIPPED || (image->word == 4 && !pe_directory(&f, PE_RELOCATIONS).size);
    if (is_driver(&f)) image->kind = IMAGE_DRIVER;
    pe_read_unwind(&f);
    pe_read_tls(&f);
    pe_read_load_config(&f);
    pe_read_debug(&f);
    if (!is_by_microsoft(&f)) pe_read_mingw_tables(&f);
    pe_read_symbols(&f);
    pe_read_resources(&f);
    find_producer(&f);
    carve_claims(&f);
    find_overlay(&f);
}

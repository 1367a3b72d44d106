#include "load/coff.h"

enum { HEADER_SIZE = 20, BIG_HEADER_SIZE = 56, SECTION_SIZE = 40, SHORT_NAME = 8, LONGEST_DECORATED = 1024 };

bool coff_is_big_object(Reader file) {
    static const uint64_t class_id[] = {0x4ba9baeed1baa1c7, 0xb8dca46af6fa20af};
    return reader_field(file, 0, 4) == 0xffff0000 && reader_field(file, 12, 8) == class_id[0] &&
           reader_field(file, 20, 8) == class_id[1];
}

const char *coff_machine_name(unsigned machine) {
    static const struct {
        unsigned machine;
        const char *name;
    } machines[] = {{0x1c0, "ARM"},        {0x1c2, "ARM"},          {0x1c4, "ARM"},    {0xaa64, "AArch64"},
                    {0xa641, "AArch64"},   {0x200, "Itanium"},      {0x166, "MIPS"},   {0x1f0, "PowerPC"},
                    {0x184, "Alpha"},      {0x5064, "RISC-V"},      {0x1a2, "SuperH"}, {0x1a6, "SuperH"},
                    {0x6264, "LoongArch"}, {0xebc, "EFI byte code"}};
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (machines[i].machine == machine) return machines[i].name;
    return NULL;
}

static unsigned symbol_size(const CoffFile *f) { return f->is_big ? 20 : 18; }

static const char *long_name(const CoffFile *f, uint64_t offset) {
    return offset >= sizeof(uint32_t) && offset < f->strings.size ? (const char *)f->strings.bytes + offset : "";
}

static const char *short_name(const CoffFile *f, Reader record) {
    const char *name = (const char *)record.bytes;
    return memchr(name, 0, SHORT_NAME) ? name : arena_string(f->arena, name, SHORT_NAME);
}

static void find_symbols(CoffFile *f) {
    Reader table = reader_at(f->file, f->symbols_offset, f->symbols_offset ? UINT64_MAX : 0);
    uint64_t declared = (uint64_t)f->symbol_count * symbol_size(f);
    f->symbol_count = (uint32_t)(MIN(declared, table.size) / symbol_size(f));
    f->strings = reader_at(table, declared, reader_field(table, declared, 4));
    f->symbols_end = table.size ? f->symbols_offset + MIN(declared, table.size) + f->strings.size : 0;
    while (f->strings.size && f->strings.bytes[f->strings.size - 1]) f->strings.size--;
}

static void read_sections(CoffFile *f, uint64_t offset, uint64_t count) {
    for (uint64_t i = 0; i < count; i++) {
        Reader r = reader_at(f->file, offset + i * SECTION_SIZE, SECTION_SIZE);
        if (r.size < SECTION_SIZE) break;
        CoffSection s = {short_name(f, r),       reader_field(r, 8, 4),  reader_field(r, 12, 4),
                         reader_field(r, 16, 4), reader_field(r, 20, 4), reader_field(r, 24, 4),
                         reader_field(r, 32, 2), reader_field(r, 36, 4)};
        const char *name = s.name[0] == '/' ? long_name(f, strtoull(s.name + 1, NULL, 10)) : "";
        if (*name) s.name = name;
        VEC_PUSH(f->arena, &f->sections, s);
    }
}

CoffFile coff_open(Arena *a, Reader file, uint64_t offset) {
    CoffFile f = {a, file, .is_big = coff_is_big_object(file)};
    uint64_t size = f.is_big ? BIG_HEADER_SIZE : HEADER_SIZE;
    Reader header = reader_at(file, offset, size);
    if (header.size < size) err_raise(ERR_MALFORMED, "the file is truncated inside its COFF header");
    f.machine = reader_field(header, f.is_big ? 6 : 0, 2);
    if (f.machine != COFF_MACHINE_X86 && f.machine != COFF_MACHINE_X64) {
        const char *name = coff_machine_name(f.machine);
        err_raise(ERR_UNSUPPORTED, arena_format(a, "this is a Windows file for %s; only x86 and x86-64 can be read",
                                                name ? name : arena_format(a, "machine type 0x%x", f.machine)));
    }
    f.timestamp = reader_field(header, f.is_big ? 8 : 4, 4);
    f.symbols_offset = reader_field(header, f.is_big ? 48 : 8, 4);
    f.symbol_count = reader_field(header, f.is_big ? 52 : 12, 4);
    f.optional_offset = offset + size;
    f.optional_size = f.is_big ? 0 : reader_field(header, 16, 2);
    f.flags = f.is_big ? 0 : reader_field(header, 18, 2);
    find_symbols(&f);
    read_sections(&f, f.optional_offset + f.optional_size,
                  f.is_big ? reader_field(header, 44, 4) : reader_field(header, 2, 2));
    return f;
}

uint32_t coff_symbol(const CoffFile *f, uint32_t index, CoffSymbol *symbol) {
    enum { FUNCTION_TYPE = 0x20, FIRST_SPECIAL_SECTION = 0xff00 };
    unsigned size = symbol_size(f);
    uint64_t offset = f->symbols_offset + (uint64_t)index * size;
    Reader r = reader_at(f->file, offset, size);
    REQUIRE(r.size == size);
    symbol->name = reader_field(r, 0, 4) ? short_name(f, r) : long_name(f, reader_field(r, 4, 4));
    reader_skip(&r, SHORT_NAME);
    symbol->value = reader_number(&r, 4);
    uint64_t section = reader_number(&r, f->is_big ? 4 : 2);
    symbol->section = !f->is_big && section >= FIRST_SPECIAL_SECTION ? (int16_t)section : (int32_t)section;
    symbol->is_function = (reader_number(&r, 2) & 0x30) == FUNCTION_TYPE;
    symbol->storage = reader_number(&r, 1);
    uint32_t extra = reader_number(&r, 1);
    symbol->extra = reader_at(f->file, offset + size, (uint64_t)extra * size);
    return index + 1 + extra;
}

const char *coff_plain_name(const CoffFile *f, const char *name) {
    if (f->machine != COFF_MACHINE_X86 || (name[0] != '_' && name[0] != '@')) return name;
    name++;
    size_t end = strnlen(name, LONGEST_DECORATED), length = end;
    while (length && name[length - 1] >= '0' && name[length - 1] <= '9') length--;
    bool counts_bytes = !name[end] && length > 1 && length < end && name[length - 1] == '@';
    return counts_bytes ? arena_string(f->arena, name, length - 1) : name;
}

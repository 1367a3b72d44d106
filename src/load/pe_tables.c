/* The directories that describe a PE file's code: relocations, unwind ranges, thread-local data and guards. */
#include "base/text.h"
#include "load/pe_file.h"

enum {
    DEBUG_ENTRY_SIZE = 28,
    MOST_CALLBACKS = 1024,
    LARGEST_CONFIG = 1024,
};

static void claim_directory(PeFile *f, const char *name, PeDirectory directory) {
    pe_claim(f, name, f->base + f->directories[directory].offset, pe_directory(f, directory).size, SECTION_OTHER);
}

static Reloc rebased_word(const PeFile *f, uint64_t place, uint64_t value) {
    /* A table's biased base may lie outside the file. */
    if (value - f->base > UINT32_MAX) return (Reloc){place, f->base, (int64_t)(value - f->base), RELOC_ADDRESS};
    return (Reloc){place, value, 0, RELOC_ADDRESS};
}

void pe_read_relocations(PeFile *f) {
    enum { PADDING = 0, WHOLE_32 = 3, WHOLE_64 = 10, BLOCK_HEADER = 8 };
    Image *image = f->image;
    Reader table = pe_directory(f, PE_RELOCATIONS);
    __typeof__(image->relocs) found = {0};
    for (uint64_t at = 0, size; (size = reader_field(table, at + 4, 4)) >= BLOCK_HEADER; at += size) {
        Reader block = reader_at(table, at + BLOCK_HEADER, size - BLOCK_HEADER);
        uint64_t page = f->base + reader_field(table, at, 4);
        while (reader_more(&block)) {
            uint64_t entry = reader_number(&block, 2), place = page + (entry & 0xfff);
            Reader word = pe_bytes(f, place, image->word);
            /* The slot of a delayed import first points to the code that binds it. */
            if (entry >> 12 == PADDING || word.size < image->word || image_reloc(image, place)) continue;
            bool is_whole = entry >> 12 == (image->word == 8 ? WHOLE_64 : WHOLE_32);
            VEC_PUSH(f->arena, &found,
                     is_whole ? rebased_word(f, place, reader_number(&word, image->word))
                              : (Reloc){place, .kind = RELOC_UNKNOWN});
        }
    }
    VEC_EACH (reloc, &found) VEC_PUSH(f->arena, &image->relocs, *reloc);
    settle_relocs(image);
    claim_directory(f, ".reloc", PE_RELOCATIONS);
}

void pe_read_unwind(PeFile *f) {
    if (f->image->word == 8) {
        unwind_read_functions(f->arena, f->image, pe_directory(f, PE_EXCEPTIONS), f->base);
        claim_directory(f, ".pdata", PE_EXCEPTIONS);
    }
    VEC_EACH (section, &f->image->sections)
        if (f->image->word == 4 && !strncmp(section->name, ".eh_fram", 8) &&
            pe_spend(f, pe_bytes(f, section->address, section->size).size))
            unwind_read_table(f->arena, f->image, section->address, section->size);
    settle_unwind(f->image);
}

void pe_read_tls(PeFile *f) {
    Image *image = f->image;
    unsigned word = image->word;
    Reader r = pe_bytes(f, f->base + f->directories[PE_TLS].offset, f->directories[PE_TLS].offset ? 4 * word + 8 : 0);
    uint64_t start = reader_number(&r, word), end = reader_number(&r, word), index = reader_number(&r, word);
    uint64_t callbacks = reader_number(&r, word), zeros = reader_number(&r, 4),
             alignment = reader_number(&r, 4) >> 20 & 15;
    if (r.bad) return;
    pe_claim(f, ".tlsdir", f->base + f->directories[PE_TLS].offset, r.size, SECTION_OTHER);
    const Segment *segment = image_segment(image, start);
    uint64_t size = segment && end > start ? MIN(end, segment->address + segment->size) - start : 0;
    image->thread_block = (ThreadBlock){start, pe_bytes(f, start, size).size, MIN(size + zeros, INT32_MAX),
                                        alignment ? bit_at(alignment - 1) : word};
    image->windows.tls_index = index;
    pe_claim(f, ".tls", start, size, SECTION_OTHER);
    Reader list = pe_bytes(f, callbacks, (uint64_t)MOST_CALLBACKS * word);
    for (uint64_t callback; (callback = reader_number(&list, word));) pe_add_entry(f, callback, ENTRY_TLS_CALLBACK);
}

/* Where a field lies in the load configuration of PE32 and of PE32+. */
typedef struct {
    unsigned narrow, wide;
} ConfigField;

static uint64_t config_word(const PeFile *f, Reader config, ConfigField field) {
    return reader_field(config, f->image->word == 8 ? field.wide : field.narrow, f->image->word);
}

/* The table's address is followed by the number of its rows, each of which starts with a function's offset. */
static void read_handlers(PeFile *f, Reader config, ConfigField table, unsigned row_size) {
    uint64_t count = (uint32_t)config_word(f, config, (ConfigField){table.narrow + 4, table.wide + 8});
    Reader rows = pe_bytes(f, config_word(f, config, table), count * row_size);
    pe_claim(f, ".guard", config_word(f, config, table), rows.size, SECTION_OTHER);
    for (uint64_t at = 0; at + row_size <= rows.size; at += row_size)
        VEC_PUSH(f->arena, &f->image->windows.handlers, f->base + reader_field(rows, at, 4));
}

void pe_read_load_config(PeFile *f) {
    static const ConfigField safe_handlers = {64, 96}, guarded_functions = {80, 128}, guard_flags = {88, 144};
    static const ConfigField checks[] = {{72, 112}, {172, 280}}, dispatchers[] = {{76, 120}, {176, 288}, {180, 296}};
    uint64_t address = f->base + f->directories[PE_LOAD_CONFIG].offset;
    if (address == f->base) return;
    Reader config = pe_bytes(f, address, MIN(reader_field(pe_bytes(f, address, 4), 0, 4), LARGEST_CONFIG));
    pe_claim(f, ".loadcfg", address, config.size, SECTION_OTHER);
    WindowsDetails *details = &f->image->windows;
    for (size_t i = 0; i < COUNT_OF(checks); i++) details->guard_checks[i] = config_word(f, config, checks[i]);
    for (size_t i = 0; i < COUNT_OF(dispatchers); i++)
        details->guard_dispatchers[i] = config_word(f, config, dispatchers[i]);
    read_handlers(f, config, safe_handlers, 4);
    read_handlers(f, config, guarded_functions, 4 + ((uint32_t)config_word(f, config, guard_flags) >> 28));
}

/* The identifier is written as symbol servers want it: the PDB's GUID, then its age. */
static void read_pdb_record(PeFile *f, uint64_t address) {
    enum { RSDS = 0x53445352, PATH_OFFSET = 24 };
    static const uint8_t field_sizes[] = {4, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1};
    Reader r = pe_bytes(f, address, PATH_OFFSET);
    if (r.size < PATH_OFFSET || reader_number(&r, 4) != RSDS) return;
    Text id = {f->arena};
    for (size_t i = 0; i < COUNT_OF(field_sizes); i++)
        text_format(&id, "%0*x", 2 * field_sizes[i], (unsigned)reader_number(&r, field_sizes[i]));
    text_hex(&id, reader_number(&r, 4));
    f->image->build_id = text_string(&id);
    const char *path = pe_string(f, address + PATH_OFFSET);
    if (path && *path) f->image->windows.pdb_path = path;
}

void pe_read_debug(PeFile *f) {
    enum { CODEVIEW = 2 };
    Reader table = pe_directory(f, PE_DEBUG);
    claim_directory(f, ".debug", PE_DEBUG);
    for (uint64_t at = 0; at + DEBUG_ENTRY_SIZE <= table.size; at += DEBUG_ENTRY_SIZE) {
        uint64_t address = f->base + reader_field(table, at + 20, 4);
        if (!pe_is_code(f, address)) pe_claim(f, ".debug", address, reader_field(table, at + 16, 4), SECTION_OTHER);
        if (reader_field(table, at + 12, 4) == CODEVIEW && !f->image->build_id) read_pdb_record(f, address);
    }
}

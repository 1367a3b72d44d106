/* Go's table of functions, the pclntab, which its runtime needs and stripping leaves. The layouts are those that
 * package debug/gosym reads. */
#include "load/format.h"

enum { LONGEST_NAME = 4096, HEADER_SIZE = 8 };

typedef struct {
    const char *magic;
    unsigned names_word, functions_word; /* of the header, which give those offsets; 0 if offsets are from its start */
    bool is_compact;                     /* entries are 32 bits, from the start of the code */
} Layout;

static const Layout layouts[] = {
    {"\xf1\xff\xff\xff\0\0\1", 3, 7, true}, /* from Go 1.20 */
    {"\xf0\xff\xff\xff\0\0\1", 3, 7, true}, /* 1.18 */
    {"\xfa\xff\xff\xff\0\0\1", 2, 6},       /* 1.16 */
    {"\xfb\xff\xff\xff\0\0\1"},             /* 1.2 */
};

typedef struct {
    Image *image;
    const Layout *layout;
    uint64_t address;
} Table;

static uint64_t number_at(const Table *t, uint64_t address, unsigned size) {
    uint64_t value;
    return image_read(t->image, address, size, &value) ? value : 0;
}

static uint64_t header_word(const Table *t, unsigned index) {
    return number_at(t, t->address + HEADER_SIZE + (uint64_t)index * t->image->word, t->image->word);
}

static const char *name_at(const Image *image, uint64_t address) {
    size_t available;
    const uint8_t *bytes = image_bytes(image, address, &available);
    return bytes && *bytes && memchr(bytes, 0, MIN(available, LONGEST_NAME)) ? (const char *)bytes : NULL;
}

static uint64_t start_of_code(const Table *t) {
    if (!t->layout->is_compact) return 0;
    if (header_word(t, 2)) return header_word(t, 2);
    VEC_EACH (section, &t->image->sections) /* newer linkers leave it out */
        if (!strcmp(section->name, ".text")) return section->address;
    return 0;
}

/* Stops at the first entry that makes no sense, so bytes that only look like a table give nothing. */
static bool add_functions(Arena *a, const Table *t) {
    Image *image = t->image;
    const Layout *layout = t->layout;
    unsigned size = layout->is_compact ? 4 : image->word;
    uint64_t code = start_of_code(t);
    uint64_t names = t->address + (layout->names_word ? header_word(t, layout->names_word) : 0);
    uint64_t records = t->address + (layout->functions_word ? header_word(t, layout->functions_word) : 0);
    uint64_t at = layout->functions_word ? records : t->address + HEADER_SIZE + image->word;
    uint32_t before = image->symbols.count;
    for (uint64_t left = MIN(header_word(t, 0), image->file_size / size); left; left--, at += (uint64_t)2 * size) {
        uint64_t entry = number_at(t, at, size), next = number_at(t, at + (uint64_t)2 * size, size);
        uint64_t record = records + number_at(t, at + size, size);
        const Segment *segment = image_segment(image, code + entry);
        const char *name = name_at(image, names + number_at(t, record + size, 4));
        if (!segment || !(segment->access & MAY_EXECUTE) || next < entry || number_at(t, record, size) != entry) break;
        uint64_t room = segment->size - (code + entry - segment->address);
        if (name)
            VEC_PUSH(a, &image->symbols, (Symbol){name, NULL, code + entry, MIN(next - entry, room), SYMBOL_FUNCTION});
    }
    return image->symbols.count > before;
}

static bool has_function(const Image *image, const char *name) {
    VEC_EACH (symbol, &image->symbols)
        if (!strcmp(symbol->name, name)) return true;
    return false;
}

static const Layout *read_table_in(Arena *a, Image *image, const Section *section) {
    size_t size;
    const uint8_t *bytes = image_bytes(image, section->address, &size);
    size = MIN(size, section->size);
    for (size_t at = -section->address % 4; at + HEADER_SIZE <= size; at += 4) {
        if (bytes[at + HEADER_SIZE - 1] != image->word) continue;
        for (const Layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++)
            if (!memcmp(bytes + at, layout->magic, HEADER_SIZE - 1) &&
                add_functions(a, &(Table){image, layout, section->address + at}))
                return layout;
    }
    return NULL;
}

void go_read_functions(Arena *a, Image *image) {
    static const char runtime_name[] = "runtime.goexit";
    if (!memmem(image->file, image->file_size, runtime_name, sizeof runtime_name)) return;
    const Layout *layout = NULL;
    uint64_t scanned = 0; /* the same bytes may be mapped many times */
    VEC_EACH (section, &image->sections) {
        if (layout || scanned > image->file_size ||
            (section->role != SECTION_CONSTANT && section->role != SECTION_DATA))
            continue;
        layout = read_table_in(a, image, section);
        scanned += section->size;
    }
    if (!layout) return;
    settle_symbols(image);
    image->has_go_runtime = true;
    /* Arguments have been in registers since Go 1.17, on x86-64 only. */
    bool uses_registers = image->word == 8 && (layout->is_compact || has_function(image, "runtime.spillArgs"));
    if (uses_registers) image->platform = PLATFORM_GO;
}

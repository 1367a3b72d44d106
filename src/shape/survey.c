/* survey.c: what the file's tables and a scan of its bytes say about its code, before any of it is decoded. */
#include "base/bits.h"
#include "base/sort.h"
#include "base/sorted.h"
#include "load/modules.h"
#include "shape/atlas.h"
#include "shape/lists.h"

enum { STUB_ALIGNMENT = 8, TABLE_ALIGNMENT = 4, BYTES_IN_SCAN = 1 << 17 };

static Code stored_bytes(const Image *image, const Section *section) {
    Code code = {section->address};
    code.bytes = image_bytes(image, section->address, &code.size);
    code.size = code.bytes ? MIN(code.size, section->size) : 0;
    return code;
}

static void find_regions(Atlas *atlas) {
    VEC_EACH (section, &atlas->image->sections) {
        if (section->role != SECTION_CODE && section->role != SECTION_STUBS) continue;
        Region region = {stored_bytes(atlas->image, section), atlas->code_size, section->role == SECTION_STUBS};
        if (region.code.size) VEC_PUSH(atlas->arena, &atlas->regions, region);
        atlas->code_size += region.code.size;
    }
    if (atlas->code_size > 2 * (uint64_t)modules_size(atlas->image))
        err_raise(ERR_BUDGET, "the same bytes are mapped as code many times over");
    for (Mark mark = 0; mark < MARK_KINDS; mark++)
        atlas->marks[mark] = NEW(atlas->arena, uint64_t, atlas->code_size / 64 + 1);
}

static bool is_function_symbol(const Symbol *symbol) {
    return symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_IFUNC;
}

/* Code that the compiler set apart from its function: a cold part, or one of clang's basic block sections. */
static bool is_split_part(const Symbol *symbol) {
    if (!is_function_symbol(symbol) && symbol->kind != SYMBOL_UNKNOWN) return false;
    if (strstr(symbol->name, ".__part.")) return true;
    const char *suffix = strstr(symbol->name, ".cold");
    return suffix && (!suffix[strlen(".cold")] || suffix[strlen(".cold")] == '.');
}

static void add_extent(Atlas *atlas, uint64_t address, uint64_t size) {
    const Region *region = atlas_region(atlas, address);
    if (!region || region->holds_stubs || !size) return;
    VEC_PUSH(atlas->arena, &atlas->extents,
             (Extent){address, address + MIN(size, code_from(region->code, address).size)});
}

static void find_extents(Atlas *atlas) {
    const Image *image = atlas->image;
    VEC_EACH (range, &image->unwind) add_extent(atlas, range->address, range->size);
    VEC_EACH (symbol, &image->symbols)
        if (is_function_symbol(symbol)) add_extent(atlas, symbol->address, symbol->size);
    VEC_SORT_BY(atlas->arena, &atlas->extents, address);
    uint32_t kept = 0;
    VEC_EACH (extent, &atlas->extents) {
        Extent *last = kept ? &atlas->extents.at[kept - 1] : NULL;
        if (last && extent->address < last->end)
            last->end = MAX(last->end, extent->end);
        else
            atlas->extents.at[kept++] = *extent;
    }
    atlas->extents.count = kept;
}

static void add_code_pointer(Atlas *atlas, uint64_t target, uint64_t place) {
    if (!atlas_region(atlas, target)) return;
    atlas_mark(atlas, MARK_POINTED, target, target + 1);
    if (place % TABLE_ALIGNMENT == 0) VEC_PUSH(atlas->arena, &atlas->code_pointers, (CodePointer){target, place});
}

/* Some bytes of code or data, and the addresses that they seem to hold. */
typedef struct {
    Code bytes;
    bool is_code;
    CodePointerVec pointers;
    U64Vec mentions;
} Scan;

typedef struct {
    Atlas *atlas;
    VEC(Scan) all;
} Scans;

/* With no relocations to say, any word may be a pointer, even an unaligned one in a packed struct. */
static void scan_for_code_pointers(Arena *a, const Atlas *atlas, Scan *scan) {
    unsigned word = atlas->image->word;
    uint64_t lowest = atlas->regions.at[0].code.address;
    uint64_t span = VEC_LAST(&atlas->regions).code.address + VEC_LAST(&atlas->regions).code.size - lowest;
    Code data = scan->bytes;
    for (size_t i = 0; i + word <= data.size; i++) {
        uint64_t value = stored_word(data.bytes + i, word);
        if (value - lowest < span) VEC_PUSH(a, &scan->pointers, (CodePointer){value, data.address + i});
    }
}

static void run_scan(void *context, Worker *worker, uint32_t index) {
    const Scans *scans = context;
    Scan *scan = &scans->all.at[index];
    if (scan->is_code)
        idiom_scan_mentions(&worker->scratch, scans->atlas->image, scan->bytes, &scan->mentions);
    else
        scan_for_code_pointers(&worker->scratch, scans->atlas, scan);
    VEC_MOVE(&worker->interim, &scan->mentions);
    VEC_MOVE(&worker->interim, &scan->pointers);
}

/* They overlap, so that what lies on a border is whole in one of them. */
static void add_scans(Scans *scans, Code bytes, bool is_code) {
    size_t longest = BYTES_IN_SCAN + (is_code ? MENTION_BYTES : scans->atlas->image->word) - 1;
    for (; bytes.size; bytes = code_from(bytes, bytes.address + BYTES_IN_SCAN))
        VEC_PUSH(scans->atlas->arena, &scans->all,
                 (Scan){{bytes.address, bytes.bytes, MIN(bytes.size, longest)}, is_code});
}

static bool holds_data(const Section *section) {
    return section->role == SECTION_CONSTANT || section->role == SECTION_DATA || section->role == SECTION_GOT;
}

static Scans scan_file(Atlas *atlas) {
    const Image *image = atlas->image;
    Scans scans = {atlas};
    VEC_EACH (region, &atlas->regions)
        if (!region->holds_stubs) add_scans(&scans, region->code, true);
    if (image_hides_addresses(image)) {
        VEC_EACH (section, &image->sections)
            if (holds_data(section)) add_scans(&scans, stored_bytes(image, section), false);
        Section thread_block = {.address = image->thread_block.address, .size = image->thread_block.stored};
        add_scans(&scans, stored_bytes(image, &thread_block), false);
    }
    pool_run(atlas->pool, scans.all.count, run_scan, &scans, NULL);
    return scans;
}

static void find_code_pointers(Atlas *atlas, const Scans *scans) {
    const Image *image = atlas->image;
    VEC_EACH (reloc, &image->relocs) {
        if (reloc->kind == RELOC_ADDRESS || reloc->kind == RELOC_ADDRESS32)
            add_code_pointer(atlas, reloc->target + (uint64_t)reloc->addend, reloc->place);
        if (reloc->kind == RELOC_IFUNC) add_code_pointer(atlas, reloc->target, reloc->place);
    }
    VEC_EACH (scan, &scans->all)
        VEC_EACH (pointer, &scan->pointers) add_code_pointer(atlas, pointer->target, pointer->place);
    VEC_SORT_BY(atlas->arena, &atlas->code_pointers, place);
    VEC_SORT_BY(atlas->arena, &atlas->code_pointers, target);
}

uint32_t atlas_first_pointer(const Atlas *atlas, uint64_t address) {
    return FIRST_AT_LEAST(&atlas->code_pointers, target, address);
}

static void note_mention(Atlas *atlas, uint64_t address) {
    const Section *section = image_section(atlas->image, address);
    if (section->role == SECTION_CONSTANT && address % TABLE_ALIGNMENT == 0)
        map_put(atlas->arena, &atlas->mentioned, address, 1);
    /* In a whole run the traces say exactly which addresses are taken. */
    if (section->role == SECTION_CODE && atlas->whole) atlas_mark(atlas, MARK_MENTIONED, address, address + 1);
    if (!atlas->whole) atlas_mark(atlas, MARK_POINTED, address, address + 1);
}

static void add_stubs(Atlas *atlas, Code code) {
    while (code.size) {
        Stub stub = idiom_stub(atlas->image, code);
        bool is_bound = stub.slot && image_reloc(atlas->image, stub.slot);
        if (is_bound) atlas_add(atlas, code.address, BY_NAME);
        code = code_from(code, code.address + (uint64_t)align_up(is_bound ? stub.size : 1, STUB_ALIGNMENT));
    }
}

static void add_named(Atlas *atlas, uint64_t address, bool called_from_outside) {
    atlas_add(atlas, address, BY_NAME);
    if (called_from_outside) atlas_mark(atlas, MARK_POINTED, address, address + 1);
}

static void add_functions(Atlas *atlas) {
    const Image *image = atlas->image;
    VEC_RESERVE(atlas->arena, &atlas->functions,
                atlas->extents.count + image->imports.count + atlas->extents.count / 8);
    map_reserve(atlas->arena, &atlas->index, atlas->extents.count);
    VEC_EACH (region, &atlas->regions)
        if (region->holds_stubs) add_stubs(atlas, region->code);
    VEC_EACH (entry, &image->entries) add_named(atlas, entry->address, true);
    VEC_EACH (handler, &image->windows.handlers) atlas_add(atlas, *handler, BY_POINTER);
    VEC_EACH (reloc, &image->relocs)
        if (reloc->kind == RELOC_IFUNC) add_named(atlas, reloc->target, true);
    VEC_EACH (symbol, &image->symbols) {
        bool untyped_export = symbol->kind == SYMBOL_UNKNOWN && symbol->exported && symbol->size;
        if (is_split_part(symbol))
            atlas_demote(atlas, symbol->address);
        else if (is_function_symbol(symbol) || untyped_export)
            add_named(atlas, symbol->address, symbol->exported);
    }
    VEC_EACH (range, &image->unwind) {
        const Extent *extent = atlas_extent(atlas, range->address);
        if (range->mid_frame)
            atlas_demote(atlas, range->address);
        else if (extent && extent->address == range->address)
            atlas_add(atlas, range->address, BY_UNWIND);
    }
}

void atlas_survey(Atlas *atlas) {
    find_regions(atlas);
    if (!atlas->regions.count) return;
    atlas_describe_imports(atlas);
    find_extents(atlas);
    Scans scans = scan_file(atlas);
    find_code_pointers(atlas, &scans);
    VEC_EACH (scan, &scans.all)
        VEC_EACH (address, &scan->mentions) note_mention(atlas, *address);
    add_functions(atlas);
}

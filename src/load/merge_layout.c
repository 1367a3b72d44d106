/* Addresses. The first object's code starts at CODE_ADDRESS, so its offsets are those that objdump shows. */
#include "base/bits.h"
#include "load/format.h"
#include "load/merge.h"

enum { CODE_ADDRESS = 0x400000, PAGE = 4096, CODE_GAP = 16, LARGEST_IMAGE = 0x7f000000 };

/* One input section. Those with the same `run` become one section of the image, and each other one its own. */
typedef struct {
    const ObjectSection *section;
    PlacedSection *placed;
    uint32_t module;
    uint32_t run;   /* or 0 */
    uint32_t order; /* in the inputs */
} Piece;

typedef struct {
    Merger *merger;
    VEC(Piece) pieces;
    uint32_t next_piece;
    uint64_t address, segment_start;
} Layout;

static bool is_thread(Content content) { return content == CONTENT_THREAD_DATA || content == CONTENT_THREAD_ZEROED; }

/* The linker defines __start_NAME and __stop_NAME around all the sections of one name, once it has them all. */
static Global *bound_of(const Merger *m, const char *which, const char *name) {
    Global *global = name[0] == '.' || !m->whole_program
                         ? NULL
                         : merge_global(m, arena_format(m->arena, "__%s_%.200s", which, name));
    return global && global->state < GLOBAL_WEAK ? global : NULL;
}

static bool is_concatenated(const Merger *m, const char *name) {
    return !strcmp(name, ".init") || !strcmp(name, ".fini") || bound_of(m, "start", name) || bound_of(m, "stop", name);
}

/* clang makes tables of offsets to strings, which hold only while the two stay together. */
static bool has_relative_tables(const ObjectFile *file) {
    VEC_EACH (section, &file->sections)
        for (uint32_t i = 0; section->content == CONTENT_CONSTANT && i < section->relocs.count; i++) {
            const ObjectSymbol *symbol = &file->symbols.at[section->relocs.at[i].symbol];
            if (section->relocs.at[i].base == FROM_PLACE && symbol->home == HOME_SECTION &&
                file->sections.at[symbol->section].content == CONTENT_CONSTANT)
                return true;
        }
    return false;
}

static int compare_pieces(const void *left, const void *right) {
    const Piece *x = left, *y = right;
    Content content = x->section->content;
    if (content != y->section->content) return COMPARE(content, y->section->content);
    bool has_priority = content == CONTENT_CONSTRUCTORS || content == CONTENT_DESTRUCTORS;
    if (has_priority && x->section->priority != y->section->priority)
        return COMPARE(x->section->priority, y->section->priority);
    return x->run != y->run ? COMPARE(x->run, y->run) : COMPARE(x->order, y->order);
}

static void gather_pieces(Layout *l) {
    Merger *m = l->merger;
    Dictionary named_runs = {0};
    uint32_t runs = 0;
    VEC_EACH (linked, &m->objects) {
        uint32_t constants = has_relative_tables(linked->file) ? ++runs : 0;
        for (uint32_t i = 0; i < linked->file->sections.count; i++) {
            const ObjectSection *section = &linked->file->sections.at[i];
            if (linked->sections[i].is_discarded) continue;
            uint32_t run = dictionary_get(&named_runs, section->name);
            if (!run && is_concatenated(m, section->name))
                dictionary_put(m->arena, &named_runs, section->name, run = ++runs);
            if (!run && section->content == CONTENT_CONSTANT) run = constants;
            VEC_PUSH(m->arena, &l->pieces,
                     (Piece){section, &linked->sections[i], linked->module, run, l->pieces.count});
        }
    }
    VEC_SORT(&l->pieces, compare_pieces);
}

static uint64_t allocate(Layout *l, uint64_t size, uint64_t alignment) {
    uint64_t address = (uint64_t)align_up((int64_t)l->address, (int64_t)alignment);
    if (size > LARGEST_IMAGE || address + size > LARGEST_IMAGE)
        err_raise(ERR_UNSUPPORTED, "the program's memory is larger than the limit of 2 GiB");
    l->address = address + size;
    return address;
}

static uint64_t add_section(Layout *l, Section section) {
    section.address = allocate(l, section.size, section.alignment);
    VEC_PUSH(l->merger->arena, &l->merger->image->sections, section);
    return section.address;
}

static SectionRole role_of(Content content) {
    return content_is_code(content)      ? SECTION_CODE
           : content == CONTENT_CONSTANT ? SECTION_CONSTANT
           : content == CONTENT_DATA     ? SECTION_DATA
           : content == CONTENT_ZEROED   ? SECTION_ZEROED
                                         : SECTION_OTHER;
}

static void place_piece(Layout *l, const Piece *piece) {
    Merger *m = l->merger;
    const ObjectSection *s = piece->section;
    SectionRole role = role_of(s->content);
    if (piece->run && piece > l->pieces.at && piece[-1].run == piece->run && piece[-1].section->content == s->content) {
        Section *joined = &VEC_LAST(&m->image->sections);
        piece->placed->address = allocate(l, s->size, s->alignment);
        joined->size = l->address - joined->address;
        joined->alignment = MAX(joined->alignment, s->alignment);
    } else if (is_thread(s->content)) {
        piece->placed->address = allocate(l, s->size, s->alignment);
    } else {
        bool is_first = l->address == CODE_ADDRESS || l->address == l->segment_start;
        if (!is_first && s->size)
            allocate(l, role == SECTION_CODE || role == SECTION_OTHER ? CODE_GAP : SECTION_GAP, 1);
        piece->placed->address = add_section(l, (Section){s->name, 0, s->size, s->alignment, role, piece->module});
    }
    Global *start = bound_of(m, "start", s->name), *stop = bound_of(m, "stop", s->name);
    if (start && !start->address) start->address = piece->placed->address;
    if (stop) stop->address = l->address;
}

static void place_up_to(Layout *l, Content last) {
    for (; l->next_piece < l->pieces.count && l->pieces.at[l->next_piece].section->content <= last; l->next_piece++)
        place_piece(l, &l->pieces.at[l->next_piece]);
}

static void end_segment(Layout *l, unsigned access, bool is_stored) {
    Merger *m = l->merger;
    Segment segment = {l->segment_start, l->address - l->segment_start, .access = access};
    segment.stored = is_stored ? segment.size : 0;
    segment.bytes = NEW(m->arena, uint8_t, segment.stored);
    if (segment.size) VEC_PUSH(m->arena, &m->image->segments, segment);
    l->segment_start = l->address = allocate(l, 0, PAGE) + PAGE;
}

/* Cold parts go before the rest, where discovery expects them. */
static void place_code(Layout *l) {
    Merger *m = l->merger;
    uint64_t cold = 0;
    VEC_EACH (piece, &l->pieces)
        if (piece->section->content == CONTENT_COLD_CODE)
            cold += piece->section->size + piece->section->alignment + CODE_GAP;
    l->segment_start = l->address = CODE_ADDRESS - (uint64_t)align_up((int64_t)MIN(cold, CODE_ADDRESS / 2), PAGE);
    place_up_to(l, CONTENT_COLD_CODE);
    l->address = MAX(l->address, CODE_ADDRESS);
    place_up_to(l, CONTENT_CODE);
    allocate(l, CODE_GAP, 1);
    m->stubs = add_section(l, (Section){".iplt", 0, (uint64_t)m->stub_count * STUB_SIZE, STUB_SIZE, SECTION_STUBS});
    end_segment(l, MAY_READ | MAY_EXECUTE, true);
}

static void place_thread_block(Layout *l) {
    ThreadBlock *block = &l->merger->image->thread_block;
    block->alignment = 1;
    VEC_EACH (piece, &l->pieces)
        if (is_thread(piece->section->content)) block->alignment = MAX(block->alignment, piece->section->alignment);
    allocate(l, SECTION_GAP, 1);
    block->address = allocate(l, 0, block->alignment);
    place_up_to(l, CONTENT_THREAD_DATA);
    block->stored = l->address - block->address;
    place_up_to(l, CONTENT_THREAD_ZEROED);
    block->size = l->address - block->address;
    l->address = block->address;
    add_section(l, (Section){".tdata", 0, block->stored, block->alignment, SECTION_OTHER});
}

static void place_commons(Layout *l) {
    VEC_EACH (global, &l->merger->globals) {
        if (global->state != GLOBAL_COMMON) continue;
        allocate(l, SECTION_GAP, 1);
        global->address = add_section(l, (Section){"COMMON", 0, global->size, global->alignment, SECTION_ZEROED,
                                                   l->merger->objects.at[global->object].module});
    }
}

static void place_imports(Merger *m) {
    Image *image = m->image;
    uint32_t next = 0;
    VEC_EACH (global, &m->globals) {
        if (global->state >= GLOBAL_WEAK || !global->is_used || global->address) continue;
        global->is_import = true;
        global->address = import_address(image, next);
        next += (uint32_t)(global->size / IMPORT_SPACING) + 1;
        const char *version = image->format == FORMAT_ELF ? strchr(global->name, '@') : NULL;
        const char *name =
            version ? arena_string(m->arena, global->name, (size_t)(version - global->name)) : global->name;
        VEC_PUSH(m->arena, &image->imports,
                 (Import){name, version ? version + 1 : NULL, NULL, global->address, global->size,
                          global->kind == SYMBOL_IFUNC ? SYMBOL_FUNCTION : global->kind, !global->is_wanted});
    }
}

uint8_t *merge_bytes(const Merger *m, uint64_t address) {
    size_t available;
    return (uint8_t *)image_bytes(m->image, address, &available);
}

void merge_lay_out(Merger *m) {
    Image *image = m->image;
    Layout l = {m};
    gather_pieces(&l);
    place_code(&l);
    place_up_to(&l, CONTENT_DESTRUCTORS);
    allocate(&l, SECTION_GAP, 1);
    image->got = add_section(&l, (Section){".got", 0, m->got_size, image->word, SECTION_GOT});
    place_thread_block(&l);
    end_segment(&l, MAY_READ, true);
    place_up_to(&l, CONTENT_DATA);
    end_segment(&l, MAY_READ | MAY_WRITE, true);
    place_up_to(&l, CONTENT_ZEROED);
    place_commons(&l);
    end_segment(&l, MAY_READ | MAY_WRITE, false);
    settle_segments(image);
    settle_sections(image);

    VEC_EACH (piece, &l.pieces)
        if (piece->section->bytes && piece->section->size)
            piece->placed->bytes =
                memcpy(merge_bytes(m, piece->placed->address), piece->section->bytes, piece->section->size);
    Global *got = merge_global(m, "_GLOBAL_OFFSET_TABLE_"), *block = merge_global(m, "_TLS_MODULE_BASE_");
    if (got) got->address = image->got;
    if (block) block->address = image->thread_block.address;
    place_imports(m);
}

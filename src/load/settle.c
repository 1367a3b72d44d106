#include "base/bits.h"
#include "load/format.h"

enum { PAGE = 4096 };

/* Keeps the items for which `condition` holds of `item`; `last` is the latest that was kept, or NULL. */
#define KEEP_IF(v, condition)                                                                                          \
    do {                                                                                                               \
        uint32_t kept = 0;                                                                                             \
        VEC_EACH (item, v) {                                                                                           \
            __typeof__(item) last = kept ? &(v)->at[kept - 1] : NULL;                                                  \
            if (condition) (v)->at[kept++] = *item;                                                                    \
        }                                                                                                              \
        (v)->count = kept;                                                                                             \
    } while (0)

#define FOLLOWS(item, last) (!(last) || (item)->address - (last)->address >= MAX((last)->size, 1))

static bool is_mapped(const Image *image, uint64_t address, uint64_t size) {
    const Segment *segment = image_segment(image, address);
    return segment && size <= segment->size - (address - segment->address);
}

static int compare_segments(const void *left, const void *right) {
    const Segment *a = left;
    const Segment *b = right;
    return COMPARE(a->address, b->address);
}

void settle_segments(Image *image) {
    VEC_SORT(&image->segments, compare_segments);
    uint32_t count = image->segments.count;
    if (!count) err_raise(ERR_MALFORMED, "the file has nothing to load");
    KEEP_IF(&image->segments, FOLLOWS(item, last));
    if (image->segments.count != count) err_raise(ERR_MALFORMED, "the file is damaged: its segments overlap");
    image->base = image->segments.at[0].address & ~(uint64_t)(PAGE - 1);
    const Segment *highest = &VEC_LAST(&image->segments);
    if (highest->size > UINT32_MAX || highest->address - image->base > UINT32_MAX - highest->size)
        err_raise(ERR_UNSUPPORTED, "the file's memory spans more than 4 GiB");
    (void)import_address(image, 0); /* raises if the memory ends too near the top */
}

uint64_t import_address(const Image *image, uint32_t index) {
    /* The gap keeps a pointer just past the last object from being taken for an import. */
    const Segment *highest = &VEC_LAST(&image->segments);
    uint64_t end = highest->address - image->base + highest->size;
    uint64_t offset = (uint64_t)align_up((int64_t)end, PAGE) + PAGE + (uint64_t)index * IMPORT_SPACING;
    if (offset > MIN(UINT32_MAX, bits_mask(8 * image->word) - image->base))
        err_raise(ERR_UNSUPPORTED, "the file's memory reaches the end of the address space");
    return image->base + offset;
}

static int compare_sections(const void *left, const void *right) {
    const Section *a = left;
    const Section *b = right;
    if (a->address != b->address) return COMPARE(a->address, b->address);
    if (a->size != b->size) return COMPARE(b->size, a->size);
    return a->role != b->role ? COMPARE(a->role, b->role) : strcmp(a->name, b->name);
}

void settle_sections(Image *image) {
    VEC_SORT(&image->sections, compare_sections);
    KEEP_IF(&image->sections, item->size && is_mapped(image, item->address, item->size) && FOLLOWS(item, last));
}

static int compare_imports(const void *left, const void *right) {
    const Import *a = left;
    const Import *b = right;
    if (a->address != b->address) return COMPARE(a->address, b->address);
    return a->size != b->size ? COMPARE(b->size, a->size) : strcmp(a->name, b->name);
}

void settle_imports(Image *image) {
    VEC_SORT(&image->imports, compare_imports);
    KEEP_IF(&image->imports, (!item->size || is_mapped(image, item->address, item->size)) && FOLLOWS(item, last));
}

static int compare_spellings(const void *left, const void *right) {
    const Symbol *a = left;
    const Symbol *b = right;
    if (a->address != b->address) return COMPARE(a->address, b->address);
    int order = strcmp(a->name, b->name);
    if (order) return order;
    if (a->exported != b->exported) return COMPARE(b->exported, a->exported);
    return strcmp(a->version ? a->version : "", b->version ? b->version : "");
}

/* Lower is better: a public, typed and current name, as a programmer would have written it. */
static unsigned awkwardness(const Symbol *s) {
    const bool faults[] = {s->kind == SYMBOL_THREAD_DATA,
                           s->kind == SYMBOL_UNKNOWN,
                           !s->exported,
                           s->hidden_version,
                           !s->size,
                           s->name[0] == '_',
                           s->weak};
    unsigned total = 0;
    for (size_t i = 0; i < COUNT_OF(faults); i++) total = 2 * total + faults[i];
    return total;
}

static int compare_symbols(const void *left, const void *right) {
    const Symbol *a = left;
    const Symbol *b = right;
    if (a->address == b->address && awkwardness(a) != awkwardness(b)) return COMPARE(awkwardness(a), awkwardness(b));
    return compare_spellings(a, b);
}

static bool repeats(const Symbol *s, const Symbol *last) {
    return last && s->address == last->address && !strcmp(s->name, last->name) &&
           (!s->exported || !compare_spellings(s, last));
}

void settle_symbols(Image *image) {
    VEC_SORT(&image->symbols, compare_spellings);
    KEEP_IF(&image->symbols,
            !repeats(item, last) && (item->kind == SYMBOL_THREAD_DATA || !image_import(image, item->address)));
    VEC_SORT(&image->symbols, compare_symbols);
}

static int compare_relocs(const void *left, const void *right) {
    const Reloc *a = left;
    const Reloc *b = right;
    if (a->place != b->place) return COMPARE(a->place, b->place);
    if (a->kind != b->kind) return COMPARE(a->kind, b->kind);
    return a->target != b->target ? COMPARE(a->target, b->target) : COMPARE(a->addend, b->addend);
}

void settle_relocs(Image *image) {
    VEC_SORT(&image->relocs, compare_relocs);
    KEEP_IF(&image->relocs, is_mapped(image, item->place, 4) && (!last || last->place != item->place));
}

static int compare_unwind(const void *left, const void *right) {
    const UnwindRange *a = left;
    const UnwindRange *b = right;
    if (a->address != b->address) return COMPARE(a->address, b->address);
    if (a->size != b->size) return COMPARE(b->size, a->size);
    return a->lsda != b->lsda ? COMPARE(a->lsda, b->lsda) : COMPARE(a->mid_frame, b->mid_frame);
}

static bool is_code(const Image *image, const UnwindRange *range) {
    return range->size && is_mapped(image, range->address, range->size) &&
           image_segment(image, range->address)->access & MAY_EXECUTE;
}

void settle_unwind(Image *image) {
    VEC_SORT(&image->unwind, compare_unwind);
    KEEP_IF(&image->unwind, is_code(image, item) && FOLLOWS(item, last));
}

void image_set_symbols(Image *image, Symbol *symbols, uint32_t count) {
    image->symbols = (__typeof__(image->symbols)){symbols, count, count};
    settle_symbols(image);
}

void image_set_relocs(Image *image, Reloc *relocs, uint32_t count) {
    image->relocs = (__typeof__(image->relocs)){relocs, count, count};
    settle_relocs(image);
}

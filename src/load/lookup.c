/* The questions that an image answers by address. Lifting asks them for most operands. */
#include "base/bits.h"
#include "base/journal.h"
#include "base/sorted.h"
#include "load/image.h"

#include <assert.h>
#include <math.h>

static const Segment *segment_at(const Image *image, uint64_t address) {
    uint32_t count = COUNT_UP_TO(&image->segments, address, address);
    const Segment *segment = count ? &image->segments.at[count - 1] : NULL;
    return segment && address - segment->address < segment->size ? segment : NULL;
}

const Segment *image_segment(const Image *image, uint64_t address) {
    journal_ask(image->journal, ASK_SEGMENT, address, 0);
    return segment_at(image, address);
}

const Section *image_section(const Image *image, uint64_t address) {
    journal_ask(image->journal, ASK_SECTION, address, 0);
    uint32_t count = COUNT_UP_TO(&image->sections, address, address);
    const Section *section = count ? &image->sections.at[count - 1] : NULL;
    return section && address - section->address < section->size ? section : NULL;
}

const char *image_module_name(const Image *image, uint64_t address) {
    const Section *section = image->modules.count ? image_section(image, address) : NULL;
    return section ? image->modules.at[section->module].name : image->path;
}

static const ImageModule *joined_library(const Image *image, uint64_t address) {
    bool has_any = image->modules.count && VEC_LAST(&image->modules).start;
    uint32_t count = has_any ? COUNT_UP_TO(&image->modules, start, address) : 0;
    return count > 1 ? &image->modules.at[count - 1] : NULL;
}

uint64_t image_got(const Image *image, uint64_t address) {
    const ImageModule *library = joined_library(image, address);
    return library ? library->got : image->got;
}

const Image *image_seen_from(Arena *a, const Image *image, uint64_t address) {
    const ImageModule *library = joined_library(image, address);
    if (!library) return image;
    Image *view = arena_copy(a, image, 1, sizeof *view);
    view->got = library->got;
    view->fixed_address = false;
    return view;
}

const Import *image_import(const Image *image, uint64_t address) {
    journal_ask(image->journal, ASK_IMPORT, address, 0);
    uint32_t count = COUNT_UP_TO(&image->imports, address, address);
    const Import *import = count ? &image->imports.at[count - 1] : NULL;
    return import && address - import->address < MAX(import->size, 1) ? import : NULL;
}

/* The names of one address are sorted best first, with thread-local ones, which are not addresses, last. */
const Symbol *image_symbol(const Image *image, uint64_t address) {
    journal_ask(image->journal, ASK_SYMBOL, address, 0);
    uint32_t first = address ? COUNT_UP_TO(&image->symbols, address, address - 1) : 0;
    const Symbol *symbol = first < image->symbols.count ? &image->symbols.at[first] : NULL;
    return symbol && symbol->address == address && symbol->kind != SYMBOL_THREAD_DATA ? symbol : NULL;
}

const Reloc *image_reloc(const Image *image, uint64_t place) {
    journal_ask(image->journal, ASK_RELOC, place, 0);
    uint32_t count = COUNT_UP_TO(&image->relocs, place, place);
    return count && image->relocs.at[count - 1].place == place ? &image->relocs.at[count - 1] : NULL;
}

const UnwindRange *image_unwind(const Image *image, uint64_t address) {
    journal_ask(image->journal, ASK_UNWIND, address, 0);
    uint32_t count = COUNT_UP_TO(&image->unwind, address, address);
    const UnwindRange *range = count ? &image->unwind.at[count - 1] : NULL;
    return range && address - range->address < range->size ? range : NULL;
}

static const uint8_t *bytes_at(const Image *image, uint64_t address, size_t *available) {
    const Segment *segment = segment_at(image, address);
    *available = 0;
    if (!segment || address - segment->address >= segment->stored) return NULL;
    *available = segment->stored - (address - segment->address);
    return segment->bytes + (address - segment->address);
}

const uint8_t *image_bytes(const Image *image, uint64_t address, size_t *available) {
    journal_ask(image->journal, ASK_BYTES, address, 0);
    return bytes_at(image, address, available);
}

const char *image_format(const Image *image, uint64_t address) {
    enum { LONGEST_FORMAT = 1 << 16 };
    journal_ask(image->journal, ASK_FORMAT, address, 0);
    size_t available;
    const uint8_t *bytes = bytes_at(image, address, &available);
    bool is_jump_table = available >= sizeof(int32_t) && bytes[sizeof(int32_t) - 1] == UINT8_MAX;
    if (!bytes || is_jump_table || !memchr(bytes, 0, MIN(available, LONGEST_FORMAT))) return NULL;
    return strchr((const char *)bytes, '%') ? (const char *)bytes : "";
}

/* Overlays the part of `value`, read from `address`, that a relocation rewrites. */
static uint64_t relocated(const Image *image, const Reloc *reloc, uint64_t address, uint64_t value) {
    if (reloc->kind != RELOC_ADDRESS && reloc->kind != RELOC_RELATIVE32) return value;
    bool relative = reloc->kind == RELOC_RELATIVE32;
    uint64_t word = reloc->target + (uint64_t)reloc->addend - (relative ? reloc->place : 0);
    uint64_t mask = bits_mask(relative ? 32 : 8 * image->word);
    if (reloc->place >= address) {
        word <<= 8 * (reloc->place - address);
        mask <<= 8 * (reloc->place - address);
    } else {
        word >>= 8 * (address - reloc->place);
        mask >>= 8 * (address - reloc->place);
    }
    return (value & ~mask) | (word & mask);
}

bool image_read(const Image *image, uint64_t address, unsigned size, uint64_t *value) {
    journal_ask(image->journal, ASK_NUMBER, address, size);
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file's bytes are copied into a number");
    const Segment *segment = segment_at(image, address);
    if (!segment || size > sizeof *value || size > segment->size - (address - segment->address)) return false;
    uint64_t offset = address - segment->address;
    uint64_t number = 0;
    if (offset < segment->stored) memcpy(&number, segment->bytes + offset, MIN(size, segment->stored - offset));
    uint32_t count = size ? COUNT_UP_TO(&image->relocs, place, address + size - 1) : 0;
    for (; count && image->relocs.at[count - 1].place + sizeof number > address; count--)
        number = relocated(image, &image->relocs.at[count - 1], address, number);
    *value = number & bits_mask(8 * size);
    return true;
}

bool image_is_constant(const Image *image, uint64_t address) {
    journal_ask(image->journal, ASK_CONSTANCY, address, 0);
    const Segment *segment = segment_at(image, address);
    if (!segment) return false;
    if (!(segment->access & MAY_WRITE)) return true;
    const Section *section = image_section(image, address);
    return section && (section->role == SECTION_CONSTANT || section->role == SECTION_GOT) &&
           !image_import(image, address);
}

double image_entropy(const Image *image, uint64_t address, uint64_t size) {
    size_t stored;
    const uint8_t *bytes = image_bytes(image, address, &stored);
    stored = MIN(stored, size);
    size_t counts[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < stored; i++) counts[bytes[i]]++;
    double entropy = 0;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i]) entropy += (double)counts[i] / (double)stored * log2((double)stored / (double)counts[i]);
    return entropy;
}

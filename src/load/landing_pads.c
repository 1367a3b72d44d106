#include "load/landing_pads.h"

#include "base/sorted.h"
#include "load/encoded.h"
#include "load/modules.h"

/* Unwind ranges are sorted and disjoint, and so are the entries of a well-formed table. `budget` bounds the work where
 * many ranges share one table. */
static void read_table(Arena *a, const Image *image, const UnwindRange *owner, GuardedRanges *ranges, size_t *budget) {
    Reader r = image_reader(image, owner->lsda, UINT64_MAX);
    uint64_t base = owner->address;
    unsigned encoding = (unsigned)reader_number(&r, 1);
    /* On x86-64 Windows the tables of other kinds of handler lie in the same place. */
    bool is_windows = image->format == FORMAT_PE || image->format == FORMAT_COFF;
    if (is_windows && (encoding != DW_EH_PE_omit || !image->windows.has_mingw_runtime)) return;
    if (encoding != DW_EH_PE_omit) {
        uint64_t origin = (encoding & 0x70) == DW_EH_PE_pcrel ? owner->lsda + r.position : 0;
        base = origin + reader_encoded(&r, encoding, image->word);
    }
    if (reader_number(&r, 1) != DW_EH_PE_omit) reader_leb128(&r, false); /* where the types are */
    encoding = (unsigned)reader_number(&r, 1);
    uint64_t length = reader_leb128(&r, false);
    r.size = r.position + MIN(length, r.size - r.position);
    for (; reader_more(&r) && *budget; --*budget) {
        uint64_t start = reader_encoded(&r, encoding, image->word);
        uint64_t size = reader_encoded(&r, encoding, image->word);
        uint64_t pad = reader_encoded(&r, encoding, image->word);
        reader_leb128(&r, false); /* the action */
        if (r.bad || start >= owner->size) return;
        GuardedRange range = {owner->address + start, owner->address + start + size, base + pad};
        if (pad && (!ranges->count || VEC_LAST(ranges).start < range.start)) VEC_PUSH(a, ranges, range);
    }
}

GuardedRanges landing_pads_read(Arena *a, const Image *image) {
    GuardedRanges ranges = {0};
    size_t budget = modules_size(image);
    VEC_EACH (owner, &image->unwind)
        if (owner->lsda) read_table(a, image, owner, &ranges, &budget);
    return ranges;
}

uint64_t landing_pad_of(const GuardedRanges *ranges, uint64_t call) {
    uint32_t count = COUNT_UP_TO(ranges, start, call);
    return count && call < ranges->at[count - 1].end ? ranges->at[count - 1].pad : 0;
}

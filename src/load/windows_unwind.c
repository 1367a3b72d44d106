/* The function table of 64-bit Windows, as Microsoft documents it in "x64 exception handling". */
#include "base/bits.h"
#include "load/format.h"

enum { FUNCTION_ENTRY_SIZE = 12, MOST_CHAINED = 32 };
enum { LONGEST_GAP = 16 }; /* bytes of padding between two ranges of one function */

/* One row of .pdata. `parent` is where the function starts that the range is a part of. */
static UnwindRange read_function_entry(const Image *image, uint64_t base, Reader entry, uint64_t *parent) {
    enum { HAS_HANDLER = 1 | 2, IS_CHAINED = 4, HEADER_SIZE = 4 };
    uint64_t start = reader_field(entry, 0, 4), end = reader_field(entry, 4, 4);
    UnwindRange range = {base + start, end > start ? end - start : 0};
    for (unsigned depth = 0; depth < MOST_CHAINED; depth++) {
        *parent = base + reader_field(entry, 0, 4);
        uint64_t info = base + reader_field(entry, 8, 4);
        if (info & 1) { /* it names another row in place of unwind codes */
            entry = image_reader(image, info - 1, FUNCTION_ENTRY_SIZE);
            continue;
        }
        Reader header = image_reader(image, info, HEADER_SIZE);
        uint64_t flags = reader_field(header, 0, 1) >> 3, codes = reader_field(header, 2, 1);
        uint64_t trailer = info + HEADER_SIZE + 2 * (uint64_t)align_up((int64_t)codes, 2);
        if (!(flags & IS_CHAINED)) {
            /* GCC describes the frame that a cold part runs in as a prologue of no length. */
            range.mid_frame = *parent != range.address || (codes && !reader_field(header, 1, 1));
            range.frame_register = (uint8_t)(reader_field(header, 3, 1) & 15);
            range.frame_offset = (uint8_t)(reader_field(header, 3, 1) >> 4);
            if (flags & HAS_HANDLER && image_segment(image, trailer + 4)) range.lsda = trailer + 4;
            break;
        }
        entry = image_reader(image, trailer, FUNCTION_ENTRY_SIZE);
    }
    return range;
}

/* MSVC cuts a function into several ranges wherever it saves more registers. */
void unwind_read_functions(Arena *a, Image *image, Reader table, uint64_t base) {
    uint64_t last_parent = 0, parent = 0;
    for (uint64_t at = 0; at + FUNCTION_ENTRY_SIZE <= table.size; at += FUNCTION_ENTRY_SIZE, last_parent = parent) {
        UnwindRange range = read_function_entry(image, base, reader_at(table, at, FUNCTION_ENTRY_SIZE), &parent);
        UnwindRange *last = at ? &VEC_LAST(&image->unwind) : NULL;
        if (at && parent == last_parent && range.address >= last->address + last->size &&
            range.address - (last->address + last->size) < LONGEST_GAP)
            last->size = range.address + range.size - last->address;
        else
            VEC_PUSH(a, &image->unwind, range);
    }
}

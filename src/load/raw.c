/* Bare code, such as shellcode, firmware or a dump of memory: one segment that is entered at its first byte. */
#include "load/format.h"

/* Below this, most numbers that look like addresses in the code are not. */
enum { LOWEST_RECOGNISABLE_BASE = 0x10000 };

void raw_read(Arena *a, Image *image, unsigned word, uint64_t base) {
    uint64_t size = image->file_size;
    if (!size) err_raise(ERR_UNSUPPORTED, foreign_describe(image->file, 0));
    if (word != 4 && word != 8) err_raise(ERR_UNSUPPORTED, "raw code must be for x86 or x86-64");
    if (word == 4 && base > UINT32_MAX) err_raise(ERR_UNSUPPORTED, "the base address of x86 code must fit in 32 bits");
    image->format = FORMAT_RAW;
    image->kind = IMAGE_OBJECT;
    image->word = word;
    image->fixed_address = base >= LOWEST_RECOGNISABLE_BASE;
    image->stripped = true;
    image->start = base;
    /* Nothing says which bytes are variables, so none is taken for a constant. */
    VEC_PUSH(a, &image->segments, (Segment){base, size, image->file, size, 0, MAY_READ | MAY_WRITE | MAY_EXECUTE});
    settle_segments(image);
    VEC_PUSH(a, &image->sections, (Section){".text", base, size, 1, SECTION_CODE});
    VEC_PUSH(a, &image->symbols, (Symbol){"entry", .address = base, .kind = SYMBOL_FUNCTION, .exported = true});
    VEC_PUSH(a, &image->entries, (EntryPoint){base, ENTRY_START});
}

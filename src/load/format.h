/* format.h: what the readers of each file format share. Private to src/load.
 * A reader is given an image that holds only the file's bytes, fills in the rest, and raises its errors. */
#pragma once
#include "load/image.h"

enum { IMPORT_SPACING = 16 };

bool elf_recognises(const uint8_t *file, size_t size);
void elf_read(Arena *a, Image *image);

/* Says what a file is that no reader recognises. */
const char *foreign_describe(const uint8_t *file, size_t size);

/* Each of these puts one list into the order that image.h promises, and drops what would break its promises.
 * Segments come first, and also set `base`; symbols come after imports. */
void settle_segments(Image *image);
void settle_sections(Image *image);
void settle_imports(Image *image);
void settle_symbols(Image *image);
void settle_relocs(Image *image);
void settle_unwind(Image *image);

/* The address for the import with this index. Needs settled segments. */
uint64_t import_address(const Image *image, uint32_t index);

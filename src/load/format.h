/* format.h: what the readers of each file format share. Private to src/load.
 * A reader is given an image that holds only the file's bytes, fills in the rest, and raises its errors. */
#pragma once
#include "load/image.h"
#include "load/reader.h"

enum { IMPORT_SPACING = 16 };

bool elf_recognises(const uint8_t *file, size_t size);
void elf_read(Arena *a, Image *image);
bool pe_recognises(const uint8_t *file, size_t size);
void pe_read(Arena *a, Image *image);

void raw_read(Arena *a, Image *image, unsigned word, uint64_t base);

/* These add to an image that a reader has finished. */
void go_read_functions(Arena *a, Image *image);
void classes_name_tables(Arena *a, Image *image);
void packers_detect(Arena *a, Image *image);

void load_warn(Arena *a, Image *image, const char *warning); /* once, however often it is called */

/* Adds the ranges of the .eh_frame table at `address`, and gives its size. Settle them afterwards. */
uint64_t unwind_read_table(Arena *a, Image *image, uint64_t address, uint64_t size);

/* Likewise for the rows of a .pdata table, which count from `base`. */
void unwind_read_functions(Arena *a, Image *image, Reader table, uint64_t base);

void load_bytes(Arena *a, const char *path, Image *image); /* sets its path and its file */
void load_linked(Arena *a, Image *image);                  /* reads those as an executable or a library */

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

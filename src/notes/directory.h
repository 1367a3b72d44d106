/* directory.h: addresses by name. Private to src/notes. A zeroed one is empty. */
#pragma once
#include "base/dictionary.h"
#include "load/image.h"

typedef Dictionary Directory;

Directory directory_of(Arena *a, const Image *image); /* its symbols and imports */
void directory_add(Arena *a, Directory *d, const Image *image, const char *name, uint64_t address);
uint64_t directory_find(const Directory *d, const Image *image, const char *name); /* 0 unless one thing has it */

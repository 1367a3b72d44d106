#include "notes/directory.h"

enum { AMBIGUOUS = 1, FIRST_OFFSET };

void directory_add(Arena *a, Directory *d, const Image *image, const char *name, uint64_t address) {
    uint32_t known = dictionary_get(d, name), value = MAX((uint32_t)(address - image->base) + FIRST_OFFSET, AMBIGUOUS);
    dictionary_put(a, d, name, known && known != value ? AMBIGUOUS : value);
}

Directory directory_of(Arena *a, const Image *image) {
    Directory d = {0};
    VEC_EACH (symbol, &image->symbols)
        if (symbol->kind != SYMBOL_THREAD_DATA) directory_add(a, &d, image, symbol->name, symbol->address);
    VEC_EACH (import, &image->imports) directory_add(a, &d, image, import->name, import->address);
    return d;
}

uint64_t directory_find(const Directory *d, const Image *image, const char *name) {
    uint32_t value = dictionary_get(d, name);
    return value >= FIRST_OFFSET ? image->base + value - FIRST_OFFSET : 0;
}

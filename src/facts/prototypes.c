#include "facts/prototype_table.h"

#include <stdlib.h>
#include <string.h>

static int compare_name(const void *name, const void *row) { return strcmp(name, ((const Prototype *)row)->name); }

const Prototype *prototype_find(const char *name, unsigned word) {
    const PrototypeTable *table = word == 4 ? &prototype_table32 : &prototype_table64;
    return bsearch(name, table->rows, table->count, sizeof(Prototype), compare_name);
}

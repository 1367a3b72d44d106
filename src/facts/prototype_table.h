/* prototype_table.h: what tools/prototypes/generate.py writes into the build folder. Use facts/prototypes.h. */
#pragma once
#include "facts/prototypes.h"

typedef struct {
    const Prototype *rows; /* sorted by name */
    uint32_t count;
} PrototypeTable;

extern const PrototypeTable prototype_table32, prototype_table64;

/* windows_table.h: what tools/prototypes/windows.py writes into the build folder. Use facts/windows_prototypes.h. */
#pragma once
#include <stdint.h>

/* Names are offsets in `strings`; the other two are indices in `words`. */
typedef struct {
    uint32_t name, type, uses;
    uint32_t traits; /* the FormatKind, then no_return and returns_twice; from bit 8, what it pops */
} WindowsRow;

typedef struct {
    const WindowsRow *rows; /* sorted by name */
    uint32_t count;
    const uint32_t *words;
    const char *strings;
} WindowsTable;

extern const WindowsTable windows_table32, windows_table64;

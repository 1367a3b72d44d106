/* coff.h: the header, section table and symbols that PE files and COFF objects have in common. Private to src/load.
 * After Microsoft's "PE Format" specification. A table that the file cuts short gives the rows that are there. */
#pragma once
#include "load/image.h"
#include "load/reader.h"

enum { COFF_MACHINE_X86 = 0x14c, COFF_MACHINE_X64 = 0x8664 };

enum {
    COFF_HOLDS_CODE = 0x20,
    COFF_HOLDS_ZEROS = 0x80,
    COFF_IS_FOR_LINKER = 0x200 | 0x800,
    COFF_IS_COMDAT = 0x1000,
    COFF_MANY_RELOCS = 0x1000000,
    COFF_DISCARDABLE = 0x2000000,
    COFF_EXECUTE = 0x20000000,
    COFF_READ = 0x40000000,
    COFF_WRITE = INT32_MIN,
};

enum { COFF_EXTERNAL = 2, COFF_STATIC = 3, COFF_WEAK_EXTERNAL = 105 };

typedef struct {
    const char *name;
    uint32_t virtual_size, address, stored, file_offset, relocs_offset, reloc_count, flags;
} CoffSection;

typedef struct {
    const char *name; /* as the linker spells it */
    uint32_t value;
    int32_t section; /* from 1; 0 if it is undefined, and below that if it is in none */
    uint8_t storage;
    bool is_function;
    Reader extra; /* its auxiliary records */
} CoffSymbol;

typedef struct {
    Arena *arena;
    Reader file;
    unsigned machine, flags;
    uint32_t timestamp;
    uint64_t optional_offset, optional_size;
    uint64_t symbols_offset, symbols_end; /* the end of their strings */
    uint32_t symbol_count;
    bool is_big;    /* an object with 32-bit section numbers */
    Reader strings; /* cut after the last terminator */
    VEC(CoffSection) sections;
} CoffFile;

bool coff_is_big_object(Reader file);
const char *coff_machine_name(unsigned machine); /* of another processor; NULL if it is not known */
/* Reads the header at `offset` and the section table. Raises if the file is for another processor. */
CoffFile coff_open(Arena *a, Reader file, uint64_t offset);
/* Reads the symbol with this index, and gives the index of the next. */
uint32_t coff_symbol(const CoffFile *f, uint32_t index, CoffSymbol *symbol);
/* The name that the source gave it, without what x86 adds for the calling convention. */
const char *coff_plain_name(const CoffFile *f, const char *name);

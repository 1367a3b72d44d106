/* pe_file.h: the state of reading one PE file. Private to src/load.
 * Windows runs files whose tables are damaged, and analysts bring worse. So only the headers can make a reader raise:
 * every other table gives what can be read of it, within a budget that is in proportion to the file. */
#pragma once
#include "load/coff.h"
#include "load/format.h"

typedef enum {
    PE_EXPORTS,
    PE_IMPORTS,
    PE_RESOURCES,
    PE_EXCEPTIONS,
    PE_CERTIFICATES,
    PE_RELOCATIONS,
    PE_DEBUG,
    PE_TLS = 9,
    PE_LOAD_CONFIG,
    PE_DELAY_IMPORTS = 13,
    PE_CLR,
    PE_DIRECTORIES = 16,
} PeDirectory;

typedef struct {
    Arena *arena;
    Image *image;
    CoffFile coff;
    uint64_t base;
    struct {
        uint32_t offset, size; /* from the base */
    } directories[PE_DIRECTORIES];
    VEC(Section) claims; /* tables that lie within the file's sections */
    uint64_t budget;     /* bytes that tables which share their rows and names may still make us read */
} PeFile;

/* The stored bytes at an address, at most `size` of them. */
Reader pe_bytes(const PeFile *f, uint64_t address, uint64_t size);
Reader pe_directory(const PeFile *f, PeDirectory directory); /* empty if there is none */
const char *pe_string(PeFile *f, uint64_t address);          /* NULL unless a terminated one is there */
bool pe_spend(PeFile *f, uint64_t bytes);                    /* false once the budget is gone */
bool pe_is_code(const PeFile *f, uint64_t address);
void pe_claim(PeFile *f, const char *name, uint64_t address, uint64_t size, SectionRole role);
void pe_add_entry(PeFile *f, uint64_t address, EntryKind kind);

/* In the order in which they run. */
void pe_read_imports(PeFile *f);     /* pe_symbols.c */
void pe_read_relocations(PeFile *f); /* pe_tables.c */
void pe_read_unwind(PeFile *f);
void pe_read_tls(PeFile *f);
void pe_read_load_config(PeFile *f);
void pe_read_debug(PeFile *f);
void pe_read_mingw_tables(PeFile *f); /* pe_mingw.c */
void pe_read_symbols(PeFile *f);      /* pe_symbols.c: the exports too */
void pe_read_resources(PeFile *f);    /* pe_resources.c */

/* pe_ordinals.c: the name of an export that programs import by a number which never changes, or NULL. */
const char *pe_ordinal_name(Arena *a, const char *library, unsigned ordinal);

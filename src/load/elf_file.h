/* elf_file.h: the state that the parts of the ELF reader share. Private to src/load.
 * What the dynamic linker reads is taken from where it takes it, the dynamic segment. Section headers only add to
 * that, so a file in which they are missing or false still loads. A damaged table gives what can be read of it. */
#pragma once
#include "load/format.h"

#include <gelf.h>

typedef struct {
    const char *bytes;
    size_t size; /* the last byte is a terminator */
} StringTable;

typedef struct {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
} ElfSection;

typedef struct {
    GElf_Sym symbol;
    const char *name, *version, *library;
    bool hidden_version;
    uint32_t import; /* its index in image->imports plus one, or 0 */
} DynamicSymbol;

typedef struct {
    Arena *arena;
    Image *image;
    Elf *elf;
    GElf_Ehdr header;
    bool is_truncated;
    GElf_Phdr dynamic, relro, frame_index;
    VEC(ElfSection) sections;
    VEC(GElf_Dyn) tags;
    StringTable names; /* of the dynamic symbols */
    VEC(DynamicSymbol) symbols;
    VEC(GElf_Rela) relocations; /* as the file has them, but always with addends and in the 64-bit layout */
    U64Vec slots;               /* the places of the relocations that only a GOT has */
    VEC(Section) claims;        /* the tables found so far, which stand in for section headers if there are none */
} ElfFile;

/* elf_tables.c. Each gives 0, NULL or an empty table for what the file lacks. */
uint64_t elf_tag(const ElfFile *f, int64_t tag);
const ElfSection *elf_section_named(const ElfFile *f, const char *name);
const ElfSection *elf_section_of_type(const ElfFile *f, uint32_t type);
Elf_Data *elf_table(const ElfFile *f, uint64_t address, uint64_t size, Elf_Type type); /* cut to what is stored */
StringTable elf_strings(const void *bytes, size_t size);
StringTable elf_section_strings(const ElfFile *f, size_t index);
const char *elf_string(StringTable table, uint64_t offset); /* "" if it is outside */
void elf_claim(ElfFile *f, const char *name, uint64_t address, uint64_t size, SectionRole role);

/* These serve relocatable objects too. */
void elf_read_header(ElfFile *f);
void elf_read_section_headers(ElfFile *f);
void elf_read_producers(ElfFile *f);
SymbolKind elf_symbol_kind(const GElf_Sym *s);

/* The steps, in order. */
void elf_gather_relocations(ElfFile *f);
void elf_read_dynamic_symbols(ElfFile *f);
void elf_resolve_relocations(ElfFile *f);
void elf_read_static_symbols(ElfFile *f);
void elf_read_unwind(ElfFile *f);
void elf_read_sections(ElfFile *f);

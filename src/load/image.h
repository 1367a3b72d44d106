/* image.h: one input file as the loader would map it, whatever its format. Immutable once loaded, so any number of
 * threads may read it. Addresses are those that objdump shows. Every list is sorted by address.
 *
 * Each import is given an address of its own past the end of the file's memory, and relocations are resolved to it.
 * So everything that code can refer to is an address, and all of them lie within 4 GiB of `base`.
 * All names are the file's own bytes: hostile, and not yet safe to print. */
#pragma once
#include "base/platform.h"
#include "load/windows.h"

typedef enum { FORMAT_ELF, FORMAT_PE, FORMAT_COFF, FORMAT_RAW } ImageFormat;
typedef enum { IMAGE_EXECUTABLE, IMAGE_LIBRARY, IMAGE_OBJECT, IMAGE_DRIVER } ImageKind;
typedef enum { MAY_READ = 1, MAY_WRITE = 2, MAY_EXECUTE = 4 } Access;

typedef struct {
    uint64_t address, size;
    const uint8_t *bytes;
    uint64_t stored; /* how many of `size` are in `bytes`; the rest read as zero */
    uint64_t file_offset;
    unsigned access;
} Segment;

typedef enum {
    SECTION_OTHER, /* the linker's own tables, notes and headers, and the initial thread-local block */
    SECTION_CODE,
    SECTION_STUBS,    /* the PLT */
    SECTION_CONSTANT, /* .rodata and .data.rel.ro */
    SECTION_DATA,
    SECTION_ZEROED,
    SECTION_GOT,
} SectionRole;

/* Mapped and disjoint. A file with no section headers gets sections made from its segments. */
typedef struct {
    const char *name;
    uint64_t address, size, alignment;
    SectionRole role;
    uint32_t module; /* an index in Image.modules, if that has any */
} Section;

typedef enum { SYMBOL_UNKNOWN, SYMBOL_FUNCTION, SYMBOL_IFUNC, SYMBOL_DATA, SYMBOL_THREAD_DATA } SymbolKind;

typedef struct {
    const char *name;
    const char *version;    /* NULL if it has none */
    uint64_t address, size; /* for SYMBOL_THREAD_DATA, the offset in the thread-local block */
    SymbolKind kind;
    bool exported, weak, hidden_version;
} Symbol;

typedef struct {
    const char *name;
    const char *version, *library; /* NULL where the file does not say */
    uint64_t address;              /* for a copy relocation, the copy; otherwise outside every segment */
    uint64_t size;                 /* of the copy, or 0 */
    SymbolKind kind;
    bool weak;
} Import;

typedef enum {
    RELOC_ADDRESS,    /* the word holds target + addend */
    RELOC_RELATIVE32, /* four bytes hold target + addend - place */
    RELOC_IFUNC,      /* the word holds what the function at `target` returns */
    RELOC_TLS_MODULE, /* for these four, `target` is a thread-local import, or 0 for this file's own block */
    RELOC_TLS_OFFSET, /* offset in the module's block */
    RELOC_TLS_THREAD, /* offset from the thread pointer */
    RELOC_TLS_DESCRIPTOR,
    RELOC_ADDRESS32, /* four bytes of x86-64 code hold target + addend */
    RELOC_UNKNOWN,
} RelocKind;

typedef struct {
    uint64_t place, target;
    int64_t addend;
    RelocKind kind;
    const char *symbol, *version; /* of this file's own target, if another module may take its place */
} Reloc;

typedef struct {
    uint64_t address, size;
    uint64_t lsda;  /* the exception table, or 0 */
    bool mid_frame; /* its first instruction runs inside a frame that is already built, as in most .cold parts */
    uint8_t frame_register, frame_offset; /* as the unwind information of Windows gives them */
} UnwindRange;

typedef struct {
    uint64_t start, end; /* the calls that lie here */
    uint64_t pad;        /* resume here if they throw */
} GuardedRange;

typedef VEC(GuardedRange) GuardedRanges;

typedef enum { ENTRY_START, ENTRY_INIT, ENTRY_FINI, ENTRY_CONSTRUCTOR, ENTRY_DESTRUCTOR, ENTRY_TLS_CALLBACK } EntryKind;

typedef struct {
    uint64_t address;
    EntryKind kind;
} EntryPoint;

typedef struct {
    uint64_t address, stored, size, alignment; /* the initial contents are `stored` bytes at `address` */
} ThreadBlock;

/* One of the files, or members of archives, that were joined into the image. */
typedef struct {
    const char *name;
    uint64_t start, got; /* of an i386 library that is joined to a program: where it lies, and its own GOT */
} ImageModule;

typedef struct {
    const char *path;
    const uint8_t *file;
    size_t file_size;
    ImageFormat format;
    Platform platform;
    ImageKind kind;
    unsigned word;      /* bytes in a pointer: 4 or 8 */
    bool fixed_address; /* not position-independent */
    bool from_objects;  /* we linked it, so every address in it has a relocation or is relative */
    uint64_t base;
    uint64_t start;     /* as the header gives it, which for a library means something only if it is an interpreter */
    uint64_t got;       /* _GLOBAL_OFFSET_TABLE_, or 0; see image_got */
    const char *soname; /* or NULL */
    const char *interpreter;     /* or NULL */
    const char *rpath, *runpath; /* where to look for libraries; each may be NULL */
    bool binds_now;              /* no import is bound lazily */
    const char *build_id;        /* in hexadecimal, or NULL */
    bool stripped;               /* it has no symbols but those that the dynamic linker needs */
    bool runs_stack;             /* it asks for an executable stack, as the trampolines of nested functions need */
    bool has_go_runtime;
    bool is_kernel; /* Linux, or one of its modules */
    bool imports_thread_data;
    ThreadBlock thread_block;
    VEC(Segment) segments;
    VEC(Section) sections;
    VEC(Symbol) symbols; /* defined ones, from every table, without repeats or imports' copies */
    VEC(Import) imports;
    VEC(Reloc) relocs;
    VEC(UnwindRange) unwind;
    VEC(EntryPoint) entries;     /* in the order of the file's tables */
    VEC(const char *) needed;    /* in the order of the file */
    VEC(const char *) producers; /* what the compilers and the linker wrote about themselves */
    uint32_t missing_count;      /* of `needed`, the last so many were looked for and not found */
    VEC(ImageModule) modules;    /* empty for one executable or library */
    VEC(const char *) warnings;  /* that it is damaged or packed, in our own words */
    GuardedRanges guarded; /* empty, except in a copy for an analysis that follows exceptions: see landing_pads.h */
    WindowsDetails windows;
    struct Journal *journal;   /* in a copy, to be told of each lookup (base/journal.h); or NULL */
    const struct Hints *hints; /* from the user's notes (facts/hints.h), or NULL */
    struct InsnForms *forms;   /* in a copy, what has been decoded so far (x86/forms.h); or NULL */
} Image;

static inline bool image_hides_addresses(const Image *image) { return image->fixed_address && !image->from_objects; }

/* Memory: everything, the file's bytes included, lives in `a`. Fails: with a message that names the cause. */
MUST_CHECK Err image_load(Arena *a, const char *path, Image *image);

/* For a copy of an image: each replaces one list by these items, which it sorts in place. */
void image_set_symbols(Image *image, Symbol *symbols, uint32_t count);
void image_set_relocs(Image *image, Reloc *relocs, uint32_t count);

/* Each of these gives NULL where there is none. */
const Segment *image_segment(const Image *image, uint64_t address);    /* that holds the address */
const Section *image_section(const Image *image, uint64_t address);    /* that holds the address */
const Import *image_import(const Image *image, uint64_t address);      /* at the address, or whose copy holds it */
const Symbol *image_symbol(const Image *image, uint64_t address);      /* the best name for exactly that address */
const Reloc *image_reloc(const Image *image, uint64_t place);          /* at exactly that place */
const UnwindRange *image_unwind(const Image *image, uint64_t address); /* that holds the address */
const char *image_module_name(const Image *image, uint64_t address);   /* never NULL; one pointer for each module */
/* Each i386 library that is joined to a program counts from a GOT of its own. These give the one for the code or data
 * at an address, and the image as that code must see it: itself, or a copy in `a`. */
uint64_t image_got(const Image *image, uint64_t address);
const Image *image_seen_from(Arena *a, const Image *image, uint64_t address);

/* The stored bytes from `address` to the end of its segment, before relocation. */
const uint8_t *image_bytes(const Image *image, uint64_t address, size_t *available);

/* The terminated text there, as far as printf or scanf would heed it: empty if it has no conversion. */
const char *image_format(const Image *image, uint64_t address);

/* Reads `size` (at most 8) bytes as a number, with an address relocation applied. False if they are not mapped.
 * A word under any other kind of relocation reads as it is stored: ask image_reloc. */
bool image_read(const Image *image, uint64_t address, unsigned size, uint64_t *value);
/* Of the stored bytes in that range, in bits per byte. */
double image_entropy(const Image *image, uint64_t address, uint64_t size);
/* Whether the program cannot change the byte once it is loaded: code, constants and the GOT.
 * Never true in an import's copy, whose contents the file does not hold. */
bool image_is_constant(const Image *image, uint64_t address);

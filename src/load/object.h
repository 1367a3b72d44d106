/* object.h: a relocatable object file, whatever its format, as the linker sees it. Private to src/load.
 * Memory: lives in the arena, and points into the file's bytes. Fails: raises its errors. */
#pragma once
#include "load/image.h"

/* In the order in which they are laid out. */
typedef enum {
    CONTENT_NONE, /* not loaded */
    CONTENT_COLD_CODE,
    CONTENT_CODE,
    CONTENT_CONSTANT,
    CONTENT_UNWIND,
    CONTENT_FUNCTIONS, /* .pdata */
    CONTENT_TABLE,     /* for tools and the run-time, and not for the program */
    CONTENT_CONSTRUCTORS,
    CONTENT_DESTRUCTORS,
    CONTENT_THREAD_DATA,
    CONTENT_THREAD_ZEROED,
    CONTENT_DATA,
    CONTENT_ZEROED,
} Content;

static inline bool content_is_table(Content content) { return content >= CONTENT_UNWIND && content <= CONTENT_TABLE; }
static inline bool content_is_code(Content content) { return content == CONTENT_CODE || content == CONTENT_COLD_CODE; }

/* A relocated field holds this of its symbol, plus the addend, less its base. */
typedef enum {
    FIELD_ADDRESS,
    FIELD_CALLEE, /* the same, and the symbol is a function */
    FIELD_GOT,    /* the table's own address */
    FIELD_IMAGE_BASE,
    FIELD_SIZE,
    FIELD_THREAD_OFFSET, /* from the thread pointer */
    FIELD_BLOCK_OFFSET,  /* in the thread-local block */
    /* The rest are the address of words in the GOT, which hold: */
    FIELD_SLOT,            /* its address */
    FIELD_THREAD_SLOT,     /* its offset from the thread pointer */
    FIELD_VARIABLE_PAIR,   /* the argument of __tls_get_addr */
    FIELD_BLOCK_PAIR,      /* the same for the start of the block */
    FIELD_DESCRIPTOR_PAIR, /* a function that gives its offset from the thread pointer, and that one's argument */
} FieldValue;

typedef enum { FROM_ZERO, FROM_PLACE, FROM_GOT, FROM_IMAGE_BASE } FieldBase;

typedef struct {
    uint64_t offset; /* the field lies within its section's bytes */
    int64_t addend;
    uint32_t symbol; /* a valid index */
    uint8_t size;    /* in bytes */
    uint8_t value;   /* a FieldValue */
    uint8_t base;    /* a FieldBase */
} ObjectReloc;

typedef struct {
    const char *name;
    const char *group; /* of all the groups with this name, a program keeps the first; or NULL */
    const uint8_t *bytes;
    uint64_t size, alignment;
    Content content;
    uint32_t priority; /* of constructors and destructors: lower ones come first */
    VEC(ObjectReloc) relocs;
} ObjectSection;

typedef enum { HOME_NONE, HOME_SECTION, HOME_ABSOLUTE, HOME_COMMON } SymbolHome;
typedef enum { BINDING_LOCAL, BINDING_GLOBAL, BINDING_WEAK } SymbolBinding;

typedef struct {
    const char *name;     /* "" for the symbol of a section; may end in @VERSION or @@VERSION */
    uint64_t value, size; /* the value is an offset in its section, or the alignment of a common symbol */
    uint32_t section;     /* a valid index, for HOME_SECTION */
    SymbolHome home;
    SymbolBinding binding;
    SymbolKind kind;
    bool is_hidden; /* from other libraries */
} ObjectSymbol;

typedef struct {
    const char *name; /* its path, or "archive(member)" */
    ImageFormat format;
    Platform platform;
    unsigned word;
    VEC(ObjectSection) sections;
    VEC(ObjectSymbol) symbols;
    const char *producer; /* or NULL */
} ObjectFile;

typedef VEC(ObjectFile) ObjectFileVec;

bool object_elf_recognises(const uint8_t *file, size_t size);
void object_elf_read(Arena *a, const uint8_t *file, size_t size, ObjectFile *object);

bool object_coff_recognises(const uint8_t *file, size_t size);
void object_coff_read(Arena *a, const uint8_t *file, size_t size, ObjectFile *object);

/* archive.c: the objects in a static library. Members of other kinds are passed over. */
bool archive_recognises(const uint8_t *file, size_t size);
ObjectFileVec archive_read(Arena *a, const Image *file);

/* modules.c: these two choose the reader. `file` holds only a path and bytes. */
bool object_recognises(const uint8_t *file, size_t size);
ObjectFile object_read(Arena *a, const Image *file);

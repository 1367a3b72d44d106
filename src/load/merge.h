/* merge.h: links objects and archives into one image, as the static linker would. Private to src/load.
 * No instruction is relaxed, a call to an import goes straight to its address, and every input section stays a section
 * of its own. Fails: raises its errors. */
#pragma once
#include "base/dictionary.h"
#include "load/object.h"

typedef struct {
    ObjectFileVec objects;
    bool is_archive;
    const Image *library; /* a shared one, which has no objects */
} MergeInput;

/* Completes `image`, which has its path and bytes. An archive gives the members that something needs, or all of them if
 * there are only archives. A whole program exports only what code outside it may need. */
void merge_objects(Arena *a, const MergeInput *inputs, uint32_t count, bool whole_program, Image *image);

bool merge_replaces_allocator(const char *name); /* the C library calls the program's own version of it */

/* The rest is shared by the steps. */

enum { STUB_SIZE = 16 };
enum { SECTION_GAP = 1024 }; /* so that a pointer a little outside its section does not lie in another */

typedef struct {
    uint64_t address; /* 0 if it is not part of the program */
    uint8_t *bytes;
    bool is_discarded;
} PlacedSection;

typedef struct {
    const ObjectFile *file;
    PlacedSection *sections;
    uint32_t *globals; /* for each symbol, an index in Merger.globals + 1, or 0 if it binds within the object */
    uint32_t module;   /* an index in Image.modules */
} Linked;

/* In the order in which they give way to one another. */
typedef enum { GLOBAL_UNDEFINED, GLOBAL_LAZY, GLOBAL_SHARED, GLOBAL_WEAK, GLOBAL_COMMON, GLOBAL_STRONG } GlobalState;

typedef struct {
    const char *name;
    GlobalState state;
    uint32_t object, symbol; /* of its definition; for a lazy one, `object` indexes Merger.members */
    uint64_t size, alignment;
    uint64_t address; /* of a common symbol, an import, or one that the linker defines */
    SymbolKind kind;  /* as its references show it */
    bool is_wanted;   /* by a reference that is not weak */
    bool is_used;     /* by a relocation */
    bool is_hidden, is_import;
    bool is_wanted_outside; /* by a shared library */
} Global;

typedef struct {
    const ObjectFile *file;
    bool is_taken;
} Member;

typedef struct {
    FieldValue value;
    uint32_t object, symbol;
    uint32_t offset; /* in the GOT */
    uint32_t stub;   /* for an ifunc: its number + 1 */
} GotEntry;

typedef struct {
    Arena *arena;
    Image *image;
    bool whole_program;
    bool takes_all; /* then members may define one name several times */
    VEC(Linked) objects;
    VEC(Member) members;
    VEC(Global) globals;
    Dictionary global_named, groups; /* groups lead to the object that keeps them, + 1 */
    VEC(GotEntry) got_entries;
    Map got_entry_for;
    uint32_t got_size, stub_count;
    uint64_t stubs;
} Merger;

/* merge_symbols.c: chooses the objects, and resolves their names. */
void merge_resolve(Merger *m, const MergeInput *inputs, uint32_t count);
Global *merge_global(const Merger *m, const char *name); /* NULL if nothing mentions it */

/* merge_layout.c: gives each section, common symbol and import its address, and the image its memory. */
void merge_lay_out(Merger *m);
uint8_t *merge_bytes(const Merger *m, uint64_t address);

/* merge_relocs.c */
void merge_plan_got(Merger *m); /* before the layout */
void merge_relocate(Merger *m);

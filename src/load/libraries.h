/* libraries.h: the files that the dynamic loader would map for a program, and what their imports would bind to.
 * Nothing is run: the search follows the loader's rules (DT_RPATH, the library path, DT_RUNPATH, ld.so.cache, the
 * default folders), and passes over files for another architecture as it does.
 * Memory: lives in `a`. Fails: raises ERR_BUDGET; a library that cannot be found or read is listed as missing. */
#pragma once
#include "base/map.h"
#include "load/image.h"

typedef struct {
    const char *sysroot;      /* put before every absolute path that a file names; NULL for none */
    const char *library_path; /* as LD_LIBRARY_PATH; may be NULL */
    bool given_only;          /* search for nothing */
} LibrarySearch;

typedef struct {
    const Image *image;
    uint32_t needed_by; /* the file that first asked for it; itself if none did */
    bool is_interpreter;
} MappedFile;

typedef struct {
    const Symbol *symbol; /* NULL if nothing defines the import */
    uint32_t file;
    uint32_t next; /* in Libraries.exports, plus one */
} Definition;

typedef struct {
    VEC(MappedFile) files; /* the program, then the others in the order in which symbols are looked up */
    VEC(const char *) missing;
    VEC(Definition) exports;
    Map first_export; /* by the hash of a name */
} Libraries;

/* given[0] is the program. Each of the others stands for the library of its name, or else is mapped last, as by dlopen.
 * The images must outlive the result. */
Libraries libraries_find(Arena *a, const Image *const *given, uint32_t count, LibrarySearch search);

/* `version` may be NULL. An import's copy is not a definition, so this gives the original. */
Definition libraries_bind(const Libraries *libraries, const char *name, const char *version);

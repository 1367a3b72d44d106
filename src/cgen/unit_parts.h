/* unit_parts.h: what the writers of the file's parts share. */
#pragma once
#include "cgen/print.h"
#include "cgen/unit.h"
#include "link/names.h"

typedef struct {
    bool is_used;                     /* by something that the file defines */
    bool is_declared;                 /* ahead of the data and the definitions */
    bool fills_data;                  /* it is the resolver of an ifunc that a word of data points to */
    uint32_t constructor, destructor; /* its place in the order, from 1 */
    bool is_shared;                   /* by the files of several modules */
} FunctionUse;

typedef struct {
    bool is_used;
    bool is_declared; /* ahead of the definitions, since an earlier object points to it */
    bool has_alias;   /* assembly names a part of it */
    bool is_shared;
} ObjectUse;

/* An exported name with a version. */
typedef struct {
    const char *version, *name;
    bool is_local; /* it only carries a hidden version, and is not exported itself */
} VersionedName;

typedef struct {
    Arena *arena;
    Pool *pool;
    const Image *image;
    const Facts *facts;
    const DataFacts *data;
    const FunctionText *texts;
    uint32_t shape_count;
    bool is_whole;
    Namer namer;
    FunctionUse *functions;
    ObjectUse *objects;
    uint32_t constructors, destructors;
    NeedVec needs;
    Map needed;
    Map types_seen;
    VEC(const CType *) pointed_types; /* that members of structs mention */
    Text typedefs, structs;           /* for the named types of prototypes and data */
    Text symbol_versions;             /* lines of assembly */
    VEC(VersionedName) versioned;
    bool has_exports;
    uint32_t uncertain;
    uint32_t part; /* the module whose file is being written, or one of these two: */
} Unit;

enum { WHOLE_FILE = UINT32_MAX, SHARED_HEADER = UINT32_MAX - 1 };

typedef struct {
    const char *text;
    size_t length;
} Passage;

typedef VEC(Passage) PassageVec;

/* All of a file but its preamble and the functions' own text. */
typedef struct {
    Text declarations;
    PassageVec definitions; /* of the data */
    Text macros, headings, ending;
    uint32_t *heading_ends; /* for each shape, from the second entry on */
} UnitBody;

/* unit.c */
Unit unit_open(Arena *a, Pool *pool, const Image *image, const Facts *facts, const FunctionText *functions,
               bool is_whole, uint32_t part);
void unit_write_declarations(Unit *u, Text *out);
UnitBody unit_write_body(Unit *u);
void unit_send(const Unit *u, const Text *preamble, UnitBody *body, UnitOutput output);

/* unit_files.c */
uint32_t unit_module_of(const Unit *u, uint64_t address);
bool unit_holds(const Unit *u, uint64_t address, bool is_shared); /* the current part does, of what is at the address */

/* unit_preamble.c */
void unit_need(Unit *u, NeedKind kind, const char *text);
void unit_write_preamble(Unit *u, Text *out, const char *source_name); /* once all else is written */
void unit_write_build_line(const Unit *u, Text *out, const char *source);
void unit_write_ending(const Unit *u, Text *out);

/* unit_types.c: declares the named types that these mention. */
void unit_use_type(Unit *u, const CType *type);
void unit_use_signature(Unit *u, const Signature *signature);
void unit_finish_types(Unit *u);

/* unit_notes.c */
typedef struct {
    const char *what;
    uint64_t address;
    bool may_be_either; /* a pointer or a number */
} Doubtful;
void unit_note_uncertain(Unit *u, Text *out, Doubtful doubt); /* on a line of its own if one starts here */
void unit_write_comments(const Unit *u, Text *out, uint64_t address, uint64_t size);

/* unit_symbols.c */
bool is_linker_name(const char *name); /* both assemblers and the linker take it as it is, and it is nothing more */

/* These end a declaration of `name` with the attributes and the label that tie it to the symbol. */
void unit_bind_import(Unit *u, Text *out, const char *name, const Import *import);
void unit_bind_export(Unit *u, Text *out, const char *name, const Symbol *symbol);
const Symbol *unit_function_export(const Unit *u, const FunctionFacts *function);
const Symbol *unit_object_export(const Unit *u, const DataObject *object);
void unit_write_aliases(Unit *u, Text *out); /* for every export that is not a definition's own name */

/* unit_windows.c */
void unit_write_windows_options(const Unit *u, Text *out);
const char *unit_windows_library(const Unit *u, const char *library); /* as -l names it; NULL if it needs no naming */
void unit_write_windows_caveats(const Unit *u, Text *out);            /* lines of the first comment */
void unit_write_tls_callbacks(const Unit *u, Text *out);
typedef struct {
    TextSink *sink;
    void *context;
} Respelling;
/* A TextSink that makes each `long` a `long long`, and passes the text on. No token may be split between calls. */
void unit_widen_longs(void *respelling, const char *text, size_t length);

static inline bool unit_is_windows(const Unit *u) { return u->image->platform == PLATFORM_WINDOWS; }

/* unit_data.c */
void unit_write_external_data(Unit *u, Text *out);
/* Of an object file's variable, the section in which the linker gathers it with those of other files; or NULL. */
const char *unit_own_section(const Unit *u, const DataObject *object);
void unit_declare_data(Unit *u, Text *out);
void unit_write_definitions(Unit *u, PassageVec *out);   /* in parallel; the text is in the `interim` arenas */
void unit_write_member_macros(const Unit *u, Text *out); /* after all the data; see facts/data.h */
void unit_write_ifuncs(Unit *u, Text *out);              /* that words of data point to */

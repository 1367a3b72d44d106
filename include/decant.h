/* decant.h: the Decant library, which analyses and decompiles x86 and x86-64 programs.
 *
 * Open a file, ask for what you need in any order, and close it. Each call does only the analysis that it needs, and
 * whole-program analysis is kept for later calls. Only decant_trace runs anything. The library never prints or exits,
 * and has no global state: different handles may be used at once, and one handle by one thread at a time.
 *
 * Memory:    all that a call gives belongs to the handle, and lasts until decant_close or a change to its notes.
 * Failure:   a call that gives anything but DECANT_OK leaves its reason in decant_error, and its results unset.
 * Addresses: those that objdump shows.
 * Text:      names and strings are the file's own bytes, which may be hostile and need not be UTF-8; see
 *            decant_printable. What goes to a DecantWriter is already safe to show. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *decant_version(void); /* such as "1.2.3" */

/* The length of the character that starts `text`, if it is valid UTF-8 and can neither control a terminal nor hide or
 * reorder its neighbours. Otherwise 0. */
size_t decant_printable(const char *text, size_t length);

/* Opening a file. */

typedef struct Decant Decant;

typedef enum {
    DECANT_OK,
    DECANT_UNREADABLE,  /* the system could not read the file */
    DECANT_MALFORMED,   /* it is damaged or truncated */
    DECANT_UNSUPPORTED, /* it is not a kind of file that Decant reads */
    DECANT_NOT_FOUND,   /* it has no such function */
    DECANT_TOO_LARGE,   /* memory or a budget ran out */
    DECANT_INTERNAL,    /* a fault in Decant */
} DecantStatus;

/* Evidence that matching can do without, which shows what each kind is worth. */
enum { DECANT_WITHOUT_OPTIMISER = 1, DECANT_WITHOUT_STRINGS = 2, DECANT_WITHOUT_CONTEXT = 4 };

/* A zeroed one gives the defaults. */
typedef struct {
    unsigned threads; /* 0 means one for each core. Results never depend on it. */
    /* If set, called as work advances: from any thread, but one call at a time. */
    void (*progress)(void *context, const char *phase, size_t done, size_t total);
    void *progress_context;
    unsigned without; /* DECANT_WITHOUT bits */
    /* No other code refers to what the files define, except to `main` or, without one, to what a library would export.
     * So the rest becomes static, and the C leaves out functions that cannot be reached. */
    bool whole_program;
    bool ignores_debug_info; /* DWARF, in the file or in a separate one, supplies no names or types */
    /* If set, the path of a library (see decant_library_open), whose confident matches give names and prototypes. */
    const char *library;
    bool hides_library; /* the C only declares what that library has, and what the C library has becomes an import */
    bool keeps_obfuscation; /* leave in opaque predicates, flattening and substituted arithmetic */
    /* Selected functions come from the analysis of the whole program, and not only of what they call. The first call
     * takes longer and the later ones far less, and the C is as it is in the whole file. */
    bool links_everything;
    /* A note that gives a type shows at once where it applies, and what follows from it waits for decant_settle. */
    bool drafts_types;
    /* If this is 32 or 64, the file is bare x86 or x86-64 code, which lies at `raw_base` and is entered there. */
    unsigned raw_bits;
    uint64_t raw_base;
    const char *notes;     /* a file of the user's notes, or NULL */
    bool notes_may_be_new; /* and need not exist yet */
    bool with_libraries;   /* add the shared libraries that the loader would find; nothing is run */
    bool leaves_c_library; /* which then stays imported, as C that is to be built again needs */
    const char *sysroot;   /* under which to look for them, or NULL */
    bool inlines;          /* the C has small callees from other modules in the place of their calls */
    /* A file that keeps results from run to run, and is made if it is missing; or NULL. Results never depend on it. */
    const char *cache;
} DecantOptions;

/* `options` may be NULL. *decant is set even on failure, so that decant_error can say why, and must be closed. */
DecantStatus decant_open(const char *path, const DecantOptions *options, Decant **decant);
/* The same for a program in several modules: objects and static archives, which are linked as the linker would,
 * or an executable and shared libraries, which are bound as the loader would and each moved above the last.
 * If there are several, an error names the file at fault. */
DecantStatus decant_open_modules(const char *const *paths, size_t count, const DecantOptions *options, Decant **decant);
void decant_close(Decant *decant);              /* accepts NULL */
const char *decant_error(const Decant *decant); /* the cause of the latest failure, without the file's name */

/* What a user should know before trusting any result, such as that the file is damaged or packed. NULL past the last.
 */
const char *decant_warning(const Decant *decant, size_t index);

typedef struct {
    const char *name;
    double seconds; /* of the whole process's processor time */
} DecantPhase;

/* Of the calls so far. The counts are those of the latest analysis; without a cache, every function has changed. */
typedef struct {
    size_t changed;  /* functions whose code the cache has not met */
    size_t affected; /* that were done again, since something that they depend on differs */
    size_t reused;
    const char *cache_trouble; /* why the cache was emptied or done without, or NULL */
    DecantPhase phases[24];
    size_t phase_count;
} DecantStats;

void decant_stats(const Decant *decant, DecantStats *stats);

/* A first look. */

typedef struct {
    uint64_t address, size, file_offset, file_size;
    bool readable, writable, executable;
    double entropy; /* of the bytes in the file, in bits per byte */
} DecantSegment;

typedef struct {
    const char *name;
    uint64_t address, size;
    const char *role; /* "code", "stubs", "constant", "data", "zeroed", "got" or "other" */
    double entropy;
} DecantSection;

typedef struct {
    uint64_t address;
    const char *kind; /* "start", "main", "init", "fini", "constructor", "destructor" or "tls-callback" */
} DecantEntryPoint;

typedef struct {
    const char *type, *name; /* a number is written in decimal, and a standard type by its name */
    uint32_t language;
    uint64_t address, size;
} DecantResource;

typedef struct {
    const char *name;
    uint64_t address;         /* 0 if it is forwarded */
    const char *forwarded_to; /* "library.function", or NULL */
} DecantExport;

/* What only a PE file has. */
typedef struct {
    const char *subsystem; /* "console", "gui", "native" and so on */
    const char *pdb_path;  /* or NULL */
    uint32_t timestamp;
    uint64_t overlay_offset, overlay_size; /* of what follows all that the headers describe; 0 if nothing does */
    uint64_t signature_size;               /* it is not verified */
    const DecantResource *resources;
    const DecantExport *exports;
    size_t resource_count, export_count;
} DecantWindows;

typedef struct {
    const char *format;       /* "ELF", "PE", "COFF" or "raw" */
    const char *architecture; /* "x86-64" or "x86" */
    const char *kind;         /* "executable", "library", "object", "driver" or "code" */
    uint64_t size;
    bool position_independent, stripped;
    char md5[33], sha1[41], sha256[65];
    const char *build_id, *compiler, *interpreter, *soname; /* each NULL if it is not known */
    const char *const *needed;                              /* libraries */
    const DecantSegment *segments;
    const DecantSection *sections;
    const DecantEntryPoint *entry_points;
    size_t needed_count, segment_count, section_count, entry_point_count;
    const DecantWindows *windows; /* NULL unless it is a PE file */
    const char *const *missing;   /* those of `needed` that DecantOptions.with_libraries did not find */
    size_t missing_count;
} DecantInfo;

DecantStatus decant_info(Decant *decant, DecantInfo *info);

/* Lists. Each is sorted by address. */

typedef struct {
    uint64_t address;
    uint64_t size;    /* of the part that starts at `address`, as a symbol would give it */
    const char *name; /* its symbol, or else the name that it has in the C */
} DecantFunction;

/* The functions that refer to something. */
typedef struct {
    const DecantFunction *const *functions;
    size_t count;
} DecantUsers;

typedef struct {
    uint64_t address;
    const char *text; /* UTF-8, which may hold white space and escape characters */
    DecantUsers users;
    bool wide; /* the file has it as UTF-16 */
} DecantString;

typedef struct {
    const char *name;
    const char *version, *library; /* NULL where the file does not say */
    const char *kind;              /* "function", "data", "thread-data" or "unknown" */
    bool weak;
    DecantUsers users;
} DecantImport;

/* Start-up code is included; the stubs through which imports are called are not. */
DecantStatus decant_functions(Decant *decant, const DecantFunction **functions, size_t *count);
/* The terminated strings in the file's data: those of 4 bytes or more, and shorter ones that code points to. */
DecantStatus decant_strings(Decant *decant, const DecantString **strings, size_t *count);
DecantStatus decant_imports(Decant *decant, const DecantImport **imports, size_t *count); /* sorted by name */

/* What the link knows. */

typedef struct DecantNode DecantNode;

typedef struct {
    const DecantNode *const *nodes; /* sorted by address */
    size_t count;
} DecantNodes;

/* A number, or the address of something, that some call passes. */
typedef struct {
    uint64_t value;
    const char *kind; /* "number", "function", "string" or "data" */
    const char *name; /* of a function or datum, or a string's text; NULL if it has none */
} DecantValue;

typedef struct {
    const DecantValue *values;
    size_t count;
    bool is_complete; /* it can have no other value */
} DecantEntryValues;

/* One instruction, or one word of data, that refers to a function or to data. */
typedef struct {
    uint64_t from;
    const DecantNode *function; /* that holds `from`, or NULL if that is data */
    const char *from_name;      /* of that function or datum, or NULL */
    const char *kind;           /* "call", "jump", "read", "write", "address" or "pointer" */
    DecantValue to;             /* never a number; seen through stubs and the GOT */
} DecantReference;

/* A function of the program or an imported one, with its summary. */
struct DecantNode {
    uint64_t address, size; /* an import's address is outside the file */
    const char *name;
    const char *module;    /* the file or archive member that defines it; NULL for an import */
    const char *prototype; /* in C */
    const char *purity;    /* "const" if it touches no memory but its frame, "pure" if it only reads, or "impure" */
    bool returns;
    bool is_reachable; /* from the entry points and the exports */
    bool is_internal;  /* only its own module refers to it, and no code outside the program can */
    bool is_address_taken;
    DecantNodes callers, callees; /* with the functions that it is given to call, where the link knows them */
    size_t unknown_calls;         /* through pointers that may lead elsewhere */
    const DecantEntryValues *parameters;
    size_t parameter_count;
    const DecantReference *const *references; /* that it makes */
    size_t reference_count;
};

/* Every function, sorted by address, and then every imported one. Stubs are left out. */
DecantStatus decant_callgraph(Decant *decant, const DecantNode **nodes, size_t *count);

/* A function, an import, a datum or a string, with the references to it and from it, each sorted by `from`. */
typedef struct {
    DecantValue subject;
    uint64_t size;
    const DecantNode *function; /* or NULL */
    const DecantReference *const *incoming, *const *outgoing;
    size_t incoming_count, outgoing_count;
} DecantXrefs;

/* `what` is an address that starts with "0x", or else a name, or else a string's text, or else a part of one. */
DecantStatus decant_xrefs(Decant *decant, const char *what, const DecantXrefs **found, size_t *count);

/* Notes: the user's own knowledge of the program, in the text form of docs/notes.md.
 * A change to them that succeeds takes effect at once, and frees all that earlier calls on the handle gave, as
 * decant_close would. One that fails changes nothing. */

typedef struct {
    const char *kind; /* its first word, or "definition" for a type's */
    uint64_t address; /* 0 for a definition */
    const char *key;  /* a local variable's identity, or the name of a defined type; otherwise "" */
    const char *value;
    const char *text; /* all of it */
    size_t line;
} DecantNote;

typedef struct {
    const char *name, *type; /* as the C has them */
    const char *identity;    /* by which a note knows it; NULL if it has none */
} DecantLocal;

DecantStatus decant_notes(Decant *decant, const DecantNote **notes, size_t *count);
/* `note` is one, such as "name 0x1040 parse", and replaces what the notes said of the same thing. A comment may have
 * several lines, and a local variable may be given by its present name. */
DecantStatus decant_note_add(Decant *decant, const char *note);
DecantStatus decant_note_remove(Decant *decant, const char *note); /* its value may be left out: "name 0x1040" */
/* Replaces DecantOptions.notes in one step. What others have written to that file meanwhile stays, and takes effect. */
DecantStatus decant_notes_save(Decant *decant);
bool decant_is_draft(const Decant *decant); /* see DecantOptions.drafts_types */
/* Analyses the whole program as far as its C needs, so that the results are those of a handle that was just opened. */
DecantStatus decant_settle(Decant *decant);
DecantStatus decant_locals(Decant *decant, uint64_t function, const DecantLocal **locals, size_t *count);

/* Writes a regular file whole or not at all. False, with errno set, if it is left as it was. */
bool decant_replace_file(const char *path, const char *bytes, size_t length);

/* The same in steps, each of which fails with errno set. Finishing frees it, and unless it `keeps` changes nothing. */
typedef struct DecantReplacement DecantReplacement;
DecantReplacement *decant_replacement_start(const char *path);
bool decant_replacement_add(DecantReplacement *replacement, const char *bytes, size_t length);
bool decant_replacement_finish(DecantReplacement *replacement, bool keeps);

/* Code as text. */

/* Each of `names` is a function's name, or an address that starts with "0x". No names mean every function. */
typedef struct {
    const char *const *names;
    size_t count;
} DecantSelection;

/* Takes the text in pieces, in order, one call at a time. */
typedef struct {
    void (*write)(void *context, const char *bytes, size_t length);
    void *context;
} DecantWriter;

/* All but the first count places that are marked by a comment in the C. */
typedef struct {
    size_t functions;
    size_t failed_functions;
    size_t unknown_instructions; /* kept as inline assembly */
    size_t unresolved_jumps;
    size_t uncertainties; /* anything else that could not be established */
} DecantCounts;

typedef enum { DECANT_STAGE_SSA, DECANT_STAGE_OPTIMISED } DecantStage;

/* One self-contained C file. A function that defeats the analysis is counted, and does not fail the call.
 * `source_name`, which may be NULL, is what the build line in the file's first comment calls the file. */
DecantStatus decant_decompile(Decant *decant, DecantSelection selection, const char *source_name, DecantWriter writer,
                              DecantCounts *counts);
typedef struct {
    const char *name; /* safe as a file's, and different from the others */
    const char *text;
    size_t length;
} DecantFile;

/* The whole program as a C file for each module, a header with what they share, and a Makefile. */
DecantStatus decant_decompile_files(Decant *decant, const DecantFile **files, size_t *count, DecantCounts *counts);
/* The intermediate representation, in a form that parses back. */
DecantStatus decant_ir(Decant *decant, DecantSelection selection, DecantStage stage, DecantWriter writer);
/* The same as one JSON document. A function that defeats the analysis is marked, and does not fail the call. */
DecantStatus decant_ir_json(Decant *decant, DecantSelection selection, DecantStage stage, DecantWriter writer);
/* The instructions, by block, with the names and strings that they refer to. */
DecantStatus decant_disassemble(Decant *decant, DecantSelection selection, DecantWriter writer);

/* Code as data. A reader is called once, if the call succeeds. What it is shown lasts only until it returns, so these
 * calls can be repeated without using up memory. It must not use the handle. */

typedef struct {
    const char *name, *type;
    bool is_parameter;
} DecantVariable;

typedef struct {
    uint64_t address;
    const char *kind; /* "unknown-instruction", "unresolved-jump" or "uncertain" */
    const char *text;
} DecantWarning;

/* An instruction at which something on a line takes effect: a call, a store, a branch, a return or an assignment. */
typedef struct {
    size_t line; /* of DecantDefinition.c, from 1 */
    uint64_t address;
} DecantLine;

typedef struct {
    uint64_t address;
    const char *name, *prototype;
    const char *c;                   /* ends in a new line */
    const char *failure;             /* why `c` only traps, or NULL */
    const DecantVariable *variables; /* parameters first, in order */
    const DecantWarning *warnings;
    const DecantLine *lines; /* by line, then address; a line may have several, or none */
    const DecantValue *uses; /* the functions, data and strings that its code refers to, named as C spells them */
    size_t variable_count, warning_count, line_count, use_count;
} DecantDefinition;

/* The file of decant_decompile is the preamble, each definition after a blank line, and the ending. */
typedef struct {
    const char *preamble; /* types, helpers, declarations and data */
    const DecantDefinition *definitions;
    size_t definition_count;
    const char *ending;
    DecantCounts counts;
} DecantSource;

typedef struct {
    void (*read)(void *context, const DecantSource *source);
    void *context;
} DecantSourceReader;

DecantStatus decant_source(Decant *decant, DecantSelection selection, const char *source_name,
                           DecantSourceReader reader);

typedef struct {
    uint64_t address;
    const uint8_t *bytes;
    size_t length;
    const char *text;
    const char *comment; /* the names and strings that it refers to, safe to show; or "" */
    uint64_t subject;    /* the address of the first of those, seen through stubs and the GOT; or 0 */
} DecantInstruction;

typedef struct {
    uint64_t address;
    const char *end; /* "jump", "branch", "switch", "return", "tail-call", "stop" or "unresolved" */
    const DecantInstruction *instructions;
    const uint64_t *successors; /* of a branch, the taken one first; of a switch, one for each entry of its table */
    size_t instruction_count, successor_count;
} DecantBlock;

typedef struct {
    void (*read)(void *context, const DecantBlock *blocks, size_t count);
    void *context;
} DecantBlockReader;

/* The control-flow graph of the function at `address`, entry first. A successor that is none of the blocks is another
 * function, to which this one jumps. */
DecantStatus decant_blocks(Decant *decant, uint64_t address, DecantBlockReader reader);

/* Finding the same function in other builds. docs/matching.md has the method. */

/* One thing that functions have in common, or that only one of them has. */
typedef struct {
    const char *kind; /* such as "string", "import", "constant", "comparison", "uses" or "used by" */
    const char *text; /* the string, name or number; NULL where `count` things of the kind have no words */
    size_t count;
} DecantEvidence;

typedef struct {
    const DecantEvidence *items;
    size_t count;
} DecantEvidenceList;

/* A library is one SQLite file with the features of many files. It may be hostile, and other processes may be using
 * it. Each file goes in or out in one transaction. What these calls give lasts until decant_library_close. */
typedef struct DecantLibrary DecantLibrary;

typedef struct {
    const char *path; /* as it was given to decant_open */
    size_t function_count;
    bool outdated; /* another version of Decant took its features, so searches pass it over until it is added again */
} DecantLibraryFile;

/* *library is set even on failure, and must be closed. */
DecantStatus decant_library_open(const char *path, bool may_create, DecantLibrary **library);
void decant_library_close(DecantLibrary *library); /* accepts NULL */
/* Why the latest call that took this library failed, or "" if the cause lay in its other handle. */
const char *decant_library_error(const DecantLibrary *library);
DecantStatus decant_library_files(DecantLibrary *library, const DecantLibraryFile **files, size_t *count);
/* These count the files that came or went. One whose contents the library has already changes nothing. */
DecantStatus decant_library_add(DecantLibrary *library, Decant *file, size_t *added);
DecantStatus decant_library_merge(DecantLibrary *library, DecantLibrary *other, size_t *added);
DecantStatus decant_library_remove(DecantLibrary *library, const char *path, size_t *removed);

typedef struct {
    const char *file;
    uint64_t address;
    const char *name;  /* NULL if it has none */
    double score;      /* from 0 to 1; candidates that no evidence tells apart have equal ones */
    double confidence; /* the chance that it is the same function */
    DecantEvidenceList evidence;
} DecantMatch;

typedef struct {
    DecantFunction function;
    const DecantMatch *matches; /* best first */
    size_t match_count;
    const char *suggested_name; /* that of a confident match, or NULL */
} DecantSearchResult;

/* An indexed file that the program seems to contain, in whole or in part. */
typedef struct {
    DecantLibraryFile file;
    size_t found, identical; /* how many of its functions the program has, and has with the same machine code */
    uint64_t bytes;          /* of the program's code in them */
} DecantComponent;

typedef struct {
    const DecantSearchResult *results; /* by address */
    const DecantComponent *components; /* the largest first */
    size_t result_count, component_count, outdated_files;
} DecantSearch;

/* At most `top` matches for each selected function, with their evidence if `explain`. A function's neighbours are
 * evidence too, so the whole file is analysed whatever the selection. */
DecantStatus decant_search(Decant *decant, DecantLibrary *library, DecantSelection selection, unsigned top,
                           bool explain, DecantSearch *search);

/* From the most to the least likely to matter. */
typedef enum {
    DECANT_CHANGE_LOGIC,
    DECANT_CHANGE_DATA,        /* only a constant table that no other function uses */
    DECANT_CHANGE_ARRANGEMENT, /* the same operations, in another order or number */
    DECANT_CHANGE_INLINING,
    DECANT_CHANGE_LAYOUT, /* only field offsets and line numbers */
    DECANT_CHANGE_NONE,
} DecantChange;

typedef struct {
    DecantFunction a, b;
    double similarity, confidence;
    DecantChange change;
    DecantEvidenceList removed, added;
    const char *suggested_name; /* a's symbol, if the pair is confident and b has none; or NULL */
} DecantPair;

typedef struct {
    DecantFunction function;
    const DecantFunction *inlined_into; /* functions of the other file */
    size_t inlined_into_count;
} DecantUnpaired;

typedef struct {
    uint64_t address_a, size_a, address_b, size_b;
    const char *name; /* its symbol in either file, or NULL */
} DecantDataChange;

typedef struct {
    const DecantPair *pairs; /* one to one; by kind of change, then the larger changes first */
    const DecantUnpaired *only_a, *only_b;
    const DecantDataChange *data;
    size_t pair_count, only_a_count, only_b_count, data_count;
} DecantDiff;

/* The result belongs to `a`, and needs `b` to stay open. A failure's reason is with the handle that caused it. */
DecantStatus decant_diff(Decant *a, Decant *b, DecantDiff *diff);

typedef struct {
    size_t line;
    const char *text, *reason;
} DecantStrandedNote;

typedef struct {
    const char *text; /* of a file of notes for `b`; those that could not move are in it as remarks */
    size_t moved;
    const DecantStrandedNote *stranded;
    size_t stranded_count;
} DecantPortedNotes;

DecantStatus decant_port_notes(Decant *a, Decant *b, DecantPortedNotes *ported); /* those of `a`, as decant_diff */

typedef struct {
    DecantFunction a, b;   /* one has a NULL name, and empty C, if the other has no partner */
    const char *c_a, *c_b; /* the definitions; the second has the names of the first wherever they correspond */
    const char *hunks;     /* of a unified diff between them */
} DecantComparison;

/* The C of the selected functions beside their partners'. A name or address is looked for in `a`, then in `b`. */
DecantStatus decant_compare(Decant *a, Decant *b, DecantSelection selection, const DecantComparison **comparisons,
                            size_t *count);

typedef enum { DECANT_SCRIPT_GHIDRA, DECANT_SCRIPT_IDA } DecantScript;

/* A Python script that gives these names to those functions of the same file that have none yet in that tool. */
DecantStatus decant_rename_script(Decant *decant, DecantScript tool, const DecantFunction *names, size_t count,
                                  DecantWriter writer);

typedef struct {
    uint32_t hash;
    const char *kind;
    const char *text; /* the string, import or constant that it stands for, or NULL */
    double presence;  /* 1 if it is the function's own, and less if it is a callee's */
    unsigned weight;  /* by its kind and its rarity in the file */
} DecantFeature;

typedef struct {
    uint64_t address;
    const char *relation;
} DecantNeighbour;

typedef struct {
    DecantFunction function;
    const DecantFeature *features;
    const DecantNeighbour *neighbours;
    size_t feature_count, neighbour_count;
} DecantFeatures;

/* All that matching knows of the selected functions. Hashes can be compared only within one version. */
DecantStatus decant_features(Decant *decant, DecantSelection selection, const DecantFeatures **functions,
                             size_t *count);
unsigned decant_feature_version(void);

/* The density of indirect branches: returns, indirect calls and indirect jumps. See docs/density.md. */

enum { DECANT_DEFAULT_WINDOW = 32, DECANT_WIDEST_WINDOW = 256 };
/* The thresholds that monitors use for every program alike, in a window of DECANT_DEFAULT_WINDOW. */
enum { DECANT_UNIVERSAL_LOW = 10, DECANT_UNIVERSAL_HIGH = 13 };

/* A zeroed one gives the defaults. */
typedef struct {
    unsigned window; /* in instructions */
    /* Each stands for the library of its name, or else is taken to be loaded with dlopen. */
    const char *const *other_files;
    size_t other_file_count;
    bool no_libraries;                  /* search for none */
    const char *sysroot, *library_path; /* where to search; the latter is as LD_LIBRARY_PATH. Each may be NULL. */
} DecantDensityOptions;

typedef struct {
    const char *file;
    uint64_t address;
    const char *function; /* NULL if it is not known */
    const char *text;
    bool is_indirect, is_return;
} DecantStep;

typedef struct {
    const DecantStep *steps;
    size_t count;
} DecantPath;

typedef struct {
    DecantStep start;
    unsigned peak; /* of the paths that start there */
} DecantDensePlace;

typedef struct {
    unsigned window, peak, returns_peak;
    unsigned peaks[DECANT_WIDEST_WINDOW + 1], returns_peaks[DECANT_WIDEST_WINDOW + 1]; /* for each window up to that */
    DecantPath witness, returns_witness; /* a shortest path that reaches each peak */
    const DecantDensePlace *places;      /* the densest, one in each function */
    const char *const *files;            /* that were analysed */
    const char *const *missing;          /* libraries that were not */
    const char *const *assumptions;      /* sentences */
    const DecantStep *unresolved;        /* where control goes somewhere that could not be followed */
    size_t place_count, file_count, missing_count, assumption_count, unresolved_count;
    size_t functions, reachable_functions, reachable_instructions;
    size_t indirect_sites; /* reachable indirect calls and jumps, other than through jump tables */
    size_t open_sites;     /* those of them that may go to any escaped function */
    size_t escaped_functions;
} DecantDensity;

/* The most indirect branches that any path of the program and its libraries has in a window. `options` may be NULL. */
DecantStatus decant_density(Decant *decant, const DecantDensityOptions *options, DecantDensity *density);
/* The peaks against the window, as one <svg> element that holds no text from the file. */
void decant_density_plot(const DecantDensity *density, DecantWriter writer);

typedef struct {
    unsigned window; /* 0 for the default */
    bool has_limit;
    unsigned limit;
    bool output_to_error; /* send the program's standard output to standard error */
} DecantTraceOptions;

/* One executable, over all the processes that ran it. */
typedef struct {
    const char *file;
    const char *const *libraries; /* that those processes had mapped when they ended */
    size_t library_count;
    uint64_t instructions;
    unsigned peak, returns_peak;
    DecantPath witness;
} DecantTracedProgram;

typedef struct {
    unsigned window;
    const DecantTracedProgram *programs; /* in the order in which they first ran */
    size_t program_count;
    uint64_t instructions, threads;
    DecantPath excess;     /* the first window that was above the limit, or empty */
    uint64_t excess_after; /* instructions */
    int exit_status;       /* of the first process, as a shell gives it */
} DecantTrace;

/* RUNS the command in `arguments`, which ends in NULL, one instruction at a time until all its processes have ended.
 * *decant is set as by decant_open, to a handle that holds the result and no file. */
DecantStatus decant_trace(const char *const *arguments, const DecantTraceOptions *options, Decant **decant,
                          DecantTrace *trace);

/* Checking the C. */

typedef struct {
    const char *source;   /* the path of an edited copy of the whole program's C, or NULL to decompile afresh */
    const char *compiler; /* a gcc or clang to look for on the PATH; NULL means "cc" */
} DecantVerifyOptions;

typedef enum { DECANT_AGREES, DECANT_DIFFERS, DECANT_NOT_CHECKED } DecantVerdict;

/* A part of an input, such as "argument 1" or "result of call 2 (read)". */
typedef struct {
    const char *name, *value;
} DecantGiven;

/* All its text is safe to show. */
typedef struct {
    uint64_t address;
    const char *name; /* as Decant's C has it */
    DecantVerdict verdict;
    const char *reason;       /* what differs, or why it was not checked; otherwise NULL */
    uint64_t at;              /* the original's call or return at which a function differs; otherwise 0 */
    const DecantGiven *input; /* what it had read by then */
    size_t input_count;
    size_t blocks, blocks_reached; /* of the original */
    size_t runs;
} DecantCheck;

typedef struct {
    const DecantCheck *functions;
    const DecantCheck *variables; /* only those whose initial contents differ */
    size_t function_count, variable_count;
} DecantVerification;

/* Compiles the C in a temporary folder, and evaluates both versions of each function on the same inputs. It starts the
 * compiler and nothing else. C that does not compile is DECANT_MALFORMED. `options` may be NULL. */
DecantStatus decant_verify(Decant *decant, DecantSelection selection, const DecantVerifyOptions *options,
                           DecantVerification *result);

#ifdef __cplusplus
}
#endif

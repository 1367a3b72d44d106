/* decant.h: the Decant library, which analyses and decompiles x86 and x86-64 programs.
 *
 * Open a file, ask for what you need in any order, and close it. Each call does only the analysis that it needs, and
 * whole-program analysis is kept for later calls. The library never runs the file, never prints, never exits, and has
 * no global state: different handles may be used at once, and one handle by one thread at a time.
 *
 * Memory:    all that a call gives belongs to the handle, and lasts until decant_close.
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

/* A zeroed one gives the defaults. */
typedef struct {
    unsigned threads; /* 0 means one for each core. Results never depend on it. */
    /* If set, called as work advances: from any thread, but one call at a time. */
    void (*progress)(void *context, const char *phase, size_t done, size_t total);
    void *progress_context;
} DecantOptions;

/* `options` may be NULL. *decant is set even on failure, so that decant_error can say why, and must be closed. */
DecantStatus decant_open(const char *path, const DecantOptions *options, Decant **decant);
void decant_close(Decant *decant);              /* accepts NULL */
const char *decant_error(const Decant *decant); /* the cause of the latest failure, without the file's name */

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
    const char *kind; /* "start", "main", "init", "fini", "constructor" or "destructor" */
} DecantEntryPoint;

typedef struct {
    const char *format;       /* "ELF" */
    const char *architecture; /* "x86-64" or "x86" */
    const char *kind;         /* "executable" or "library" */
    uint64_t size;
    bool position_independent, stripped;
    char md5[33], sha1[41], sha256[65];
    const char *build_id, *compiler, *interpreter, *soname; /* each NULL if it is not known */
    const char *const *needed;                              /* libraries */
    const DecantSegment *segments;
    const DecantSection *sections;
    const DecantEntryPoint *entry_points;
    size_t needed_count, segment_count, section_count, entry_point_count;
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
/* The intermediate representation, in a form that parses back. */
DecantStatus decant_ir(Decant *decant, DecantSelection selection, DecantStage stage, DecantWriter writer);
/* The instructions, by block, with the names and strings that they refer to. */
DecantStatus decant_disassemble(Decant *decant, DecantSelection selection, DecantWriter writer);

#ifdef __cplusplus
}
#endif

/* windows.h: what a PE file says that no other format does. A part of the image; all zero for any other format. */
#pragma once
#include "base/vec.h"

typedef struct {
    const char *type, *name; /* UTF-8; a number is written in decimal, and a standard type by its name */
    uint32_t language;
    uint64_t address, size;
} Resource;

/* An export that another library provides. */
typedef struct {
    const char *name, *target;
} Forwarder;

typedef struct {
    uint64_t offset, size; /* in the file */
} FileRange;

typedef struct {
    const char *subsystem; /* "console", "gui", "native" and so on */
    const char *pdb_path;  /* or NULL */
    uint32_t timestamp;
    uint64_t stack_size; /* that is reserved for the first thread */
    bool has_mingw_runtime;
    /* Control-flow guard calls through these words: the first two check the target in ecx or rcx, and the others go on
     * to the target in rax. Each may be 0. */
    uint64_t guard_checks[2], guard_dispatchers[3];
    uint64_t tls_index; /* the word that picks this module's block among a thread's, or 0 */
    U64Vec handlers;    /* functions that the file lists as targets of indirect calls or of exceptions */
    FileRange overlay;  /* what follows all that the headers describe */
    FileRange signature;
    VEC(Resource) resources; /* in the order of the file */
    VEC(Forwarder) forwarders;
} WindowsDetails;

/* The import that stands for the file's headers. The linker defines it, and no library does. */
#define IMAGE_BASE_NAME "__ImageBase"

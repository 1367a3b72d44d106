/* trace.h: runs a program one instruction at a time, with its threads and children, and counts its indirect branches.
 * Each thread has a window of its own, which starts afresh at exec and where a signal handler starts or ends.
 * Memory: lives in `a`. Fails: raises ERR_IO if the program cannot be started or traced. */
#pragma once
#include "load/image.h"

enum { LONGEST_INSTRUCTION = 15 };

typedef struct {
    uint64_t address;
    const char *path; /* of the file that is mapped there, or a name such as "[vdso]"; may be empty */
    uint64_t file_offset;
    uint8_t bytes[LONGEST_INSTRUCTION + 1];
    uint8_t word;
    bool is_indirect, is_return;
} TracedStep;

typedef VEC(TracedStep) TracedPath;

typedef struct {
    TracedStep from, to;
} Transfer;

/* One executable, over all the processes that ran it. */
typedef struct {
    const char *path;
    VEC(const char *) mapped; /* the other files whose code its processes had mapped when they ended */
    uint64_t instructions;
    unsigned peak, returns_peak;
    TracedPath witness;
} TracedProgram;

typedef struct {
    const char *const *arguments;
    unsigned window, limit;
    bool lists_transfers;
    int output; /* the descriptor for its standard output */
} TraceRequest;

typedef struct {
    VEC(TracedProgram) programs; /* in the order in which they first ran */
    VEC(Transfer) transfers;     /* if they were asked for: each different indirect branch that was taken */
    uint64_t instructions, threads;
    TracedPath excess;     /* the first window with more than `limit` indirect branches, or empty */
    uint64_t excess_after; /* instructions */
    int status;            /* of the first process, as waitpid gives it */
} Tracing;

Tracing trace_run(Arena *a, TraceRequest request);

uint64_t traced_address(const TracedStep *step, const Image *file); /* as objdump shows it; 0 if it has none */

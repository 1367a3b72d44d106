/* verify.h: checks C against the program that it was decompiled from, function by function, by evaluating both. Neither
 * is ever run. docs/verify.md describes the method. The result is the same for any thread count. */
#pragma once
#include "decant.h"
#include "engine/program.h"

typedef struct {
    const char *name, *value;
} GivenValue;

/* All its text is safe to show. */
typedef struct {
    uint64_t address;
    const char *name; /* in Decant's C */
    DecantVerdict verdict;
    const char *reason;      /* what differs, or why it was not checked */
    uint64_t at;             /* the call or return of the original at which the difference shows; or the byte of data */
    VEC(GivenValue) input;   /* all that the original had read by then */
    uint32_t blocks;         /* of the original */
    uint32_t blocks_reached; /* by runs that were compared */
    uint32_t runs;
} Finding;
typedef VEC(Finding) FindingVec;

typedef struct {
    const U64Vec *selected; /* the addresses of functions, or NULL for all */
    const char *source;     /* the path of a C file, or NULL for Decant's own output */
    const char *compiler;
} VerifyRequest;

typedef struct {
    FindingVec functions;
    FindingVec variables; /* those whose initial contents differ */
} Verification;

/* Needs: the whole program, linked. Memory: the result lives in its arenas. Fails: raises. */
Verification verify_program(Program *p, const VerifyRequest *request);

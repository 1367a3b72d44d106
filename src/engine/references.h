/* references.h: which instruction or word of data refers to what. Needs a linked program. Fails: raises ERR_BUDGET. */
#pragma once
#include "engine/program.h"

typedef enum {
    REFERENCE_CALL,
    REFERENCE_JUMP, /* to another function */
    REFERENCE_READ,
    REFERENCE_WRITE,
    REFERENCE_ADDRESS, /* an instruction takes it */
    REFERENCE_POINTER, /* a word of data holds it */
} ReferenceKind;

typedef struct {
    uint64_t from, to; /* `to` is seen through stubs and the GOT */
    uint32_t function; /* that holds `from`: an index in facts.functions + 1, or 0 for data */
    ReferenceKind kind;
} Reference;

typedef VEC(Reference) ReferenceVec;

ReferenceVec references_find(Program *p); /* sorted by `from`; lives as long as the program */

/* hints.h: what the user's notes say about single addresses, besides the names and types of facts/declared.h.
 * Each query accepts NULL for a program without notes. */
#pragma once
#include "base/vec.h"
#include "facts/ctype.h"
#include "facts/shape.h"

typedef enum {
    HINT_COMMENT,
    HINT_LOCAL,      /* of the function at the address */
    HINT_NO_RETURN,  /* a function, an import, or one call */
    HINT_CONVENTION, /* of a function or an import */
    HINT_PRIVATE,    /* only the calls that we see reach the function */
    HINT_JUMP,       /* `numbers` are its targets; with none, it leaves the function */
    HINT_POINTER,    /* these two are for a word of data, or for an instruction and perhaps one of its `numbers` */
    HINT_NUMBER,
    HINT_ACCEPT, /* the warnings at the address have been reviewed */
} HintKind;

typedef struct {
    uint64_t address;
    HintKind kind;
    Convention convention;
    const char *text;  /* a comment, which is safe inside one of C, or a local's name */
    const char *local; /* its identity */
    const CType *type; /* of a local, or NULL */
    U64Vec numbers;
} Hint;

typedef struct Hints {
    VEC(Hint) all; /* sorted by address */
} Hints;

/* Those within the code of a function, whose shape is NULL if it is an import. */
Hints hints_of_function(Arena *a, const Hints *hints, uint64_t address, const Shape *shape);
Hints hints_between(const Hints *hints, uint64_t address, uint64_t end);     /* a view */
const Hint *hints_find(const Hints *hints, HintKind kind, uint64_t address); /* or NULL */

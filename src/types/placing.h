/* placing.h: where the parameters and the result of a declared prototype travel. Results live in `a`. */
#pragma once
#include "facts/facts.h"
#include "load/image.h"
#include "x86/abi.h"

typedef struct {
    const Signature *signature; /* with a name in each slot; NULL if nothing is declared */
    bool has_all_params;        /* the function takes these and no others */
    bool has_result;            /* and gives just what the signature says */
} Placing;

Placing placing_of(Arena *a, const Abi *abi, const Declaration *declaration); /* which may be NULL */
const Slot *placing_find(const Placing *placing, const Slot *slot);           /* the parameter there, or NULL */

/* Gives a prototype to each declared import that the C library's table lacks. */
void placing_declare_imports(Arena *a, Facts *facts, const Image *image);

/* prototypes.h: the C library's functions, from a table that is generated from the platform's headers. */
#pragma once
#include "facts/ctype.h"

typedef enum { FORMAT_NONE, FORMAT_PRINTF, FORMAT_SCANF } FormatKind;

/* How far a function reaches through one pointer argument. */
typedef struct {
    uint32_t bytes;     /* at most this many, from the pointer on; 0 if no fixed bound is known */
    uint8_t length_in;  /* or at most as many as this argument says, counting arguments from 1; 0 if none does */
    bool forward_only;  /* it touches nothing before the pointer */
    bool kept;          /* the pointer may be returned, stored or handed to a callback */
    bool only_returned; /* it is `kept` only in that the result may point into the same object */
} PointerUse;

typedef struct {
    const char *name;
    /* A CTYPE_FUNCTION. Parameters are scalars: a struct passed by value is spread into scalars that travel the
     * same way. The result is void, a scalar, or a struct of two scalars that comes back in two registers; one that
     * comes back in memory shows as a first pointer parameter, which `pops` counts on i386. */
    const CType *type;
    const PointerUse *uses; /* one for each parameter */
    FormatKind format;
    uint8_t format_index; /* which parameter is the format string, from 0 */
    uint8_t pops;
    bool no_return, returns_twice;
} Prototype;

/* NULL if the name is not in the table for that word size. Safe to call from many threads. */
const Prototype *prototype_find(const char *name, unsigned word);

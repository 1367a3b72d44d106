/* facts.h: what is known of the program's functions and data, and the one interface through which the work on a
 * single function reads it. The link writes the tables between phases; during a phase they do not change. */
#pragma once
#include "base/journal.h"
#include "base/platform.h"
#include "facts/declared.h"
#include "facts/hints.h"
#include "facts/signature.h"
#include "ir/whereabouts.h"

typedef struct {
    uint32_t site;
    const Signature *signature;
} SiteFacts;

/* How many registers a function's arguments take. */
typedef struct {
    uint8_t most_integers, most_vectors; /* UINT8_MAX if there is no telling */
    uint8_t least_vectors;
} RegisterBounds;

/* A function of the program, or an imported one. */
typedef struct {
    uint64_t address;
    const char *name;           /* a C identifier, unique in the output */
    const Shape *shape;         /* NULL for an import */
    const Prototype *prototype; /* for an import that the C library's table knows */
    const Signature *signature; /* NULL before the link; for an import with no prototype, what its callers show */
    bool visible;               /* code that we do not see may call it, so it keeps the platform's convention */
    bool unmet_convention; /* it is visible, yet takes an argument in a register that the convention does not use */
    bool is_resolver;      /* of an ifunc: a call through its stub goes to the function that it returns */
    bool is_hidden;        /* library code, which the C declares and does not define */
    RegisterBounds bounds; /* for an import, what its mangled name shows */
    uint32_t macros;       /* a bit for each of types/macros.h that calls this import, and whose name is free */
    /* The signatures of its indirect and variadic calls, sorted by Call.site. */
    VEC(SiteFacts) sites;
    const struct Route *route; /* the graph that it really follows, if it is obfuscated: see ssa/route.h */
    Hints hints;               /* those within its code */
    WhereaboutsVec whereabouts;
} FunctionFacts;

typedef enum {
    DATUM_VARIABLE, /* `name` is an lvalue of `type`: a variable, or a member such as "data.count" */
    DATUM_STRING,   /* may be written as a literal: `bytes` holds `size` bytes, the terminator included */
    DATUM_FUNCTION, /* `name` is the function's */
    DATUM_NUMBER,   /* has no counterpart in C, as with a label: it is written as its original address */
} DatumKind;

/* What an address refers to. */
typedef struct {
    DatumKind kind;
    uint64_t address, size;
    const char *name;
    const CType *type;
    const uint8_t *bytes;
    bool is_compared; /* a string, of which two pointers may be compared anywhere in the program */
    bool is_member;   /* it shares a struct with its neighbours, and pointers made from it may reach them */
} Datum;

/* How an instruction of a fixed-address program uses a number that might be an address. */
typedef enum { NUMBER_DEREFERENCED, NUMBER_MOVED, NUMBER_ADDED, NUMBER_COMPARED } NumberUse;

typedef struct DataFacts DataFacts;       /* facts/data.h */
typedef struct AddressFacts AddressFacts; /* facts/data.h */

typedef struct {
    VEC(FunctionFacts) functions; /* the program's by address, then the imports */
    Map function_index;           /* address -> index + 1; a stub's address leads to what it forwards to */
    const AddressFacts *addresses;
    const DataFacts *data; /* NULL before the link */
    Declared declared;
    Platform platform;
} Facts;

typedef enum { READ_FUNCTION, READ_DATUM, READ_THREAD_DATUM } FactKind;

typedef struct {
    FactKind kind;
    uint64_t address;
} FactRead;

/* One function's view of the facts. `reads` lists what it asked for, once each, in order: all that its result
 * depends on besides its own bytes. */
typedef struct {
    const Facts *facts;
    Arena *arena;
    VEC(FactRead) reads;
    Map seen;
    Journal *journal; /* or NULL */
} FactReader;

const Signature *facts_site(const FunctionFacts *function, uint32_t site); /* NULL if it has none of its own */

void facts_record(FactReader *reader, FactKind kind, uint64_t address);
const FunctionFacts *facts_function(FactReader *reader, uint64_t address); /* NULL if none starts there */
bool facts_is_type_name(FactReader *reader, const char *name);

/* What ADDR(anchor, offset) refers to. Never NULL after the link. The address is anchor + offset - datum->address
 * bytes from the start of the datum, and may lie outside it. */
const Datum *facts_datum(FactReader *reader, uint64_t anchor, int64_t offset);
/* The same where it is kept as a pointer or indexed: one past an array may be where a loaded variable starts. */
const Datum *facts_pointee(FactReader *reader, uint64_t anchor, int64_t offset);
/* The same for TLS(offset), where a datum's address is its offset in the thread-local block. */
const Datum *facts_thread_datum(FactReader *reader, int64_t offset);

/* Whether `number`, an immediate or displacement of the instruction at `site`, is an address. If so, *anchor is an
 * address inside the object that it refers to, which differs from the number for a biased base such as a[i - 1]. */
bool facts_is_address(FactReader *reader, uint64_t site, uint64_t number, NumberUse use, uint64_t *anchor);

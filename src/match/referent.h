/* referent.h: what an address in code or data refers to, in terms that do not depend on where it lies. */
#pragma once
#include "engine/program.h"
#include "facts/data.h"

typedef enum {
    REFERS_TO_FUNCTION,
    REFERS_TO_IMPORT,
    REFERS_TO_STRING,
    REFERS_TO_CONSTANT,
    REFERS_TO_VARIABLE
} Referred;

typedef struct {
    Referred kind;
    uint64_t address;
    uint64_t size;     /* from the address to the end of its datum; of a string, without the terminator */
    const char *text;  /* the string, or the import's name */
    uint32_t function; /* an index of p->shapes, seen through stubs */
} Referent;

Referent referent_at(const Program *p, uint64_t anchor, int32_t offset);

/* The words of the datum that hold addresses. */
DataPointerVec referent_pointers(const Program *p, const Referent *datum);

/* A hash of the text, or of at most `most` bytes of data, with addresses and trailing zeros left out. 0 if all are. */
uint64_t referent_contents(const Program *p, const Referent *referent, uint64_t most);

/* Whether the load reads a number that the file fixes, and a hash of that number, which is itself if it fits. */
bool referent_fixed_load(const Program *p, const Func *f, Ref load, uint64_t *value);

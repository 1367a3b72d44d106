/* declared.h: names and types that are given rather than inferred, by the user's notes or by DWARF.
 * Fill Facts.declared before the functions are named. The link then spreads the types to callers, callees and fields.
 *
 * Names may be any bytes, and two types may share one: the link makes them safe and distinct. A struct's members are
 * in order of offset, and those of a union all start at 0; a struct may lead back to itself only through a pointer.
 * A struct or enum is named as C spells it ("struct node", "node_t"), or NULL; any other name is a typedef.
 * A struct that has no size takes the C library's definition of that name, if there is one. */
#pragma once
#include "base/map.h"
#include "base/vec.h"
#include "facts/ctype.h"

typedef struct {
    uint64_t address;  /* of a function, an import or a variable */
    const char *name;  /* or NULL */
    const CType *type; /* or NULL. Of a function: a CTYPE_FUNCTION, whose members name its parameters */
    /* For each parameter, the register that holds it on entry, or one of the two below; NULL if that is not known. */
    const uint8_t *places;
    bool is_adopted; /* types/adopt.h has made the type safe */
} Declaration;

enum { PLACE_NOWHERE = 253, PLACE_UNKNOWN = 254 };

typedef struct {
    VEC(Declaration) all;
    Map index;            /* address -> index + 1 */
    Map tags, type_names; /* hashes of the names that adopted types took: all, and those that nothing else may have */
} Declared;

/* An earlier declaration of the address stands, and this one only supplies what that lacks. So notes come first. */
void declared_add(Arena *a, Declared *declared, Declaration declaration);
const Declaration *declared_find(const Declared *declared, uint64_t address); /* or NULL */

/* prototype.h: a function's declared type as bytes that a library can keep.
 * A struct keeps only its name, since another version of the code may lay it out otherwise. */
#pragma once
#include "base/vec.h"
#include "facts/ctype.h"

typedef VEC(uint8_t) PackedType;

/* Empty if it takes or gives a struct by value. */
PackedType prototype_pack(Arena *a, const CType *function, unsigned word);
/* NULL if the bytes, which may be hostile, are no function's type for that word size. See facts/declared.h. */
const CType *prototype_unpack(Arena *a, PackedType packed, unsigned word);

/* demangle.h: the qualified name in a symbol of C++ (Itanium or Microsoft) or Rust, as in "std::vector::push_back".
 * Template arguments and parameter types are left out, since an identifier has no room for them.
 * The work and the result are linear in the symbol, which may hold any bytes; so may the result. */
#pragma once
#include "facts/facts.h"

const char *demangle(Arena *a, const char *symbol);           /* NULL if it is not mangled, or not understood */
const char *demangle_microsoft(Arena *a, const char *symbol); /* the same, for that scheme alone */

const char *demangle_rust(Arena *a, const char *path); /* likewise, of what follows _R */

RegisterBounds demangle_limits(Arena *a, const char *symbol); /* of a function of C++, on x86-64 System V */

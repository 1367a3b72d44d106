/* constants.h: the named constants of Linux on x86, by the parameter of the C library that they go to. */
#pragma once
#include "facts/prototypes.h"

/* An enum with those names, or NULL. `index` counts all arguments, a variadic function's unnamed ones too. */
const CType *constants_of_parameter(const Prototype *prototype, uint32_t index);
bool constants_has_name(const char *name); /* the C file may define it, as it may the names of error numbers */

/* macros.h: what the C library's headers turn into calls of other functions, as gettext(s) into dcgettext(NULL, s, 5).
 */
#pragma once
#include "base/arena.h"

typedef struct {
    const char *name, *function;
    /* One character for each argument of the function: a digit that it must be, '-' for -1, 'x' for one of the macro's
     * own, and '.' for all that follow. NULL for a class of characters. */
    const char *arguments;
    uint16_t class; /* its bit in the table that the function leads to */
} LibraryMacro;

enum { LIBRARY_MACROS = 23 };
extern const LibraryMacro library_macros[LIBRARY_MACROS];

bool library_macros_have(const char *name);
const char *library_macro_definition(Arena *a, const LibraryMacro *macro);

/* macros.h: what the C library's headers turn into calls of other functions, as gettext(s) into dcgettext(NULL, s, 5).
 */
#pragma once
#include "base/arena.h"

typedef struct {
    const char *name, *function;
    /* One character for each argument of the function: a digit that it must be, '-' for -1, 'x' for one of the macro's
     * own, and '.' for all that follow. NULL if it is more than a call. */
    const char *arguments;
    uint16_t class;         /* of characters: its bit in the table that the function leads to */
    const char *definition; /* of one that uses a stream's buffer */
} LibraryMacro;

enum { LIBRARY_MACROS = 25 };
extern const LibraryMacro library_macros[LIBRARY_MACROS];

bool library_macros_have(const char *name);
const char *library_macro_definition(Arena *a, const LibraryMacro *macro);

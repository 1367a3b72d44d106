/* names.h: C identifiers for the file's symbols, whatever bytes those hold.
 * Memory: the names live in the arena. Fails: raises ERR_BUDGET. */
#pragma once
#include "facts/data.h"
#include "load/image.h"

/* Sets the name of each of facts->functions: a declared one, its symbol's, `main`, or one made from its address.
 * It first adopts the declared types, whose names share the space. It may be called again. */
void names_assign(Arena *a, const Image *image, Facts *facts);

/* Hands out identifiers that differ from one another and from all that C and its compilers reserve. */
typedef struct {
    Arena *arena;
    const Image *image;
    Map taken; /* hash of an identifier -> the last suffix tried on it */
    const Map *type_names;
    Map linked; /* hashes of the imported and exported names, which nothing else may take */
} Namer;

typedef enum { NAME_LOCAL, NAME_EXPORTED, NAME_IMPORTED } NameKind;

Namer namer_open(Arena *a, const Image *image, const Facts *facts);       /* the functions' names so far are taken */
const char *namer_claim(Namer *namer, const char *wanted, NameKind kind); /* which is demangled */
bool namer_is_free(const Namer *namer, const char *name);   /* no symbol, library function or earlier claim has it */
const char *names_identifier(Arena *a, const char *wanted); /* like it, and no keyword or macro */

bool names_is_keyword(const char *name); /* or a macro, a type or a helper: not even a local variable may have it */

/* The symbol under which other modules know what is at `address`, or NULL. Further ones are its aliases. */
const Symbol *names_export(const Image *image, uint64_t address, bool is_thread);
bool names_is_export(const Symbol *symbol); /* and is not one that the linker or the start-up code will define again */

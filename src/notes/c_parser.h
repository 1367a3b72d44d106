/* c_parser.h: C declarations, as notes give them: structs, unions, enums, typedefs, prototypes and types.
 * There is no preprocessor, and there are no bit-fields. The C library's type names need no definition.
 * Memory: the types live in the arena. Fails: raises ERR_MALFORMED, with `at` left where the fault is. */
#pragma once
#include "base/dictionary.h"
#include "base/platform.h"
#include "facts/ctype.h"

typedef struct {
    Arena *arena;
    Platform platform;
    unsigned word;
    const char *at, *end; /* the text that is left */
    /* The rest is private, and starts zeroed. */
    Dictionary named; /* typedefs and "struct x" -> index in `types` + 1 */
    Dictionary constants;
    VEC(CType *) types;
    VEC(int64_t) values;
    Map alignments; /* of structs, by their members */
    VEC(struct Pending) pending;
    unsigned depth;
} CParser;

typedef struct {
    const char *name; /* NULL if it gives only a type */
    const CType *type;
    bool no_return;
} CDeclaration;

/* Each reads all of the text that is left. */
void c_parse_definition(CParser *p);
CDeclaration c_parse_declaration(CParser *p);

bool c_starts_definition(const char *line);
/* Where the definition that starts at `text` ends: after its semicolon, or NULL if it has none. */
const char *c_definition_end(const char *text, const char *end);
const char *c_definition_name(Arena *a, const char *text); /* as C spells it, by its tokens alone */
bool c_is_identifier(const char *text);

/* answers.h: the fingerprints of a function's code and of the answers to its questions. Private to src/cache.
 * They stand for the facts as they are at the start of a phase. Fails: raises ERR_BUDGET. */
#pragma once
#include "base/journal.h"
#include "cache/fingerprint.h"
#include "load/image.h"
#include "undo/outline.h"

typedef struct {
    const Layout *layout;
    const void *object;
} Described;

/* What the work of a phase reads besides the image and the facts. */
typedef struct {
    Described options;
    Described own;            /* an array, with an item for each shape; or zeroed */
    const Patterns *patterns; /* or NULL */
} Extras;

typedef struct {
    Environs around;
    const Image *image;
    uint64_t setting;     /* the hash of all that is the same for every function */
    Fingerprint *own;     /* for each function: as its own work sees it */
    Fingerprint *callees; /* and as that of others does */
    Fingerprint *pieces;  /* of data, or NULL before the link */
    const Patterns *patterns;
    Fingerprint *pattern_prints;
    Map struct_index; /* by the address of its members -> index + 1 */
    VEC(Fingerprint) structs;
    VEC(const CType *) struct_types;
} Answers;

Answers answers_prepare(Arena *a, const Image *image, const Facts *facts, Self self, const Extras *extras);

/* These may be called from many threads. `bytes` is empty working space, in the arena that the result may use. */
Fingerprint answers_code(const Answers *answers, Text *bytes, const Shape *shape);
/* Any question but ASK_STRUCT. `features` gathers those that were asked so far. */
Fingerprint answers_ask(const Answers *answers, Text *bytes, Question question, U64Vec *features);
const Fingerprint *answers_struct(const Answers *answers, const CType *type); /* that an answer mentioned */
bool answers_masks(const Answers *answers, const CodeField *field);           /* the code's hash leaves the field out */

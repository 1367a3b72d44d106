/* answers.h: the fingerprints of a function's code and of the answers to its questions. Private to src/cache.
 * They stand for the facts as they are at the start of a phase. Fails: raises ERR_BUDGET. */
#pragma once
#include "cache/memo.h"
#include "cache/record.h"

typedef struct Answers {
    Environs around;
    const Image *image;
    uint64_t setting;     /* the hash of all that is the same for every function */
    Fingerprint *own;     /* for each function: as its own work sees it */
    Fingerprint *callees; /* and as that of others does */
    Fingerprint *pieces;  /* of data, or NULL before the link */
    const Patterns *patterns;
    Fingerprint *pattern_prints;
    Map struct_index; /* by the address of its members -> index + 1 */
    VEC(StructPrint) structs;
    Map made_tags; /* the hashes of all that the facts have */
} Answers;

Answers answers_prepare(Arena *a, const Image *image, const Facts *facts, Self self, const Extras *extras);

void answers_add_patterns(Arena *a, Answers *answers, const Patterns *patterns); /* accepts NULL */

/* The rest may be called from many threads. `bytes` is empty working space, in the arena that the result may use. */

Fingerprint answers_code(const Answers *answers, Text *bytes,
                         const Shape *shape);                        /* its first address is the shape's */
bool answers_masks(const Answers *answers, const CodeField *field);  /* the code's hash leaves the field out */
uint64_t answers_referent(const Answers *answers, uint64_t address); /* a hash of the function or datum there */

typedef struct {
    const Answers *answers;
    uint32_t function;
    const Fingerprint *code;
    U64Vec features; /* those that were asked so far */
} Asker;

Fingerprint answers_ask(void *context, Text *bytes, Question question); /* of an Asker */

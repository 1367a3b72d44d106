/* fingerprint.h: a struct and all that it leads to, as a hash that does not change when things only move or are
 * renamed, and the things that the hash leaves out for that reason. Private to src/cache. */
#pragma once
#include "base/text.h"
#include "cache/layout.h"
#include "cache/self.h"
#include "facts/facts.h"
#include "load/image.h"

/* The name of a function, a datum or a struct. */
typedef struct {
    const char *at;
    uint64_t hash;
    const CType *type; /* of a struct, whose members the fingerprint leaves out; otherwise NULL */
    uint32_t record;   /* if it has members, its index in Answers.structs + 1 */
    uint16_t length;
    bool is_made; /* by the engine, from an address or by counting, such as sub_1040 or struct s12 */
} Mention;

typedef struct Fingerprint {
    uint64_t hash;
    U64Vec addresses;
    VEC(Mention) mentions;
    bool is_opaque; /* it has something that cannot be compared */
} Fingerprint;

typedef struct {
    Self self;
    uint64_t lowest, highest; /* of the program's addresses */
    const Facts *facts;       /* or NULL */
    uint64_t base;
} Environs;

Environs environs_of(const Image *image, const Facts *facts, Self self);

static inline bool environs_hold(const Environs *around, uint64_t address) {
    return address >= around->lowest && address <= around->highest;
}

/* Start one with its first three fields, add to it, and finish it. */
typedef struct {
    Arena *arena; /* of the result */
    Text *bytes;  /* empty, and left so */
    const Environs *around;
    const Shape *own; /* addresses within it count from its start, and an object's own parts are included; or NULL */
    Fingerprint print;
    unsigned depth;
    bool is_literal; /* no string but a struct's tag is a mention */
} Fingerprinter;

void fingerprint_object(Fingerprinter *p, const Layout *layout, const void *object); /* which may be NULL */
void fingerprint_address(Fingerprinter *p, uint64_t address);
static inline void fingerprint_number(Fingerprinter *p, uint64_t n) {
    text_bytes(p->bytes, (const char *)&n, sizeof n);
}
Fingerprint fingerprint_finish(Fingerprinter *p);
uint64_t fingerprint_exactly(Fingerprinter *p); /* finishes it as a hash that leaves nothing out; 0 if there is none */

Fingerprint fingerprint_of(const Environs *around, Text *bytes, const Layout *layout, const void *object);

static inline uint64_t hash_chain(uint64_t chain, uint64_t hash) { return hash_mix(hash_mix(chain) + hash); }

typedef struct {
    const char *at;
    uint32_t length;
} Word;

/* The first identifier in `text`, or the first "struct tag"; of length 0 if there is none. */
Word words_next(const char *text);
/* Where in the word the part that was made starts, from `from` on, and *length; the word's length if there is none. */
uint32_t words_made_part(const Environs *around, Word word, uint32_t from, uint32_t *length);
uint64_t words_hash(Word word);

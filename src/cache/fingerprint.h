/* fingerprint.h: a struct and all that it leads to, as a hash that does not change when things only move, and the
 * things that the hash leaves out for that reason. Private to src/cache. */
#pragma once
#include "base/text.h"
#include "cache/layout.h"
#include "cache/self.h"
#include "facts/facts.h"

/* A name that the engine made from an address or by counting, such as sub_1040 or struct s12. */
typedef struct {
    const char *at;
    uint32_t length;
} MadeName;

typedef struct {
    uint64_t hash;
    U64Vec addresses;
    VEC(MadeName) names;
    VEC(const CType *) structs; /* whose members it leaves out */
    bool is_opaque;             /* it has something that cannot be compared */
} Fingerprint;

typedef struct {
    Self self;
    uint64_t lowest, highest; /* of the program's addresses */
    const Facts *facts;
    uint64_t base;
} Environs;

/* Start one with its first three fields, add to it, and finish it. */
typedef struct {
    Arena *arena; /* of the result */
    Text *bytes;  /* empty, and left so */
    const Environs *around;
    const Shape *own; /* addresses within it count from its start, and its own parts are included; or NULL */
    Fingerprint print;
    unsigned depth;
} Fingerprinter;

void fingerprint_object(Fingerprinter *p, const Layout *layout, const void *object); /* which may be NULL */
void fingerprint_members(Fingerprinter *p, const CType *record);
void fingerprint_address(Fingerprinter *p, uint64_t address);
static inline void fingerprint_number(Fingerprinter *p, uint64_t n) {
    text_bytes(p->bytes, (const char *)&n, sizeof n);
}
Fingerprint fingerprint_finish(Fingerprinter *p);

/* The first identifier in `text`, or the first "struct tag"; of length 0 if there is none. */
MadeName names_next(const char *text);
/* Where in the name the part that was made starts, from `from` on, and *length; the name's length if there is none. */
uint32_t names_made_part(const Environs *around, MadeName name, uint32_t from, uint32_t *length);
static inline bool is_name_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

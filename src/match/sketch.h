/* sketch.h: what matching knows of one function, and the score of one against another. docs/matching.md has the method.
 * A sketch holds no address of anything but the function, so it means the same in any file. */
#pragma once
#include "base/map.h"
#include "match/prototype.h"

/* Add one when a feature's hash or a link's label comes to mean something else. Stored files then need indexing again.
 */
enum { FEATURE_VERSION = 2 };

/* clang-format off */
#define FEATURE_KINDS(X) /* name, text, weight with exact values, weight with local ones */                            \
    X(STRING,     "string",     3.0f, 3.0f)                                                                            \
    X(IMPORT,     "import",     1.5f, 1.5f)                                                                            \
    X(DATA,       "table",      1.5f, 1.5f)                                                                            \
    X(CONSTANT,   "constant",   1.0f, 1.0f)                                                                            \
    X(LOAD,       "load",       1.0f, 1.0f)                                                                            \
    X(STORE,      "store",      1.0f, 1.0f)                                                                            \
    X(STORED,     "value",      1.0f, 1.0f)                                                                            \
    X(COMPARISON, "comparison", 1.0f, 1.0f)                                                                            \
    X(ARGUMENT,   "argument",   0.7f, 0.7f)                                                                            \
    X(CALL,       "call",       1.0f, 1.0f)                                                                            \
    X(RESULT,     "result",     1.0f, 1.0f)                                                                            \
    X(ARITHMETIC, "operation",  0.5f, 0.7f)                                                                            \
    X(INTERFACE,  "interface",  1.0f, 1.0f)                                                                            \
    X(WHOLE,      "whole",      0.3f, 0.3f) /* all the others together */\
    X(CODE,       "code",       0.3f, 0.3f) /* the machine code; a sketch has one, as its last */
/* clang-format on */

#define AS_ENUM(name, ...) FEATURE_##name,
typedef enum { FEATURE_KINDS(AS_ENUM) FEATURE_KIND_COUNT } FeatureKind;
#undef AS_ENUM

/* An exact value follows loads back to the parameters. A local one knows only the offset of the last load. */
typedef enum { LEVEL_EXACT, LEVEL_LOCAL, LEVELS } Level;

/* Presence says how surely something belongs to the function in another build, where its callees may be inlined. */
enum { OWN = 255, HEAVIEST = 127 };

typedef struct {
    uint32_t hash; /* four bits of kind, one of level, then what was observed */
    uint8_t presence;
    uint8_t weight; /* by its kind and its rarity in the file; at most HEAVIEST */
    bool is_key;    /* an index finds the function by it */
} Feature;

typedef enum { USES, USED_BY, FOLLOWS, PRECEDES, SHARES_DATA, RELATIONS } Relation;

/* To another function of the same file. */
typedef struct {
    uint32_t function;
    uint16_t label; /* a hash of how it is used, or 0 */
    uint8_t relation, presence, weight;
} Link;

typedef VEC(Feature) FeatureVec;
typedef VEC(Link) LinkVec;

typedef struct {
    uint64_t address;
    uint32_t size;
    const char *name;     /* from its symbol or debug information, or NULL */
    PackedType prototype; /* empty unless its file declares one */
    FeatureVec features;  /* by hash, without repeats; none if it is a stub or could not be lifted */
    LinkVec links;        /* by relation, then function */
    float need;           /* sketch_need of its features */
} Sketch;

static inline uint32_t hash_pair(uint32_t x, uint32_t y) {
    return (uint32_t)(hash_mix(((uint64_t)x << 32 | y) * 0xd6e8feb86659fd93 + 1) >> 16);
}

static inline uint32_t feature_hash(FeatureKind kind, Level level, uint32_t value) {
    return (uint32_t)kind << 28 | (uint32_t)level << 27 | hash_pair(kind, value) >> 5;
}

static inline FeatureKind feature_kind(uint32_t hash) { return (FeatureKind)(hash >> 28); }
static inline Level feature_level(uint32_t hash) { return (Level)(hash >> 27 & 1); }
const char *feature_kind_name(FeatureKind kind);
const char *relation_name(Relation relation);

typedef struct {
    float similarity; /* from 0 to 1 */
    float shared;     /* the weight of what both have */
} Likeness;

float sketch_need(const FeatureVec *features); /* the weight that another function must match to explain them all */
Likeness sketch_compare(const Sketch *a, const Sketch *b);
bool sketch_same_code(const Sketch *a, const Sketch *b);
const Feature *sketch_find(const Sketch *sketch, uint32_t hash); /* or NULL */
const Link *sketch_link(const Sketch *sketch, Relation relation, uint32_t function);

/* Stores the `most` features that say the most about the function in `chosen`, in no order, and gives how many. */
uint32_t features_strongest(const FeatureVec *features, uint32_t most, uint32_t *chosen);

/* record.h: one function's result for one phase, with all that it depends on, in a form that outlasts moves.
 * Private to src/cache. Fails: raises ERR_BUDGET.
 *
 * The addresses that the work met are divided into clusters of close neighbours. A result holds in another build if
 * every answer has the same fingerprint, each cluster has moved as one without passing another, and made names have
 * changed one for one. Its own addresses and names are then moved to match. */
#pragma once
#include "cache/answers.h"
#include "cache/store.h"

typedef struct {
    const Answers *answers;
    uint32_t function;
    const Fingerprint *code;
    const Layout *layout; /* of the result */
} RecordSubject;

typedef Stored Record;

/* Empty if the result cannot be kept. It lives in the journal's arena. */
Record record_make(const RecordSubject *subject, const Journal *journal, const void *result);
/* False if it does not hold. Otherwise fills in `result`, which then points into the record's changed bytes. */
bool record_replay(const RecordSubject *subject, Arena *scratch, Record record, void *result);

/* The rest is the form that the two share. */

typedef struct {
    uint64_t start, end; /* inclusive */
} Cluster;

enum { NO_CLUSTER = UINT32_MAX };
enum {
    CLUSTER_MARGIN = 8,
    CLUSTER_REACH = 32
}; /* the lifter looks at a word around an address, and a vector after it */

typedef struct {
    Question question; /* for ASK_STRUCT, `detail` counts the structs that the answers have mentioned */
    uint32_t cluster;
} Asked;

typedef struct {
    uint32_t cluster, offset;
} Spot;

typedef enum {
    FIX_POINTER, /* from the start of the frozen result */
    FIX_SELF,    /* from the start of the running program */
    FIX_STRUCT,  /* `which` counts as in ASK_STRUCT */
    FIX_NAME,    /* `which` is an index in the names */
    FIX_ADDRESS, /* for the rest, `which` is a cluster */
    FIX_ORIGIN,
    FIX_FUNCTION, /* kept as an origin */
    FIX_HEXADECIMAL,
} FixKind;

typedef struct {
    uint32_t position, which;
    uint16_t kind;   /* a FixKind */
    uint16_t length; /* of a name, which must not change: the breaking of lines depends on it */
} Fix;

/* In this order, each padded to 16 bytes. Spots and mentions follow the order of the answers. */
typedef enum {
    RECORD_FROZEN,
    RECORD_CLUSTERS,
    RECORD_ASKED,
    RECORD_SPOTS,
    RECORD_MENTIONS,
    RECORD_FIXES,
    RECORD_PARTS
} RecordPart;

typedef struct {
    _Alignas(16) uint64_t answers; /* the hash of all their hashes */
    uint32_t sizes[RECORD_PARTS];
    uint32_t name_count;
    uint32_t is_pinned; /* it holds only if nothing has moved */
} RecordHeader;

static inline uint64_t record_chain(uint64_t chain, uint64_t hash) { return hash_mix(hash_mix(chain) + hash); }

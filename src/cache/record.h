/* record.h: the result of one piece of work on a function, with all that it depends on, in a form that outlasts moves.
 * Private to src/cache. Fails: raises ERR_BUDGET.
 *
 * The addresses that the work met are divided into clusters of close neighbours. A result holds in another build if
 * every answer has the same fingerprint, each cluster has moved as one without passing another, and made names have
 * changed one for one. Its own addresses and names are then changed to match. */
#pragma once
#include "base/journal.h"
#include "cache/fingerprint.h"
#include "cache/store.h"

/* The members of a struct. */
typedef struct {
    Fingerprint print;
    const CType *type;
    U32Vec members; /* for each mention, the member that has it */
} StructPrint;

typedef struct {
    const Environs *around;
    const Layout *layout; /* of the result */
    /* `bytes` is empty working space, in the arena that the answer may use. Each series starts with ASK_OWN_CODE. */
    Fingerprint (*ask)(void *asker, Text *bytes, Question question);
    void *asker;
    const StructPrint *structs; /* that the answers' mentions lead to */
    uint32_t before, after;     /* how far from an address the work may look without asking */
    const Shape *shape;         /* these are only for making one */
    const char *name;           /* the function's, or NULL */
    const Map *made_tags;       /* see Answers; needed only if the result has text */

} RecordSubject;

typedef Stored Record;

/* Empty if the result cannot be kept. It lives in the journal's arena. */
Record record_make(const RecordSubject *subject, const Journal *journal, const void *result);
/* False if it does not hold. Otherwise fills in `result`, which then points into the worker's `keep` arena, or if the
 * record `may_change`, into that. */
bool record_replay(const RecordSubject *subject, Arena *scratch, Arena *keep, Record record, bool may_change,
                   void *result);

/* The rest is the form that the two share. */

typedef struct {
    uint64_t start, end; /* inclusive */
} Cluster;

/* Clusters and names have numbers below this. */
enum { NO_NUMBER = UINT16_MAX };

typedef struct {
    uint64_t address;
    int32_t detail;
    uint16_t kind; /* a QuestionKind */
    uint16_t cluster;
} Asked;

typedef struct {
    uint32_t cluster, offset;
} ClusterSpot;

typedef enum {
    FIX_POINTER,     /* from the start of the frozen result */
    FIX_SELF,        /* from the start of the running program */
    FIX_STRUCT,      /* `which` counts the mentions that were taken in */
    FIX_TEXT,        /* a pointer that is fixed already, to a string whose words are the next `count` fixes */
    FIX_NAME,        /* a word; `which` is its number */
    FIX_HEXADECIMAL, /* a word; for this and the rest, `which` is a cluster */
    FIX_ADDRESS,
    FIX_ORIGIN,
    FIX_FUNCTION, /* kept as an origin */
} FixKind;

/* `count` places that lie `step` apart; or one word of a string, whose length is `step`. */
typedef struct {
    uint32_t position;
    uint32_t count : 28;
    uint32_t kind : 4; /* a FixKind */
    uint16_t which, step;
} Fix;

/* In this order, each padded to 16 bytes. */
typedef enum {
    RECORD_FROZEN,
    RECORD_CLUSTERS,
    RECORD_ASKED,
    RECORD_SPOTS,    /* for each address in the answers */
    RECORD_MENTIONS, /* for each mention in them, the number of its name */
    RECORD_OPENED,   /* for each struct whose members count: its number, a count, and as many (mention, number) pairs */
    RECORD_FIXED,    /* the numbers of the names that must not change */
    RECORD_FIXES,
    RECORD_PARTS
} RecordPart;

typedef struct {
    _Alignas(16) uint64_t answers; /* the hash of all their hashes, then of the structs' and the fixed names' */
    uint32_t sizes[RECORD_PARTS];
    uint16_t name_count, mention_count;
    uint32_t is_pinned; /* it holds only if nothing has moved */
} RecordHeader;
